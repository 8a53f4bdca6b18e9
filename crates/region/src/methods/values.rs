//! Single values and raw layouts.

use core::alloc::Layout;
use core::mem::{self, MaybeUninit};
use core::ptr::NonNull;

use scopeguard::ScopeGuard;

use super::requests;
use crate::Region;
use crate::error::{AllocErr, AllocOrInitError, Failure, infallible};
use crate::raw::{Label, WithDestructor, label_of};

/// Room for a `T`, which `F` gives up again unless the guard is defused.
type Slot<T, F> = ScopeGuard<NonNull<T>, F>;

/// # Values
///
/// When memory runs out or a limit is reached, a `try_` method returns an [`AllocErr`]. Any other
/// method unwinds to [`catch_limit`](Self::catch_limit) if one is running, and otherwise panics.
impl Region {
    requests! {
        /// Moves `value` into the region. Its destructor will not run.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// region.set_allocation_limit(Some(4096));
        /// let depth = region.alloc(1);
        /// *depth += 1;
        /// assert_eq!(region.try_alloc(*depth), Ok(&mut 2));
        /// assert_eq!(region.try_alloc([0u8; 5000]).unwrap_err().allowed(), Some(4096));
        /// ```
        fn alloc, try_alloc[T](&self, value: T) -> &mut T {
            self.value(value, label_of::<T>())
        }

        /// Takes room for a value, then makes it, so that the optimiser can build a large one in place.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let table = region.alloc_with(|| [0u32; 1024]);
        /// assert_eq!(table.len(), 1024);
        /// ```
        fn alloc_with, try_alloc_with[F: FnOnce() -> T, T](&self, make: F) -> &mut T {
            self.value_in_place(make)
        }

        /// Moves `value` into the region, and drops it when the region is reset or dropped.
        ///
        /// Values are dropped newest first. Each takes two more words. The bounds keep a destructor
        /// from reaching a neighbour that is already gone, or running on the wrong thread.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// # use std::sync::Arc;
        /// let source = Arc::new(String::from("fn main() {}"));
        /// let mut region = Region::new();
        /// region.alloc_with_drop(Arc::clone(&source));
        /// region.reset();
        /// assert_eq!(Arc::strong_count(&source), 1);
        /// ```
        fn alloc_with_drop, try_alloc_with_drop[T: Send + 'static](&self, value: T) -> &mut T {
            self.value_to_drop(value)
        }

        /// Takes an uninitialised block, which is valid until the region is reset or dropped.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// # use std::alloc::Layout;
        /// let region = Region::new();
        /// let line = region.alloc_layout(Layout::from_size_align(64, 64).unwrap());
        /// assert_eq!(line.addr().get() % 64, 0);
        /// ```
        fn alloc_layout, try_alloc_layout[](&self, layout: Layout) -> NonNull<u8> {
            self.reserve(layout, None)
        }
    }

    /// Like [`alloc_with`](Self::alloc_with), for an initialiser that can fail. The room is then
    /// taken back, unless the initialiser left something after it.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let region = Region::new();
    /// assert!(region.alloc_try_with(|| "x".parse::<u64>()).is_err());
    /// assert_eq!(region.bytes_allocated(), 0);
    /// assert_eq!(region.alloc_try_with(|| "7".parse::<u64>()), Ok(&mut 7));
    /// ```
    ///
    /// # Panics
    ///
    /// If memory runs out or a limit is reached, as [`alloc`](Self::alloc) does.
    #[inline(always)]
    pub fn alloc_try_with<F: FnOnce() -> Result<T, E>, T, E>(&self, make: F) -> Result<&mut T, E> {
        infallible(self.value_with(make))
    }

    /// Like [`alloc_try_with`](Self::alloc_try_with), but returns an error if the request is refused.
    #[inline(always)]
    pub fn try_alloc_try_with<F: FnOnce() -> Result<T, E>, T, E>(
        &self,
        make: F,
    ) -> Result<&mut T, AllocOrInitError<E>> {
        self.value_with::<T, E, AllocErr>(make)?.map_err(AllocOrInitError::Init)
    }

    #[inline(always)]
    fn value<T, X: Failure>(&self, value: T, label: Label) -> Result<&mut T, X> {
        let mut start = self.reserve(Layout::new::<T>(), label)?.cast();
        // SAFETY: the block is new, has the layout of `T`, and lasts as long as this borrow.
        unsafe {
            start.write(value);
            Ok(start.as_mut())
        }
    }

    #[inline(always)]
    fn slot<T, X: Failure>(&self) -> Result<Slot<T, impl FnOnce(NonNull<T>)>, X> {
        let slot = self.reserve(Layout::new::<T>(), label_of::<T>())?.cast::<T>();
        // SAFETY: each caller defuses the guard before anything else sees the block.
        Ok(scopeguard::guard(slot, |slot| unsafe {
            self.truncate(slot.cast(), size_of::<T>(), 0, label_of::<T>());
        }))
    }

    /// The value must not pass through a `Result`, or the optimiser keeps a copy on the stack.
    #[inline(always)]
    fn value_in_place<T, X: Failure>(&self, make: impl FnOnce() -> T) -> Result<&mut T, X> {
        /// Amid a caller's other code, the optimiser sometimes fails to remove that copy.
        #[inline(never)]
        fn write_apart<T>(slot: &mut MaybeUninit<T>, make: impl FnOnce() -> T) {
            // SAFETY: the slot is ours alone. `MaybeUninit::write` would add a move of the value.
            unsafe { slot.as_mut_ptr().write(make()) }
        }

        let slot = self.slot::<T, X>()?;
        // SAFETY: the block is new, has the layout of `T`, and lasts as long as this borrow.
        unsafe {
            if size_of::<T>() > 4096 {
                write_apart(slot.cast().as_mut(), make);
            } else {
                slot.as_ptr().write(make());
            }
            Ok(ScopeGuard::into_inner(slot).as_mut())
        }
    }

    #[inline(always)]
    fn value_with<T, E, X: Failure>(
        &self,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Result<&mut T, E>, X> {
        let slot = self.slot::<T, X>()?;
        // SAFETY: the block is new, has the layout of `T`, and lasts as long as this borrow.
        Ok(make().map(|value| unsafe {
            slot.write(value);
            ScopeGuard::into_inner(slot).as_mut()
        }))
    }

    #[inline]
    fn value_to_drop<T: Send + 'static, X: Failure>(&self, value: T) -> Result<&mut T, X> {
        if !mem::needs_drop::<T>() {
            return self.value(value, label_of::<T>());
        }
        let entry = self.value(WithDestructor::new(value), label_of::<T>())?;
        self.forget_segment_is_kept();
        // SAFETY: the block is new, and `clear` runs the destructors before it frees any.
        Ok(unsafe { self.destructors.push(entry.into()) })
    }
}
