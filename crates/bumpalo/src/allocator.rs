//! The arena as an allocator for other crates' collections.

use core::alloc::Layout;
use core::ptr::NonNull;

use regionscope_region::allocator_api2::alloc as api2;
use regionscope_region::patch::Fallible;

use crate::Bump;

/// Implements the `Allocator` of `$api`, which is allocator-api2's module or the standard one.
macro_rules! allocator {
    ($api:ident) => {
        // SAFETY: every call goes to the allocator of one region, which the reference keeps from
        // being reset. Each layout is widened alike, so a block is freed with the one it was given.
        unsafe impl<const MIN_ALIGN: usize> $api::Allocator for &Bump<MIN_ALIGN> {
            allocator!($api, allocate);
            allocator!($api, allocate_zeroed);

            #[inline]
            unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
                let layout = Bump::<MIN_ALIGN>::widened(layout);
                // SAFETY: the caller's promises are passed on.
                unsafe { api2::Allocator::deallocate(&Fallible(&self.0), start, layout) }
            }

            allocator!($api: grow, grow_zeroed, shrink);
        }
    };
    ($api:ident, $allocate:ident) => {
        #[inline(always)]
        fn $allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, $api::AllocError> {
            let layout = Bump::<MIN_ALIGN>::widened(layout);
            api2::Allocator::$allocate(&Fallible(&self.0), layout).map_err(|_| $api::AllocError)
        }
    };
    ($api:ident: $($resize:ident),*) => {$(
        #[inline]
        unsafe fn $resize(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, $api::AllocError> {
            let (old, new) = (Bump::<MIN_ALIGN>::widened(old), Bump::<MIN_ALIGN>::widened(new));
            // SAFETY: the caller's promises are passed on.
            let block = unsafe { api2::Allocator::$resize(&Fallible(&self.0), start, old, new) };
            block.map_err(|_| $api::AllocError)
        }
    )*};
}

#[cfg(feature = "allocator-api2")]
allocator!(api2);

#[cfg(allocator_api)]
use core::alloc as standard;
#[cfg(allocator_api)]
allocator!(standard);
