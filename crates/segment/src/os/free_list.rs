//! Unused runs of mapped pages, in the order of their addresses.
//!
//! Neighbours are joined, and a request takes only the part that it needs. So the pages of one large
//! vector can serve many chained segments, and the other way round.

#![forbid(unsafe_code)]

use alloc::vec::Vec;

use regionscope_tally::uncounted;

use crate::{Segment, SegmentSize};

pub(crate) struct FreeList {
    runs: Vec<Segment>,
    bytes: usize,
}

impl FreeList {
    pub(crate) const fn new() -> Self {
        Self { runs: Vec::new(), bytes: 0 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a segment, and returns the index of the run that it is now a part of. If the heap has
    /// no room for the list, it gives the segment back.
    pub(crate) fn insert(&mut self, segment: Segment) -> Result<usize, Segment> {
        if uncounted(|| self.runs.try_reserve(1)).is_err() {
            return Err(segment);
        }
        self.bytes += segment.size().bytes();
        let index = self.runs.partition_point(|run| run.start() < segment.start());
        self.runs.insert(index, segment);
        self.join_to_next(index);
        Ok(index - usize::from(index > 0 && self.join_to_next(index - 1)))
    }

    fn join_to_next(&mut self, index: usize) -> bool {
        let can_join = matches!(&self.runs[index..], [run, next, ..] if run.can_join(next));
        if can_join {
            let next = self.runs.remove(index + 1);
            self.runs[index].join(next);
        }
        can_join
    }

    /// The index of the shortest run that has `least` bytes.
    pub(crate) fn shortest(&self, least: SegmentSize) -> Option<usize> {
        let sizes = self.runs.iter().map(Segment::size).zip(0..);
        sizes.filter(|&(size, _)| size >= least).min().map(|(_, index)| index)
    }

    /// The index and the size of the run that starts where `segment` ends.
    pub(crate) fn after(&self, segment: &Segment) -> Option<(usize, SegmentSize)> {
        let index = self.runs.partition_point(|run| run.start() < segment.start());
        self.runs.get(index).filter(|run| segment.can_join(run)).map(|run| (index, run.size()))
    }

    /// Takes `size` bytes from the shortest run that has them.
    pub(crate) fn take(&mut self, size: SegmentSize) -> Option<Segment> {
        self.shortest(size).map(|index| self.take_from(index, size))
    }

    /// The same for a caller that has `filled` so many bytes of earlier segments. If there are any, it
    /// gets the end of the run. New mappings come in that order too, so each round of a loop has its
    /// segments in the same places, and leaves the same pages untouched.
    pub(crate) fn take_to_fill(&mut self, size: SegmentSize, filled: usize) -> Option<Segment> {
        let index = self.shortest(size)?;
        let run = &mut self.runs[index];
        let end =
            run.size().beyond(size).filter(|_| filled > 0).and_then(|rest| run.split_off(rest));
        self.bytes -= end.as_ref().map_or(0, |end| end.size().bytes());
        Some(end.unwrap_or_else(|| self.take_from(index, size)))
    }

    /// Takes up to `size` bytes from the start of a run, so that a block that grows finds the rest
    /// behind it.
    pub(crate) fn take_from(&mut self, index: usize, size: SegmentSize) -> Segment {
        let taken = match self.runs[index].split_off(size) {
            Some(rest) => core::mem::replace(&mut self.runs[index], rest),
            None => self.runs.remove(index),
        };
        self.bytes -= taken.size().bytes();
        taken
    }

    /// Takes the whole run at `index`, if it has at least `bytes`.
    pub(crate) fn take_if_at_least(&mut self, index: usize, bytes: usize) -> Option<Segment> {
        let size = self.runs.get(index)?.size();
        (size.bytes() >= bytes).then(|| self.take_from(index, size))
    }

    /// Frees the list's own memory, if it is empty.
    pub(crate) fn shrink_if_empty(&mut self) {
        if self.runs.is_empty() {
            uncounted(|| self.runs = Vec::new());
        }
    }
}
