//! An arena that many threads fill together.
//!
//! Each thread has a [`Region`] of its own, which is never handed to a later thread. A thread's
//! last destructors can still hold its `&Region` after any exit hook of ours has run, so there is no
//! moment at which we could know that the region is free. For the same reason the lookup uses no
//! thread-local with a destructor, and so it also works inside those of the program.

use alloc::{boxed::Box, sync::Arc};
use core::cell::Cell;
use core::fmt;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use regionscope_segment::{BudgetProvider, PoolProvider, SegmentProvider};
use regionscope_tally::uncounted;

use crate::Region;

/// An arena that threads share by reference, and whose values outlive those threads.
///
/// Each thread allocates in its own [`local`](Self::local) region, at the full speed of a
/// [`Region`], and profiles count it like any other. Everything is freed together, when the
/// `SharedRegion` is [`reset`](Self::reset) or dropped. Until then, each thread that has allocated
/// holds at least one 4 kB segment, even if it has ended.
///
/// ```
/// # use regionscope_region::SharedRegion;
/// let names = SharedRegion::new();
/// let intern = |name: &str| &*names.local().alloc_str(name);
/// let interned = std::thread::scope(|threads| {
///     let workers = ["parse", "lower"].map(|name| threads.spawn(move || intern(name)));
///     workers.map(|worker| worker.join().unwrap())
/// });
/// assert_eq!(interned, ["parse", "lower"]);
/// ```
pub struct SharedRegion {
    locals: Locals,
    /// Every local region takes its segments from here, so it counts and bounds them together.
    provider: Arc<dyn SegmentProvider>,
}

impl SharedRegion {
    /// An empty arena on the default provider. It takes no segment until it is used.
    pub fn new() -> Self {
        Self::new_in(PoolProvider)
    }

    /// An empty arena that takes its segments from `provider`.
    pub fn new_in(provider: impl SegmentProvider) -> Self {
        Self::bounded(provider, usize::MAX)
    }

    /// An empty arena whose threads, with their children, hold at most `limit` segment bytes together.
    ///
    /// A thread that is refused sees what [`Region::set_allocation_limit`] describes, and can
    /// recover with [`catch_limit`](Region::catch_limit) on its local region.
    pub fn with_allocation_limit(limit: usize) -> Self {
        Self::bounded(PoolProvider, limit)
    }

    fn bounded(provider: impl SegmentProvider, limit: usize) -> Self {
        Self { locals: Locals::default(), provider: Arc::new(BudgetProvider::new(provider, limit)) }
    }

    /// The calling thread's region. Keep it in a variable for a loop, to look it up only once.
    #[inline]
    pub fn local(&self) -> &Region {
        let thread = thread_number();
        let (mut locals, mut digits) = (&self.locals, thread);
        loop {
            let branch = &locals.0[digits % BRANCHES];
            let mut local = branch.0.load(Acquire);
            if local.is_null() {
                local = self.fill(branch, thread);
            }
            // SAFETY: a branch is emptied only through `&mut self`, and the load acquired the
            // entry. Its `thread` never changes, and only that thread touches the region.
            let local = unsafe { &*local };
            if local.thread == thread {
                return &local.region.0;
            }
            (locals, digits) = (&local.later, digits / BRANCHES);
        }
    }

    /// Gives an empty branch to `thread`, unless another thread is quicker. Returns what is there.
    #[cold]
    fn fill(&self, branch: &Branch, thread: usize) -> *mut Local {
        let region = OwnCacheLines(Region::new_in(Arc::clone(&self.provider)));
        let local = Local { thread, later: Locals::default(), region };
        let new = Box::into_raw(uncounted(|| Box::new(local)));
        match branch.0.compare_exchange(null_mut(), new, AcqRel, Acquire) {
            Ok(_) => new,
            Err(other) => {
                drop(Branch(AtomicPtr::new(new)));
                other
            }
        }
    }

    /// The bytes that all threads and their children hold from the provider.
    pub fn segment_bytes(&self) -> usize {
        self.provider.usage().current() as usize
    }

    /// The sum of every thread's [`Region::bytes_allocated`].
    ///
    /// Threads move their cursors without telling anyone, so this needs the arena to itself. While
    /// values are in use, read [`segment_bytes`](Self::segment_bytes) or a profile instead.
    pub fn bytes_allocated(&mut self) -> usize {
        self.locals.bytes_allocated()
    }

    /// Frees everything, as [`Region::reset`] does. The provider and the limit stay.
    ///
    /// Pending destructors run on the calling thread, and those of each local region newest first.
    pub fn reset(&mut self) {
        self.locals = Locals::default();
    }
}

impl Default for SharedRegion {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for SharedRegion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedRegion").field("segment_bytes", &self.segment_bytes()).finish()
    }
}

/// A number that no other thread has had, or will have.
#[inline]
fn thread_number() -> usize {
    std::thread_local!(static NUMBER: Cell<usize> = const { Cell::new(0) });
    static LAST: AtomicUsize = AtomicUsize::new(0);

    if NUMBER.get() == 0 {
        let last = LAST.fetch_update(Relaxed, Relaxed, |last| last.checked_add(1));
        NUMBER.set(last.expect("too many threads have used a SharedRegion") + 1);
    }
    NUMBER.get()
}

const BRANCHES: usize = 16;

/// A tree of local regions that only grows, and needs no lock. Each digit of a thread's number picks
/// a branch, and the thread has the first entry on that path that was empty.
///
/// The atomic pointers make it `Send`, which holds because a [`Region`] is. They also
/// make it `Sync`, which holds because a shared reference gives each thread only its own region.
#[derive(Default)]
struct Locals([Branch; BRANCHES]);

/// Null, or the owner of an entry.
#[derive(Default)]
struct Branch(AtomicPtr<Local>);

struct Local {
    thread: usize,
    /// The threads that came here and found the entry taken.
    later: Locals,
    region: OwnCacheLines<Region>,
}

/// Keeps a cursor, which its thread writes at each request, away from what other threads read.
#[repr(align(128))]
struct OwnCacheLines<T>(T);

impl Drop for Branch {
    fn drop(&mut self) {
        let local = *self.0.get_mut();
        if !local.is_null() {
            // The box is our own memory. The region's bytes and destructors are the program's, so
            // it is dropped outside `uncounted`.
            // SAFETY: the branch owns the box, and every value and child borrowed the branch.
            drop(uncounted(|| unsafe { *Box::from_raw(local) }));
        }
    }
}

impl Locals {
    fn bytes_allocated(&mut self) -> usize {
        // SAFETY: `&mut self` shows that no thread has a reference into any entry.
        let locals = self.0.iter_mut().filter_map(|branch| unsafe { branch.0.get_mut().as_mut() });
        locals.map(|local| local.region.0.bytes_allocated() + local.later.bytes_allocated()).sum()
    }
}
