//! A chain of nested children.

use std::hint::black_box;
use std::thread;

use regionscope::Region;

use crate::sample::{Clock, Sample};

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
