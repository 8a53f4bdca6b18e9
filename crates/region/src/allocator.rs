//! Regions as allocators for collections.

use core::alloc::Layout;
use core::cell::Cell;
use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};

use crate::compact::{CompactChild, CompactRegion};
use crate::error::{AllocErr, infallible};
use crate::raw::{Label, label_of};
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
pub struct Buffer<'r, C> {
    pub(crate) region: &'r Region,
    collection: PhantomData<fn() -> C>,
}

impl<'r, C> Buffer<'r, C> {
    #[inline]
    pub(crate) fn new(region: &'r Region) -> Self {
        Self { region, collection: PhantomData }
    }
}

impl<C> Clone for Buffer<'_, C> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.region)
    }
}

impl<C> fmt::Debug for Buffer<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(self.region).finish()
    }
}

/// An allocator that returns every refusal as an error, and never unwinds.
#[derive(Debug)]
pub struct Fallible<'r>(pub &'r Region);

/// An allocator that keeps its refusal for its owner to report.
pub(crate) struct KeepsRefusal<'r> {
    pub(crate) region: &'r Region,
    pub(crate) label: Label,
    pub(crate) refusal: Cell<Option<AllocErr>>,
}

impl KeepsRefusal<'_> {
    fn record(&self, error: AllocErr) -> AllocError {
        self.refusal.set(Some(error));
        AllocError
    }
}

/// Implements `Allocator` from a handle's way to reserve, its region, its label, and its way of reporting a refusal.
macro_rules! allocator {
    (impl[$($generics:tt)*] for $handle:ty, by $reserve:ident, |$this:ident| $region:expr, $label:expr, $refuse:expr) => {
        // SAFETY: a block stays valid until it is freed or its region is cleared, and the handle
        // and its copies all borrow that one region, which rules out clearing it.
        unsafe impl<$($generics)*> Allocator for $handle {
            #[inline(always)]
            fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let $this = self;
                let start = Region::$reserve($region, layout, $label).map_err($refuse)?;
                Ok(NonNull::slice_from_raw_parts(start, layout.size()))
            }

            #[inline]
            fn allocate_zeroed(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let ($this, block) = (self, self.allocate(layout)?);
                // SAFETY: the block is new.
                unsafe { Region::zero($region, block.cast(), block.len()) };
                Ok(block)
            }

            #[inline]
            unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
                let $this = self;
                // SAFETY: the caller gives up a block of this region, of this size.
                unsafe { Region::truncate($region, start, layout.size(), 0, $label) }
            }

            #[inline(always)]
            unsafe fn grow(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let $this = self;
                // SAFETY: the trait's requirements are those of `Region::grow`.
                let start = unsafe { Region::grow($region, start, old, new, $label) }.map_err($refuse)?;
                Ok(NonNull::slice_from_raw_parts(start, new.size()))
            }

            #[inline]
            unsafe fn grow_zeroed(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                // SAFETY: the requirements are those of `grow`, whose block holds the new tail.
                unsafe {
                    let ($this, block) = (self, self.grow(start, old, new)?);
                    Region::zero($region, block.cast::<u8>().add(old.size()), new.size() - old.size());
                    Ok(block)
                }
            }

            #[inline]
            unsafe fn shrink(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
                let $this = self;
                // SAFETY: the trait's requirements are those of `Region::shrink`.
                let start = unsafe { Region::shrink($region, start, old, new, $label) }.map_err($refuse)?;
                Ok(NonNull::slice_from_raw_parts(start, new.size()))
            }
        }
    };
}

/// Lets a collection see a refusal in the usual way.
#[inline(always)]
fn pass_on(error: AllocError) -> AllocError {
    error
}

allocator!(impl[] for &Region, by reserve, |this| this, None, pass_on);
allocator!(impl[] for &ChildRegion<'_>, by reserve, |this| this, None, pass_on);
allocator!(impl[] for &CompactRegion, by reserve, |this| this, None, pass_on);
allocator!(impl[] for &CompactChild<'_>, by reserve, |this| this, None, pass_on);
allocator!(impl[] for Named<'_>, by reserve, |this| this.region, Some(this.label), pass_on);
allocator!(impl[C] for Buffer<'_, C>, by reserve, |this| this.region, label_of::<C>(), pass_on);
allocator!(impl[] for KeepsRefusal<'_>, by reserve, |this| this.region, this.label, |error| this.record(error));
allocator!(impl[] for Fallible<'_>, by reserve, |this| this.0, None, |_: AllocErr| AllocError);
