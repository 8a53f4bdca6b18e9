//! The allocations of `wasm_opt` on SQLite, replayed. A step is one event.
//!
//! Every arena keeps one root and resets it after each function. Children go through
//! [`Arena::scratch`]: `wasm_opt` uses a parent while its child is open, which a scope that rewinds
//! the parent would not allow.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::slice::Iter;

use allocator_api2::alloc::Allocator;

use crate::arena::Arena;
use crate::sample::{Clock, Sample};
use crate::trace::{Action, Event, MAX_DEPTH, TRACE, corpus};

pub fn replay<A: Arena>(clock: Clock) -> Sample {
    // The file's bytes stay alive, so that no arena is handed their pages when already resident.
    let bytes = std::fs::read(corpus(TRACE)).expect("the table records a trace first");
    let events: Vec<_> = bytes.as_chunks().0.iter().map(Event::from_bytes).collect();
    let highest = events.iter().map(|event| event.block).max().expect("the trace has events");
    let mut blocks = vec![NonNull::dangling(); highest as usize + 1];
    // The arenas last from one iteration to the next, so peers are as warm as the pool is.
    let (mut root, mut spares) = <(A, [A; MAX_DEPTH - 1])>::default();
    clock.warm(events.len(), &mut || {
        let mut events = events.iter();
        while let Some(_open) = events.next() {
            replay_region([&root; MAX_DEPTH], &mut spares, &mut events, &mut blocks);
            root.reset();
        }
    })
}

/// Plays events until the newest of the `open` regions closes.
#[inline(never)]
fn replay_region<A: Arena>(
    open: [&A; MAX_DEPTH],
    spares: &mut [A],
    events: &mut Iter<'_, Event>,
    blocks: &mut [NonNull<u8>],
) {
    while let Some(&Event { action, depth, align, block, old, new }) = events.next() {
        let (arena, start) = (open[usize::from(depth)], blocks[block as usize]);
        let allocator = arena.allocator();
        // SAFETY: the recorder took these sizes and this alignment from layouts.
        let [old, new] = [old, new]
            .map(|size| unsafe { Layout::from_size_align_unchecked(size as usize, align.into()) });
        let result = match action {
            Action::Allocate => allocator.allocate(new),
            // SAFETY: the recorded program made this call, with this block, on this open region.
            Action::Grow => unsafe { allocator.grow(start, old, new) },
            // SAFETY: as above.
            Action::Shrink => unsafe { allocator.shrink(start, old, new) },
            Action::Free => {
                // SAFETY: as above.
                unsafe { allocator.deallocate(start, old) };
                continue;
            }
            Action::Open => {
                let depth = MAX_DEPTH - spares.len();
                let (spare, spares) = spares.split_first_mut().expect("the recorder checks depth");
                arena.scratch(spare, |child| {
                    let mut open = open;
                    open[depth] = child;
                    replay_region(open, spares, events, blocks);
                });
                continue;
            }
            Action::Close => return,
        };
        let start = result.expect("out of memory").cast::<u8>();
        blocks[block as usize] = start;
        // Touches each new cache line. Filling them would mostly time `memset`.
        for offset in (old.size()..new.size()).step_by(64) {
            // SAFETY: the offset is within the block.
            unsafe { start.add(offset).write_volatile(1) };
        }
    }
}
