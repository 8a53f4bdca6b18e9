//! The part of the pool that is behind its lock: the shared caches, and the list of threads' caches.
//!
//! A thread caches small segments up to a quota that it has reserved here. The quotas and the shared
//! caches together stay within the limit, so the warm path has nothing shared to update.

use core::ptr::{self, NonNull};
use core::{iter, mem};
use std::thread;
use std::time::Duration;

use regionscope_tally::at_thread_exit;
use regionscope_tally::lock::{Lock, LockGuard};

use super::bins::Bins;
use super::demand::Demand;
use super::fence;
use super::local::{HAS_LEFT, ThreadCache, thread_id};
use crate::class::{CLASSES, class_of, is_large, rounded, size_of_class};
use crate::os::free_list::FreeList;
#[cfg(unix)]
use crate::os::{ARE_LARGE_SEGMENTS_MAPPED, large, slabs};
use crate::process::at_unload;
use crate::{ProviderUsage, Segment, SegmentProvider, SegmentSize, SystemProvider};

const DEFAULT_LIMIT: usize = 64 << 20;

/// What is kept for each thread without any demand: a little more than one segment of each class.
const THREAD_FLOOR: usize = 640 << 10;

pub(super) static SOURCE: SystemProvider = SystemProvider::for_pool();

struct Shared {
    limit: usize,
    bins: Bins,
    small_demand: Demand,
    large: FreeList,
    large_demand: Demand,
    /// The most bytes that have been in use, or asked for, when the caches missed.
    most_in_use: usize,
    /// How many threads have a cache.
    threads: usize,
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
            small_demand: Demand::new(),
            large: FreeList::new(),
            large_demand: Demand::new(),
            most_in_use: 0,
            threads: 0,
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
    let mut shared = lock()?;
    if let Some(start) = shared.pop(size) {
        return Some(start);
    }
    make_way(shared, size, rounded(size).bytes());
    let filled = if size == rounded(size) { filled } else { 0 };
    let fresh = || SOURCE.acquire_to_fill(rounded(size), filled).ok();
    // Memory that sits in a cache must not be the reason for a refusal.
    let segment = fresh().or_else(|| {
        trim_uninvited();
        fresh()
    })?;
    count_lent(size.bytes());
    Some(segment.start())
}

/// Resizes a large segment without copying it, unless that is impossible or would take fresh memory
/// while a cached segment could hold the copy. Both sizes are rounded ones.
///
/// # Safety
///
/// As for [`SegmentProvider::resize`].
pub(super) unsafe fn resize(_segment: &mut Segment, _size: SegmentSize) -> bool {
    #[cfg(unix)]
    if let (segment, size) = (_segment, _size)
        && ARE_LARGE_SEGMENTS_MAPPED
        && is_large(segment.size().min(size))
        && let Some(mut shared) = lock()
    {
        let old = segment.size();
        let Some(more) = size.beyond(old) else {
            // SAFETY: the caller gives up the end of a segment that the pool lent.
            unsafe { keep_large(shared, large::split_off(segment, size)) };
            return true;
        };
        if shared.large.bytes_after(segment) < more.bytes() && shared.large.can_serve(size) {
            return false;
        }
        if let Some(next) = shared.large.take_after(segment, more) {
            large::join(segment, next);
        }
        let Some(missing) = size.beyond(segment.size()) else { return true };
        make_way(shared, size, missing.bytes());
        // SAFETY: the segment is made of `SOURCE`'s pages, and those that were joined to it are unused.
        unsafe {
            if SOURCE.resize(segment, size) {
                return true;
            }
            if segment.size() > old {
                SOURCE.release_large(large::split_off(segment, old));
            }
        }
    }
    false
}

