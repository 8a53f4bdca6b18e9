//! A library that the tests build in many ways, and load once stacks are being taken.

type Callback = extern "C" fn(u32, u32);

struct Maker;

impl Maker {
    #[inline(always)]
    fn inlined(count: usize, callback: Callback, called_at: u32) -> Vec<usize> {
        (0..count).map(|item| (callback(line!(), called_at), item).1).collect()
    }
}

#[inline(never)]
fn outer(callback: Callback) -> usize {
    std::hint::black_box(Maker::inlined(std::hint::black_box(1), callback, line!())).len()
}

#[unsafe(no_mangle)]
pub extern "C" fn run(callback: Callback) -> usize {
    outer(callback) + 1
}
