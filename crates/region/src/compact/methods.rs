//! Packing blocks to 4 bytes, and making references to them.
//!
//! A region's cursor stays a multiple of 8, so a block of 12 bytes leaves 4 spare just before it. The
//! region remembers where that block ended. If the cursor is still 4 bytes past there, the next block
//! starts in those 4, and asks the region only for the rest. No packed block is ever freed alone, so
//! the cursor cannot come back to that address with other bytes before it.

use core::alloc::Layout;
use core::hint;
use core::ptr::NonNull;

use regionscope_segment::asan;
use regionscope_segment::range::{GRAIN, Offset};

use super::reference::{LongHeader, Mut, Ref, Slice, Str, items_offset};
use super::region::CompactRegion;
use crate::accounting::Resize;
use crate::error::{AllocErr, Failure};
use crate::methods::{requests, slices::promised};
use crate::raw::{Label, WORD, end_of, label_of, unlikely};

/// # Compact references
///
/// Sizes are rounded up to a multiple of 4, and destructors do not run. A slice may have up to
/// `u32::MAX` items, and a string as many bytes.
impl CompactRegion {
    requests! {
        /// Moves `value` into the region.
        fn alloc_ref, try_alloc_ref[T](&self, value: T) -> Ref<'_, T> {
            self.packed_value(|| value).map(Mut::freeze)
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
        fn alloc_mut, try_alloc_mut[T](&self, value: T) -> Mut<'_, T> {
            self.packed_value(|| value)
        }