/// Gives the system cached segments that could not serve a request for a segment of `size`, so that
/// they do not lie idle beside the `fresh` bytes that it is about to take.
///
/// A request for bytes that were evicted themselves shows a loop that needs both sizes, and would
/// never stop faulting. Nothing makes way for it, unless the program is using more than ever before.
/// The caches then give up twice as much, so that they dwindle as the peak rises.
fn make_way(mut shared: LockGuard<'static, Shared>, size: SegmentSize, fresh: usize) {
    let demand = if is_large(size) { &mut shared.large_demand } else { &mut shared.small_demand };
    let was_evicted = demand.note_miss(fresh);
    let in_use = shared.bytes_in_use().saturating_add(fresh);
    let to_free =
        if in_use > shared.most_in_use { fresh.saturating_mul(2) } else { fresh - was_evicted };
    shared.most_in_use = shared.most_in_use.max(in_use);
    let of_large = to_free.min(shared.large.bytes());
    shared.large_demand.note_evicted(of_large);
    if let Some(own) = ThreadCache::current() {
        let lacking = (to_free - of_large).saturating_sub(shared.bins.bytes());
        // SAFETY: this thread owns the cache and holds the lock.
        unsafe {
            let cached = own.bins().bytes();
            if lacking > 0 && cached > THREAD_FLOOR {
                shared.set_quota(own, cached.saturating_sub(lacking).max(THREAD_FLOOR));
            }
        }
    }
    let of_small = (to_free - of_large).min(shared.bins.bytes());
    shared.small_demand.note_evicted(of_small);
    give_back(shared, of_small, of_large);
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

/// `bytes` wraps for a segment that has shrunk.
pub(super) fn count_lent(bytes: usize) {
    let Some(mut shared) = lock() else { return };
    shared.lent = shared.lent.wrapping_add(bytes);
}

/// Takes back a segment that the calling thread's cache had no room for.
///
/// # Safety
///
/// As for [`SegmentProvider::release`].
#[cold]
pub(super) unsafe fn release(segment: Segment) {
    let (Some(mut shared), size) = (lock(), segment.size()) else { return };
    shared.lent = shared.lent.wrapping_sub(size.bytes());
    // SAFETY: the segment has all the bytes of its rounded size. The caller's promise is passed on.
    unsafe {
        if is_large(size) {
            return keep_large(shared, segment.with_size(rounded(size)));
        }
        shared.small_demand.end_round();
        shared.push(class_of(size), segment.start());
    }
    shrink_to_fit(shared);
}

/// # Safety
///
/// `segment` must be unused memory of `SOURCE` that was, or was part of, a large segment.
unsafe fn keep_large(mut shared: LockGuard<'static, Shared>, segment: Segment) {
    shared.large_demand.end_round();
    match shared.large.insert(segment) {
        Ok(_) => shrink_to_fit(shared),
        Err(segment) => {
            drop(shared);
            // SAFETY: the caller's promise is passed on.
            unsafe { SOURCE.release_large(segment) };
        }
    }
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
    let (small, large) = (shared.bins.bytes(), shared.large.bytes());
    give_back(shared, small, large);
    if let Some(mut shared) = lock() {
        shared.large.shrink_if_empty();
    }
    #[cfg(unix)]
    {
        slabs::trim();
        large::trim();
    }
}

pub(super) fn set_limit(bytes: usize) {
    let Some(mut shared) = lock() else { return };
    if mem::replace(&mut shared.limit, bytes) > bytes {
        shared.empty_own_cache();
        shared.empty_others_caches();
    }
    shrink_to_fit(shared);
}

/// Leaves the calling thread's cache to the others.
fn leave() {
    HAS_LEFT.set(true);
    ThreadCache::set_current(None);
    let Some(mut shared) = lock() else { return };
    for local in shared.locals().filter(|local| local.owner.get() == Some(thread_id())) {
        // SAFETY: this thread was the owner, and no longer uses the cache.
        unsafe { shared.vacate(local) };
    }
    shrink_to_fit(shared);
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

/// Gives the system what the shared caches hold beyond the demand, or beyond the limit.
fn shrink_to_fit(mut shared: LockGuard<'static, Shared>) {
    if !mem::replace(&mut shared.has_cached, true) {
        at_unload(give_everything_back);
    }
    let keep_small =
        shared.small_allowance().saturating_sub(shared.quotas).min(shared.bins.bytes());
    let room = shared.limit.saturating_sub(shared.quotas + keep_small);
    let small = shared.bins.bytes() - keep_small;
    let large = shared.large.bytes().saturating_sub(shared.large_demand.bytes().min(room));
    shared.small_demand.note_given_back(small);
    shared.large_demand.note_given_back(large);
    give_back(shared, small, large);
}

/// Gives the system at least so many bytes of each shared cache, without holding the lock meanwhile.
fn give_back(mut shared: LockGuard<'static, Shared>, small: usize, mut large: usize) {
    let surplus = Bins::new();
    if small > 0 {
        shared.bins.spill(&surplus, shared.bins.bytes() - small);
    }
    let mut take_large = |shared: &mut Shared| {
        let size = SegmentSize::at_least(large).filter(|_| large > 0)?;
        let segment = shared.large.take_some(size)?;
        large = large.saturating_sub(segment.size().bytes());
        Some((segment, large > 0))
    };
    let mut next = take_large(&mut shared);
    drop(shared);
    while let Some((segment, is_more_wanted)) = next.take() {
        // SAFETY: the list holds only unused memory of `SOURCE` that came in large segments.
        unsafe { SOURCE.release_large(segment) };
        if is_more_wanted && let Some(mut shared) = lock() {
            next = take_large(&mut shared);
        }
    }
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
    /// The most that all the caches of small segments may hold together.
    fn small_allowance(&self) -> usize {
        let floors = THREAD_FLOOR.saturating_mul(self.threads.max(1));
        self.small_demand.bytes().saturating_add(floors).min(self.limit)
    }

    /// What the pool holds, without the caches that the calling thread can see into.
    fn bytes_in_use(&self) -> usize {
        // SAFETY: this thread owns the cache, and `self` is behind the lock.
        let own = ThreadCache::current().map_or(0, |own| unsafe { own.bins() }.bytes());
        (SOURCE.usage().current() as usize)
            .saturating_sub(own + self.bins.bytes() + self.large.bytes())
    }

    fn locals(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        iter::successors(self.newest_local, |local| local.older)
    }

    fn others(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        self.locals()
            .filter(|&local| !ThreadCache::current().is_some_and(|own| ptr::eq(own, local)))
    }

    /// Lends a cached segment for `size`.
    fn pop(&mut self, size: SegmentSize) -> Option<NonNull<u8>> {
        let start = match is_large(size) {
            true => self.large.take(rounded(size))?.start(),
            false => self.bins.pop(class_of(size))?,
        };
        self.lent = self.lent.wrapping_add(size.bytes());
        Some(start)
    }

    /// Caches a segment for the calling thread, and fits that thread's quota to its cache.
    ///
    /// Within the demand, the threads share three quarters of the limit, and each takes at most half
    /// of what the others have left. That keeps some for latecomers, and busy threads settle at equal
    /// shares.
    ///
    /// # Safety
    ///
    /// As for [`Bins::push`].
    unsafe fn push(&mut self, class: usize, start: NonNull<u8>) {
        let Some(local) = ThreadCache::current().or_else(|| self.adopt()) else {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.bins.push(class, start) };
        };
        let of_others = self.quotas - local.quota.get();
        let share = ((self.limit / 4 * 3).saturating_sub(of_others) / 2).min(self.limit / 4);
        let most = share.min(self.small_allowance().saturating_sub(of_others));
        // SAFETY: this thread owns the cache and holds the lock. The caller's promise is passed on.
        unsafe {
            local.bins().push(class, start);
            self.set_quota(local, local.bins().bytes().min(most));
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
        self.threads += 1;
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
        self.threads -= usize::from(local.owner.take().is_some());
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
        use std::vec::Vec;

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
                    (0..10).for_each(|_| job(80, 256 << 10));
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
