//! How much of a cache the program has shown that it needs.
//!
//! Cached pages are resident, and the heap cannot have them. If a pass drops its region and the next
//! one fills the heap, a cache would add the first pass's memory to the second's. So the pool keeps
//! only what a loop asks for again and again. A *round* is a run of requests between two releases.

#![forbid(unsafe_code)]

use core::mem;

/// How many rounds must take memory back from the system before the pool keeps that much. It is
/// more than a compiler's few phases make, and soon over in a loop over files or functions.
const ROUNDS: usize = 4;

pub(super) struct Demand {
    /// Bytes that went to the system for lack of room, and have not been asked for since.
    given_back: usize,
    /// Bytes of those that this round has asked for.
    taken_again: usize,
    /// The largest caches that rounds would have needed, smallest first.
    needed: [usize; ROUNDS],
    /// Bytes that went to the system to make way for others, and have not been asked for since.
    evicted: usize,
}

impl Demand {
    pub(super) const fn new() -> Self {
        Self { given_back: 0, taken_again: 0, needed: [0; ROUNDS], evicted: 0 }
    }

    /// The bytes that are worth keeping.
    pub(super) fn bytes(&self) -> usize {
        self.needed[0]
    }

    pub(super) fn end_round(&mut self) {
        if self.taken_again > 0 {
            self.needed[0] = self.bytes().saturating_add(mem::take(&mut self.taken_again));
            self.needed.sort_unstable();
        }
    }

    pub(super) fn note_given_back(&mut self, bytes: usize) {
        self.given_back = self.given_back.saturating_add(bytes);
    }

    pub(super) fn note_evicted(&mut self, bytes: usize) {
        self.evicted = self.evicted.saturating_add(bytes);
    }

    /// Notes a request that no cache could serve, and returns how many of its bytes had been evicted.
    pub(super) fn note_miss(&mut self, bytes: usize) -> usize {
        let was_evicted = bytes.min(self.evicted);
        self.evicted -= was_evicted;
        let was_given_back = (bytes - was_evicted).min(self.given_back);
        self.given_back -= was_given_back;
        self.taken_again = self.taken_again.saturating_add(was_given_back);
        was_evicted
    }
}
