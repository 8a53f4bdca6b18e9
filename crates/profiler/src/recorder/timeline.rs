//! The bounded list of scopes in time.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use foldhash::fast::FixedState;
use regionscope_report::record::{Span, Track};

use super::frame::Frame;

#[derive(Clone)]
pub(super) struct Timeline {
    track: Track,
    start: Instant,
    capacity: usize,
    name_indices: HashMap<String, u32, FixedState>,
}

impl Timeline {
    pub(super) fn new(capacity: usize) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            track: Track { start_micros: since_1970.as_micros() as u64, ..Track::default() },
            start: Instant::now(),
            // Each span can bring two names, and both kinds of index are 32 bits wide.
            capacity: capacity.min(i32::MAX as usize),
            name_indices: HashMap::default(),
        }
    }

    /// Counts a scope that gets no span.
    pub(super) fn skip(&mut self) {
        self.track.dropped += 1;
    }

    /// Keeps a place for a scope that is opening, if there is room.
    pub(super) fn begin(&mut self, name: &str) -> Option<u32> {
        let index = self.track.spans.len();
        if index == self.capacity {
            self.skip();
            return None;
        }
        let name = self.intern(name);
        self.track.spans.push(Span { name, ..Span::default() });
        Some(index as u32)
    }

    pub(super) fn end(
        &mut self,
        frame: &Frame,
        started: Instant,
        elapsed: Duration,
        unit: Option<&str>,
    ) {
        let Some(index) = frame.span else { return };
        let unit = unit.map(|unit| self.intern(unit));
        let span = &mut self.track.spans[index as usize];
        *span = Span {
            name: span.name,
            unit,
            start_nanos: started.duration_since(self.start).as_nanos() as u64,
            nanos: elapsed.as_nanos() as u64,
            allocated: frame.bytes.allocated,
            live_at_entry: frame.live_at_entry,
            live_at_exit: frame.live,
            most_live: frame.most_live,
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

    pub(super) fn snapshot(&self) -> Option<Track> {
        (!self.track.spans.is_empty()).then(|| self.track.clone())
    }
}
