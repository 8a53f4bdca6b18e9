//! Unused large segments, in the order of their addresses.
//!
//! Where segments are mapped, neighbours are joined and a request takes only the part that it
//! needs. So the pages of one large vector can serve many chained segments, and the other way round.
//! Blocks of the heap cannot be cut, and serve only their own size.

use alloc::vec::Vec;

use regionscope_tally::uncounted;

use super::{ARE_LARGE_SEGMENTS_MAPPED, lsan};
use crate::{Segment, SegmentSize, asan};

/// Its segments are poisoned, and LeakSanitizer does not scan them.
pub(crate) struct FreeList {
    segments: Vec<Segment>,
    bytes: usize,
}

impl FreeList {
    pub(crate) const fn new() -> Self {
        Self { segments: Vec::new(), bytes: 0 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a segment, and returns the index of the one that it is now a part of. If the heap has
    /// no room for the list, it gives the segment back.
    pub(crate) fn insert(&mut self, segment: Segment) -> Result<usize, Segment> {
        if uncounted(|| self.segments.try_reserve(1)).is_err() {
            return Err(segment);
        }
        asan::poison(segment.start(), segment.size().bytes());
        if ARE_LARGE_SEGMENTS_MAPPED {
            lsan::stop_scanning(segment.start(), segment.size().bytes());
        }
        self.bytes += segment.size().bytes();
        let index = self.segments.partition_point(|other| other.start() < segment.start());
        self.segments.insert(index, segment);
        self.join_to_previous(index + 1);
        Ok(index - usize::from(self.join_to_previous(index)))
    }

    fn join_to_previous(&mut self, index: usize) -> bool {
        let pair = index.checked_sub(1).and_then(|previous| self.segments.get(previous..=index));
        let can_join = ARE_LARGE_SEGMENTS_MAPPED
            && matches!(pair, Some([previous, next]) if previous.can_join(next));
        if can_join {
            let next = self.segments.remove(index);
            self.segments[index - 1].join(next);
        }
        can_join
    }

    /// Takes `size` bytes from the shortest segment that has them.
    pub(crate) fn take(&mut self, size: SegmentSize) -> Option<Segment> {
        let exact = self.segments.iter().rposition(|segment| segment.size() == size);
        let index = exact.or_else(|| self.shortest(size).filter(|_| ARE_LARGE_SEGMENTS_MAPPED))?;
        Some(self.take_from(index, size))
    }

    /// Takes about `size` bytes of the shortest segment, or all of it if it has no more.
    pub(crate) fn take_some(&mut self, size: SegmentSize) -> Option<Segment> {
        let index = self.shortest(SegmentSize::TINY)?;
        #[cfg(unix)]
        let size = super::pages::whole_pages(size);
        Some(self.take_from(index, size))
    }

    #[cfg(unix)]
    pub(crate) fn can_serve(&self, size: SegmentSize) -> bool {
        self.shortest(size).is_some()
    }

    #[cfg(unix)]
    fn index_after(&self, segment: &Segment) -> Option<usize> {
        let index = self.segments.partition_point(|other| other.start() < segment.start());
        segment.can_join(self.segments.get(index)?).then_some(index)
    }

    /// How many of the bytes that follow `segment` are in the list.
    #[cfg(unix)]
    pub(crate) fn bytes_after(&self, segment: &Segment) -> usize {
        self.index_after(segment).map_or(0, |index| self.segments[index].size().bytes())
    }

    /// Takes the bytes that follow `segment`, up to `size`.
    #[cfg(unix)]
    pub(crate) fn take_after(&mut self, segment: &Segment, size: SegmentSize) -> Option<Segment> {
        self.index_after(segment).map(|index| self.take_from(index, size))
    }

    /// Takes the whole segment at `index`, if it has at least `bytes`.
    #[cfg(unix)]
    pub(crate) fn take_if_at_least(&mut self, index: usize, bytes: usize) -> Option<Segment> {
        let size = self.segments.get(index)?.size();
        (size.bytes() >= bytes).then(|| self.take_from(index, size))
    }

    fn shortest(&self, least: SegmentSize) -> Option<usize> {
        let sizes = self.segments.iter().map(Segment::size).zip(0..);
        sizes.filter(|&(size, _)| size >= least).min().map(|(_, index)| index)
    }

    /// Takes the start of a segment, so that a block that grows finds the rest behind it.
    fn take_from(&mut self, index: usize, size: SegmentSize) -> Segment {
        let first = &mut self.segments[index];
        let taken = match ARE_LARGE_SEGMENTS_MAPPED && size < first.size() {
            true => {
                let rest = first.split_off(size);
                core::mem::replace(first, rest)
            }
            false => self.segments.remove(index),
        };
        self.bytes -= taken.size().bytes();
        asan::unpoison(taken.start(), taken.size().bytes());
        if ARE_LARGE_SEGMENTS_MAPPED {
            lsan::scan(taken.start(), taken.size().bytes());
        }
        taken
    }

    /// Frees the list's own memory, if it is empty.
    pub(crate) fn shrink_if_empty(&mut self) {
        if self.segments.is_empty() {
            uncounted(|| self.segments = Vec::new());
        }
    }
}
