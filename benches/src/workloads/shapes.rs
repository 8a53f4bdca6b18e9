//! Unusual shapes: very many arenas, very large blocks, and very deep children.

use std::hint::black_box;
use std::{mem, thread};

use regionscope::Region;

use crate::arena::Arena;
use crate::sample::{Clock, Sample};

/// 100,000 live arenas of 100 bytes. A step is one arena.
pub fn many_arenas<A: Arena>(clock: Clock) -> Sample {
    const ARENAS: usize = 100_000;
    clock.once(ARENAS, &mut || {
        let arenas: Vec<A> = (0..ARENAS).map(|_| A::default()).collect();
        arenas.iter().for_each(|arena| _ = black_box(arena.value([1u8; 100])));
        mem::forget(arenas);
    })
}

/// 63 blocks that are each a little over 1 MB. A step is one block.
pub fn large_blocks<A: Arena>(clock: Clock) -> Sample {
    const BLOCKS: usize = 63;
    let block = vec![1u8; (1 << 20) + (8 << 10)];
    clock.once(BLOCKS, &mut || {
        let arena = A::default();
        (0..BLOCKS).for_each(|_| _ = black_box(arena.slice(&block)));
        mem::forget(arena);
    })
}

#[inline(never)]
fn nest(parent: &Region, depth: usize) {
    black_box(parent.alloc(depth));
    if depth > 0 {
        nest(&parent.child("nested"), depth - 1);
    }
}

/// A chain of nested children under a limit, each with one block. A step is one child.
pub fn chain<const DEPTH: usize>(clock: Clock) -> Sample {
    let sample = move || {
        clock.once(DEPTH, &mut || {
            let root = Region::new();
            root.set_allocation_limit(Some(1 << 30));
            nest(&root, DEPTH);
        })
    };
    let thread = thread::Builder::new().stack_size(64 << 20).spawn(sample);
    thread.expect("a thread can start").join().expect("the chain fits the limit")
}
