//! Where a region keeps the two words that its fast path uses.
//!
//! They are not in the `Region` itself, which can move at any time. Usually they are in the header of
//! the current segment, and so cost no memory. While a profile counts the region, they are in a
//! [`Lease`](crate::accounting::Lease), which outlives the region, so that the profiler can read the
//! cursor and close the fast path without knowing where the region is.

use core::cell::Cell;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// The alignment of the cursor. Requests aligned to no more than this need no address arithmetic.
pub(crate) const WORD: usize = 8;

/// Where the cursor points while there is no current segment.
pub(crate) const NOWHERE: NonNull<u8> = NonNull::new(ptr::without_provenance_mut(WORD)).unwrap();

/// Tells the optimiser to lay the branch that calls this out of line, away from the fast path.
#[cold]
#[inline(always)]
pub(crate) fn unlikely() {}

/// Only the thread that has the region writes these, except that any thread may set the limit to 0.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Bounds {
    /// The first free byte of the current segment, with provenance for all of that segment. It is a
    /// multiple of [`WORD`], and [`NOWHERE`] while there is no current segment.
    pub(crate) cursor: AtomicPtr<u8>,
    /// How far the fast path may move the cursor. It is never past the current segment's end, and is
    /// 0 to close the fast path.
    pub(crate) limit: AtomicUsize,
}

impl Bounds {
    #[inline(always)]
    pub(crate) const fn closed(cursor: NonNull<u8>) -> Self {
        Self { cursor: AtomicPtr::new(cursor.as_ptr()), limit: AtomicUsize::new(0) }
    }
}

/// Shared by all regions that have neither a segment nor a lease. No request fits, so the cursor is
/// never written.
static EMPTY: Bounds = Bounds::closed(NOWHERE);

/// A pointer to a region's [`Bounds`], which is always valid.
pub(crate) struct Cursor(Cell<*const Bounds>);

impl Cursor {
    #[inline(always)]
    pub(crate) const fn empty() -> Self {
        Self(Cell::new(&raw const EMPTY))
    }

    #[inline(always)]
    pub(crate) fn place(&self) -> *const Bounds {
        self.0.get()
    }

    /// Keeps the cursor in `place` from now on, with a `limit` that is 0 or lies in its segment.
    ///
    /// # Safety
    ///
    /// `place` must stay valid, and be used by no other region, until the cursor is moved again.
    #[inline(always)]
    pub(crate) unsafe fn move_to_header(
        &self,
        place: NonNull<u8>,
        cursor: NonNull<u8>,
        limit: usize,
    ) {
        // SAFETY: a header is aligned, and large enough.
        unsafe { place.cast().write(Bounds { limit: limit.into(), ..Bounds::closed(cursor) }) };
        self.0.set(place.cast().as_ptr());
    }

    /// The same for the start of a lease, which other threads may be reading.
    ///
    /// # Safety
    ///
    /// As for [`move_to_header`](Self::move_to_header).
    #[inline(always)]
    pub(crate) unsafe fn move_to_lease(&self, place: *const Bounds) {
        let cursor = self.get();
        self.0.set(place);
        self.set_limit(0);
        self.set(cursor);
    }

    #[inline(always)]
    pub(crate) fn move_to_nowhere(&self) {
        self.0.set(&raw const EMPTY);
    }

    #[inline(always)]
    fn bounds(&self) -> &Bounds {
        // SAFETY: the callers of the methods above have promised that it is valid.
        unsafe { &*self.0.get() }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> NonNull<u8> {
        // SAFETY: no other thread writes the cursor, so this read need not be atomic, and the optimiser
        // may leave it out. The cursor is only ever set from a `NonNull`.
        unsafe { NonNull::new_unchecked(*self.bounds().cursor.as_ptr()) }
    }

    /// The region must have a current segment or a lease.
    #[inline(always)]
    pub(crate) fn set(&self, cursor: NonNull<u8>) {
        debug_assert!(!ptr::eq(self.0.get(), &EMPTY));
        self.bounds().cursor.store(cursor.as_ptr(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn update(&self, change: impl FnOnce(NonNull<u8>) -> NonNull<u8>) {
        self.set(change(self.get()));
    }

    #[inline(always)]
    pub(crate) fn limit(&self) -> usize {
        self.bounds().limit.load(Relaxed)
    }

    /// Whether the fast path may move the cursor to the address `end`.
    ///
    /// LLVM gives an atomic load an instruction of its own, where it folds a plain one into the
    /// comparison. On Zen 5 that one instruction makes a loop of requests a fifth slower. Debug builds
    /// do without the assembly, since Cranelift cannot compile its jump.
    #[inline(always)]
    pub(crate) fn may_reach(&self, end: usize) -> bool {
        #[cfg(all(
            target_arch = "x86_64",
            target_pointer_width = "64",
            not(any(miri, debug_assertions))
        ))]
        // SAFETY: this only reads the limit, and a load of an aligned word is atomic.
        unsafe {
            core::arch::asm!(
                "cmp {end}, [{bounds} + {limit}]",
                "ja {beyond}",
                end = in(reg) end,
                bounds = in(reg) self.0.get(),
                limit = const core::mem::offset_of!(Bounds, limit),
                beyond = label { return false },
                options(readonly, nostack),
            );
            return true;
        }
        #[allow(unreachable_code, reason = "only one target has the assembly")]
        (end <= self.limit())
    }

    /// `limit` must be 0, or lie in the current segment.
    #[inline(always)]
    pub(crate) fn set_limit(&self, limit: usize) {
        self.bounds().limit.store(limit, Relaxed);
    }
}
