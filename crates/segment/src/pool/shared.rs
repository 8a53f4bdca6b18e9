//! The part of the pool that is behind its lock: the shared caches, and the list of threads' caches.
//!
//! A thread caches small segments up to a quota that it has reserved here. The quotas and the shared
//! caches together stay within the limit, so the warm path has nothing shared to update.

use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use core::{iter, mem};
use std::thread;
use std::time::Duration;

use regionscope_tally::at_thread_exit;
use regionscope_tally::lock::{Lock, LockGuard, holds_a_lock};

use super::bins::Bins;
#[cfg(maps)]
use super::borrowed::Borrowed;
use super::demand::Demand;
use super::fence;
use super::local::{HAS_LEFT, ThreadCache, WANTED, thread_id};
use super::source::{self, HELD};
use crate::class::{CLASSES, class_bytes, is_large};
use crate::os::free_list::FreeList;
#[cfg(maps)]
use crate::os::{large, slabs};
use crate::process::tell_runtime;
use crate::{ProviderUsage, Segment, SegmentSize};

const DEFAULT_LIMIT: usize = 64 << 20;

/// What is kept for each thread without any demand: a little more than one segment of each class.
const THREAD_FLOOR: usize = 640 << 10;

/// A smaller request leaves the first [`THREAD_FLOOR`] bytes of its thread's cache alone.
const WORTH_EVICTING: usize = 32 << 10;

/// As a thread's cache counts it, for the segments that pass through here.
static LENT: AtomicUsize = AtomicUsize::new(0);

pub(super) type Guard = LockGuard<'static, Shared>;

pub(super) struct Shared {
    limit: usize,
    pub(super) bins: Bins,
    pub(super) small_demand: Demand,
    pub(super) large: FreeList,
    pub(super) large_demand: Demand,
    #[cfg(maps)]
    pub(super) borrowed: Borrowed,
    /// The most bytes that have been in use, or asked for, when the caches missed.
    pub(super) most_in_use: usize,
    /// How many threads have a cache.
    threads: usize,
    /// The sum of all threads' quotas.
    quotas: usize,
    newest_local: Option<&'static ThreadCache>,
    has_cached: bool,
}

/// `None` for a destructor that `exit` runs after a signal has interrupted the pool on this thread.
/// Its requests are refused, and what it releases is left for the system.
pub(super) fn lock() -> Option<Guard> {
    static SHARED: Lock<Shared> = Lock::with_child_hook(
        Shared {
            limit: DEFAULT_LIMIT,
            bins: Bins::new(),
            small_demand: Demand::new(),
            large: FreeList::new(),
            large_demand: Demand::new(),
            #[cfg(maps)]
            borrowed: Borrowed(alloc::vec::Vec::new()),
            most_in_use: 0,
            threads: 0,
            quotas: 0,
            newest_local: None,
            has_cached: false,
        },
        Shared::forget_other_threads,
    );
    SHARED.lock_unless_held()
}

/// No code is left to use the cache of a dynamic library that is unloaded, so that gives it all back.
/// Windows does so at exit too, beside running threads.
fn empty_when_unloaded() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);

    // The loader calls a library's finalisers before its exit hooks when it unloads it, and after
    // them when the process exits. So an exit cancels the work, and spends no time on it.
    #[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
    #[unsafe(link_section = ".fini_array")]
    #[used]
    static FINALISER: extern "C" fn() = empty;

    extern "C" fn empty() {
        if IS_DUE.swap(false, Relaxed) && !holds_a_lock() {
            set_limit(0);
            trim(true);
        }
    }

    extern "C" fn cancel() {
        IS_DUE.store(false, Relaxed);
    }

    IS_DUE.store(true, Relaxed);
    tell_runtime(if cfg!(windows) { empty } else { cancel });
}

