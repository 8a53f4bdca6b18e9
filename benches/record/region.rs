//! As much of `Region` as the optimiser uses, noting each request.

use std::alloc::Layout;
use std::ops::Deref;
use std::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};
use benches::trace::Action;

use crate::tape;

/// A root or a child.
pub struct Region {
    real: Real,
    depth: u8,
}

enum Real {
    Root(Box<real::Region>),
    /// It really borrows its parent, which the [`Child`] around it keeps alive.
    Child(real::ChildRegion<'static>),
}

pub struct Child<'parent>(Region, &'parent Region);

/// Makes the borrow of the parent last until the child is dropped.
impl Drop for Child<'_> {
    fn drop(&mut self) {}
}

impl Deref for Child<'_> {
    type Target = Region;

    fn deref(&self) -> &Region {
        &self.0
    }
}

/// The real methods, each of which makes one block.
macro_rules! noted {
    ($(fn $name:ident[$($generics:tt)*]($($argument:ident: $kind:ty),*) -> $block:ty;)*) => {$(
        pub fn $name<$($generics)*>(&self, $($argument: $kind),*) -> &mut $block {
            let block = self.real().$name($($argument),*);
            let after = (NonNull::from(&*block).cast(), Layout::for_value(block));
            tape::note(Action::Allocate, self.depth, None, Some(after));
            block
        }
    )*};
}

impl Region {
    pub fn new() -> Self {
        Self { real: Real::Root(Box::default()), depth: tape::open(None) }
    }

    pub fn child(&self, name: &str) -> Child<'_> {
        // SAFETY: the result borrows `self`, and never gives up its `Region`.
        let parent = unsafe { NonNull::from(self.real()).as_ref() };
        let depth = tape::open(Some(self.depth));
        Child(Self { real: Real::Child(parent.child(name)), depth }, self)
    }

    fn real(&self) -> &real::Region {
        match &self.real {
            Real::Root(root) => root,
            Real::Child(child) => child,
        }
    }

    noted! {
        fn alloc[T](value: T) -> T;
        fn alloc_slice_copy[T: Copy](items: &[T]) -> [T];
        fn alloc_slice_fill_copy[T: Copy](len: usize, value: T) -> [T];
        fn alloc_slice_fill_with[T](len: usize, make: impl FnMut(usize) -> T) -> [T];
        fn alloc_slice_fill_iter[T](items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> [T];
    }

    fn noted(
        &self,
        action: Action,
        before: Option<tape::Block>,
        new: Layout,
        result: Outcome,
    ) -> Outcome {
        result.inspect(|block| tape::note(action, self.depth, before, Some((block.cast(), new))))
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        tape::close(self.depth);
    }
}

impl real::Meter for Region {
    fn reading(&self) -> real::Reading<'_> {
        self.real().reading()
    }
}

type Outcome = Result<NonNull<[u8]>, AllocError>;

// SAFETY: every call goes to the real region.
unsafe impl Allocator for &Region {
    fn allocate(&self, layout: Layout) -> Outcome {
        self.noted(Action::Allocate, None, layout, self.real().allocate(layout))
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        tape::note(Action::Free, self.depth, Some((start, layout)), None);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.real().deallocate(start, layout) }
    }

    unsafe fn grow(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Outcome {
        // SAFETY: the caller's promises are passed on.
        let result = unsafe { self.real().grow(start, old, new) };
        self.noted(Action::Grow, Some((start, old)), new, result)
    }

    unsafe fn shrink(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Outcome {
        // SAFETY: the caller's promises are passed on.
        let result = unsafe { self.real().shrink(start, old, new) };
        self.noted(Action::Shrink, Some((start, old)), new, result)
    }
}
