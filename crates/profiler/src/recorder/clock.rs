//! Wall time, and the bounded list of scopes in time.

use std::collections::HashMap;
use std::time::{Instant, SystemTime};

use foldhash::fast::FixedState;
use regionscope_report::internal::{Figures, SpanBytes, SpanRecord, TrackRecord};

use super::frame::{Frame, Levels};
use super::room::Room;
use crate::ProfileOptions;

/// Reading the clock panics in a browser, where the standard library has none.
pub(super) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Present only if the options ask for time or a timeline.
#[derive(Clone)]
pub(super) struct Clock {
    /// One for each frame.
    open: Vec<Entry>,
    times_rows: bool,
    timeline: Option<Timeline>,
}

#[derive(Clone, Copy)]
struct Entry {
    time: Instant,
    /// The scope's place in the timeline.
    span: Option<u32>,
    /// The live bytes of its arena, and of the heap.
    live: [u64; 2],
}

impl Clock {
    pub(super) fn new(options: &ProfileOptions) -> Option<Box<Self>> {
        (HAS_CLOCK && (options.time || options.spans > 0)).then(|| {
            let timeline = (options.spans > 0).then(|| Timeline::new(options.spans));
            Box::new(Self { open: Vec::new(), times_rows: options.time, timeline })
        })
    }

    /// Counts a scope that has no frame.
    pub(super) fn skip(&mut self) {
        self.timeline.iter_mut().for_each(|timeline| timeline.track.dropped += 1);
    }

    #[cold]
    pub(super) fn start(&mut self, name: &str, live: [u64; 2], room: &mut Room) -> Option<()> {
        room.for_one_more(&mut self.open)?;
        let span = self.timeline.as_mut().and_then(|timeline| timeline.begin(name, room));
        if span.is_none() {
            self.skip();
        }
        self.open.push(Entry { time: Instant::now(), span, live });
        Some(())
    }

    pub(super) fn live_at_entry(&self, depth: usize) -> u64 {
        self.open[depth].live[0]
    }

    #[cold]
    pub(super) fn stop(
        &mut self,
        frame: &Frame,
        row: &mut Figures,
        unit: Option<&str>,
        room: &mut Room,
    ) {
        let Some(entry) = self.open.pop() else { return };
        let nanos = entry.time.elapsed().as_nanos() as u64;
        if self.times_rows {
            *row.nanos.get_or_insert(0) += nanos;
        }
        let Some((timeline, index)) = self.timeline.as_mut().zip(entry.span) else { return };
        let regions = span_bytes(frame.bytes.allocated, entry.live[0], frame.levels);
        let heap = span_bytes(frame.heap_allocated, entry.live[1], frame.heap_levels);
        let unit = unit.and_then(|unit| timeline.intern(unit, room));
        let span = &mut timeline.track.spans[index as usize];
        *span = SpanRecord {
            name: span.name,
            unit,
            start_nanos: entry.time.duration_since(timeline.start).as_nanos() as u64,
            nanos,
            allocated: regions.allocated,
            live_at_entry: regions.live_at_entry,
            live_at_exit: regions.live_at_exit,
            most_live: regions.most_live,
            heap: row.heap.is_some().then_some(heap),
        };
    }

    pub(super) fn track(&self) -> Option<TrackRecord> {
        let track = &self.timeline.as_ref()?.track;
        (!track.spans.is_empty()).then(|| track.clone())
    }
}

fn span_bytes(allocated: u64, live_at_entry: u64, levels: Levels) -> SpanBytes {
    SpanBytes {
        allocated,
        live_at_entry,
        live_at_exit: live_at_entry.saturating_add_signed(levels.retained),
        most_live: live_at_entry.saturating_add(levels.peak),
    }
}

#[derive(Clone)]
struct Timeline {
    track: TrackRecord,
    start: Instant,
    capacity: usize,
    name_indices: HashMap<String, u32, FixedState>,
}

impl Timeline {
    fn new(capacity: usize) -> Self {
        let start_micros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        Self {
            track: TrackRecord { start_micros, ..TrackRecord::default() },
            start: Instant::now(),
            // Each span can bring two names, and both kinds of index are 32 bits wide.
            capacity: capacity.min(i32::MAX as usize),
            name_indices: HashMap::default(),
        }
    }

    /// Keeps a place for a scope that is opening, if there is room.
    fn begin(&mut self, name: &str, room: &mut Room) -> Option<u32> {
        let index = Some(self.track.spans.len()).filter(|&index| index < self.capacity)?;
        room.for_one_more(&mut self.track.spans)?;
        let name = self.intern(name, room)?;
        self.track.spans.push(SpanRecord { name, ..SpanRecord::default() });
        Some(index as u32)
    }

    fn intern(&mut self, name: &str, room: &mut Room) -> Option<u32> {
        self.name_indices.get(name).copied().or_else(|| {
            let index = self.track.names.len() as u32;
            room.for_one_more(&mut self.track.names)?;
            room.note(self.name_indices.try_reserve(1).is_ok())?;
            room.for_bytes(2 * name.len())?;
            self.track.names.push(name.into());
            self.name_indices.insert(name.into(), index);
            Some(index)
        })
    }
}
