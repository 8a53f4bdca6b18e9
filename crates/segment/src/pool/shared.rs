//! The part of the pool that is behind its lock: the shared cache, and the list of threads' caches.
//!
//! A thread caches up to a quota that it has reserved here. The quotas and the shared cache together
//! stay within the limit, so the warm path has nothing shared to update.

use alloc::vec::Vec;
use core::ptr::{self, NonNull};
use core::{iter, mem};
use std::thread;
use std::time::Duration;

use regionscope_tally::{at_thread_exit, uncounted};

use super::bins::Bins;
use super::fence;
use super::local::{HAS_LEFT, ThreadCache, thread_id};
use crate::class::{CLASSES, class_of, rounded, size_of_class};
#[cfg(unix)]
use crate::os::slabs;
use crate::process::at_unload;
use crate::{ProviderUsage, Segment, SegmentProvider, SegmentSize, SystemProvider, asan};
use regionscope_tally::lock::{Lock, LockGuard};

const DEFAULT_LIMIT: usize = 64 << 20;

pub(super) static SOURCE: SystemProvider = SystemProvider::for_pool();

struct Shared {
    limit: usize,
    bins: Bins,
    /// Cached segments that are too large for a class, oldest first. Each serves only its own size.
    large: Vec<Segment>,
    /// The sum of all threads' quotas.
    quotas: usize,
    /// As a thread's cache counts it, for the segments that pass through here.
    lent: usize,
    newest_local: Option<&'static ThreadCache>,
    has_cached: bool,
}

/// `None` for a destructor that `exit` runs after a signal has interrupted the pool on this thread.
/// Its requests are refused, and what it releases is left for the system.
fn lock() -> Option<LockGuard<'static, Shared>> {
    static SHARED: Lock<Shared> = Lock::with_child_hook(
        Shared {
            limit: DEFAULT_LIMIT,
            bins: Bins::new(),
            large: Vec::new(),
            quotas: 0,
            lent: 0,
            newest_local: None,
            has_cached: false,
        },
        Shared::forget_other_threads,
    );
    SHARED.lock_unless_held()
}

/// Takes a segment from the shared cache, or else from the system.
#[cold]
pub(super) fn acquire(size: SegmentSize, filled: usize) -> Option<NonNull<u8>> {
    let cached = lock()?.pop(size);
    if let Some(segment) = cached {
        // An earlier user may have touched the end, which no limit of the new user's would count.
        #[cfg(unix)]
        if segment.size().bytes() - size.bytes() > (size.bytes() / 16).max(60 << 10)
            && SOURCE.maps(size)
        {
            // SAFETY: the segment is from a slab, and holds nothing yet.
            unsafe { slabs::discard_tail(&segment, size.bytes()) };
        }
        return Some(segment.start());
    }
    let filled = if size == rounded(size) { filled } else { 0 };
    let fresh = || SOURCE.acquire_to_fill(rounded(size), filled).ok();
    // Memory that sits in a cache must not be the reason for a refusal.
    let segment = fresh().or_else(|| {
        trim_uninvited();
        fresh()
    })?;
    count_lent(size);
    Some(segment.start())
}

/// No code is left to use the cache of a library that is unloaded.
extern "C" fn give_everything_back() {
    set_limit(0);
    trim();
}

/// A sandbox may kill the process for the fence that reaches other threads' caches, so in one the
/// pool leaves those alone unless the program asks.
fn trim_uninvited() {
    trim_caches(!fence::is_in_sandbox());
}

pub(super) fn count_lent(size: SegmentSize) {
    let Some(mut shared) = lock() else { return };
    shared.lent = shared.lent.wrapping_add(size.bytes());
}

/// Takes back a segment that the calling thread's cache had no room for.
///
/// # Safety
///
/// As for [`SegmentProvider::release`].
#[cold]
pub(super) unsafe fn release(segment: Segment) {
    let (Some(mut shared), size) = (lock(), segment.size()) else { return };
    if !mem::replace(&mut shared.has_cached, true) {
        at_unload(give_everything_back);
    }
    shared.lent = shared.lent.wrapping_sub(size.bytes());
    if class_of(size) < CLASSES {
        // SAFETY: the caller's promise is passed on.
        unsafe { shared.push(class_of(size), segment.start()) };
    } else if size.bytes() <= shared.room() && uncounted(|| shared.large.try_reserve(1)).is_ok() {
        asan::poison(segment.start(), size.bytes());
        shared.large.push(segment);
    } else {
        drop(shared);
        // SAFETY: a large segment is as `SOURCE` lent it.
        return unsafe { SOURCE.release(segment) };
    }
    shrink(shared, Shared::room);
}