pub(super) fn trim(of_other_threads: bool) {
    let Some(mut shared) = lock() else { return };
    shared.empty_own_cache();
    if of_other_threads {
        shared.empty_others_caches();
    }
    let (small, large) = (shared.bins.bytes(), shared.large.bytes());
    give_back(shared, small, large, |_, _| ());
    #[cfg(maps)]
    if let Some(mut shared) = lock() {
        shared.large.shrink_if_empty();
        if shared.borrowed.0.is_empty() {
            regionscope_tally::uncounted(|| drop(mem::take(&mut shared.borrowed.0)));
        }
        drop(shared);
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

/// The bytes that the pool has from the system, cached or lent. It takes no lock.
pub fn pooled() -> ProviderUsage {
    HELD.usage()
}

/// `bytes` wraps for those that have come back.
pub(super) fn count_lent(bytes: usize) {
    LENT.fetch_add(bytes, Relaxed);
}

pub(super) fn usage() -> ProviderUsage {
    let Some(shared) = lock() else { return HELD.usage() };
    let lent =
        shared.locals().fold(LENT.load(Relaxed), |sum, local| sum.wrapping_add(local.lent()));
    drop(shared);
    let usage = HELD.usage();
    let usage = usage.with_unreturned(nearest_within(lent, usage.current() as usize) as u64);
    #[cfg(maps)]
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
pub(super) fn shrink_to_fit(mut shared: Guard) {
    if !mem::replace(&mut shared.has_cached, true) {
        empty_when_unloaded();
    }
    let keep_small =
        shared.small_allowance().saturating_sub(shared.quotas).min(shared.bins.bytes());
    let room = shared.limit.saturating_sub(shared.quotas + keep_small);
    let small = shared.bins.bytes() - keep_small;
    let large = shared.large.bytes().saturating_sub(shared.large_demand.bytes().min(room));
    give_back(shared, small, large, Demand::note_given_back);
}

/// Takes a segment of a rounded size from the system.
pub(super) fn take_fresh(shared: Guard, size: SegmentSize, filled: usize) -> Option<Segment> {
    make_way(shared, size, size.bytes());
    // Memory that sits in a cache must not be the reason for a refusal. A sandbox may kill the process
    // for the fence that reaches other threads' caches, so in one the pool leaves those alone.
    source::take(size, filled).or_else(|| {
        trim(!fence::is_in_sandbox());
        source::take(size, filled)
    })
}

/// Gives the system cached segments that could not serve a request for a segment of `size`, so that
/// they do not lie idle beside the `fresh` bytes that it is about to take.
///
/// A request for bytes that were evicted themselves shows a loop that needs both sizes, and would
/// never stop faulting. Nothing makes way for it, unless the program is using more than ever before.
pub(super) fn make_way(mut shared: Guard, size: SegmentSize, fresh: usize) {
    let demand = if is_large(size) { &mut shared.large_demand } else { &mut shared.small_demand };
    let was_evicted = demand.note_miss(fresh);
    let in_use = shared.bytes_in_use().saturating_add(fresh);
    let to_free = if in_use > shared.most_in_use { fresh } else { fresh - was_evicted };
    shared.most_in_use = shared.most_in_use.max(in_use);
    let of_large = to_free.min(shared.large.bytes());
    let lacking = (to_free - of_large).saturating_sub(shared.bins.bytes());
    if let Some(own) = ThreadCache::current().filter(|_| lacking > 0) {
        // SAFETY: this thread owns the cache and holds the lock.
        unsafe {
            let cached = own.bins().bytes();
            let least = if fresh < WORTH_EVICTING { cached.min(THREAD_FLOOR) } else { 0 };
            shared.set_quota(own, cached.saturating_sub(lacking).max(least));
        }
    }
    let of_small = (to_free - of_large).min(shared.bins.bytes());
    give_back(shared, of_small, of_large, Demand::note_evicted);
}

/// Gives the system at least so many bytes of each shared cache, without holding the lock meanwhile.
/// Each cache's demand gets a `note` of all that goes, which may be a segment more.
fn give_back(mut shared: Guard, small: usize, mut large: usize, note: fn(&mut Demand, usize)) {
    let surplus = Bins::new();
    if small > 0 {
        shared.bins.spill(&surplus, shared.bins.bytes() - small);
        note(&mut shared.small_demand, surplus.bytes());
    }
    let mut locked = Some(shared);
    while large > 0
        && let Some(mut shared) = locked.take().or_else(lock)
        && let Some(index) = shared.large.shortest(SegmentSize::TINY)
        && let Some(size) = SegmentSize::at_least(large)
    {
        #[cfg(maps)]
        let size = crate::os::pages::whole_pages(size);
        let run = shared.large.take_from(index, size);
        note(&mut shared.large_demand, run.size().bytes());
        drop(shared);
        large = large.saturating_sub(run.size().bytes());
        // SAFETY: the list holds only unused pages that were mapped for large segments.
        unsafe { source::give_back(run, true) };
    }
    drop(locked);
    for class in 0..CLASSES {
        while let Some(start) = surplus.pop(class) {
            // SAFETY: bins hold only unused segments of the source, each of its class's size.
            unsafe { source::give_back(Segment::new(start, SegmentSize::doubled(class)), false) };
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
    pub(super) fn bytes_in_use(&self) -> usize {
        // SAFETY: this thread owns the cache, and `self` is behind the lock.
        let own = ThreadCache::current().map_or(0, |own| unsafe { own.bins() }.bytes());
        HELD.bytes().saturating_sub(own + self.bins.bytes() + self.large.bytes())
    }

    fn locals(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        iter::successors(self.newest_local, |local| local.older)
    }

    fn others(&self) -> impl Iterator<Item = &'static ThreadCache> + use<> {
        self.locals()
            .filter(|&local| !ThreadCache::current().is_some_and(|own| ptr::eq(own, local)))
    }

    /// Looks for a segment that the calling thread's cache did not have.
    ///
    /// The thread has a use for one more, but not for more than the whole program has at once. So one
    /// that makes segments for others does not come to want all that it ever made.
    pub(super) fn pop(&self, class: usize) -> Option<NonNull<u8>> {
        let most = self.bytes_in_use() / class_bytes(class);
        WANTED.with(|wanted| wanted[class].update(|count| count.min(most) + 1));
        self.bins.pop(class)
    }

    /// Caches a segment for the calling thread, and fits that thread's quota to its cache.
    ///
    /// A thread that has more of a class than it has a use for has released another's segments. Those
    /// go to the shared cache, where the thread that needs them can find them.
    ///
    /// Within the demand, the threads share three quarters of the limit, and each takes at most half
    /// of what the others have left. That keeps some for latecomers, and busy threads settle at equal
    /// shares.
    ///
    /// # Safety
    ///
    /// As for [`Bins::push`].
    pub(super) unsafe fn push(&mut self, class: usize, start: NonNull<u8>) {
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
            WANTED.with(|wanted| local.bins().spill_each(&self.bins, |class| wanted[class].get()));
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
    pub(super) unsafe fn set_quota(&mut self, local: &ThreadCache, quota: usize) {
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
        if holders().next().is_some() && !fence::heavy() {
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

        use crate::{PoolProvider, SegmentProvider};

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
