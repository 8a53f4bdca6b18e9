//! A program that knows only bumpalo. It must run in an optimised build, patched or not.

use std::hint::black_box;
use std::thread;

use bumpalo::Bump;

const LEN: usize = 8 << 20;

/// Makes values of eight times the size of the stack, which works only if they are built in place.
fn build_in_place() {
    let bump = Bump::new();
    let made: [&mut [u8; LEN]; 5] = [
        bump.alloc_with(|| [7; LEN]),
        bump.try_alloc_with(|| [7; LEN]).unwrap(),
        bump.alloc_try_with(|| Ok::<_, u8>([7; LEN])).unwrap(),
        bump.try_alloc_try_with(|| Ok::<_, u8>([7; LEN])).unwrap(),
        &mut bump.alloc_slice_fill_with(1, |_| [7; LEN])[0],
    ];
    assert!(black_box(made).iter().all(|array| array[LEN - 1] == 7));
}

fn main() {
    thread::Builder::new().stack_size(LEN / 8).spawn(build_in_place).unwrap().join().unwrap();
}
