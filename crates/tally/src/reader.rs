//! Reading a tally: what has changed since the same reader last looked.
//!
//! A tally notes one heap peak, but several readers may each want the peak since their own last
//! reading. So every reading first hands that peak on to each reader's place in `heap_peaks`.

#![forbid(unsafe_code)]

use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

use crate::Tally;
use crate::thread::current_tally;

/// The place in `heap_peaks` of the one `ThreadReader`.
const WHOLE_THREAD: usize = 0;
/// The place in `heap_peaks` that `HeapReader`s share while they have no scope open.
const BETWEEN_SCOPES: usize = 1;
const ALWAYS_RESERVED: u32 = 1 << WHOLE_THREAD | 1 << BETWEEN_SCOPES;

/// How one kind of memory changed on a thread between two readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// The bytes handed out.
    pub allocated: u64,
    /// The change in live bytes.
    pub retained: i64,
    /// The most live bytes, above the level at the earlier reading.
    pub peak: u64,
}

impl Change {
    /// `then` and `now` are the bytes allocated and freed at each reading.
    #[inline]
    fn between(then: [i64; 2], now: [i64; 2], most_live: i64) -> Self {
        if then == now {
            return Self::default();
        }
        let [allocated, freed] = [0, 1].map(|part| now[part].wrapping_sub(then[part]).max(0));
        let peak = most_live.wrapping_sub(then[0].wrapping_sub(then[1]));
        // A reader's first peak may be from before it began, and this bounds it by what came since.
        let peak = peak.max(allocated - freed).clamp(0, allocated);
        Self { allocated: allocated as u64, retained: allocated - freed, peak: peak as u64 }
    }
}

/// How a thread's heap changed between two readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapChange {
    /// Its bytes.
    pub bytes: Change,
    /// The requests for memory.
    pub calls: u64,
}

/// The heap's bytes allocated, bytes freed and calls.
type HeapCounts = [i64; 3];

impl HeapChange {
    #[inline]
    fn between(then: HeapCounts, now: HeapCounts, most_live: i64) -> Self {
        let bytes = Change::between([then[0], then[1]], [now[0], now[1]], most_live);
        Self { bytes, calls: now[2].wrapping_sub(then[2]).max(0) as u64 }
    }
}

impl Tally {
    #[inline]
    fn heap_counts(&self) -> HeapCounts {
        [self.heap.allocated.get(), self.heap.freed.get(), self.heap_calls.get()]
    }

    /// Returns the most live heap bytes since the last call for `place`.
    #[inline]
    fn take_heap_peak(&self, place: usize) -> i64 {
        let most_live = self.heap.take_most_live();
        let mut places = self.reserved_peaks.load(Relaxed) | ALWAYS_RESERVED;
        while places != 0 {
            self.heap_peaks[places.trailing_zeros() as usize].raise_to(most_live);
            places &= places - 1;
        }
        self.heap_peaks[place].replace(self.heap.live())
    }
}

/// Follows the heap of whichever thread reads it, for a profile that is a plain value.
///
/// What happens between its scopes it sees only if no other such reader does, so that merged
/// reports count each byte once.
#[derive(Debug)]
pub struct HeapReader {
    /// The tally that it last read, and that tally's generation then.
    tally: Option<(&'static Tally, i64)>,
    counts: HeapCounts,
    is_open: bool,
    /// Its place in `heap_peaks`, while it has a scope open and unless they were all taken.
    place: Option<usize>,
}

impl HeapReader {
    /// A reader that starts now, on the calling thread.
    pub fn start() -> Self {
        // An earlier peak is none of this reader's.
        let tally = current_tally().inspect(|tally| _ = tally.take_heap_peak(BETWEEN_SCOPES));
        let counts = tally.map(Tally::heap_counts).unwrap_or_default();
        let tally = tally.map(|tally| (tally, tally.generation()));
        Self { tally, counts, is_open: false, place: None }
    }

