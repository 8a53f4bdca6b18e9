//! Regions that borrow a parent.

use alloc::string::String;
use core::fmt;

use crate::Region;
use crate::accounting::may_be_counted;
use crate::family::Node;
use crate::forward::forward;
use crate::raw::unlikely;

/// A region that borrows its parent and is freed when dropped. It derefs to [`Region`].
///
/// It shares its parent's provider, counts towards its ancestors' limits, and is seen by any
/// profiler scope on its family. It has its own cursor, so the parent stays usable, and children
/// may be dropped in any order.
pub struct ChildRegion<'parent> {
    /// Used by no other child until this one is dropped. There is no `DerefMut`, since a swap
    /// would move the region out of its family.
    node: &'parent Node,
}

impl Region {
    /// Makes a child, for data that dies before this region's does. Reports show it by `name`.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let ir = Region::new();
    /// let answer = {
    ///     let scratch = ir.child("liveness");
    ///     let bits = scratch.alloc_slice_fill_copy(4096, 1u64);
    ///     ir.alloc(bits.iter().sum::<u64>())
    /// };
    /// assert_eq!((*answer, ir.bytes_allocated()), (4096, 8));
    /// ```
    #[inline(always)]
    pub fn child(&self, name: &str) -> ChildRegion<'_> {
        let node = self.open_child(name);
        if may_be_counted() {
            unlikely();
            // Nothing would hear of the first requests to a kept segment.
            node.region.settle_kept_segment();
        }
        ChildRegion { node }
    }
}

impl ChildRegion<'_> {
    /// Frees everything in this child, as [`Region::reset`] does.
    #[inline]
    pub fn reset(&mut self) {
        // SAFETY: allocations and grandchildren borrow `self` through `deref`, so none is usable.
        unsafe { self.node.region.clear() }
    }
}

forward!(impl[] Deref for ChildRegion<'_> => Region, |self| &self.node.region);

impl Drop for ChildRegion<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: allocations and grandchildren borrow `self` through `deref`, so none is usable.
        unsafe { self.node.close() }
    }
}

impl fmt::Debug for ChildRegion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.node.name.with(|name: &str| String::from(name));
        f.debug_tuple("ChildRegion").field(&name).field(&**self).finish()
    }
}
