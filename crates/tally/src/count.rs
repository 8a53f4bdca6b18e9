//! A number that one thread writes and any thread may read.

#![forbid(unsafe_code)]

#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

#[cfg(not(target_has_atomic = "64"))]
use portable_atomic::AtomicI64;

/// It is updated by a plain load and store, so it costs what a `Cell` does. Arithmetic wraps,
/// because an allocator must never panic.
#[derive(Debug)]
pub(crate) struct Count(AtomicI64);

impl Count {
    pub(crate) const fn new(value: i64) -> Self {
        Self(AtomicI64::new(value))
    }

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

    #[inline(always)]
    pub(crate) fn add(&self, amount: i64) {
        self.set(self.get().wrapping_add(amount));
    }

    #[inline(always)]
    pub(crate) fn raise_to(&self, value: i64) {
        if value > self.get() {
            self.set(value);
        }
    }
}
