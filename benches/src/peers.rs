//! `Region` and its peers as an [`Arena`], each through its own methods and collections.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};
use bump_scope::settings::BumpSettings;
use regionscope::Region;
use regionscope::collections::FixedHasher;

use crate::arena::Arena;

/// bump-scope with a cursor that stays aligned to `ALIGN`. Its default is 1.
pub type BumpScope<const ALIGN: usize> =
    bump_scope::Bump<bump_scope::alloc::Global, BumpSettings<ALIGN>>;

/// Implements [`Arena`] for a type that has bumpalo's method names.
macro_rules! arena {
    ($arena:ty $(, .$unwrap:ident())?, { $($own:item)* }) => {
        impl Arena for $arena {
            #[inline(always)]
            fn value<T: Copy>(&self, value: T) -> &T {
                self.alloc(value)$(.$unwrap())?
            }

            #[inline(always)]
            fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
                self.alloc_slice_copy(items)$(.$unwrap())?
            }

            #[inline(always)]
            fn text(&self, text: &str) -> &str {
                self.alloc_str(text)$(.$unwrap())?
            }

            #[inline(always)]
            fn reset(&mut self) {
                <$arena>::reset(self);
            }

            #[inline(always)]
            fn allocator(&self) -> impl Allocator {
                self
            }

            $($own)*
        }
    };
}

/// Implements [`Arena::vector`] with an arena's own vector.
macro_rules! vector {
    (|$arena:ident| $new:expr) => {
        #[inline(always)]
        fn vector(&self) -> impl FnMut(u64) {
            let $arena = self;
            let mut vector = ManuallyDrop::new($new);
            #[inline(always)]
            move |item| vector.push(item)
        }
    };
}

arena!(Region, {
    vector!(|region| regionscope::collections::Vec::new_in(region));

    #[inline(always)]
    fn map(&self) -> impl FnMut(u64, u64) -> Option<u64> {
        let mut map = ManuallyDrop::new(regionscope::collections::HashMap::new_in(self));
        #[inline(always)]
        move |key, value| map.insert(key, value)
    }

    #[inline(always)]
    fn scratch(&self, _: &mut Self, job: impl FnOnce(&Self)) {
        job(&self.child("scratch"));
    }
});

arena!(bumpalo::Bump, {
    vector!(|bump| bumpalo::collections::Vec::new_in(bump));
});

// bumpalo's own vector takes only the default alignment.
arena!(bumpalo::Bump<8>, {});

arena!(BumpScope<1>, .into_ref(), {
    vector!(|bump| bump_scope::BumpVec::new_in(bump));
});

arena!(BumpScope<8>, .into_ref(), {
    vector!(|bump| bump_scope::BumpVec::new_in(bump));
});

arena!(oxc_allocator::Allocator, {
    vector!(|allocator| oxc_allocator::Vec::new_in(&allocator));

    #[inline(always)]
    fn map(&self) -> impl FnMut(u64, u64) -> Option<u64> {
        let mut map = oxc_allocator::HashMap::with_hasher_in(FixedHasher::default(), self);
        #[inline(always)]
        move |key, value| map.insert(key, value)
    }
});

/// blink-alloc, which speaks a later allocator-api2 than hashbrown does.
#[derive(Default)]
pub struct Blink(blink_alloc::Blink);

impl Arena for Blink {
    #[inline(always)]
    fn value<T: Copy>(&self, value: T) -> &T {
        self.0.put_no_drop(value)
    }

    #[inline(always)]
    fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
        self.0.copy_slice(items)
    }

    #[inline(always)]
    fn text(&self, text: &str) -> &str {
        self.0.copy_str(text)
    }

    #[inline(always)]
    fn reset(&mut self) {
        self.0.reset();
    }

    #[inline(always)]
    fn allocator(&self) -> impl Allocator {
        self
    }
}

type Block = Result<NonNull<[u8]>, AllocError>;

// SAFETY: each method makes the call that blink-alloc's own `Allocator` does, and the borrow rules
// out a reset.
unsafe impl Allocator for &Blink {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Block {
        self.0.allocator().allocate(layout).map_err(|_| AllocError)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.allocator().deallocate(start, layout.size()) }
    }

    #[inline(always)]
    unsafe fn grow(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Block {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.allocator().resize(start, old, new) }.map_err(|_| AllocError)
    }

    #[inline(always)]
    unsafe fn shrink(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Block {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.allocator().resize(start, old, new) }.map_err(|_| AllocError)
    }
}

/// stumpalo, which also speaks a later allocator-api2.
#[derive(Default)]
pub struct Stump(stumpalo::Arena);

impl Arena for Stump {
    #[inline(always)]
    fn value<T: Copy>(&self, value: T) -> &T {
        self.0.alloc(value)
    }

    #[inline(always)]
    fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
        self.0.alloc_slice_copy(items)
    }

    #[inline(always)]
    fn text(&self, text: &str) -> &str {
        self.0.alloc_str(text)
    }

    #[inline(always)]
    fn reset(&mut self) {
        self.0.reset();
    }

    #[inline(always)]
    fn allocator(&self) -> impl Allocator {
        self
    }
}

// SAFETY: as stumpalo's own `Allocator`, this only allocates, and the borrow rules out a reset.
unsafe impl Allocator for &Stump {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Block {
        self.0.try_alloc_layout(layout).map_err(|_| AllocError)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}
}
