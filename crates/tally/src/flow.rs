//! Reading a tally: how memory has moved since the last reading.

#![forbid(unsafe_code)]

use crate::count::Count;
use crate::tally::{Counts, Tally};

/// How one kind of memory moved over a stretch of time. Levels are measured from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KindFlow {
    /// The bytes handed out.
    pub allocated: i64,
    /// The calls that allocated or resized.
    pub requests: i64,
    /// The live bytes at the end.
    pub retained: i64,
    /// The most live bytes.
    pub peak: i64,
}

impl KindFlow {
    /// A stretch in which live bytes only rose or only fell, by `bytes`, without a request.
    pub fn step(bytes: i64) -> Self {
        Self { allocated: bytes.max(0), requests: 0, retained: bytes, peak: bytes.max(0) }
    }

    #[inline(always)]
    fn is_still(&self) -> bool {
        self.allocated | self.requests | self.retained == 0
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.allocated = self.allocated.wrapping_add(other.allocated);
        self.requests = self.requests.wrapping_add(other.requests);
        self.retained = self.retained.wrapping_add(other.retained);
    }

    #[inline(always)]
    fn extend(&mut self, next: &Self) {
        // Most stretches move only one kind of memory.
        if !next.is_still() {
            self.peak = self.peak.max(self.retained.wrapping_add(next.peak));
            self.add(next);
        }
    }
}

/// How all memory moved over a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// Blocks on the heap.
    pub heap: KindFlow,
    /// Blocks in regions.
    pub regions: KindFlow,
    /// The segments that those regions hold. A tally does not count these: regions report them.
    pub segments: KindFlow,
    /// The most live bytes of heap and regions together.
    pub peak: i64,
}

impl Flow {
    /// The bytes of heap and regions together that were handed out.
    #[inline]
    pub fn allocated(&self) -> i64 {
        self.heap.allocated.wrapping_add(self.regions.allocated)
    }

    /// The live bytes of heap and regions together at the end.
    #[inline]
    pub fn retained(&self) -> i64 {
        self.heap.retained.wrapping_add(self.regions.retained)
    }

    /// Whether nothing happened.
    #[inline]
    pub fn is_still(&self) -> bool {
        self.heap.is_still() && self.regions.is_still() && self.segments.is_still()
    }

    /// Adds the sums of a stretch from any time. The peaks are left as they are.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.heap.add(&other.heap);
        self.regions.add(&other.regions);
        self.segments.add(&other.segments);
    }

    /// Adds the stretch that came straight after this one.
    #[inline]
    pub fn extend(&mut self, next: &Self) {
        self.peak = self.peak.max(self.retained().wrapping_add(next.peak));
        self.heap.extend(&next.heap);
        self.regions.extend(&next.regions);
        self.segments.extend(&next.segments);
    }
}

/// The levels of a [`Flow`] for heap and regions together, which are quicker to have than all of it.
#[derive(Clone, Copy, Debug)]
pub struct Movement {
    /// The live bytes at the end.
    pub retained: i64,
    /// The most live bytes.
    pub peak: i64,
}

/// The one reader of a tally. The default one starts where a new tally does.
#[derive(Debug, Default)]
pub struct TallyReader {
    heap: LastRead,
    regions: LastRead,
}

#[derive(Debug, Default)]
struct LastRead {
    allocated: i64,
    requests: i64,
    freed: i64,
    live: i64,
}

impl TallyReader {
    /// What has happened since the last reading, or `None` if nothing has. Any thread may read.
    #[inline(always)]
    pub fn read(&mut self, tally: &Tally) -> Option<Flow> {
        if self.heap.is_current(&tally.heap) && self.regions.is_current(&tally.regions) {
            return None;
        }
        let before = self.heap.live.wrapping_add(self.regions.live);
        let (heap, regions) = (self.heap.read(&tally.heap), self.regions.read(&tally.regions));
        let now = self.heap.live.wrapping_add(self.regions.live);
        let peak = take_peak(&tally.most_live, before, now);
        Some(Flow { heap, regions, segments: KindFlow::default(), peak })
    }

    /// How the level has moved since the last reading, which this is not.
    #[inline(always)]
    pub fn peek(&self, tally: &Tally) -> Movement {
        let before = self.heap.live.wrapping_add(self.regions.live);
        let now = tally.heap.live().wrapping_add(tally.regions.live());
        let peak = tally.most_live.get().max(now).wrapping_sub(before);
        Movement { retained: now.wrapping_sub(before), peak }
    }

    /// The heap bytes that the tally's threads had allocated and not freed, at the last reading.
    pub fn live_on_heap(&self) -> i64 {
        self.heap.live
    }
}

impl LastRead {
    #[inline(always)]
    fn is_current(&self, counts: &Counts) -> bool {
        self.requests == counts.requests.get() && self.freed == counts.freed.get()
    }

    #[inline(always)]
    fn read(&mut self, counts: &Counts) -> KindFlow {
        if self.is_current(counts) {
            return KindFlow::default();
        }
        let requests = counts.requests.get();
        let (with_carried, freed) = (counts.allocated.get(), counts.freed.get());
        let allocated = with_carried.wrapping_sub(counts.carried.get()).max(self.allocated);
        let now = Self { allocated, requests, freed, live: with_carried.wrapping_sub(freed) };
        let before = core::mem::replace(self, now);
        KindFlow {
            allocated: allocated.wrapping_sub(before.allocated),
            requests: requests.wrapping_sub(before.requests),
            retained: self.live.wrapping_sub(before.live),
            peak: take_peak(&counts.most_live, before.live, self.live),
        }
    }
}

/// The highest level above `before`. The tally's note of it starts again from `now`.
#[inline(always)]
fn take_peak(most_live: &Count, before: i64, now: i64) -> i64 {
    most_live.replace(now).max(now).wrapping_sub(before).max(0)
}
