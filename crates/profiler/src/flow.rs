//! The arithmetic of memory over time, which threads, calls and reports all use.

use std::ops::{Index, IndexMut};

/// Figures that add up. `*_live` is the change in live bytes, and the others count what was handed out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(16))]
pub(crate) struct Sums {
    pub(crate) heap: i64,
    pub(crate) regions: i64,
    pub(crate) heap_live: i64,
    pub(crate) regions_live: i64,
    pub(crate) segments: i64,
    pub(crate) segments_live: i64,
    pub(crate) heap_requests: i64,
    pub(crate) region_requests: i64,
}

impl Sums {
    #[inline(always)]
    pub(crate) fn allocated(&self) -> i64 {
        self.heap + self.regions
    }

    #[inline(always)]
    pub(crate) fn live(&self) -> i64 {
        self.heap_live + self.regions_live
    }

    /// All that was handed out, of each kind.
    pub(crate) fn amounts(&self) -> Peaks {
        Peaks {
            heap: self.heap,
            regions: self.regions,
            segments: self.segments,
            both: self.allocated(),
        }
    }

    pub(crate) fn levels(&self) -> Peaks {
        let (heap, regions, segments) = (self.heap_live, self.regions_live, self.segments_live);
        Peaks { heap, regions, segments, both: self.live() }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, more: &Self) {
        self.heap += more.heap;
        self.regions += more.regions;
        self.heap_live += more.heap_live;
        self.regions_live += more.regions_live;
        self.segments += more.segments;
        self.segments_live += more.segments_live;
        self.heap_requests += more.heap_requests;
        self.region_requests += more.region_requests;
    }
}

/// The most live bytes of each kind, above the level at the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Peaks {
    pub(crate) heap: i64,
    pub(crate) regions: i64,
    pub(crate) segments: i64,
    /// Heap and regions together.
    pub(crate) both: i64,
}

/// Names one of the [`Peaks`].
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Heap,
    Regions,
    Segments,
    Both,
}

impl Index<Kind> for Peaks {
    type Output = i64;

    fn index(&self, kind: Kind) -> &i64 {
        match kind {
            Kind::Heap => &self.heap,
            Kind::Regions => &self.regions,
            Kind::Segments => &self.segments,
            Kind::Both => &self.both,
        }
    }
}

impl IndexMut<Kind> for Peaks {
    fn index_mut(&mut self, kind: Kind) -> &mut i64 {
        match kind {
            Kind::Heap => &mut self.heap,
            Kind::Regions => &mut self.regions,
            Kind::Segments => &mut self.segments,
            Kind::Both => &mut self.both,
        }
    }
}

#[inline(always)]
pub(crate) fn raise(most: &mut i64, value: i64) {
    if value > *most {
        *most = value;
    }
}

impl Peaks {
    pub(crate) fn above(&self, base: &Self) -> Self {
        Self {
            heap: self.heap - base.heap,
            regions: self.regions - base.regions,
            segments: self.segments - base.segments,
            both: self.both - base.both,
        }
    }

    #[inline(always)]
    pub(crate) fn raise(&mut self, other: &Self) {
        raise(&mut self.heap, other.heap);
        raise(&mut self.regions, other.regions);
        raise(&mut self.segments, other.segments);
        raise(&mut self.both, other.both);
    }
}

/// How memory moved over a stretch of time. Levels are measured from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flow {
    pub(crate) sums: Sums,
    pub(crate) peaks: Peaks,
}

impl Flow {
    /// Adds the stretch that came straight after this one, and returns both as one.
    #[inline(always)]
    pub(crate) fn extend(&mut self, next: &Self) -> &Self {
        let (sums, peaks) = (&mut self.sums, &mut self.peaks);
        raise(&mut peaks.heap, sums.heap_live + next.peaks.heap);
        raise(&mut peaks.regions, sums.regions_live + next.peaks.regions);
        raise(&mut peaks.segments, sums.segments_live + next.peaks.segments);
        raise(&mut peaks.both, sums.live() + next.peaks.both);
        sums.add(&next.sums);
        self
    }

    /// Its highest levels and those at its start, on a scale where it ends at the levels of `end`.
    pub(crate) fn ending_at(&self, end: &Sums) -> (Peaks, Peaks) {
        let (end, moved) = (end.levels(), self.sums.levels());
        let since_peaks = moved.above(&self.peaks);
        (end.above(&since_peaks), end.above(&moved))
    }

    /// The heap's live bytes rise by `peak`, and then end `live` from where they were.
    #[inline(always)]
    pub(crate) fn move_heap(&mut self, peak: i64, live: i64) {
        raise(&mut self.peaks.heap, self.sums.heap_live + peak);
        raise(&mut self.peaks.both, self.sums.live() + peak);
        self.sums.heap_live += live;
    }

    /// The same for regions.
    #[inline(always)]
    pub(crate) fn move_regions(&mut self, peak: i64, live: i64) {
        raise(&mut self.peaks.regions, self.sums.regions_live + peak);
        raise(&mut self.peaks.both, self.sums.live() + peak);
        self.sums.regions_live += live;
    }

    /// The same, where they have also handed out some bytes that are `released` again.
    #[inline(always)]
    pub(crate) fn use_regions(&mut self, peak: i64, live: i64, released: usize) {
        self.move_regions(peak, live);
        self.sums.regions += live + released as i64;
    }

    /// Regions hand out this many bytes, or if it is negative, take them back.
    #[inline(always)]
    pub(crate) fn allocate_in_regions(&mut self, bytes: i64) {
        self.move_regions(bytes.max(0), bytes);
        self.sums.regions += bytes.max(0);
    }

    /// Regions take this many bytes from their providers, or if it is negative, give them back.
    #[inline(always)]
    pub(crate) fn move_segments(&mut self, bytes: i64) {
        self.sums.segments += bytes.max(0);
        self.sums.segments_live += bytes;
        raise(&mut self.peaks.segments, self.sums.segments_live);
    }
}

/// Some amounts that rise and fall, and what they were at the profile's latest peak.
///
/// Peaks are numbered. A new one visits no balance: each balance notices the new number just before it
/// next changes, and until then its present amounts are still those of the peak.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Balance<const N: usize> {
    pub(crate) now: [i64; N],
    at_peak: [i64; N],
    /// The number of the peak that `at_peak` is for.
    peak: u64,
}

impl<const N: usize> Default for Balance<N> {
    fn default() -> Self {
        Self { now: [0; N], at_peak: [0; N], peak: 0 }
    }
}

impl<const N: usize> Balance<N> {
    /// Makes a change that came just after the `peak` with this number. A later peak has it too.
    #[inline(always)]
    pub(crate) fn add(&mut self, peak: u64, amounts: [i64; N]) {
        if self.peak < peak {
            (self.at_peak, self.peak) = (self.now, peak);
        } else if self.peak > peak {
            add_each(&mut self.at_peak, amounts);
        }
        add_each(&mut self.now, amounts);
    }

    pub(crate) fn at_peak(&self, peak: u64) -> [i64; N] {
        if self.peak == peak { self.at_peak } else { self.now }
    }
}

#[inline(always)]
pub(crate) fn add_each<const N: usize>(sums: &mut [i64; N], amounts: [i64; N]) {
    for index in 0..N {
        sums[index] += amounts[index];
    }
}

/// Bytes as a report has them, which is never below zero.
#[inline(always)]
pub(crate) fn unsigned(bytes: i64) -> u64 {
    bytes.max(0).cast_unsigned()
}
