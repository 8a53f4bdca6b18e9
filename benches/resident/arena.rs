//! What the cases and the search ask of an arena. Every byte that is in use is written.

use std::alloc::Layout;
use std::hint::black_box;
use std::ops::Deref;

use allocator_api2::alloc::Allocator;
use bumpalo::Bump;
use regionscope::{PoolProvider, Region};

pub const KB: usize = 1 << 10;
pub const MB: usize = 1 << 20;

pub trait Arena: Default {
    type Vector<'a, T: 'static>: Vector<T>
    where
        Self: 'a;

    fn reserving(bytes: usize) -> Self;
    fn block(&self, bytes: usize);
    fn zeroed(&self, bytes: usize);
    fn vector<T: 'static>(&self, capacity: usize) -> Self::Vector<'_, T>;
    /// A child, or else an arena of its own.
    fn scratch(&self) -> impl Deref<Target = Self>;
    fn clear(&mut self);
    /// Gives the system whatever the arena's library keeps for reuse.
    fn trim() {}

    fn fill(&self, bytes: usize, block: usize) {
        (0..bytes.div_ceil(block)).for_each(|_| self.block(block));
    }

    fn holding(bytes: usize, block: usize) -> Self {
        let arena = Self::default();
        arena.fill(bytes, block);
        arena
    }
}

pub trait Vector<T> {
    fn append(&mut self, item: T);
    /// Keeps the first `len` items, and gives up the spare capacity.
    fn cut_to(&mut self, len: usize);
}

macro_rules! arena {
    ($arena:ty, $library:ident, $($rest:tt)*) => {
        impl Arena for $arena {
            type Vector<'a, T: 'static> = $library::collections::Vec<'a, T>;

            fn reserving(bytes: usize) -> Self {
                Self::with_capacity(bytes)
            }

            fn block(&self, bytes: usize) {
                black_box(self.alloc_slice_fill_copy(bytes, 1_u8));
            }

            fn zeroed(&self, bytes: usize) {
                black_box(self.allocate_zeroed(Layout::array::<u8>(bytes).unwrap()).unwrap());
            }

            fn vector<T: 'static>(&self, capacity: usize) -> Self::Vector<'_, T> {
                Self::Vector::with_capacity_in(capacity, self)
            }

            fn clear(&mut self) {
                self.reset();
            }

            $($rest)*
        }

        impl<T> Vector<T> for $library::collections::Vec<'_, T> {
            fn append(&mut self, item: T) {
                black_box(self).push(item);
            }

            fn cut_to(&mut self, len: usize) {
                self.truncate(len);
                self.shrink_to_fit();
            }
        }
    };
}

arena! {
    Region,
    regionscope,

    fn scratch(&self) -> impl Deref<Target = Self> {
        self.child("scratch")
    }

    fn trim() {
        PoolProvider.trim();
    }
}

arena! {
    Bump,
    bumpalo,

    fn scratch(&self) -> impl Deref<Target = Self> {
        Box::new(Self::new())
    }
}
