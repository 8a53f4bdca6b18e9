//! A region's state, figures and life cycle.

use alloc::boxed::Box;
use core::cell::Cell;
use core::fmt;
use core::mem::ManuallyDrop;

use regionscope_segment::SegmentProvider;
use regionscope_tally::uncounted;

use crate::accounting::{Accounting, may_be_counted};
use crate::error::AllocErr;
use crate::family::Membership;
use crate::raw::{Cursor, Destructors, Segments, WORD};

/// An arena: allocating moves a cursor, and everything is freed at once.
///
/// Values live until the region is [`reset`](Self::reset) or dropped. Their destructors do not run,
/// unless they were placed by [`alloc_with_drop`](Self::alloc_with_drop) or belong to a
/// [`Box`](crate::boxed::Box) or a [collection](crate::collections).
///
/// A region may move to another thread, but two threads cannot share one.
///
/// ```
/// # use regionscope_region::Region;
/// enum Node<'r> {
///     Const(i64),
///     Add(&'r Node<'r>, &'r Node<'r>),
/// }
///
/// let region = Region::new();
/// let one = &*region.alloc(Node::Const(1));
/// let two = region.alloc(Node::Add(one, one));
/// assert_eq!(region.bytes_allocated(), 2 * size_of_val(two));
/// ```
#[repr(C)]
pub struct Region {
    pub(crate) cursor: Cursor,
    /// The address just past the current segment, or 0 if there is none.
    pub(crate) end: Cell<usize>,
    /// The cursor's address minus the bytes allocated, wrapping. With this, the fast path needs no
    /// counter of its own.
    pub(crate) origin: Cell<usize>,
    /// Allocated bytes that were freed but could not be taken back, plus the account's bias.
    pub(crate) left_behind: Cell<usize>,
    /// In a compact region, the address just past the newest packed block, or 0.
    pub(crate) packed_end: Cell<usize>,
    pub(crate) destructors: Destructors,
    pub(crate) segments: Segments,
    pub(crate) membership: Membership,
    pub(crate) accounting: Accounting,
}

// SAFETY: a root owns its segments and its family. Usable children and allocated values borrow it,
// so they are gone before it moves. Pending destructors are of `Send` values, and providers are
// `Send`. A child's `Region` is only ever seen through `&Region`, which is not `Send`.
unsafe impl Send for Region {}

impl Region {
    /// An empty region on the default provider. It takes no segment until it is used.
    #[inline]
    pub const fn new() -> Self {
        Self {
            cursor: Cursor::empty(),
            end: Cell::new(0),
            origin: Cell::new(WORD),
            left_behind: Cell::new(0),
            packed_end: Cell::new(0),
            destructors: Destructors::new(),
            segments: Segments::new(),
            membership: Membership::root(),
            accounting: Accounting::new(),
        }
    }

    /// An empty region that takes its segments from `provider`, as its children will.
    pub fn new_in(provider: impl SegmentProvider) -> Self {
        let region = Self::new();
        let provider = uncounted(|| Box::new(ManuallyDrop::new(provider)));
        let family = region.membership.start_family(Some(provider));
        assert!(family.is_some(), "out of memory");
        region
    }

    /// An empty region that reports show by `name`. Roots that have none share the name `<root>`.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let (ast, ir) = (Region::with_name("ast"), Region::with_name("ir"));
    /// ```
    pub fn with_name(name: &str) -> Self {
        Self::new().name_root(name)
    }

    /// Like [`with_name`](Self::with_name), with segments from `provider`.
    pub fn with_name_in(name: &str, provider: impl SegmentProvider) -> Self {
        Self::new_in(provider).name_root(name)
    }

    fn name_root(self, name: &str) -> Self {
        self.family().root_name.get_or_init(|| uncounted(|| name.into()));
        self
    }

