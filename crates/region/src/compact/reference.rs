//! The references, and how each finds what it points to.
//!
//! A reference is the offset of a block. That holds a value, or else a `u32` length and then the
//! items of a slice. A string of up to 255 bytes has one byte for its length. A longer one starts with
//! a `u32` that is zero, and goes on as a slice of bytes. An empty slice or string has no block, and
//! its offset is [`Offset::NOWHERE`].

use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::slice;

use regionscope_segment::range::{GRAIN, Offset};

use crate::forward::forward;

/// What `&'r T` is, in 4 bytes, for a `T` in a [`CompactRegion`](super::CompactRegion). An
/// `Option` of it takes 4 bytes too.
///
/// Like a reference, it compares, hashes and prints as its value does. To tell two equal values
/// apart, use [`Ref::id`]. To change a value that is shared, put a `Cell` in it.
pub struct Ref<'r, T: ?Sized> {
    /// That of an initialised `T`, which nothing writes for `'r` except through its own cells.
    offset: Offset,
    borrow: PhantomData<&'r T>,
}

/// What `&'r [T]` is, in 4 bytes. The length takes 4 more before the items, unless there are none.
pub type Slice<'r, T> = Ref<'r, [T]>;

/// What `&'r str` is, in 4 bytes. The length takes one more before the text, or 8 if it is over 255.
pub type Str<'r> = Ref<'r, str>;

/// What `&'r mut T` is, in 4 bytes: the only reference to its value, until it is
/// [frozen](Self::freeze).
pub struct Mut<'r, T: ?Sized> {
    /// That of an initialised `T`, which nothing else uses for `'r`.
    offset: Offset,
    borrow: PhantomData<&'r mut T>,
}

/// Which block a [`Ref`] points to, as a key of 4 bytes. It borrows nothing.
///
/// Live values have different ids, even those of size zero, but all empty slices and strings have
/// one. Like an address, an id is shared by a value and the [part](Ref::part) at its start, and is used
/// again once its region has been reset or dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(Offset);

impl<'r, T: ?Sized> Ref<'r, T> {
    /// The identity of the value. This is no method, so that it hides no `id` of `T`.
    ///
    /// ```
    /// # use regionscope_region::{CompactRegion, compact::Ref};
    /// let ir = CompactRegion::new();
    /// let (first, second) = (ir.alloc_ref(7), ir.alloc_ref(7));
    /// assert_eq!(first, second);
    /// assert_ne!(Ref::id(first), Ref::id(second));
    /// ```
    #[inline(always)]
    pub fn id(this: Self) -> Id {
        Id(this.offset)
    }

    /// The plain reference. It lasts for `'r`, where `&*self` lasts only as long as `self` does.
    #[inline(always)]
    pub fn to_ref(self) -> &'r T
    where
        T: Referent,
    {
        // SAFETY: the value is initialised and shared for `'r`, during which its region is borrowed.
        unsafe { T::locate(self.offset).as_ref() }
    }

    /// A reference to the field or item that `pick` chooses. It is `None` if that is not inside the
    /// value, or its address is not a multiple of 4.
    ///
    /// ```
    /// # use regionscope_region::{CompactRegion, compact::Ref};
    /// let ir = CompactRegion::new();
    /// let operands = ir.alloc_slice_ref(&[10u32, 20]);
    /// assert_eq!(Ref::part(operands, |all| &all[1]).as_deref(), Some(&20));
    /// assert_eq!(Ref::part(operands, |_| &20), None);
    /// ```
    #[inline]
    pub fn part<U>(this: Self, pick: impl FnOnce(&'r T) -> &'r U) -> Option<Ref<'r, U>>
    where
        T: Referent,
    {
        let whole = this.to_ref();
        let part = NonNull::from(pick(whole)).cast::<u8>();
        let distance = part.addr().get().wrapping_sub(ptr::from_ref(whole).addr());
        if distance >= size_of_val(whole) || !part.addr().get().is_multiple_of(GRAIN) {
            return None;
        }
        // SAFETY: the part starts in the value's block, at a multiple of the grain.
        Some(Ref { offset: unsafe { Offset::of(part) }, borrow: PhantomData })
    }
}

impl<'r, T> Slice<'r, T> {
    /// The slice of no items, which needs no region.
    pub const EMPTY: Self = Self { offset: Offset::NOWHERE, borrow: PhantomData };

