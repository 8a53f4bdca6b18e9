//! Wall time, and the bounded list of scopes in time.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use foldhash::fast::FixedState;
use regionscope_report::internal::{SpanRecord, TrackRecord};

use super::frame::Frame;
use super::tree::Row;
use crate::ProfileOptions;

/// Present only if the options ask for time or a timeline.
#[derive(Clone)]
pub(super) struct Clock {
    /// For each frame, when it began and its place in the timeline.
    open: Vec<(Instant, Option<u32>)>,
    times_rows: bool,
    timeline: Option<Timeline>,
}

impl Clock {
    pub(super) fn new(options: &ProfileOptions) -> Option<Box<Self>> {
        let timeline = (options.spans > 0).then(|| Timeline::new(options.spans));
        let clock = Self { open: Vec::new(), times_rows: options.time, timeline };
        (clock.times_rows || clock.timeline.is_some()).then(|| Box::new(clock))
    }

    /// Counts a scope that has no frame.
    pub(super) fn skip(&mut self) {
        self.timeline.iter_mut().for_each(Timeline::skip);
    }

    #[cold]
    pub(super) fn start(&mut self, name: &str) {
        let span = self.timeline.as_mut().and_then(|timeline| timeline.begin(name));
        self.open.push((Instant::now(), span));
    }

    #[cold]
    pub(super) fn stop(&mut self, frame: &Frame, row: &mut Row, unit: Option<&str>) {
        let Some((started, span)) = self.open.pop() else { return };
        let elapsed = started.elapsed();
        if self.times_rows {
            *row.nanos.get_or_insert(0) += elapsed.as_nanos() as u64;
        }
        if let Some((timeline, index)) = self.timeline.as_mut().zip(span) {
            timeline.end(index, frame, started, elapsed, unit);
        }
    }

    pub(super) fn track(&self) -> Option<TrackRecord> {
        let track = &self.timeline.as_ref()?.track;
        (!track.spans.is_empty()).then(|| track.clone())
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
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            track: TrackRecord {
                start_micros: since_1970.as_micros() as u64,
                ..TrackRecord::default()
            },
            start: Instant::now(),
            // Each span can bring two names, and both kinds of index are 32 bits wide.
            capacity: capacity.min(i32::MAX as usize),
            name_indices: HashMap::default(),
        }
    }

    /// Counts a scope that gets no span.
    fn skip(&mut self) {
        self.track.dropped += 1;
    }

    /// Keeps a place for a scope that is opening, if there is room.
    fn begin(&mut self, name: &str) -> Option<u32> {
        let index = self.track.spans.len();
        if index == self.capacity {
            self.skip();
            return None;
        }
        let name = self.intern(name);
        self.track.spans.push(SpanRecord { name, ..SpanRecord::default() });
        Some(index as u32)
    }

    fn end(
        &mut self,
        index: u32,
        frame: &Frame,
        started: Instant,
        elapsed: Duration,
        unit: Option<&str>,
    ) {
        let unit = unit.map(|unit| self.intern(unit));
        let span = &mut self.track.spans[index as usize];
        *span = SpanRecord {
            name: span.name,
            unit,
            start_nanos: started.duration_since(self.start).as_nanos() as u64,
            nanos: elapsed.as_nanos() as u64,
            allocated: frame.bytes.allocated,
            live_at_entry: frame.live_at_entry,
            live_at_exit: frame.live,
            most_live: frame.most_live,
            heap: None,
        };
    }

    fn intern(&mut self, name: &str) -> u32 {
        self.name_indices.get(name).copied().unwrap_or_else(|| {
            let index = self.track.names.len() as u32;
            self.track.names.push(name.into());
            self.name_indices.insert(name.into(), index);
            index
        })
    }
}
