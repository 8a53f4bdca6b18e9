//! Sets of locals, a bit for each.

use std::iter::successors;
use std::ops::{Index, IndexMut};

use regionscope::Region;

/// 64 members of a set. A type of its own, so that the census tells sets from other numbers.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub u64);

pub(crate) trait Set {
    fn has(&self, local: u32) -> bool;
    fn insert(&mut self, local: u32);
    fn remove(&mut self, local: u32);
    /// Adds the members of `other`, and says whether any was new.
    fn union(&mut self, other: &Self) -> bool;
    fn members(&self) -> impl Iterator<Item = u32>;
}

impl Set for [Bits] {
    fn has(&self, local: u32) -> bool {
        self[local as usize / 64].0 >> (local % 64) & 1 == 1
    }

    fn insert(&mut self, local: u32) {
        self[local as usize / 64].0 |= 1 << (local % 64);
    }

    fn remove(&mut self, local: u32) {
        self[local as usize / 64].0 &= !(1 << (local % 64));
    }

    fn union(&mut self, other: &Self) -> bool {
        let mut grew = false;
        for (ours, theirs) in self.iter_mut().zip(other) {
            grew |= theirs.0 & !ours.0 != 0;
            ours.0 |= theirs.0;
        }
        grew
    }

    fn members(&self) -> impl Iterator<Item = u32> {
        self.iter().zip(0..).flat_map(|(word, index)| {
            successors(Some(word.0), |rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0)
                .map(move |rest| index * 64 + rest.trailing_zeros())
        })
    }
}

/// An empty set with room for `locals`.
pub(crate) fn empty_set(locals: usize, region: &Region) -> &mut [Bits] {
    Sets::new(1, locals, region).words
}

/// Many sets of one size, in one allocation.
pub(crate) struct Sets<'r> {
    words: &'r mut [Bits],
    width: usize,
}

impl<'r> Sets<'r> {
    pub(crate) fn new(count: usize, locals: usize, region: &'r Region) -> Self {
        let width = locals.div_ceil(64);
        Self { words: region.alloc_slice_fill_copy(count * width, Bits(0)), width }
    }
}

impl Index<usize> for Sets<'_> {
    type Output = [Bits];

    fn index(&self, index: usize) -> &[Bits] {
        &self.words[index * self.width..][..self.width]
    }
}

impl IndexMut<usize> for Sets<'_> {
    fn index_mut(&mut self, index: usize) -> &mut [Bits] {
        &mut self.words[index * self.width..][..self.width]
    }
}
