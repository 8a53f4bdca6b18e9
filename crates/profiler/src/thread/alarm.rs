//! Tells the process's profile when its level passes a mark, and when the heap refuses a request.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceRef;
use regionscope_tally::lock::holds_a_lock;

/// Each function runs uncounted on the allocating thread, which holds none of our locks.
pub(crate) struct Alarm {
    /// The level is above [`MARK`]. Every thread that stops calls this until the mark is moved.
    pub(crate) passed_mark: fn(),
    /// A request of this size has taken the level above [`LIMIT`], or is about to.
    pub(crate) passed_limit: fn(usize),
    /// The heap has refused a request of this size.
    pub(crate) refused: fn(usize),
}

/// A level that is never passed.
pub(crate) const NEVER: i64 = i64::MAX;

pub(crate) static ALARM: OnceRef<'static, Alarm> = OnceRef::new();
pub(crate) static MARK: AtomicI64 = AtomicI64::new(NEVER);
pub(crate) static LIMIT: AtomicI64 = AtomicI64::new(NEVER);

fn alarm() -> Option<&'static Alarm> {
    ALARM.get().filter(|_| !holds_a_lock())
}

#[inline]
pub(super) fn check_mark(level: i64) {
    if level > MARK.load(Relaxed) {
        alarm().inspect(|alarm| (alarm.passed_mark)());
    }
}

#[inline]
pub(super) fn check_limit(level: i64, request: usize) {
    if level > LIMIT.load(Relaxed) {
        alarm().inspect(|alarm| (alarm.passed_limit)(request));
    }
}

pub(super) fn note_refusal(size: usize) {
    alarm().inspect(|alarm| (alarm.refused)(size));
}
