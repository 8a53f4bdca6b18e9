//! Regions as allocators for collections.

use core::alloc::Layout;
use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};

use crate::compact::{CompactChild, CompactRegion};
use crate::error::{AllocErr, infallible};
use crate::raw::label_of;
use crate::{ChildRegion, Region};

/// An allocator whose blocks the census counts under a label. Made by [`Region::named`].
#[derive(Clone, Copy, Debug)]
pub struct Named<'r> {
    pub(crate) region: &'r Region,
    label: &'static str,
}

impl Region {
    /// This region as an allocator whose blocks the census counts under `label`.
    ///
    /// ```
    /// # use regionscope_region::{Region, allocator_api2::vec::Vec};
    /// let region = Region::new();
    /// let code = region.named("machine code").alloc_slice_copy(&[0x90u8, 0xc3]);
    /// let mut offsets = Vec::new_in(region.named("line table"));
    /// offsets.push(code.len());
    /// ```
    #[inline]
    pub fn named(&self, label: &'static str) -> Named<'_> {
        Named { region: self, label }
    }
}

impl<'r> Named<'r> {
    /// [`Region::alloc_layout`], under this label.
    #[inline]
    pub fn alloc_layout(self, layout: Layout) -> NonNull<u8> {
        infallible(self.region.reserve(layout, Some(self.label)))
    }

    /// [`Region::alloc_slice_copy`], under this label.
    #[inline]
    pub fn alloc_slice_copy<T: Copy>(self, source: &[T]) -> &'r mut [T] {
        infallible(self.region.copy(source, Some(self.label)))
    }
}

/// The one-word allocator inside a collection of type `C`, whose name the census gives its blocks.
pub struct Buffer<'r, C: ?Sized> {
    pub(crate) region: &'r Region,
    collection: PhantomData<fn() -> *const C>,
}

impl<'r, C: ?Sized> Buffer<'r, C> {
    #[inline]
    pub(crate) fn new(region: &'r Region) -> Self {
        Self { region, collection: PhantomData }
    }
}

impl<C: ?Sized> Clone for Buffer<'_, C> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.region)
    }
}

impl<C: ?Sized> fmt::Debug for Buffer<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(self.region).finish()
    }
}

/// An allocator that returns every refusal as an error, and never unwinds.
#[derive(Debug)]
pub struct Fallible<'r>(pub &'r Region);

/// Implements `Allocator` from a handle's region, its label, and the [`Failure`](crate::error::Failure)
/// that a refusal goes through.
macro_rules! allocator {
    (impl[$($generics:tt)*] for $handle:ty, |$this:ident| $region:expr, $label:expr, $failure:ty) => {
        // SAFETY: a block stays valid until it is freed or its region is cleared, and the handle
        // and its copies all borrow that one region, which rules out clearing it.
        unsafe impl<$($generics)*> Allocator for $handle {
            #[inline(always)]
            fn allocate(&$this, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let start = Region::reserve::<$failure>($region, layout, $label).or(Err(AllocError))?;
                Ok(NonNull::slice_from_raw_parts(start, layout.size()))
            }

            #[inline]
            fn allocate_zeroed(&$this, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let block = $this.allocate(layout)?;
                // SAFETY: the block is new.
                unsafe { Region::zero($region, block.cast(), block.len()) };
                Ok(block)
            }

            #[inline]
            unsafe fn deallocate(&$this, start: NonNull<u8>, layout: Layout) {
                // SAFETY: the caller gives up a block of this region, of this size.
                unsafe { Region::truncate($region, start, layout.size(), 0, $label) }
            }

            #[inline(always)]
            unsafe fn grow(&$this, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                // SAFETY: the trait's requirements are those of `Region::grow`.
                let start = unsafe { Region::grow::<$failure>($region, start, old, new, $label) };
                Ok(NonNull::slice_from_raw_parts(start.or(Err(AllocError))?, new.size()))
            }

            #[inline]
            unsafe fn grow_zeroed(&$this, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                // SAFETY: the requirements are those of `grow`, whose block holds the new tail.
                unsafe {
                    let block = $this.grow(start, old, new)?;
                    Region::zero($region, block.cast::<u8>().add(old.size()), new.size() - old.size());
                    Ok(block)
                }
            }

            #[inline]
            unsafe fn shrink(&$this, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                // SAFETY: the trait's requirements are those of `Region::shrink`.
                let start = unsafe { Region::shrink::<$failure>($region, start, old, new, $label) };
                Ok(NonNull::slice_from_raw_parts(start.or(Err(AllocError))?, new.size()))
            }
        }
    };
}

allocator!(impl[] for &Region, |self| self, None, AllocError);
allocator!(impl[] for &ChildRegion<'_>, |self| self, None, AllocError);
allocator!(impl[] for &CompactRegion, |self| self, None, AllocError);
allocator!(impl[] for &CompactChild<'_>, |self| self, None, AllocError);
allocator!(impl[] for Named<'_>, |self| self.region, Some(self.label), AllocError);
allocator!(impl[C: ?Sized] for Buffer<'_, C>, |self| self.region, label_of::<C>(), AllocError);
allocator!(impl[] for Fallible<'_>, |self| self.0, None, AllocErr);
