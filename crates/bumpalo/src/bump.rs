//! The arena: making it, its figures and its limit.

use regionscope_region::collections::storage::Arena;
use regionscope_region::{Region, patch};

use crate::error::{AllocErr, out_of_memory};

/// An arena, which is a regionscope region. Every block is aligned to at least `MIN_ALIGN`.
///
/// ```
/// let bump = bumpalo::Bump::new();
/// assert_eq!(bump.alloc_str("entry"), "entry");
/// ```
#[derive(Debug)]
#[repr(transparent)]
pub struct Bump<const MIN_ALIGN: usize = 1>(pub(crate) Region);

impl Bump {
    /// An empty arena, which takes no memory until it is used.
    #[inline]
    pub fn new() -> Self {
        Self::with_min_align()
    }

    /// Like [`new`](Self::new), which cannot fail.
    #[inline]
    pub fn try_new() -> Result<Self, AllocErr> {
        Ok(Self::new())
    }

    /// An arena with room for `capacity` bytes. It panics if there is no memory for them.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::with_min_align_and_capacity(capacity)
    }

    /// Like [`with_capacity`](Self::with_capacity), but returns an error instead of panicking.
    #[inline]
    pub fn try_with_capacity(capacity: usize) -> Result<Self, AllocErr> {
        Self::try_with_min_align_and_capacity(capacity)
    }
}

impl Arena for Bump {
    const SHRINKS_TO_FREEZE: bool = false;

    #[inline(always)]
    fn region(&self) -> &Region {
        &self.0
    }

    #[inline(always)]
    fn of(region: &Region) -> &Self {
        // SAFETY: a `Bump` is a transparent wrapper of its region.
        unsafe { &*core::ptr::from_ref(region).cast() }
    }
}

impl<const MIN_ALIGN: usize> Bump<MIN_ALIGN> {
    /// An empty arena. This and the next two panic unless `MIN_ALIGN` is 1, 2, 4, 8 or 16.
    #[inline]
    pub fn with_min_align() -> Self {
        Self::wrap(Region::new())
    }

    /// An arena with room for `capacity` bytes. It panics if there is no memory for them.
    pub fn with_min_align_and_capacity(capacity: usize) -> Self {
        Self::wrap(Region::try_with_capacity(capacity).unwrap_or_else(|error| out_of_memory(error)))
    }

    /// An arena with room for `capacity` bytes, or an error if there is no memory for them.
    pub fn try_with_min_align_and_capacity(capacity: usize) -> Result<Self, AllocErr> {
        Region::try_with_capacity(capacity).map(Self::wrap).map_err(|_| AllocErr)
    }

    #[inline]
    fn wrap(region: Region) -> Self {
        assert!(
            MIN_ALIGN.is_power_of_two() && MIN_ALIGN <= patch::MAX_MIN_ALIGN,
            "MIN_ALIGN must be 1, 2, 4, 8 or 16, and not {MIN_ALIGN}"
        );
        Self(patch::panic_when_refused(region))
    }

    /// `MIN_ALIGN`.
    #[inline]
    pub fn min_align(&self) -> usize {
        MIN_ALIGN
    }

    /// The limit set by [`set_allocation_limit`](Self::set_allocation_limit).
    #[inline]
    pub fn allocation_limit(&self) -> Option<usize> {
        self.0.allocation_limit()
    }

    /// Stops the arena from growing past `limit` bytes. The room that it already has stays usable.
    pub fn set_allocation_limit(&self, limit: Option<usize>) {
        patch::set_limit(&self.0, limit);
    }

    /// Frees every block, and runs no destructor.
    #[inline]
    pub fn reset(&mut self) {
        patch::reset(&mut self.0);
    }

    /// The room left in the current segment.
    #[inline]
    pub fn chunk_capacity(&self) -> usize {
        patch::free_bytes(&self.0)
    }

    /// The capacity of all the arena's segments, used or not.
    pub fn allocated_bytes(&self) -> usize {
        patch::capacity(&self.0)
    }

    /// The whole size of the arena's segments.
    pub fn allocated_bytes_including_metadata(&self) -> usize {
        self.0.segment_bytes()
    }

    /// Lets regionscope's profiler watch the arena as the region that it is.
    #[doc(hidden)]
    #[inline]
    pub fn __regionscope_contents(&self) -> &Region {
        &self.0
    }
}

impl<const MIN_ALIGN: usize> Default for Bump<MIN_ALIGN> {
    #[inline]
    fn default() -> Self {
        Self::with_min_align()
    }
}