    /// What has changed, or `None` if the last reading was on another thread.
    /// `stays_open` says whether a scope is open from now until the next reading.
    #[inline]
    pub fn read(&mut self, stays_open: bool) -> Option<HeapChange> {
        let tally = current_tally()?;
        let now = tally.heap_counts();
        let is_same_thread = self.tally.is_some_and(|(last, generation)| {
            ptr::eq(last, tally) && generation == tally.generation()
        });
        if !is_same_thread {
            self.set_open(false);
            (self.tally, self.counts) = (Some((tally, tally.generation())), now);
        }
        let claimed = [0, 1, 2].map(|part| tally.claimed[part].replace(now[part]));
        let unclaimed_peak = tally.take_heap_peak(BETWEEN_SCOPES);
        let (then, most_live) = match self.place {
            Some(place) => (self.counts, tally.heap_peaks[place].replace(tally.heap.live())),
            None if self.is_open => (self.counts, unclaimed_peak),
            None if tally.reserved_peaks.load(Relaxed) != 0 => (now, unclaimed_peak),
            None => ([0, 1, 2].map(|part| self.counts[part].max(claimed[part])), unclaimed_peak),
        };
        self.counts = now;
        self.set_open(stays_open);
        is_same_thread.then(|| HeapChange::between(then, now, most_live))
    }

    /// Whether the peaks of the open scopes are lower bounds, because over 30 readers have one open.
    #[inline]
    pub fn misses_peaks(&self) -> bool {
        self.is_open && self.place.is_none()
    }

    #[inline]
    fn set_open(&mut self, is_open: bool) {
        let Some((tally, _)) = self.tally.filter(|_| is_open != self.is_open) else { return };
        self.is_open = is_open;
        // These are atomic updates because a reader may be closed from another thread.
        if let Some(place) = self.place.take() {
            tally.reserved_peaks.fetch_and(!(1 << place), Relaxed);
        } else if is_open {
            let place = (tally.reserved_peaks.load(Relaxed) | ALWAYS_RESERVED).trailing_ones();
            if let Some(peak) = tally.heap_peaks.get(place as usize) {
                peak.set(tally.heap.live());
                tally.reserved_peaks.fetch_or(1 << place, Relaxed);
                self.place = Some(place as usize);
            }
        }
    }
}

impl Drop for HeapReader {
    fn drop(&mut self) {
        self.set_open(false);
    }
}

/// All that happened on a thread between two readings.
#[derive(Clone, Copy, Debug)]
pub struct ThreadChange {
    /// The heap's change.
    pub heap: HeapChange,
    /// The change in all regions together.
    pub regions: Change,
    /// The bytes of the segments that regions took.
    pub segment_bytes: u64,
    /// Whether a limit refused a request.
    pub hit_limit: bool,
    /// The most live bytes of the whole process that this thread saw.
    pub process_peak: u64,
}

/// Follows everything in one tally, for the process's profile. The default one starts where a new
/// tally does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThreadReader {
    heap: HeapCounts,
    regions: [i64; 2],
    segment_bytes: i64,
    limit_refusals: i64,
}

impl ThreadReader {
    /// A reader that starts now. Any thread may call this.
    pub fn start(tally: &Tally) -> Self {
        tally.forget_process_peak();
        tally.take_heap_peak(WHOLE_THREAD);
        tally.regions.take_most_live();
        Self::at(tally)
    }

    #[inline]
    fn at(tally: &Tally) -> Self {
        Self {
            heap: tally.heap_counts(),
            regions: [tally.regions.allocated.get(), tally.regions.freed.get()],
            segment_bytes: tally.segment_bytes.get(),
            limit_refusals: tally.limit_refusals.get(),
        }
    }

    /// What has changed, or `None` if nothing has. Only the tally's own thread may call this.
    #[inline]
    pub fn read(&mut self, tally: &Tally) -> Option<ThreadChange> {
        let now = Self::at(tally);
        (now != *self).then(|| {
            let (heap, regions) =
                (tally.take_heap_peak(WHOLE_THREAD), tally.regions.take_most_live());
            core::mem::replace(self, now).until(now, heap, regions, tally.take_process_peak())
        })
    }

    /// What [`read`](Self::read) would return. Any thread may call this.
    pub fn peek(&self, tally: &Tally) -> Option<ThreadChange> {
        let heap = tally.heap_peaks[WHOLE_THREAD].get().max(tally.heap.most_live());
        let now = Self::at(tally);
        (now != *self)
            .then(|| self.until(now, heap, tally.regions.most_live(), tally.process_peak()))
    }

    #[inline]
    fn until(self, now: Self, heap_peak: i64, region_peak: i64, process_peak: i64) -> ThreadChange {
        ThreadChange {
            heap: HeapChange::between(self.heap, now.heap, heap_peak),
            regions: Change::between(self.regions, now.regions, region_peak),
            segment_bytes: now.segment_bytes.wrapping_sub(self.segment_bytes) as u64,
            hit_limit: now.limit_refusals != self.limit_refusals,
            process_peak: process_peak.max(0) as u64,
        }
    }
}
