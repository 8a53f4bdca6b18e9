//! What a thread does for a run that may die. It tells the process's profile when the level passes a
//! mark and when the heap refuses a request, and it keeps a stack overflow out of the recorder.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceRef;
use regionscope_tally::lock::holds_a_lock;
use regionscope_tally::{ANNOUNCED, uncounted};

/// Each function runs on the allocating thread, which holds none of our locks. All but `refused` run
/// uncounted.
pub(crate) struct Alarm {
    /// The level is above [`MARK`]. Every thread that publishes its level calls this until the mark is moved.
    pub(crate) passed_mark: fn(i64),
    /// A request of this size has taken the level above [`LIMIT`], or is about to.
    pub(crate) passed_limit: fn(usize),
    /// The heap has refused a request of this size.
    pub(crate) refused: fn(usize),
    /// Whether an overflow of the stack that the thread is on would be reported.
    pub(crate) reports_overflow: fn() -> bool,
}

/// A level that is never passed.
pub(crate) const NEVER: i64 = i64::MAX;

pub(crate) static ALARM: OnceRef<'static, Alarm> = OnceRef::new();
pub(crate) static MARK: AtomicI64 = AtomicI64::new(NEVER);
pub(crate) static LIMIT: AtomicI64 = AtomicI64::new(NEVER);

#[cold]
fn raise(call: impl FnOnce(&Alarm)) {
    // The program may have called the allocator between setting `errno` and reading it.
    #[cfg(unix)]
    let _restore = scopeguard::guard(errno::errno(), errno::set_errno);
    if let Some(alarm) = ALARM.get().filter(|_| !holds_a_lock()) {
        call(alarm);
    }
}

/// Whether the process's level is above the mark or the limit.
#[inline]
pub(super) fn is_due(level: i64) -> bool {
    level > MARK.load(Relaxed).min(LIMIT.load(Relaxed))
}

/// Checks the limit before a large request of this `size` is made, which adds `new` bytes.
#[inline]
pub(super) fn before_request(size: usize, new: usize) {
    if new > ANNOUNCED && LIMIT.load(Relaxed) != NEVER {
        let level = super::with(|state| {
            state.settle();
            Some(state.records.get(state.process)?.level())
        });
        if let Some(level) = level.flatten() {
            uncounted(|| check_limit(level.saturating_add_unsigned(new as u64), size));
        }
    }
}

#[inline]
pub(super) fn check_mark(level: i64) {
    if level > MARK.load(Relaxed) {
        raise(|alarm| (alarm.passed_mark)(level));
    }
}

#[inline]
pub(super) fn check_limit(level: i64, request: usize) {
    if level > LIMIT.load(Relaxed) {
        raise(|alarm| (alarm.passed_limit)(request));
    }
}

pub(super) fn note_refusal(size: usize) {
    raise(|alarm| (alarm.refused)(size));
}

/// The most stack that the recorder uses under its lock, and how much more each probe covers.
const RECORDER_STACK: usize = if cfg!(debug_assertions) { 16 << 10 } else { 6 << 10 };
const PROBE_AHEAD: usize = 2 << 10;

/// Makes a stack that is nearly full overflow now, before the thread takes its lock. A report could not
/// read the figures of a thread that died in the middle of changing them.
///
/// Returns the lowest address on the stack from which the recorder has room.
pub(super) fn probe_stack() -> usize {
    /// The compiler touches each page of a frame that is this large.
    #[inline(never)]
    fn touch() {
        let mut frame = MaybeUninit::<[u8; RECORDER_STACK + PROBE_AHEAD]>::uninit();
        black_box(&mut frame);
    }
    raise(|alarm| _ = (alarm.reports_overflow)().then(touch));
    stack_address().saturating_sub(PROBE_AHEAD)
}

/// An address in the caller's frame.
#[inline(always)]
pub(super) fn stack_address() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}
