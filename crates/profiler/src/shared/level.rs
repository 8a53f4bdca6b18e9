//! The live bytes of a whole profile, and their peak.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::SystemTime;

use regionscope_tally::Count;
use regionscope_tally::lock::InnerLock;

use super::Recording;
use super::room::Room;
use super::rows::RowId;
use crate::flow::{Flow, Peaks, Sums};

/// A thread looks at its level at least once in this many bytes allocated or freed, and publishes it
/// if it has moved this far. So a shared level lacks under twice this for each thread.
pub(crate) const STEP: i64 = 16 << 10;

/// About the most that a thread has unpublished, with two regions on lease.
const LATE: i64 = 8 * STEP;

/// How many standard deviations a count may be below its samples before it is taken to be wrong.
pub(crate) const DEVIATIONS: i64 = 4;

/// The row that a thread is in, and the name of its unit, which is empty if there is none.
pub(crate) type Place<'a> = (RowId, &'a str);

/// How the live bytes have moved, as counted and as the heap's samples have it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Movement {
    /// Only its levels mean anything.
    pub(crate) flow: Flow,
    /// The bytes that the live samples stand for, and the variance of that estimate.
    pub(crate) sampled: i64,
    pub(crate) variance: i64,
    /// How far the count has been lifted, to make up for frees of older blocks.
    pub(crate) lifted: i64,
}

impl Movement {
    /// The heap's count rises by `peak`, and then ends `live` from where it was. This movement comes on
    /// top of the one that is `published`.
    ///
    /// The threads of a plain profile may free blocks that are older than it, or were made on other
    /// threads. The count cannot tell those from the profile's own, but they have no samples. So when
    /// the count has fallen clearly below what the samples stand for, it is lifted to there.
    #[inline(always)]
    pub(crate) fn move_heap(&mut self, peak: i64, live: i64, published: &Self, of: &Recording) {
        self.flow.move_heap(peak, live);
        if of.is_process {
            return;
        }
        let counted = published.flow.sums.heap_live + self.flow.sums.heap_live;
        let (gap, variance) =
            (published.sampled + self.sampled - counted, published.variance + self.variance);
        if gap > 0 && gap.saturating_mul(gap) > DEVIATIONS * DEVIATIONS * variance {
            self.flow.move_heap(gap, gap);
            self.lifted += gap;
        }
    }
}

/// What the level must know of a thread that adds to it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Publisher {
    pub(crate) thread: u64,
    /// The level of all threads when it last published.
    pub(crate) seen: Movement,
    /// How far it has raised the peak while that was in another thread's place.
    pub(crate) gain: i64,
}

/// Keeps a value out of the cache lines of its neighbours, which other threads write.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct OwnLine<T>(pub(crate) T);

#[derive(Default)]
pub(crate) struct Level {
    /// A copy of the live bytes, which threads read without the lock.
    pub(crate) now: Count,
    /// Whether [`LevelState::unread`] has anything.
    has_moved: AtomicBool,
    /// How many peaks there have been. Every thread reads this at each change of its holders.
    peaks: OwnLine<AtomicU64>,
    pub(crate) state: InnerLock<LevelState>,
}

#[derive(Clone, Default)]
pub(crate) struct LevelState {
    pub(crate) all: Movement,
    /// The heap's live bytes from before the profile began. They have no samples.
    pub(crate) earlier: i64,
    /// Whether a foreign arena's bytes are in the level. They have no holders.
    pub(crate) has_foreign_bytes: bool,
    /// The thread that set the peak, and its row and unit then. The unit is empty if there was none.
    thread: u64,
    pub(crate) row: Option<RowId>,
    pub(crate) unit: String,
    /// When the peak came, in microseconds since 1970.
    pub(crate) micros: Option<u64>,
    pub(crate) variance_at_peak: i64,
    /// How the process's level has moved since the thread that started the profile last changed its scope.
    pub(crate) unread: Flow,
    /// The same in each frame that another thread leads from, with its ticket.
    pub(crate) watches: Vec<(u64, Flow)>,
}

