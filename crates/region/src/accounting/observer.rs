//! What regions and the profiler know of each other.

use alloc::boxed::Box;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use super::Lease;
use crate::Region;

/// A rise or a fall in one region's allocated bytes.
#[derive(Clone, Copy, Debug)]
pub struct Resize {
    /// Where the bytes start that are handed out or released, with any padding before them.
    pub address: usize,
    /// How many they are.
    pub bytes: usize,
    /// A type's name or a user's label.
    pub label: Option<&'static str>,
    /// The bytes that the label covers. They may be more than `bytes`, if they fill earlier padding.
    pub size: usize,
}

/// A rise in one region's allocated bytes.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The bytes that are new.
    pub part: Resize,
    /// The bytes before them that their block had already. It is 0 for a new block.
    pub earlier: usize,
}

/// How the segments of a region are used. What the other fields leave of `segments` are the tails
/// that were abandoned because a request did not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    /// The bytes held from the provider.
    pub segments: usize,
    /// The bytes handed out and not released.
    pub allocated: usize,
    /// The room left in the current segment.
    pub free: usize,
    /// The segments' own bookkeeping.
    pub headers: usize,
    /// The part of `allocated` that was freed but could not be taken back.
    pub left_behind: usize,
}

/// The profiler's record of one region, which the region owns for as long as it is counted. The
/// account ends the lease when it needs to, on whichever thread has that listed.
pub trait Account: Send {
    /// The region has grown. Only this may open the next lease.
    fn grew(&mut self, region: RegionView<'_>, growth: &Growth);

    /// The region is about to release some bytes.
    fn will_release(&mut self, region: RegionView<'_>, release: &Resize);

    /// The block at this address, of this size, has taken the bytes left behind to `all`. Returns the
    /// number that those must pass before the account hears of another. The lease may be open.
    fn left_behind(&mut self, address: usize, size: usize, all: usize) -> usize;

    /// The last block is about to be released, and requested anew with the `new` size.
    fn will_move(&mut self, address: usize, old: usize, new: usize);

    /// A block of this size with a segment of its own has moved between these addresses.
    fn moved(&mut self, size: usize, from: usize, to: usize);

    /// The region's space has changed, or a scope has named the region.
    fn look(&mut self, region: RegionView<'_>);

    /// The region is about to release all its `allocated` bytes, or no profile is left. The lease is no
    /// longer in use, and the region's [`space`](RegionView::space) must not be read.
    fn close(self: Box<Self>, region: RegionView<'_>, allocated: usize);
}

/// What an account may do with its region.
#[derive(Clone, Copy, Debug)]
pub struct RegionView<'a>(pub(super) &'a Region);

impl RegionView<'_> {
    /// How its segments are used now.
    #[inline(always)]
    pub fn space(self) -> Space {
        self.0.space()
    }

    /// Moves the cursor to the lease of the account that is being opened, with the fast path closed.
    #[inline(always)]
    pub fn count_in(self, lease: &'static Lease) {
        // SAFETY: a lease is static and starts with its bounds. It is only this region's, as `observe` asks.
        unsafe { self.0.cursor.move_to_lease(ptr::from_ref(lease).cast()) };
        self.0.accounting.is_watched.set(true);
    }

    /// Has the account hear of bytes that are left behind once there are more than these in all.
    #[inline(always)]
    pub fn report_left_behind_past(self, bytes: usize) {
        self.0.accounting.left_behind_stop.set(bytes);
    }

    /// Calls `read` with its name, if it has one.
    #[inline(always)]
    pub fn with_name<R>(self, read: impl FnOnce(Option<&str>) -> R) -> R {
        self.0.read_name(read)
    }

    /// Whether these bytes end at the cursor, as those of a block with its own segment never do.
    #[inline(always)]
    pub fn is_last(self, bytes: &Resize) -> bool {
        bytes.address + bytes.bytes == self.0.cursor.get().addr().get()
    }

    /// Opens a lease on the last `taken` bytes before the cursor, and on up to `more` after it. Returns
    /// its length.
    #[inline(always)]
    pub fn open_lease(self, taken: usize, more: usize, allows_releases: bool) -> usize {
        let Some(lease) = self.0.lease() else { return 0 };
        let (cursor, more) = (self.0.cursor.get().addr().get(), more.min(self.0.free_bytes()));
        lease.open(cursor.wrapping_sub(taken), cursor + more, allows_releases);
        taken + more
    }
}

type OpenAccount = fn(RegionView<'_>, Option<&Growth>) -> Option<Box<dyn Account>>;

/// How regions reach the profiler.
#[derive(Debug)]
pub struct Observer {
    /// Whether a profile records the calling thread.
    pub is_recording: fn() -> bool,
    /// An account for a region, if a profile records the calling thread. It may be given the region's
    /// very first growth, and then does for that what [`Account::grew`] would.
    pub open_account: OpenAccount,
    /// Hears that a limit or a budget has refused a request.
    pub hit_limit: fn(),
    /// Hears of a request of this size that needs a new segment, before that is taken.
    pub before_segment: fn(usize),
}

static OBSERVER: AtomicPtr<Observer> = AtomicPtr::new(ptr::null_mut());
static PROFILES: AtomicUsize = AtomicUsize::new(0);

/// Has regions report to `observer` while there are `profiles`. Calls must not overlap.
///
/// # Safety
///
/// The observer and its accounts are called in the middle of requests. So they must not unwind, or use
/// a region in any other way than through its view. Each account must be opened by one call of
/// [`count_in`](RegionView::count_in), with a lease that no other account has.
pub unsafe fn observe(observer: &'static Observer, profiles: usize) {
    OBSERVER.store(ptr::from_ref(observer).cast_mut(), Release);
    PROFILES.store(profiles, Release);
}

/// Whether there is any profile in the process. While there is none, a region asks nothing more.
#[inline(always)]
pub fn may_be_counted() -> bool {
    cfg!(feature = "std") && PROFILES.load(Relaxed) != 0
}

/// The observer, while there is any profile.
#[inline(always)]
pub(crate) fn observer() -> Option<&'static Observer> {
    // SAFETY: the pointer is null, or was made from a static reference.
    if may_be_counted() { unsafe { OBSERVER.load(Acquire).as_ref() } } else { None }
}
