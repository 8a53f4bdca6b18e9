//! Packing blocks to 4 bytes, and making references to them.
//!
//! A region's cursor stays a multiple of 8, so a block of 12 bytes leaves 4 spare just before it. The
//! region remembers where that block ended. If the cursor is still 4 bytes past there, the next block
//! starts in those 4, and asks the region only for the rest. No packed block is ever freed alone, so
//! the cursor cannot come back to that address with other bytes before it.

use core::alloc::Layout;
use core::ptr::NonNull;

use regionscope_segment::asan;
use regionscope_segment::range::{GRAIN, Offset};

use super::reference::{Mut, Ref, Slice, Str, items_offset};
use super::region::CompactRegion;
use crate::accounting::Resize;
use crate::error::{AllocErr, Failure, infallible};
use crate::methods::slices::promised;
use crate::raw::{Label, label_of, rounded};

/// # Compact references
///
/// Sizes are rounded up to a multiple of 4, and destructors do not run. A request that is refused
/// fails as [`Region::alloc`](crate::Region::alloc) does: a `try_` method returns the error, and any
/// other unwinds to `catch_limit` or panics. A slice may have up to `u32::MAX` items.
impl CompactRegion {
    /// Moves `value` into the region.
    #[inline(always)]
    pub fn alloc_ref<T>(&self, value: T) -> Ref<'_, T> {
        self.alloc_mut(value).freeze()
    }

    /// Like [`alloc_ref`](Self::alloc_ref), but returns an error if the request is refused.
    #[inline(always)]
    pub fn try_alloc_ref<T>(&self, value: T) -> Result<Ref<'_, T>, AllocErr> {
        self.try_alloc_mut(value).map(Mut::freeze)
    }

    /// Moves `value` into the region, where it can be changed until it is shared.
    ///
    /// ```
    /// # use regionscope_region::CompactRegion;
    /// let ir = CompactRegion::new();
    /// let mut span = ir.alloc_mut((10, 0));
    /// span.1 = 14;
    /// assert_eq!(*span.freeze(), (10, 14));
    /// ```
    #[inline(always)]
    pub fn alloc_mut<T>(&self, value: T) -> Mut<'_, T> {
        self.alloc_mut_with(|| value)
    }

    /// Like [`alloc_mut`](Self::alloc_mut), but returns an error if the request is refused.
    #[inline(always)]
    pub fn try_alloc_mut<T>(&self, value: T) -> Result<Mut<'_, T>, AllocErr> {
        self.packed_value(|| value)
    }

    /// Takes room for a value, then makes it, so that the optimiser can build a large one in place.
    /// If `make` panics, the room stays taken.
    #[inline(always)]
    pub fn alloc_mut_with<T>(&self, make: impl FnOnce() -> T) -> Mut<'_, T> {
        infallible(self.packed_value(make))
    }

    /// Copies a slice into the region.
    ///
    /// ```
    /// # use regionscope_region::CompactRegion;
    /// let ir = CompactRegion::new();
    /// assert_eq!(ir.alloc_slice_ref(&[1u32, 2, 3]), [1, 2, 3]);
    /// assert!(ir.alloc_slice_ref::<u32>(&[]).is_empty());
    /// assert_eq!(ir.bytes_allocated(), 16);
    /// ```
    #[inline(always)]
    pub fn alloc_slice_ref<T: Copy>(&self, source: &[T]) -> Slice<'_, T> {
        infallible(self.packed_copy(source))
    }

    /// Like [`alloc_slice_ref`](Self::alloc_slice_ref), but returns an error if the request is refused.
    #[inline(always)]
    pub fn try_alloc_slice_ref<T: Copy>(&self, source: &[T]) -> Result<Slice<'_, T>, AllocErr> {
        self.packed_copy(source)
    }

    /// Makes a slice of as many items as the iterator claims to have. It may allocate in the region
    /// meanwhile. For any other iterator, use a [`ListBuilder`](crate::ListBuilder).
    ///
    /// ```
    /// # use regionscope_region::CompactRegion;
    /// let ir = CompactRegion::new();
    /// let mut names = ir.alloc_slice_mut(["b", "a"].iter().map(|name| ir.alloc_str_ref(name)));
    /// names.sort();
    /// assert_eq!(names.freeze(), ["a", "b"]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the iterator has fewer items than it claimed. The room stays taken then.
    #[inline(always)]
    pub fn alloc_slice_mut<T>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Mut<'_, [T]> {
        let (len, mut next) = promised(items);
        // SAFETY: the loop writes each of the `len` items, or else panics.
        unsafe {
            let fill = |start: NonNull<T>| (0..len).for_each(|at| start.add(at).write(next(at)));
            Mut::new(infallible(self.packed_items(len, label_of::<[T]>(), fill)))
        }
    }

    /// Copies a string into the region.
    #[inline(always)]
    pub fn alloc_str_ref(&self, source: &str) -> Str<'_> {
        infallible(self.packed_text(source))
    }

    /// Like [`alloc_str_ref`](Self::alloc_str_ref), but returns an error if the request is refused.
    #[inline(always)]
    pub fn try_alloc_str_ref(&self, source: &str) -> Result<Str<'_>, AllocErr> {
        self.packed_text(source)
    }

    #[inline(always)]
    fn packed_value<T, X: Failure>(&self, make: impl FnOnce() -> T) -> Result<Mut<'_, T>, X> {
        // A value of size zero needs an offset of its own too.
        let block = self.pack(size_of::<T>().max(GRAIN), align_of::<T>(), label_of::<T>())?;
        // SAFETY: the block is new, is in the range, suits a `T` and lasts as long as this borrow.
        unsafe {
            block.cast::<T>().as_ptr().write(make());
            Ok(Mut::new(Offset::of(block)))
        }
    }

    #[inline(always)]
    fn packed_copy<T: Copy, X: Failure>(&self, source: &[T]) -> Result<Slice<'_, T>, X> {
        // SAFETY: the offset is that of a new slice of `T`, which lasts as long as this borrow.
        Ok(unsafe { Mut::<[T]>::new(self.copy_items(source, label_of::<[T]>())?) }.freeze())
    }

    #[inline(always)]
    fn packed_text<X: Failure>(&self, source: &str) -> Result<Str<'_>, X> {
        // SAFETY: the offset is that of a new copy of a `str`, which lasts as long as this borrow.
        Ok(unsafe { Mut::<str>::new(self.copy_items(source.as_bytes(), label_of::<str>())?) }
            .freeze())
    }

    #[inline(always)]
    fn copy_items<T: Copy, X: Failure>(&self, source: &[T], label: Label) -> Result<Offset, X> {
        self.packed_items(source.len(), label, |start: NonNull<T>| {
            // SAFETY: the block is new, and has room for so many items.
            unsafe { start.as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len()) }
        })
    }

    /// Lays out a slice, and has `fill` write its `len` items, unless there are none.
    #[inline(always)]
    fn packed_items<T, X: Failure>(
        &self,
        len: usize,
        label: Label,
        fill: impl FnOnce(NonNull<T>),
    ) -> Result<Offset, X> {
        if len == 0 {
            return Ok(Offset::NOWHERE);
        }
        let size = len.saturating_mul(size_of::<T>()).saturating_add(items_offset::<T>());
        let Ok(len) = u32::try_from(len) else {
            return Err(X::refuse(self, AllocErr::too_large(self, size)));
        };
        let block = self.pack(size, align_of::<T>(), label)?;
        // SAFETY: the block is new, is in the range, and suits the length and the items after it.
        unsafe {
            block.cast::<u32>().write(len);
            fill(block.add(items_offset::<T>()).cast());
            Ok(Offset::of(block))
        }
    }

    /// Takes an uninitialised block of `size` bytes, which is at least [`GRAIN`]. It is aligned to
    /// both that and `align`.
    #[inline(always)]
    fn pack<X: Failure>(&self, size: usize, align: usize, label: Label) -> Result<NonNull<u8>, X> {
        let Ok(layout) = Layout::from_size_align(size, align.max(GRAIN)) else {
            return Err(X::refuse(self, AllocErr::too_large(self, size)));
        };
        let start = if align > GRAIN {
            self.reserve(layout, label)?
        } else {
            let spare = self.spare_bytes();
            match self.reserve_quickly(rest_of(size, spare)) {
                // SAFETY: the rest starts at the old cursor, and the spare bytes are just before that.
                Some(rest) => unsafe { rest.sub(spare) },
                None => self.pack_slowly(size, label)?,
            }
        };
        asan::unpoison(start, size);
        self.packed_end.set(start.addr().get() + size.next_multiple_of(GRAIN));
        Ok(start)
    }

    /// Packs just as the fast path would, so that a profile changes no figure.
    #[cold]
    #[inline(never)]
    fn pack_slowly<X: Failure>(&self, size: usize, label: Label) -> Result<NonNull<u8>, X> {
        let spare = self.spare_bytes();
        let bytes = rounded(size - spare);
        if spare == 0 || bytes > self.free_bytes() {
            return self.reserve(rest_of(size, 0), label);
        }
        self.catch_up();
        let cursor = self.cursor.get();
        // SAFETY: the current segment has the spare bytes before the cursor, and `bytes` free after it.
        let (start, end) = unsafe { (cursor.sub(spare), cursor.add(bytes)) };
        self.cursor.set(end);
        self.note_growth(Resize { address: cursor.addr().get(), bytes, label, size }, 1);
        Ok(start)
    }

    /// How many bytes just before the cursor are free: [`GRAIN`] or none.
    #[inline(always)]
    fn spare_bytes(&self) -> usize {
        if self.cursor.get().addr().get() == self.packed_end.get() + GRAIN { GRAIN } else { 0 }
    }
}

/// What the region must supply for a block of `size` bytes that starts in `spare` ones.
#[inline(always)]
fn rest_of(size: usize, spare: usize) -> Layout {
    // SAFETY: `pack` has checked that `size` is valid with this alignment, and it is at least `spare`.
    unsafe { Layout::from_size_align_unchecked(size - spare, GRAIN) }
}