impl LevelState {
    /// Adds what a thread has done, most lately in this `place`, and says if that made a peak.
    pub(crate) fn add(
        &mut self,
        more: &Movement,
        by: &mut Publisher,
        place: Place<'_>,
        of: &Recording,
    ) -> bool {
        let (all, mut flow) = (&mut self.all, more.flow);
        // Another thread may have found the same gap, and lifted the count first.
        let twice = more.lifted.min(all.lifted - by.seen.lifted);
        if twice > 0 {
            flow.sums.heap_live -= twice;
            (flow.peaks.heap, flow.peaks.both) = (flow.peaks.heap - twice, flow.peaks.both - twice);
        }
        let before = all.flow.peaks.both;
        all.flow.extend(&flow);
        if of.is_process {
            self.unread.extend(&flow);
            self.watches.iter_mut().for_each(|watch| _ = watch.1.extend(&flow));
        }
        all.sampled += more.sampled;
        all.variance += more.variance;
        all.lifted += more.lifted - twice;
        by.seen = *all;
        let gain = all.flow.peaks.both - before;
        if gain > 0 {
            self.variance_at_peak = all.variance;
            by.gain += gain;
            // A little may have waited since before another thread's peak. Where its thread is now says nothing.
            if self.row.is_none() || self.thread == by.thread || by.gain > LATE.min(before / 8) {
                (self.row, self.thread, by.gain) = (Some(place.0), by.thread, 0);
                of.room.copy_into(place.1, &mut self.unit);
                if of.start.is_some() && of.options.spans > 0 {
                    self.micros =
                        SystemTime::UNIX_EPOCH.elapsed().ok().map(|it| it.as_micros() as u64);
                }
            }
        }
        gain > 0
    }
}

impl Level {
    /// The number of the latest peak.
    #[inline(always)]
    pub(crate) fn peak_number(&self) -> u64 {
        self.peaks.0.load(Relaxed)
    }

    /// Adds what one thread has done since it last published, and returns the numbers of the latest peak just
    /// before and just after.
    #[inline]
    pub(crate) fn publish(
        &self,
        more: &Movement,
        by: &mut Publisher,
        place: Place<'_>,
        of: &Recording,
    ) -> [u64; 2] {
        let mut state = self.state.lock();
        let before = self.peak_number();
        let is_peak = state.add(more, by, place, of);
        if is_peak {
            self.peaks.0.store(before + 1, Relaxed);
        }
        self.has_moved.store(true, Relaxed);
        self.now.set(state.all.flow.sums.live());
        [before, before + u64::from(is_peak)]
    }

    /// Adds to the `flow` of the starter's innermost frame how the level has moved since this was last called.
    #[inline(always)]
    pub(crate) fn read_into(&self, flow: &mut Option<Flow>) {
        if self.has_moved.load(Relaxed) {
            self.take_unread(flow);
        }
    }

    #[cold]
    fn take_unread(&self, flow: &mut Option<Flow>) {
        let state = &mut *self.state.lock();
        self.has_moved.store(false, Relaxed);
        flow.get_or_insert_default().extend(&mem::take(&mut state.unread));
    }

    /// Starts to watch the level for the frame with this ticket, whose own thread has moved it by `sums` so far.
    pub(crate) fn watch(&self, ticket: u64, sums: Sums, room: &Room) {
        room.push(&mut self.state.lock().watches, (ticket, Flow { sums, ..Flow::default() }));
    }

    /// Returns how the level has moved in that frame.
    pub(crate) fn end_watch(&self, ticket: u64) -> Option<Flow> {
        let watches = &mut self.state.lock().watches;
        watches.iter().position(|watch| watch.0 == ticket).map(|index| watches.remove(index).1)
    }

    /// Seeks the next peak from the present level.
    pub(crate) fn restart(&self) {
        let state = &mut *self.state.lock();
        let Flow { sums, peaks } = &mut state.all.flow;
        *peaks = Peaks::default();
        peaks.raise(&sums.levels());
        (state.row, state.micros, state.variance_at_peak) = (None, None, state.all.variance);
        state.unit.clear();
        self.peaks.0.store(self.peak_number() + 1, Relaxed);
    }
}
