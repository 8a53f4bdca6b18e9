//! The events so far.

use std::alloc::Layout;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr::NonNull;

use benches::trace::{Action, Event, MAX_DEPTH};

#[derive(Default)]
struct Tape {
    bytes: Vec<u8>,
    /// How many regions are open.
    open: u8,
    /// How many blocks the current family has made.
    made: u32,
    /// Their numbers, by address.
    blocks: HashMap<NonNull<u8>, u32>,
}

thread_local!(static TAPE: RefCell<Tape> = RefCell::default());

impl Tape {
    fn mark(&mut self, action: Action, depth: u8) {
        self.bytes.extend(Event { action, depth, align: 1, block: 0, old: 0, new: 0 }.to_bytes());
    }
}

/// Notes a new region, and returns its depth. A root has no parent.
pub fn open(parent: Option<u8>) -> u8 {
    TAPE.with_borrow_mut(|tape| {
        assert!(usize::from(tape.open) < MAX_DEPTH, "too many regions are open for the replay");
        assert_eq!(parent.is_none(), tape.open == 0, "the replay has one root at a time");
        if parent.is_none() {
            tape.made = 0;
            tape.blocks.clear();
        }
        tape.mark(Action::Open, parent.unwrap_or(0));
        tape.open += 1;
        tape.open - 1
    })
}

pub fn close(depth: u8) {
    TAPE.with_borrow_mut(|tape| {
        tape.open -= 1;
        assert_eq!(tape.open, depth, "the replay closes the newest region first");
        tape.mark(Action::Close, depth);
    });
}

/// Where a block is, and its layout.
pub type Block = (NonNull<u8>, Layout);

/// Notes a request, by the block as it was `before` and as it is `after`.
pub fn note(action: Action, depth: u8, before: Option<Block>, after: Option<Block>) {
    TAPE.with_borrow_mut(|tape| {
        let block = before.map_or(tape.made, |(start, _)| tape.blocks[&start]);
        tape.made += u32::from(before.is_none());
        tape.blocks.extend(after.map(|(start, _)| (start, block)));
        let [old, new] = [before, after].map(|block| block.map_or(0, |(_, layout)| layout.size()));
        let [old, new] = [old, new].map(|size| size.try_into().expect("a block under 4 GB"));
        let (_, layout) = before.or(after).expect("a block");
        let align = layout.align().try_into().expect("an alignment under 64 kB");
        tape.bytes.extend(Event { action, depth, align, block, old, new }.to_bytes());
    });
}

pub fn take() -> Vec<u8> {
    TAPE.take().bytes
}