pub(super) fn trim() {
    trim_caches(true);
}

fn trim_caches(of_other_threads: bool) {
    let Some(mut shared) = lock() else { return };
    shared.empty_own_cache();
    if of_other_threads {
        shared.empty_others_caches();
    }
    shrink(shared, |_| 0);
    #[cfg(unix)]
    slabs::trim();
}

pub(super) fn set_limit(bytes: usize) {
    let Some(mut shared) = lock() else { return };
    if mem::replace(&mut shared.limit, bytes) > bytes {
        shared.empty_own_cache();
        shared.empty_others_caches();
    }
    shrink(shared, Shared::room);
}

/// Leaves the calling thread's cache to the others. It was within its quota, so the limit holds.
fn leave() {
    HAS_LEFT.set(true);
    ThreadCache::set_current(None);
    let Some(mut shared) = lock() else { return };
    for local in shared.locals().filter(|local| local.owner.get() == Some(thread_id())) {
        // SAFETY: this thread was the owner, and no longer uses the cache.
        unsafe { shared.vacate(local) };
    }
}

pub(super) fn usage() -> ProviderUsage {
    let Some(shared) = lock() else { return SOURCE.usage() };
    let lent = shared.locals().fold(shared.lent, |sum, local| sum.wrapping_add(local.lent()));
    drop(shared);
    let usage = SOURCE.usage();
    let usage = usage.with_unreturned(nearest_within(lent, usage.current() as usize) as u64);
    #[cfg(unix)]
    let usage = usage.with_stranded(slabs::resident_bytes() as u64);
    usage
}

/// Threads are read one by one, so a segment in flight can take the wrapping `sum` a little below
/// zero or above what is `held`. Its sign cannot tell which: a 32-bit process may lend over 2 GiB.
fn nearest_within(sum: usize, held: usize) -> usize {
    match sum.checked_sub(held) {
        None => sum,
        Some(over) if over <= sum.wrapping_neg() => held,
        Some(_) => 0,
    }
}

/// Gives the system all but `keep` bytes of the shared cache, without holding the lock meanwhile.
/// Large segments go first, as they are the least likely to be asked for again.
fn shrink(mut shared: LockGuard<'static, Shared>, keep: fn(&Shared) -> usize) {
    let large_bytes =
        |shared: &Shared| shared.large.iter().map(|large| large.size().bytes()).sum::<usize>();
    while !shared.large.is_empty() && shared.bins.bytes() + large_bytes(&shared) > keep(&shared) {
        let oldest = shared.large.remove(0);
        drop(shared);
        // SAFETY: the list holds only unused segments of `SOURCE`.
        unsafe { SOURCE.release(oldest) };
        let Some(again) = lock() else { return };
        shared = again;
    }
    let surplus = Bins::new();
    shared.bins.spill(&surplus, keep(&shared));
    drop(shared);
    for class in 0..CLASSES {
        while let Some(start) = surplus.pop(class) {
            // SAFETY: bins hold only unused segments of `SOURCE`, each of its class's size.
            unsafe { SOURCE.release(Segment::new(start, size_of_class(class))) };
        }
    }
}

/// Waits a second or so for a cache's owner to finish with it. One that a signal handler has
/// interrupted there may never go on.
fn becomes_idle(local: &ThreadCache) -> bool {
    (0..20).any(|doublings| {
        !local.is_busy() || {
            thread::sleep(Duration::from_micros(1 << doublings));
            false
        }
    })
}

impl Shared {
    /// The most that the shared cache may hold.
    fn room(&self) -> usize {
        self.limit.saturating_sub(self.quotas)
    }

    fn locals(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        iter::successors(self.newest_local, |local| local.older)
    }

    fn others(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        self.locals()
            .filter(|&local| !ThreadCache::current().is_some_and(|own| ptr::eq(own, local)))
    }

    /// Lends a cached segment for `size`, and returns it with the size that `SOURCE` gave it.
    fn pop(&mut self, size: SegmentSize) -> Option<Segment> {
        let segment = if class_of(size) < CLASSES {
            // SAFETY: bins hold only unused segments, each of its class's size.
            unsafe { Segment::new(self.bins.pop(class_of(size))?, rounded(size)) }
        } else {
            self.large.remove(self.large.iter().rposition(|large| large.size() == size)?)
        };
        asan::unpoison(segment.start(), size.bytes());
        self.lent = self.lent.wrapping_add(size.bytes());
        Some(segment)
    }

