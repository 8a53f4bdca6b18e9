//! A number that one thread writes and any thread may read.

#![forbid(unsafe_code)]

#[cfg(target_has_atomic = "64")]
pub(crate) use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

#[cfg(not(target_has_atomic = "64"))]
pub(crate) use portable_atomic::AtomicI64;

/// It is updated by a plain load and store, so it costs what a `Cell` does. Arithmetic wraps,
/// because an allocator must never panic.
#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicI64);

impl Counter {
    #[inline(always)]
    pub(crate) fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: i64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn replace(&self, value: i64) -> i64 {
        let old = self.get();
        self.set(value);
        old
    }

    /// Returns the new value.
    #[inline(always)]
    pub(crate) fn add(&self, amount: i64) -> i64 {
        let value = self.get().wrapping_add(amount);
        self.set(value);
        value
    }

    #[inline(always)]
    pub(crate) fn raise_to(&self, value: i64) {
        if value > self.get() {
            self.set(value);
        }
    }
}
