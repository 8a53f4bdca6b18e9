//! Where a region tells the profiler what it does. While no profile is looking, each call here does
//! next to nothing. This is not public API.
//!
//! A region learns that it is counted when a scope names its family, or else on its next visit to the
//! slow path, which for a new region is its first request. It then has an *account* until it is
//! emptied, and its fast path is open only as far as its [`Lease`] goes.

mod lease;
mod lessee;
mod observer;

use core::cell::Cell;
use core::sync::atomic::{AtomicUsize, Ordering, fence};

pub use self::lease::{Lease, LeaseUse};
use self::lessee::Lessee;
use self::observer::last_observer;
pub(crate) use self::observer::observer;
pub use self::observer::{
    AccountId, Event, Growth, LONGEST_LEASE, Observer, RegionView, Resize, SMALL, Space,
    may_be_counted, observe,
};
use crate::cursor::{Bounds, NOWHERE, unlikely};
use crate::{AllocErr, Region};

impl Default for Lease {
    fn default() -> Self {
        Self::with_bounds(Bounds::closed(NOWHERE))
    }
}

pub(crate) struct Accounting {
    /// Who may use the lease. Unless that is nobody, there is an account, and the cursor is in a lease.
    lessee: Cell<Lessee>,
    /// See [`Region::named_for`]. Only a root's is used.
    named_for: Cell<u32>,
    /// This is added to the count of bytes left behind, so that the count wraps when the profiler wants to hear of
    /// it. It is 0 without an account.
    left_behind_bias: Cell<usize>,
    account: Cell<AccountId>,
}

impl Accounting {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self {
            lessee: Cell::new(Lessee::NOBODY),
            named_for: Cell::new(0),
            left_behind_bias: Cell::new(0),
            account: Cell::new(AccountId { thread: 0, index: 0 }),
        }
    }
}