    /// Caches a segment for the calling thread, and fits that thread's quota to its cache.
    ///
    /// The threads share three quarters of the limit, and each takes at most half of what the others
    /// have left. That keeps some for latecomers, and busy threads settle at equal shares.
    ///
    /// # Safety
    ///
    /// As for [`Bins::push`].
    unsafe fn push(&mut self, class: usize, start: NonNull<u8>) {
        let Some(local) = ThreadCache::current().or_else(|| self.adopt()) else {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.bins.push(class, start) };
        };
        let left = (self.limit / 4 * 3).saturating_sub(self.quotas - local.quota.get());
        // SAFETY: this thread owns the cache and holds the lock. The caller's promise is passed on.
        unsafe {
            local.bins().push(class, start);
            self.set_quota(local, local.bins().bytes().min(self.limit / 4).min(left / 2));
        }
        local.set_open(true);
    }

    /// Gives the calling thread a cache. Without one it still works, through the shared cache.
    fn adopt(&mut self) -> Option<&'static ThreadCache> {
        (!HAS_LEFT.get() && at_thread_exit(leave)).then_some(())?;
        let local = match self.locals().find(|local| local.owner.get().is_none()) {
            Some(local) => local,
            None => *self.newest_local.insert(ThreadCache::leak(self.newest_local)?),
        };
        local.owner.set(Some(thread_id()));
        ThreadCache::set_current(Some(local));
        Some(local)
    }

    /// # Safety
    ///
    /// The caller must own `local`, or have shut its owner out.
    unsafe fn set_quota(&mut self, local: &ThreadCache, quota: usize) {
        // SAFETY: `&mut self` shows that the lock is held, and the caller promises the rest.
        self.quotas -= unsafe { local.set_quota(quota, &self.bins) };
        self.quotas += quota;
    }

    /// # Safety
    ///
    /// The owner of `local` must not use it again.
    unsafe fn vacate(&mut self, local: &ThreadCache) {
        // SAFETY: no other thread uses the cache.
        unsafe { self.set_quota(local, 0) };
        local.set_open(false);
        local.owner.set(None);
    }

    fn empty_own_cache(&mut self) {
        if let Some(own) = ThreadCache::current() {
            // SAFETY: this thread owns the cache.
            unsafe { self.set_quota(own, 0) };
        }
    }

    /// Moves the other threads' segments to the shared cache, even while those threads run.
    fn empty_others_caches(&mut self) {
        let holders = || self.others().filter(|local| local.quota.get() > 0);
        let to_empty = holders();
        holders().for_each(|local| local.set_open(false));
        if holders().next().is_none() {
            return;
        }
        if !fence::heavy() {
            return holders().for_each(|local| local.set_open(true));
        }
        for local in to_empty {
            if becomes_idle(local) {
                // SAFETY: the cache was closed, and then seen not to be busy.
                unsafe { self.set_quota(local, 0) };
            }
        }
    }

    /// A forked child has only the thread that forked.
    fn forget_other_threads(&mut self) {
        for local in self.others() {
            // SAFETY: the owner does not exist in this process.
            unsafe {
                local.abandon_change();
                self.vacate(local);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lent_bytes_may_be_over_half_the_address_space() {
        let most = usize::MAX / 4 * 3;
        assert_eq!(nearest_within(most, most + 4096), most);
        assert_eq!(nearest_within(most + 4096, most), most);
        assert_eq!(nearest_within(4096_usize.wrapping_neg(), most), 0);
    }

    /// That is the order of events on macOS.
    #[test]
    #[cfg(unix)]
    fn a_thread_leaves_its_cache_even_if_its_thread_locals_are_reset_first() {
        for _ in 0..50 {
            let thread = thread::spawn(|| {
                lock().unwrap().adopt().unwrap();
                ThreadCache::set_current(None);
            });
            thread.join().unwrap();
        }
        assert!(lock().unwrap().locals().count() < 10);
    }

    #[test]
    #[cfg(not(target_family = "wasm"))]
    fn a_warm_job_takes_no_lock_even_beside_idle_threads_with_full_caches() {
        use std::sync::{Barrier, mpsc};

        use crate::PoolProvider;

        fn job(count: usize, bytes: usize) {
            let acquire = |_| PoolProvider.acquire(SegmentSize::at_least(bytes).unwrap()).unwrap();
            for segment in Vec::from_iter((0..count).map(acquire)) {
                // SAFETY: the segment came from the pool, and nothing uses it.
                unsafe { PoolProvider.release(segment) };
            }
        }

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
            let guard = lock();
            step.wait();
            let finished = wait.recv_timeout(Duration::from_secs(20));
            drop(guard);
            end.wait();
            finished
        });
        assert_eq!(finished, Ok(()));
    }
}
