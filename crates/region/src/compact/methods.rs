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

use super::reference::{LongHeader, Mut, Ref, Slice, Str, items_offset};
use super::region::CompactRegion;
use crate::accounting::Resize;
use crate::error::{AllocErr, Failure};
use crate::methods::{requests, slices::promised};
use crate::raw::{Label, label_of, rounded};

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
        self.note_growth(Resize { address: cursor.addr().get(), bytes, label, size }, 0);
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
