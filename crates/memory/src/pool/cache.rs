//! The pool's two levels: a cache for each thread, and a shared one behind a lock.
//!
//! A thread caches up to a quota that it has reserved under the lock. The quotas and the shared
//! cache together stay within [`CAP`], so the warm path has nothing shared to update.

use alloc::{sync::Arc, vec::Vec};
use core::cell::Cell;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::bins::Bins;
use super::class::{CLASSES, size_of_class};
use crate::{Segment, SegmentProvider, SystemProvider};

/// The most that the whole pool keeps for reuse.
const CAP: usize = 64 << 20;
/// The most that one thread may reserve.
const THREAD_QUOTA: usize = 16 << 20;
/// What all threads reserve from. The rest of the cap always serves the shared cache.
const ALL_QUOTAS: usize = 48 << 20;

pub(super) static SOURCE: SystemProvider = SystemProvider::new();

static SHARED: Mutex<Shared> =
    Mutex::new(Shared { bins: Bins::new(), quotas: 0, lent: Lent::new(), threads: Vec::new() });

std::thread_local! {
    pub(super) static LOCAL: Local = Local::new();
}

/// Bytes lent out less bytes taken back, wrapping: a segment may come back on another thread.
/// Each has one writer at a time, and a cache line of its own.
#[repr(align(128))]
pub(super) struct Lent(AtomicUsize);

impl Lent {
    const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline]
    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn add(&self, bytes: usize) {
        self.0.store(self.get().wrapping_add(bytes), Relaxed);
    }

    #[inline]
    pub(super) fn sub(&self, bytes: usize) {
        self.add(bytes.wrapping_neg());
    }
}

pub(super) struct Shared {
    pub(super) bins: Bins,
    /// The sum of all threads' quotas.
    quotas: usize,
    pub(super) lent: Lent,
    threads: Vec<Arc<Lent>>,
}

impl Shared {
    pub(super) fn lock() -> MutexGuard<'static, Self> {
        SHARED.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes that the whole pool has lent out.
    pub(super) fn all_lent(&self) -> usize {
        let sum =
            self.threads.iter().fold(self.lent.get(), |sum, lent| sum.wrapping_add(lent.get()));
        // Threads are read one by one, so a segment in flight can make the sum negative.
        if sum.cast_signed() < 0 { 0 } else { sum }
    }

    /// Gives the system what is over the cap.
    pub(super) fn enforce_cap(shared: MutexGuard<'_, Self>) {
        let keep = CAP - shared.quotas;
        Self::shrink_to(shared, keep);
    }

    /// Gives the system all but `keep` bytes, without holding the lock meanwhile.
    pub(super) fn shrink_to(shared: MutexGuard<'_, Self>, keep: usize) {
        if shared.bins.bytes() <= keep {
            return;
        }
        let surplus = Bins::new();
        shared.bins.spill(&surplus, keep);
        drop(shared);
        for class in 0..CLASSES {
            while let Some(start) = surplus.pop(class) {
                // SAFETY: bins hold only unused segments of `SOURCE`, each of its class's size.
                unsafe { SOURCE.release(Segment::new(start, size_of_class(class))) };
            }
        }
    }
}

pub(super) struct Local {
    pub(super) bins: Bins,
    quota: Cell<usize>,
    pub(super) lent: Arc<Lent>,
}

impl Local {
    fn new() -> Self {
        let lent = Arc::new(Lent::new());
        Shared::lock().threads.push(Arc::clone(&lent));
        Self { bins: Bins::new(), quota: Cell::new(0), lent }
    }

    #[inline]
    pub(super) fn is_over_quota(&self) -> bool {
        self.bins.bytes() > self.quota.get()
    }

    /// Fits the quota to the cache if there is room, and passes on whatever is still over it.
    ///
    /// A thread takes at most half of what the others have left. An idle thread's quota cannot be
    /// taken back, so this keeps some for latecomers, and busy threads settle at equal shares.
    #[cold]
    pub(super) fn settle(&self) {
        let mut shared = Shared::lock();
        let room = self.quota.get() + (ALL_QUOTAS - shared.quotas);
        self.set_quota(&mut shared, self.bins.bytes().min(THREAD_QUOTA).min(room / 2));
        Shared::enforce_cap(shared);
    }

    pub(super) fn set_quota(&self, shared: &mut Shared, quota: usize) {
        shared.quotas = shared.quotas - self.quota.replace(quota) + quota;
        self.bins.spill(&shared.bins, quota);
    }
}

impl Drop for Local {
    /// Leaves the thread's segments to the others. They were within its quota, so the cap holds.
    fn drop(&mut self) {
        let mut shared = Shared::lock();
        self.set_quota(&mut shared, 0);
        shared.lent.add(self.lent.get());
        shared.threads.retain(|lent| !Arc::ptr_eq(lent, &self.lent));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};
    use std::{thread, time::Duration};

    use super::*;
    use crate::{PoolProvider, SegmentSize};

    fn job(count: usize, bytes: usize) {
        let acquire = |_| PoolProvider.acquire(SegmentSize::at_least(bytes).unwrap()).unwrap();
        for segment in Vec::from_iter((0..count).map(acquire)) {
            // SAFETY: the segment came from the pool, and nothing uses it.
            unsafe { PoolProvider.release(segment) };
        }
    }

    #[test]
    fn a_warm_job_takes_no_lock_even_beside_idle_threads_with_full_caches() {
        let (step, end) = (Barrier::new(2), Barrier::new(5));
        let (done, wait) = mpsc::channel();
        let finished = thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    job(20, 1 << 20);
                    step.wait();
                    end.wait();
                });
                step.wait();
            }
            scope.spawn(|| {
                job(8, 64 << 10);
                step.wait();
                step.wait();
                job(8, 64 << 10);
                done.send(()).unwrap();
            });
            step.wait();
            let lock = Shared::lock();
            step.wait();
            let finished = wait.recv_timeout(Duration::from_secs(20));
            drop(lock);
            end.wait();
            finished
        });
        assert_eq!(finished, Ok(()));
    }
}
