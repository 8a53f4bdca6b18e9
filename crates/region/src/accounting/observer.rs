//! What regions and the profiler know of each other.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use super::{Lease, Lessee};
use crate::Region;
use crate::cursor::WORD;

/// A request of up to this many bytes is charged only when its lease ends.
pub const SMALL: usize = 256;

/// The most bytes that the fast path hands out between two visits to the profiler, while there is any profile.
pub const LONGEST_LEASE: usize = 32 << 10;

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

/// Where the profiler keeps its record of one region.
#[derive(Clone, Copy, Debug)]
pub struct AccountId {
    /// The number of the thread that has the account.
    pub thread: u32,
    /// Its place among those of that thread.
    pub index: u32,
}

/// The things that a counted region does seldom.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Its space has changed, or a scope has named it.
    Changed,
    /// It is about to release some bytes.
    WillRelease(Resize),
    /// A block has taken the bytes left behind past the number that the profiler gave. The lease may be open.
    LeftBehind {
        /// Where the block is.
        address: usize,
        /// Its size.
        size: usize,
    },
    /// The last block is about to be released, and requested anew.
    WillMove {
        /// Where it is.
        address: usize,
        /// Its size now.
        old: usize,
        /// Its size afterwards.
        new: usize,
    },
    /// A block with a segment of its own has moved.
    Moved {
        /// Its size.
        size: usize,
        /// Its old address.
        from: usize,
        /// Its new address.
        to: usize,
    },
}

/// What the profiler may do with a region.
#[derive(Clone, Copy, Debug)]
pub struct RegionView<'a>(pub(super) &'a Region);

impl RegionView<'_> {
    /// How its segments are used now.
    #[inline(always)]
    pub fn space(self) -> Space {
        self.0.space()
    }

    /// Its segments, and the tails, the headers and the bytes left behind in those.
    #[inline(always)]
    pub fn waste(self) -> [usize; 4] {
        let Space { segments, headers, left_behind, .. } = self.space();
        let usable = self.0.end.get().max(WORD).wrapping_sub(self.0.origin.get());
        [segments, segments.wrapping_sub(usable + headers), headers, left_behind]
    }

    /// Moves the cursor to the lease of the account that is being opened, with the fast path closed.
    #[inline(always)]
    pub fn count_in(self, lease: &'static Lease) {
        // SAFETY: a lease is static and starts with its bounds. It is only this region's, as `observe` asks.
        unsafe { self.0.cursor.move_to_lease(ptr::from_ref(lease).cast()) };
        self.0.accounting.lessee.set(Lessee::ANYBODY);
    }

    /// Whether it has an account.
    #[inline(always)]
    pub fn is_counted(self) -> bool {
        self.0.is_watched()
    }

    /// Where that is.
    #[inline(always)]
    pub fn account(self) -> AccountId {
        self.0.accounting.account.get()
    }

    /// Remembers where its account is.
    #[inline(always)]
    pub fn set_account(self, account: AccountId) {
        self.0.accounting.account.set(account);
    }

    /// Has the next scope that names it count it anew, since its account has gone to another thread.
    #[inline(always)]
    pub fn forget_naming(self) {
        self.0.accounting.named_for.set(0);
    }

    /// Has the profiler hear once more of bytes that are left behind, when more than these have been added.
    #[inline(always)]
    pub fn report_left_behind_after(self, bytes: usize) {
        self.0.bias_left_behind(!(self.0.all_left_behind() + bytes));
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

    /// Opens its `lease` on the last `taken` bytes before the cursor, and on up to `more` after it. Returns
    /// the length of that. The region must have a current segment.
    ///
    /// If the profiler `ties` leases, it does so for a root. A child cannot leave its thread.
    #[inline(always)]
    pub fn open(
        self,
        lease: &Lease,
        [taken, more]: [usize; 2],
        allows_releases: bool,
        ties: bool,
    ) -> usize {
        let cursor = self.0.cursor.get().addr().get();
        let (start, stop) =
            (cursor.wrapping_sub(taken), self.0.end.get().min(cursor.wrapping_add(more)));
        lease.open(start, stop, allows_releases);
        if ties && self.0.membership.node().is_none() {
            self.0.accounting.lessee.set(Lessee::caller());
            lease.tie(stop);
        }
        stop.wrapping_sub(start)
    }
}

/// How regions reach the profiler.
#[derive(Debug)]
pub struct Observer {
    /// Whether a profile records the calling thread.
    pub is_recording: fn() -> bool,
    /// Opens an account for a region, if a profile records the calling thread. It may be given the
    /// region's very first growth, and then does for that what `grew` would.
    pub open_account: fn(RegionView<'_>, Option<&Growth>),
    /// Hears that a counted region has grown, and may open the next lease.
    pub grew: fn(RegionView<'_>, &Growth),
    /// May open the next lease of a counted region whose segment has room for a request of at most [`SMALL`] bytes.
    /// As a rule, that is all that such a request needs.
    pub renew_lease: fn(RegionView<'_>),
    /// Hears of any other change in a counted region.
    pub hear: fn(RegionView<'_>, Event),
    /// Hears that a counted region is about to release all these bytes, or that no profile is left. The
    /// lease is no longer in use, and the region's [`space`](RegionView::space) must not be read.
    pub close_account: fn(RegionView<'_>, usize),
    /// Hears that a limit or a budget has refused a request.
    pub hit_limit: fn(),
    /// Hears of a request of this size that needs a new segment, before that is taken.
    pub before_segment: fn(usize),
}

/// Stands in until the first profile, so that no call needs a test.
static DEAF: Observer = Observer {
    is_recording: || false,
    open_account: |_, _| (),
    grew: |_, _| (),
    renew_lease: |_| (),
    hear: |_, _| (),
    close_account: |_, _| (),
    hit_limit: || (),
    before_segment: |_| (),
};

static OBSERVER: AtomicPtr<Observer> = AtomicPtr::new((&raw const DEAF).cast_mut());
static PROFILES: AtomicUsize = AtomicUsize::new(0);

/// Has regions report to `observer` while there are `profiles`. Calls must not overlap.
///
/// # Safety
///
/// The observer is called in the middle of requests. So it must not unwind, or use a region in any other
/// way than through its view. It must open each account by one call of [`count_in`](RegionView::count_in),
/// with a lease that no other region has, and [`open`](RegionView::open) only that lease for the region.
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
    may_be_counted().then(last_observer)
}

/// The observer, even if no profile is left. An account can outlive them all.
#[inline(always)]
pub(super) fn last_observer() -> &'static Observer {
    // SAFETY: the pointer was made from a static reference.
    unsafe { &*OBSERVER.load(Acquire) }
}