    /// Like [`new`](Self::new), which cannot fail. It is here for code written against bumpalo.
    #[inline]
    pub const fn try_new() -> Result<Self, AllocErr> {
        Ok(Self::new())
    }

    /// A region whose first segment has room for `capacity` bytes.
    ///
    /// # Panics
    ///
    /// If that segment is refused.
    pub fn with_capacity(capacity: usize) -> Self {
        Self::try_with_capacity(capacity).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Like [`with_capacity`](Self::with_capacity), but returns an error if the request is refused.
    pub fn try_with_capacity(capacity: usize) -> Result<Self, AllocErr> {
        let region = Self::new();
        if capacity > 0 {
            region.start_segment(capacity)?;
            region.note_space();
        }
        Ok(region)
    }

    /// The bytes that this region has handed out and not released. Children are not included.
    ///
    /// Sizes are rounded up to a multiple of 8, and alignment padding counts. Segment headers and
    /// the abandoned tails of segments do not.
    #[inline]
    pub fn bytes_allocated(&self) -> usize {
        self.cursor.get().addr().get().wrapping_sub(self.origin.get())
    }

    /// The bytes that this region holds from its provider. Children are not included.
    #[inline]
    pub fn segment_bytes(&self) -> usize {
        if self.has_unused_kept_segment() { 0 } else { self.segments.bytes() }
    }

    /// The room left in the current segment.
    #[inline]
    pub(crate) fn free_bytes(&self) -> usize {
        self.end.get().saturating_sub(self.cursor.get().addr().get())
    }

    /// Frees everything: runs pending destructors, newest first, and gives up every segment.
    ///
    /// The region keeps its provider and its limit. On the default provider, with no limit and no
    /// profile, it also keeps one segment of up to 64 kB at hand, which counts only once it is used again.
    #[inline]
    pub fn reset(&mut self) {
        // SAFETY: every allocation and child borrows `self`, so none is usable.
        unsafe { self.clear() }
    }

    /// # Safety
    ///
    /// Nothing allocated in this region may be used again, and nothing may use the region itself
    /// during the call.
    #[inline]
    pub(crate) unsafe fn clear(&self) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if self.can_rewind() && !may_be_counted() {
                self.rewind();
            } else {
                self.clear_slowly(true);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`clear`](Self::clear).
    #[inline(never)]
    unsafe fn clear_slowly(&self, mut will_be_reused: bool) {
        // SAFETY: the caller is done with every block and value.
        unsafe {
            if !self.destructors.is_empty() {
                return self.drop_values_and_clear(will_be_reused);
            }
            if self.is_watched() {
                self.close_account_after(|region| region.cursor.move_to_nowhere());
                will_be_reused = false;
            }
            self.return_segments(will_be_reused);
        }
    }

    /// # Safety
    ///
    /// As for [`clear`](Self::clear).
    #[cold]
    unsafe fn drop_values_and_clear(&self, will_be_reused: bool) {
        // SAFETY: the caller is done with every block, and by then so are the destructors.
        scopeguard::defer!(unsafe { self.clear_slowly(will_be_reused) });
        // SAFETY: the caller is done with every value.
        unsafe { self.destructors.run() };
    }
}

impl Default for Region {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

/// Only roots are dropped: a child's `Region` is cleared and kept for reuse.
impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn in_full(root: &mut Region) {
            // SAFETY: this is the root's last use, after its segments have gone back to the provider.
            scopeguard::defer!(unsafe { root.membership.free_family() });
            // SAFETY: every allocation and child borrows the root, so none is usable.
            unsafe { root.clear_slowly(false) }
        }

        if self.has_only_a_chain() {
            // SAFETY: this is the last use of a root that has no family.
            unsafe { self.return_chain_for_good() }
        } else {
            in_full(self)
        }
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region")
            .field("bytes_allocated", &self.bytes_allocated())
            .field("segment_bytes", &self.segment_bytes())
            .field("allocation_limit", &self.allocation_limit())
            .finish()
    }
}
