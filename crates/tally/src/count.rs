//! A number that one thread writes at a time, and any thread may read.

#![forbid(unsafe_code)]

#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

#[cfg(not(target_has_atomic = "64"))]
use portable_atomic::AtomicI64;

/// It is updated by a plain load and store, so it costs what a `Cell` does. Arithmetic wraps, because an
/// allocator must never panic.
#[derive(Debug, Default)]
pub struct Count(AtomicI64);

#[expect(missing_docs, reason = "they are those of a `Cell`")]
impl Count {
    pub const fn new(value: i64) -> Self {
        Self(AtomicI64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: i64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: i64) {
        self.set(self.get().wrapping_add(amount));
    }
}