    /// The items, which last for `'r`.
    #[inline(always)]
    pub fn iter(self) -> slice::Iter<'r, T> {
        self.to_ref().iter()
    }

    /// Whether there are no items. This reads no memory.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.offset == Offset::NOWHERE
    }
}

impl<'r> Str<'r> {
    /// The empty string, which needs no region.
    pub const EMPTY: Self = Self { offset: Offset::NOWHERE, borrow: PhantomData };

    /// The text, which lasts for `'r`.
    #[inline(always)]
    pub fn as_str(self) -> &'r str {
        self.to_ref()
    }
}

impl<'r, T: ?Sized> Mut<'r, T> {
    /// # Safety
    ///
    /// `offset` must be that of a `T`, laid out as this module describes, that lasts for `'r` and that
    /// nothing else uses.
    #[inline(always)]
    pub(super) unsafe fn new(offset: Offset) -> Self {
        Self { offset, borrow: PhantomData }
    }

    /// Gives up the right to change the value, for a reference that can be copied.
    #[inline(always)]
    pub fn freeze(self) -> Ref<'r, T> {
        Ref { offset: self.offset, borrow: PhantomData }
    }
}

impl<T: ?Sized> Clone for Ref<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Ref<'_, T> {}

forward!(impl[T: ?Sized + Referent] Deref for Ref<'_, T> => T, |self| self.to_ref());
forward!(
    impl[T: ?Sized + Referent] DerefMut for Mut<'_, T> => T,
    // SAFETY: the value is initialised, and only a borrow of `self` reaches it.
    |self| unsafe { T::locate(self.offset).as_ref() }, unsafe { T::locate(self.offset).as_mut() }
);

/// What a compact reference can point to: any sized type, a slice or a `str`.
pub trait Referent: sealed::Locate {}

impl<T: ?Sized + sealed::Locate> Referent for T {}

/// How far into its block a slice has its first item.
pub(super) const fn items_offset<T>() -> usize {
    size_of::<u32>().next_multiple_of(align_of::<T>())
}

/// What comes before the text of a long string: zero, and its length.
pub(super) type LongHeader = [u32; 2];

mod sealed {
    use super::{LongHeader, NonNull, Offset, items_offset};

    pub trait Locate {
        /// # Safety
        ///
        /// `offset` must be that of a live `Self`.
        unsafe fn locate(offset: Offset) -> NonNull<Self>;
    }

    impl<T> Locate for T {
        #[inline(always)]
        unsafe fn locate(offset: Offset) -> NonNull<T> {
            // SAFETY: a live block's segment is lent out.
            unsafe { offset.pointer().cast() }
        }
    }

    impl<T> Locate for [T] {
        #[inline(always)]
        unsafe fn locate(offset: Offset) -> NonNull<[T]> {
            if offset == Offset::NOWHERE {
                return NonNull::slice_from_raw_parts(NonNull::dangling(), 0);
            }
            // SAFETY: any other slice has a live block, which starts with a length that is not 0.
            unsafe {
                let block = offset.pointer();
                let len = block.cast::<u32>().read() as usize;
                core::hint::assert_unchecked(len > 0);
                NonNull::slice_from_raw_parts(block.add(items_offset::<T>()).cast(), len)
            }
        }
    }

    impl Locate for str {
        #[inline(always)]
        unsafe fn locate(offset: Offset) -> NonNull<str> {
            if offset == Offset::NOWHERE {
                return NonNull::from(<&mut str>::default());
            }
            // SAFETY: any other string has a live block, whose first byte tells its form.
            unsafe {
                let block = offset.pointer();
                let bytes = match block.read() {
                    0 => NonNull::slice_from_raw_parts(
                        block.add(size_of::<LongHeader>()),
                        block.cast::<LongHeader>().read()[1] as usize,
                    ),
                    len => NonNull::slice_from_raw_parts(block.add(1), len.into()),
                };
                NonNull::new_unchecked(bytes.as_ptr() as *mut str)
            }
        }
    }
}