impl Region {
    /// Whether a profile has counted this region, and so must hear of its releases.
    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.accounting.lessee.get() != Lessee::NOBODY
    }

    #[inline(always)]
    fn lease(&self) -> Option<&'static Lease> {
        // SAFETY: `count_in` has put the cursor at the start of a static lease.
        self.is_watched().then(|| unsafe { &*self.cursor.place().cast::<Lease>() })
    }

    /// Whether the cursor may move to the address `end` without a word to the profiler.
    #[inline(always)]
    pub(crate) fn may_reach(&self, end: usize) -> bool {
        self.cursor.may_reach(end) || {
            unlikely();
            self.accounting.lessee.get().is_caller()
                && self.lease().is_some_and(|lease| end <= lease.tied_limit.load(Ordering::Relaxed))
        }
    }

    /// Sends every request to the slow path, until that opens the fast path again.
    #[inline(always)]
    pub(crate) fn close_fast_path(&self) {
        self.cursor.set_limit(0);
        self.lease().inspect(|lease| lease.close_fast_path());
    }

    /// Tells the profiler of an event, if the region is counted.
    #[inline(always)]
    fn tell(&self, event: Event) {
        #[inline(never)]
        fn tell(region: &Region, event: Event) {
            (last_observer().hear)(RegionView(region), event);
        }
        if self.is_watched() {
            tell(self, event);
        }
    }

    /// A root may have no name.
    #[inline(always)]
    fn read_name<R>(&self, read: impl FnOnce(Option<&str>) -> R) -> R {
        match self.membership.node() {
            Some(node) => node.name.with(
                #[inline(always)]
                |name| read(Some(name)),
            ),
            None => {
                read(self.membership.family().and_then(|it| it.root_name.get()).map(|it| &**it))
            }
        }
    }

    #[inline(always)]
    fn space(&self) -> Space {
        Space {
            segments: self.segments.bytes(),
            allocated: self.bytes_allocated(),
            free: self.free_bytes(),
            headers: self.segments.headers(),
            left_behind: self.all_left_behind(),
        }
    }

    fn family_members(&self) -> impl Iterator<Item = &Self> {
        let children = self.membership.family().into_iter().flat_map(|family| family.children());
        children.chain([self.family_root()])
    }

    /// How the segments of the whole family are used, for the tests of the accounting identity.
    #[doc(hidden)]
    pub fn __family_space(&self) -> Space {
        let in_use = || self.family_members().filter(|member| !member.has_unused_kept_segment());
        let sum = |part: fn(Space) -> usize| in_use().map(|member| part(member.space())).sum();
        Space {
            segments: sum(|space| space.segments),
            allocated: sum(|space| space.allocated),
            free: sum(|space| space.free),
            headers: sum(|space| space.headers),
            left_behind: sum(|space| space.left_behind),
        }
    }

    /// Has the whole family counted from now on, by the `profile` whose scope has just opened.
    #[doc(hidden)]
    #[inline]
    pub fn __count_family(&self, profile: u32) {
        let root = self.family_root();
        if root.accounting.named_for.get() != profile {
            root.count_family_anew(profile);
        }
    }

    /// The id of the profile for which a scope last named the family. It is 0 if some member may have
    /// been used since without being counted. Only a usable region may ask.
    #[inline(always)]
    pub(crate) fn named_for(&self) -> &Cell<u32> {
        &self.family_root().accounting.named_for
    }

    #[cold]
    fn count_family_anew(&self, profile: u32) {
        #[inline(never)]
        fn count(member: &Region) {
            member.settle_kept_segment();
            if member.segments.bytes() > 0 {
                // A forgotten child must not look for its root, which may have moved.
                match member.is_watched() {
                    true => member.catch_up(),
                    false => member.try_open_account(),
                }
                member.note_space();
            }
        }
        if self.membership.family().is_some() || self.segments.bytes() > 0 {
            self.family_members().for_each(count);
        }
        self.named_for().set(profile);
    }

    /// Starts or stops the counting, as the profiles want it, and seals the lease. This must come before
    /// any change on the slow path, so that the change is not taken for bytes from earlier.
    #[inline(always)]
    pub(crate) fn catch_up(&self) {
        match (self.is_watched(), may_be_counted()) {
            (false, false) => {}
            (false, true) => self.open_account(),
            (true, false) => self.close_account(),
            (true, true) => self.seal_lease(),
        }
    }

    /// The same before a request that ends in [`note_growth`](Self::note_growth). That opens an empty
    /// region's account, which saves a visit to the profiler.
    #[inline(always)]
    pub(crate) fn catch_up_for_request(&self) {
        if self.is_watched() || self.segments.bytes() > 0 {
            self.catch_up();
        }
    }

    /// Asks for a new lease if a request of `size` bytes would fit, and says whether it asked.
    /// The region must be watched.
    #[inline(always)]
    pub(crate) fn ask_for_lease(&self, size: usize) -> bool {
        let may_ask = size <= SMALL && self.cursor.get().addr().get() + size < self.end.get();
        if may_ask {
            (last_observer().renew_lease)(RegionView(self));
        }
        may_ask
    }

    #[inline(always)]
    pub(crate) fn seal_lease(&self) {
        if let Some(lease) = self.lease() {
            lease.seal(self.cursor.get().addr().get());
        }
    }

    /// If the region is not counted after this, the next scope that names its family tries again.
    #[inline(never)]
    fn open_account(&self) {
        self.try_open_account();
        if !self.is_watched() {
            self.named_for().set(0);
        }
    }

    fn try_open_account(&self) {
        let Some(observer) = observer() else { return };
        if self.can_rewind() && (observer.is_recording)() {
            self.settle_kept_segment();
        }
        if !self.can_rewind() {
            (observer.open_account)(RegionView(self), None);
        }
    }

    /// Tells the profiler that all the region's bytes are about to go, and takes the cursor back.
    #[inline(never)]
    pub(crate) fn close_account(&self) {
        if self.is_watched() {
            self.close_account_after(Self::keep_cursor_in_header);
        }
    }

    /// The same, for a caller that takes the cursor out of its lease in some other way.
    #[inline(always)]
    pub(crate) fn close_account_after(&self, move_cursor: impl FnOnce(&Self)) {
        let allocated = self.bytes_allocated();
        move_cursor(self);
        self.accounting.lessee.set(Lessee::NOBODY);
        (last_observer().close_account)(RegionView(self), allocated);
        self.bias_left_behind(0);
    }

    /// Ends a visit to the slow path: reports the bytes that have just been added to a block that had
    /// some `earlier` ones, or none. If nothing counts them, it opens the fast path again.
    #[inline(always)]
    pub(crate) fn note_growth(&self, part: Resize, earlier: usize) {
        let growth = &Growth { part, earlier };
        if self.is_watched() {
            (last_observer().grew)(RegionView(self), growth);
            return;
        }
        let mut limit = self.end.get();
        if let Some(observer) = observer() {
            // A region that still has a kept segment has just been found not to be counted.
            if self.bytes_allocated() == part.bytes && !self.can_rewind() {
                (observer.open_account)(RegionView(self), Some(growth));
                if self.is_watched() {
                    return;
                }
                self.named_for().set(0);
            }
            // The region or the thread may come into a profile, which must then hear of it soon.
            limit = limit.min(self.cursor.get().addr().get().saturating_add(LONGEST_LEASE));
        }
        if limit != 0 {
            self.cursor.set_limit(limit);
        }
    }

    /// Reports a change in the segments that came with no growth.
    #[inline(always)]
    pub(crate) fn note_space(&self) {
        self.tell(Event::Changed);
    }

    /// Counts `bytes` at `address` that cannot be used again until the region is reset.
    #[inline(always)]
    pub(crate) fn leave_behind(&self, address: usize, bytes: usize) {
        #[cold]
        #[inline(never)]
        fn report(region: &Region, address: usize, size: usize) {
            region.tell(Event::LeftBehind { address, size });
        }
        let (count, must_report) = self.left_behind.get().overflowing_add(bytes);
        self.left_behind.set(count);
        if must_report {
            report(self, address, bytes);
        }
    }

    /// Whether the profiler must be told if `bytes` more are left behind.
    #[inline(always)]
    pub(crate) fn reports_leaving(&self, bytes: usize) -> bool {
        self.left_behind.get().checked_add(bytes).is_none()
    }

    #[inline(always)]
    fn all_left_behind(&self) -> usize {
        self.left_behind.get().wrapping_sub(self.accounting.left_behind_bias.get())
    }

    #[inline(always)]
    fn bias_left_behind(&self, bias: usize) {
        self.left_behind.set(self.all_left_behind().wrapping_add(bias));
        self.accounting.left_behind_bias.set(bias);
    }

    /// Must come just before the last block is released in order to grow in the next segment.
    pub(crate) fn note_will_move(&self, address: usize, old: usize, new: usize) {
        self.tell(Event::WillMove { address, old, new });
    }

    /// Reports that an oversize block of this size has a new address.
    pub(crate) fn note_move(&self, size: usize, from: usize, to: usize) {
        self.tell(Event::Moved { size, from, to });
    }

    /// Takes back the last `bytes` before the cursor and returns true, if the lease can count that.
    ///
    /// # Safety
    ///
    /// The region must be watched. Those bytes must be the end of the last block, and not be used again.
    #[inline(always)]
    pub(crate) unsafe fn take_back_in_lease(&self, bytes: usize) -> bool {
        // SAFETY: the cursor of a watched region is at the start of a static lease.
        let (lease, cursor) = (unsafe { &*self.cursor.place().cast::<Lease>() }, self.cursor.get());
        let address = cursor.addr().get();
        let is_counted = self.may_reach(address) && lease.release(address, bytes);
        if is_counted {
            lease.bounds.cursor.store(cursor.as_ptr().wrapping_sub(bytes), Ordering::Relaxed);
        }
        is_counted
    }

    /// Must come just before any other fall in a watched region's allocated bytes. If its segments
    /// change too, [`note_space`](Self::note_space) must follow.
    #[inline(always)]
    pub(crate) fn report_release(&self, release: Resize) {
        self.tell(Event::WillRelease(release));
    }

    pub(crate) fn note_refusal(&self, error: &AllocErr) {
        if let Some(observer) = observer().filter(|_| error.allowed().is_some()) {
            (observer.hit_limit)();
        }
    }
}

/// Tells the profiler of a request that needs a new segment, before that is taken.
#[inline(always)]
pub(crate) fn before_segment(request: usize) {
    if let Some(observer) = observer() {
        (observer.before_segment)(request);
    }
}
