//! How a thread that has left the short path reaches the profiler.

#![forbid(unsafe_code)]

use once_cell::race::OnceRef;

use crate::tally::Tally;

/// A block on the heap.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Where it starts.
    pub address: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// The profiler's side. Each function is given the calling thread's tally, and runs uncounted. A panic
/// in one ends the process.
#[derive(Debug)]
pub struct Observer {
    /// Hears that a request is about to be made: its size, and how many of those bytes are new.
    pub before_request: fn(usize, usize),
    /// Hears that the heap has refused a request of this size.
    pub refusal: fn(usize),
    /// Counts a new block, and sets the next stop.
    pub request: fn(&'static Tally, Block),
    /// Counts the change of a block to a new size. It calls the function to have that made, and is
    /// given the new address, or 0 for a refusal.
    pub resize: fn(&'static Tally, Block, usize, &mut dyn FnMut() -> usize),
    /// Counts a block that is about to be freed, and sets the next stop.
    pub free: fn(&'static Tally, Block),
    /// Hears that the thread is about to hand its tally on.
    pub thread_ends: fn(&'static Tally),
}

/// What a process does until its first profile starts.
static ONLY_COUNT: Observer = Observer {
    before_request: |_, _| (),
    refusal: |_| (),
    request: |tally, block| {
        tally.count_request(0, block.size);
        tally.stop_seldom();
    },
    resize: |tally, block, size, resize| {
        if resize() != 0 {
            tally.count_request(block.size, size);
        }
        tally.stop_seldom();
    },
    free: |tally, block| {
        tally.count_free(block.size);
        tally.stop_seldom();
    },
    thread_ends: |_| (),
};

static OBSERVER: OnceRef<'static, Observer> = OnceRef::new();

/// Sets the process's observer. Only the first call has an effect.
pub fn set_observer(observer: &'static Observer) {
    _ = OBSERVER.set(observer);
}

#[inline(always)]
pub(crate) fn observer() -> &'static Observer {
    OBSERVER.get().unwrap_or(&ONLY_COUNT)
}