        /// Takes room for a value, then makes it, so that the optimiser can build a large one in place.
        /// If `make` panics, the room stays taken.
        fn alloc_mut_with, try_alloc_mut_with[T](&self, make: impl FnOnce() -> T) -> Mut<'_, T> {
            self.packed_value(make)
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
        fn alloc_slice_ref, try_alloc_slice_ref[T: Copy](&self, source: &[T]) -> Slice<'_, T> {
            // SAFETY: the block is new, and the copy writes each of its items.
            unsafe {
                let copy = |start: *mut T| start.copy_from_nonoverlapping(source.as_ptr(), source.len());
                self.packed_items(source.len(), copy).map(Mut::freeze)
            }
        }

        /// Makes a slice of as many items as the iterator claims to have. It may allocate in the region
        /// meanwhile. If it has fewer, this panics and the room stays taken. For any other iterator, use
        /// a [`ListBuilder`](crate::ListBuilder).
        ///
        /// ```
        /// # use regionscope_region::CompactRegion;
        /// let ir = CompactRegion::new();
        /// let mut names = ir.alloc_slice_mut(["b", "a"].iter().map(|name| ir.alloc_str_ref(name)));
        /// names.sort();
        /// assert_eq!(names.freeze(), ["a", "b"]);
        /// ```
        fn alloc_slice_mut, try_alloc_slice_mut
            [T](&self, items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Mut<'_, [T]>
        {
            let (len, mut next) = promised(items);
            // SAFETY: the loop writes each of the `len` items, or else panics.
            unsafe { self.packed_items(len, |start: *mut T| (0..len).for_each(|at| start.add(at).write(next(at)))) }
        }

        /// Copies a string into the region.
        fn alloc_str_ref, try_alloc_str_ref[](&self, source: &str) -> Str<'_> {
            self.packed_text(source)
        }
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
    fn packed_text<X: Failure>(&self, source: &str) -> Result<Str<'_>, X> {
        if source.is_empty() {
            return Ok(Str::EMPTY);
        }
        let short = u8::try_from(source.len()).ok();
        let header = if short.is_some() { 1 } else { size_of::<LongHeader>() };
        let size = header + source.len();
        let len = self.packed_len(source.len(), size)?;
        let block = self.pack(size.max(GRAIN), 1, label_of::<str>())?;
        // SAFETY: the block is new, is in the range, and suits the header and the text after it.
        unsafe {
            match short {
                Some(len) => block.write(len),
                None => block.cast::<LongHeader>().write([0, len]),
            }
            block.add(header).as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len());
            Ok(Mut::<str>::new(Offset::of(block)).freeze())
        }
    }

    /// # Safety
    ///
    /// `fill` must write `len` items, or panic. It is not called for an empty slice.
    #[inline(always)]
    unsafe fn packed_items<T, X: Failure>(
        &self,
        len: usize,
        fill: impl FnOnce(*mut T),
    ) -> Result<Mut<'_, [T]>, X> {
        // SAFETY: that is the offset of an empty slice. Any other gets a new block in the range, which
        // suits the length and the items after it.
        unsafe {
            if len == 0 {
                return Ok(Mut::new(Offset::NOWHERE));
            }
            let size = len.saturating_mul(size_of::<T>()).saturating_add(items_offset::<T>());
            let len = self.packed_len(len, size)?;
            let block = self.pack(size, align_of::<T>(), label_of::<[T]>())?;
            block.cast::<u32>().write(len);
            fill(block.add(items_offset::<T>()).cast().as_ptr());
            Ok(Mut::new(Offset::of(block)))
        }
    }

    /// `len` as it is stored, or a refusal of the block of `size` bytes that needs it.
    #[inline(always)]
    fn packed_len<X: Failure>(&self, len: usize, size: usize) -> Result<u32, X> {
        u32::try_from(len).map_err(|_| X::refuse(self, AllocErr::too_large(self, size)))
    }

    /// Takes an uninitialised block of `size` bytes, which is at least [`GRAIN`]. It is aligned to
    /// both that and `align`.
    #[inline(always)]
    fn pack<X: Failure>(&self, size: usize, align: usize, label: Label) -> Result<NonNull<u8>, X> {
        let Ok(layout) = Layout::from_size_align(size, align.max(GRAIN)) else {
            return Err(X::refuse(self, AllocErr::too_large(self, size)));
        };
        let quickly = || {
            self.pack_at_cursor(
                size,
                #[inline(always)]
                |end| self.may_reach(end),
            )
        };
        let start = match align {
            ..=GRAIN => quickly().map_or_else(|| self.pack_slowly(layout, label), Ok)?,
            _ => self.reserve(layout, label)?,
        };
        asan::unpoison(start, size);
        self.packed_end.set(start.addr().get() + size.next_multiple_of(GRAIN));
        Ok(start)
    }

    /// Takes a block that starts in any spare bytes, if the cursor `may_reach` its end.
    #[inline(always)]
    fn pack_at_cursor(
        &self,
        size: usize,
        may_reach: impl FnOnce(usize) -> bool,
    ) -> Option<NonNull<u8>> {
        let (cursor, packed_end) = (self.cursor.get(), self.packed_end.get());
        let at = cursor.addr().get();
        let start = hint::select_unpredictable(at == packed_end + GRAIN, packed_end, at);
        let end = end_of(start, size + (WORD - 1))? & !(WORD - 1);
        if !may_reach(end) {
            unlikely();
            return None;
        }
        // SAFETY: both addresses are in the current segment.
        let point_to =
            |address| unsafe { NonNull::new_unchecked(cursor.as_ptr().with_addr(address)) };
        self.cursor.set(point_to(end));
        Some(point_to(start))
    }

    /// Packs just as the fast path would, so that a profile changes no figure.
    #[cold]
    #[inline(never)]
    fn pack_slowly<X: Failure>(&self, layout: Layout, label: Label) -> Result<NonNull<u8>, X> {
        self.catch_up_for_request();
        let (address, size) = (self.cursor.get().addr().get(), layout.size());
        let Some(start) = self.pack_at_cursor(size, |end| end <= self.end.get()) else {
            return self.reserve(layout, label);
        };
        let bytes = self.cursor.get().addr().get() - address;
        self.note_growth(Resize { address, bytes, label, size }, 0);
        Ok(start)
    }
}
