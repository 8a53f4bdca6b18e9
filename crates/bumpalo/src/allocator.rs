//! The arena as an allocator for other crates' collections.

use core::alloc::Layout;
use core::ptr::NonNull;

use regionscope_region::allocator_api2::alloc::{AllocError, Allocator};
use regionscope_region::patch::Fallible;

use crate::Bump;

macro_rules! resize {
    ($($name:ident),*) => {$(
        #[inline]
        unsafe fn $name(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
            let (old, new) = (Bump::<MIN_ALIGN>::widened(old), Bump::<MIN_ALIGN>::widened(new));
            // SAFETY: the caller's promises are passed on, with the layout that the block was given.
            unsafe { Fallible(&self.0).$name(start, old, new) }
        }
    )*};
}

// SAFETY: every call goes to the allocator of one region, which the reference keeps from being reset.
unsafe impl<const MIN_ALIGN: usize> Allocator for &Bump<MIN_ALIGN> {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        Fallible(&self.0).allocate(Bump::<MIN_ALIGN>::widened(layout))
    }

    #[inline]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promises are passed on, with the layout that the block was given.
        unsafe { Fallible(&self.0).deallocate(start, Bump::<MIN_ALIGN>::widened(layout)) }
    }

    resize!(grow, grow_zeroed, shrink);
}
