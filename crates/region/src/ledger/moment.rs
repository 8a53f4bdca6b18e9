//! Who holds a family's bytes at one moment, and how its segments are used.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::heap;

/// A *holder* is an index that stands for all the regions of one name.
pub mod holder {
    /// The root.
    pub const ROOT: usize = 0;
    /// The children whose names came past the cap.
    pub const OTHER: usize = 1;
    /// The children with the first of the [`Names`](super::Names).
    pub const FIRST_NAMED: usize = 2;
}

/// The names of a family's children. `None` stands for no names, and costs no allocation.
pub type Names = Option<Arc<Vec<String>>>;

/// The state of some regions at one moment.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub space: Space,
    /// Live bytes by holder.
    pub holders: Vec<usize>,
}

impl Moment {
    /// Copies `other`, and reuses the memory that this moment has.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.space = other.space;
        self.holders.clone_from(&other.holders);
    }

    /// Returns `None`, and adds nothing, if the heap refuses.
    #[inline]
    pub(super) fn add(&mut self, holder: usize, space: Space) -> Option<()> {
        if holder >= self.holders.len() {
            heap::make_room(&mut self.holders, holder + 1)?;
            self.holders.resize(holder + 1, 0);
        }
        self.holders[holder] += space.allocated;
        self.space.combine(space, |sum, term| sum + term);
        Some(())
    }

    pub(super) fn subtract(&mut self, holder: usize, space: Space) {
        self.holders[holder] -= space.allocated;
        self.space.combine(space, |sum, term| sum - term);
    }
}

/// How segment bytes are used. What the other fields leave of `segments` is abandoned tails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    pub segments: usize,
    pub allocated: usize,
    pub free: usize,
    pub headers: usize,
    /// A part of `allocated`.
    pub left_behind: usize,
}

impl Space {
    fn combine(&mut self, other: Self, each: impl Fn(usize, usize) -> usize) {
        self.segments = each(self.segments, other.segments);
        self.allocated = each(self.allocated, other.allocated);
        self.free = each(self.free, other.free);
        self.headers = each(self.headers, other.headers);
        self.left_behind = each(self.left_behind, other.left_behind);
    }
}
