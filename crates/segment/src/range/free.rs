//! Which parts of the range are free.

#![forbid(unsafe_code)]

use alloc::vec::Vec;
use core::ops::Range;

/// Free bytes between two segments.
struct Gap {
    start: usize,
    /// The gap's bytes from here on are not in memory. Those before may be, and are called *warm*.
    warm_end: usize,
    end: usize,
}

/// The gaps in order of address, with no two touching. A segment is cut from the start of the first
/// one that is large enough, which is where warm bytes are most likely to be.
pub(super) struct Gaps {
    gaps: Vec<Gap>,
    /// How many segments are lent out.
    pub(super) lent: usize,
    /// The warm bytes of all gaps.
    pub(super) warm: usize,
}

impl Gaps {
    /// `None` if the heap refuses.
    pub(super) fn new(Range { start, end }: Range<usize>) -> Option<Self> {
        let mut new = Self { gaps: Vec::new(), lent: 0, warm: 0 };
        new.make_room()?;
        new.gaps.push(Gap { start, warm_end: start, end });
        Some(new)
    }

    /// Makes room for all the gaps that there can be with one more segment, so that giving a segment
    /// back never needs the heap.
    pub(super) fn make_room(&mut self) -> Option<()> {
        self.gaps.try_reserve(self.lent + 2 - self.gaps.len()).ok()
    }

    /// Takes `bytes`, and returns where they start. `align` rounds a gap's start up to where they may.
    pub(super) fn take(&mut self, bytes: usize, align: impl Fn(usize) -> usize) -> Option<usize> {
        let index = self.gaps.iter().position(|gap| align(gap.start) + bytes <= gap.end)?;
        let gap = self.gaps.remove(index);
        let start = align(gap.start);
        self.warm -= gap.warm_end.clamp(start, start + bytes) - start;
        for (start, end) in [(start + bytes, gap.end), (gap.start, start)] {
            if start < end {
                self.gaps
                    .insert(index, Gap { start, warm_end: gap.warm_end.clamp(start, end), end });
            }
        }
        self.lent += 1;
        Some(start)
    }

    /// Frees what one call of [`take`](Self::take) took.
    pub(super) fn give_back(&mut self, Range { start, end }: Range<usize>) {
        let mut freed = Gap { start, warm_end: end, end };
        let mut index = self.gaps.partition_point(|gap| gap.start < start);
        if self.gaps.get(index).is_some_and(|after| after.start == end) {
            Gap { warm_end: freed.warm_end, end: freed.end, .. } = self.gaps.remove(index);
        }
        self.warm += end - start;
        if index > 0 && self.gaps[index - 1].end == start {
            index -= 1;
            let before = &mut self.gaps[index];
            self.warm += before.end - before.warm_end;
            *before = Gap { start: before.start, ..freed };
        } else {
            self.gaps.insert(index, freed);
        }
        self.lent -= 1;
    }

    /// Passes each gap that has warm bytes to `discard`, and then counts none as warm.
    pub(super) fn cool(&mut self, mut discard: impl FnMut(Range<usize>)) {
        for gap in self.gaps.iter_mut().filter(|gap| gap.warm_end > gap.start) {
            discard(gap.start..gap.end);
            gap.warm_end = gap.start;
        }
        self.warm = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, PartialEq)]
    enum Byte {
        Cold,
        Warm,
        Lent,
    }

    #[test]
    fn random_operations_match_a_map_of_every_byte() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut gaps, mut map) = (Gaps::new(0..200).unwrap(), [Byte::Cold; 200]);
            let mut lent = Vec::new();
            for _ in 0..500 {
                if rng.u8(..20) == 0 {
                    gaps.cool(|gap| {
                        assert!(!map[gap.clone()].contains(&Byte::Lent));
                        map[gap].fill(Byte::Cold);
                    });
                } else if lent.is_empty() || rng.u8(..5) < 3 {
                    let (bytes, align) = (rng.usize(1..20), if rng.bool() { 1 } else { 8 });
                    gaps.make_room().unwrap();
                    let start = gaps.take(bytes, |start| start.next_multiple_of(align));
                    let is_free = |&at: &usize| !map[at..at + bytes].contains(&Byte::Lent);
                    assert_eq!(start, (0..=200 - bytes).step_by(align).find(is_free));
                    if let Some(start) = start {
                        map[start..start + bytes].fill(Byte::Lent);
                        lent.push(start..start + bytes);
                    }
                } else {
                    let (part, capacity) =
                        (lent.swap_remove(rng.usize(..lent.len())), gaps.gaps.capacity());
                    map[part.clone()].fill(Byte::Warm);
                    gaps.give_back(part);
                    assert_eq!(gaps.gaps.capacity(), capacity);
                }
                assert_eq!(gaps.warm, gaps.gaps.iter().map(|gap| gap.warm_end - gap.start).sum());
                assert!(
                    gaps.gaps.iter().all(|gap| !map[gap.warm_end..gap.end].contains(&Byte::Warm))
                );
            }
        }
    }
}
