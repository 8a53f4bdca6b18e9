//! Tells the process's profile when its level passes a mark, and when the heap refuses a request.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceRef;
use regionscope_tally::lock::holds_a_lock;
use regionscope_tally::uncounted;

use crate::shared::STEP;

/// Each function runs uncounted on the allocating thread, which holds none of our locks.
pub(crate) struct Alarm {
    /// The level is above [`MARK`]. Every thread that publishes its level calls this until the mark is moved.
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

/// Whether the process's level is above the mark or the limit.
#[inline]
pub(super) fn is_due(level: i64) -> bool {
    level > MARK.load(Relaxed).min(LIMIT.load(Relaxed))
}

/// Checks the limit before a large request of this `size` is made, which adds `new` bytes.
#[inline]
pub(super) fn before_request(size: usize, new: usize) {
    if new > STEP as usize && LIMIT.load(Relaxed) != NEVER {
        let level = super::with(|state| {
            state.settle();
            let record = state.records.get(state.process)?;
            Some(record.recording.level.now.get() + record.unpublished.flow.sums.live())
        });
        if let Some(level) = level.flatten() {
            uncounted(|| check_limit(level.saturating_add_unsigned(new as u64), size));
        }
    }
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
