//! How a thread that has left the short path reaches the profiler.

#![forbid(unsafe_code)]

use once_cell::race::OnceRef;

use crate::local::with_thread;
use crate::tally::{Tally, TallyReader};

/// A request that adds more than this many bytes is announced before it is made.
pub const ANNOUNCED: usize = 16 << 10;

/// A block on the heap.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Where it starts.
    pub address: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// The profiler's side. Each function is called on a thread that has a tally, and must allocate only
/// uncounted. A panic in one ends the process.
#[derive(Debug)]
pub struct Observer {
    /// Hears that a large request is about to be made: its size, and how many of those bytes are new.
    pub before_request: fn(usize, usize),
    /// Hears that the heap has refused a request of this size.
    pub refusal: fn(usize),
    /// Counts a new block, and sets the next stop.
    pub request: fn(Block),
    /// Counts the change of a block to a new size. It calls the function to have that made, and is
    /// given the new address, or 0 for a refusal.
    pub resize: fn(Block, usize, &mut dyn FnMut() -> usize),
    /// Counts a block that is about to be freed, and sets the next stop.
    pub free: fn(Block),
    /// Hears that the thread is about to hand its tally on.
    pub thread_ends: fn(&'static Tally),
}

/// What a process does until its first profile starts.
static ONLY_COUNT: Observer = Observer {
    before_request: |_, _| (),
    refusal: |_| (),
    request: |block| only_count(|tally| tally.count_request(0, block.size)),
    resize: |block, size, resize| {
        if resize() != 0 {
            only_count(|tally| tally.count_request(block.size, size));
        }
    },
    free: |block| only_count(|tally| tally.count_free(block.size)),
    thread_ends: |_| (),
};

fn only_count(count: impl FnOnce(&Tally)) {
    let Some(tally) = with_thread(|thread| thread.tally.get()) else { return };
    count(tally);
    tally.stop_seldom();
    // Without a restart, a thread that is far below its peak would stop at each free.
    let mut reader = TallyReader::default();
    reader.read(tally);
    reader.restart(tally);
}

static OBSERVER: OnceRef<'static, Observer> = OnceRef::new();

/// Sets the process's observer. Only the first call has an effect.
pub fn set_observer(observer: &'static Observer) {
    _ = OBSERVER.set(observer);
}

#[inline(always)]
pub(crate) fn observer() -> &'static Observer {
    OBSERVER.get().unwrap_or(&ONLY_COUNT)
}
