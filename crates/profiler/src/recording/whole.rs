//! The level and the peak of a whole profile, over all its threads.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use regionscope_tally::{Flow, KindFlow};

use super::lock;
use super::rows::RowNode;
use super::unit::Unit;

/// A thread looks at its level at least once in this many bytes allocated or freed, and publishes it
/// if it has moved this far. So a shared level lacks under twice this for each thread.
pub(crate) const STEP: i64 = 16 << 10;

/// Reading the clock panics in a browser, where the standard library has none.
pub(crate) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

pub(crate) struct Whole {
    /// These three are copies of the state's figures, which threads read without its lock.
    level: AtomicI64,
    peak: AtomicI64,
    allocated: AtomicI64,
    /// How many peaks there have been. A block was live at the latest if it is older than that.
    peaks: AtomicU64,
    is_process: bool,
    is_timed: bool,
    state: Mutex<WholeState>,
}

#[derive(Clone, Default)]
pub(crate) struct WholeState {
    pub(crate) flow: Flow,
    /// The live bytes from before the profile began, or began afresh. They have no samples.
    pub(crate) earlier: i64,
    /// Whether a foreign arena's bytes are in the level. They have no samples either.
    pub(crate) has_foreign_bytes: bool,
    /// The row and the unit of the thread that set the peak. The unit is empty if there was none.
    pub(crate) row: Option<Arc<RowNode>>,
    pub(crate) unit: String,
    /// When the peak came, in microseconds since 1970.
    pub(crate) micros: Option<u64>,
    /// The part of the peak that was in regions, if that is known.
    pub(crate) regions_at_peak: Option<i64>,
}

impl Whole {
    pub(super) fn new(is_process: bool, is_timed: bool) -> Self {
        let (level, peak, allocated, peaks, state) = Default::default();
        Self { level, peak, allocated, peaks, is_process, is_timed: is_timed && HAS_CLOCK, state }
    }

    #[inline]
    pub(crate) fn level(&self) -> i64 {
        self.level.load(Relaxed)
    }

    #[inline]
    pub(crate) fn peak(&self) -> i64 {
        self.peak.load(Relaxed)
    }

    #[inline]
    pub(crate) fn allocated(&self) -> i64 {
        self.allocated.load(Relaxed)
    }

    #[inline]
    pub(crate) fn peaks(&self) -> u64 {
        self.peaks.load(Relaxed)
    }

    /// Adds what one thread has done since it last published, most lately in this `row` and `unit`.
    pub(crate) fn publish(&self, flow: &Flow, row: &Arc<RowNode>, unit: Option<&Unit>) {
        let state = &mut *lock(&self.state);
        let before = state.flow;
        state.flow.extend(flow);
        if !self.is_process {
            // A plain profile also sees its threads free blocks that it never saw allocated.
            for kind in [&mut state.flow.heap, &mut state.flow.regions, &mut state.flow.segments] {
                kind.retained = kind.retained.max(0);
            }
        }
        if state.flow.peak > before.peak {
            let in_regions = if flow.peak == flow.retained() {
                Some(flow.regions.retained)
            } else {
                (flow.heap == KindFlow::default()).then_some(flow.regions.peak)
            };
            state.regions_at_peak = in_regions.map(|bytes| before.regions.retained + bytes);
            self.note_peak(state, row, unit);
        }
        self.mirror(state);
    }

    fn note_peak(&self, state: &mut WholeState, row: &Arc<RowNode>, unit: Option<&Unit>) {
        self.peaks.store(self.peaks() + 1, Relaxed);
        if state.row.as_ref().is_none_or(|known| known.id != row.id) {
            state.row = Some(Arc::clone(row));
        }
        row.room.copy_into(unit.map_or("", |unit| &unit.name), &mut state.unit);
        if self.is_timed {
            state.micros = SystemTime::UNIX_EPOCH.elapsed().ok().map(|it| it.as_micros() as u64);
        }
    }

    fn mirror(&self, state: &WholeState) {
        self.level.store(state.flow.retained(), Relaxed);
        self.peak.store(state.flow.peak, Relaxed);
        self.allocated.store(state.flow.allocated(), Relaxed);
    }

    /// Adds the heap bytes that were live before the profile began.
    pub(crate) fn add_earlier(&self, bytes: i64, outside: &Arc<RowNode>) {
        let heap = KindFlow { allocated: 0, ..KindFlow::step(bytes) };
        self.publish(&Flow { heap, peak: heap.peak, ..Flow::default() }, outside, None);
        lock(&self.state).earlier = bytes.max(0);
    }

    pub(crate) fn note_foreign_bytes(&self) {
        lock(&self.state).has_foreign_bytes = true;
    }

    /// Its state now. With `restarts`, the next peak is sought from the present level.
    pub(crate) fn read(&self, restarts: bool) -> WholeState {
        let state = &mut *lock(&self.state);
        if !restarts {
            return state.clone();
        }
        let level = |kind: KindFlow| KindFlow { allocated: 0, ..KindFlow::step(kind.retained) };
        let Flow { heap, regions, segments, .. } = state.flow;
        let (heap, regions, earlier) = (level(heap), level(regions), state.flow.retained().max(0));
        let flow = Flow { heap, regions, segments: level(segments), peak: earlier };
        let regions_at_peak = Some(regions.retained);
        let old = mem::replace(
            state,
            WholeState { flow, earlier, regions_at_peak, ..Default::default() },
        );
        self.peaks.store(self.peaks() + 1, Relaxed);
        self.mirror(state);
        old
    }
}
