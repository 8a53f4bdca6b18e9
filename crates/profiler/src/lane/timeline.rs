//! The bounded list of one thread's scopes in time.

use std::hash::BuildHasher;
use std::time::{Instant, SystemTime};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::Track;
use regionscope_report::internal::{Ends, SpanBytes, SpanRecord};
use regionscope_tally::{Flow, KindFlow};

use super::Lane;
use crate::recording::{HAS_CLOCK, Recording, Room};

pub(crate) struct Timeline {
    track: Track,
    start: Instant,
    capacity: usize,
    /// Indices into the track's names.
    names: HashTable<u32>,
    /// All that the thread has done.
    thread: Flow,
    open: Vec<OpenSpan>,
}

#[derive(Clone, Copy)]
struct OpenSpan {
    ticket: u64,
    /// Its place in the track.
    index: usize,
    time: Instant,
    /// The live bytes at entry: the thread's of each kind, and the whole profile's.
    heap: i64,
    regions: i64,
    profile: u64,
    flow: Flow,
}

impl Timeline {
    pub(super) fn new(capacity: usize) -> Option<Self> {
        (HAS_CLOCK && capacity > 0).then(|| {
            let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            Self {
                track: Track { start_micros: since.as_micros() as u64, ..Track::default() },
                start: Instant::now(),
                // Each span can bring two names, and both kinds of index are 32 bits wide.
                capacity: capacity.min(i32::MAX as usize),
                names: HashTable::new(),
                thread: Flow::default(),
                open: Vec::new(),
            }
        })
    }

    #[cold]
    pub(super) fn charge(&mut self, flow: &Flow) {
        self.thread.extend(flow);
        self.open.iter_mut().for_each(|span| span.flow.extend(flow));
    }

    fn begin(&mut self, ticket: u64, name: &str, profile: u64, room: &Room) -> Option<()> {
        let index = Some(self.track.spans.len()).filter(|&index| index < self.capacity)?;
        let name = self.intern(name, room)?;
        room.note(self.open.try_reserve(1))?;
        room.push(&mut self.track.spans, SpanRecord { name, ..SpanRecord::default() })?;
        let (heap, regions, flow) =
            (self.thread.heap.retained, self.thread.regions.retained, Flow::default());
        self.open.push(OpenSpan {
            ticket,
            index,
            time: Instant::now(),
            heap,
            regions,
            profile,
            flow,
        });
        Some(())
    }

    /// Fills in a span's record as if it ended now.
    fn write(&mut self, span: &OpenSpan, profile: u64, recording: &Recording) -> &mut SpanRecord {
        let record = &mut self.track.spans[span.index];
        record.start_nanos = span.time.duration_since(self.start).as_nanos() as u64;
        record.nanos = span.time.elapsed().as_nanos() as u64;
        record.regions = span_bytes(span.regions, span.flow.regions);
        record.heap = recording.counts_heap.then(|| span_bytes(span.heap, span.flow.heap));
        record.profile = Some(Ends { at_entry: span.profile, at_exit: profile });
        record
    }

    fn intern(&mut self, name: &str, room: &Room) -> Option<u32> {
        let (names, hash) =
            (&mut self.track.names, |name: &str| FixedState::default().hash_one(name));
        if let Some(&index) = self.names.find(hash(name), |&index| names[index as usize] == name) {
            return Some(index);
        }
        room.push(names, room.copy(name)?)?;
        room.insert(&mut self.names, names.len() as u32 - 1, |&it| hash(&names[it as usize]))
            .copied()
    }

    /// The track so far, with open spans ending now. With `restarts`, those go on in a new track.
    pub(crate) fn read(&mut self, restarts: bool, recording: &Recording) -> Option<Track> {
        let (open, level) = (self.open.clone(), recording.whole.level().max(0).cast_unsigned());
        open.iter().for_each(|span| _ = self.write(span, level, recording));
        let track = self.track.clone();
        if restarts {
            *self = Self { thread: self.thread, ..Self::new(self.capacity)? };
            for span in open {
                let name = &track.names[track.spans[span.index].name as usize];
                self.begin(span.ticket, name, level, &recording.room);
            }
        }
        (!track.spans.is_empty()).then_some(track)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.track.spans.capacity() * size_of::<SpanRecord>()
    }
}

fn span_bytes(at_entry: i64, flow: KindFlow) -> SpanBytes {
    let [allocated, live_at_entry] = [flow.allocated, at_entry].map(|it| it.max(0).cast_unsigned());
    SpanBytes {
        allocated,
        live_at_entry,
        live_at_exit: live_at_entry.saturating_add_signed(flow.retained),
        most_live: live_at_entry.saturating_add_signed(flow.peak),
    }
}

impl Lane {
    /// The whole profile's live bytes, as far as this thread knows them.
    fn profile_level(&self) -> u64 {
        (self.recording.whole.level() + self.for_whole.retained()).max(0).cast_unsigned()
    }

    /// Starts a span for the scope with this ticket, if there is a timeline.
    #[inline(always)]
    pub(crate) fn begin_span(&mut self, ticket: u64, name: &str) {
        #[cold]
        fn begin(lane: &mut Lane, ticket: u64, name: &str) {
            let level = lane.profile_level();
            if let Some(timeline) = &mut lane.timeline
                && timeline.begin(ticket, name, level, &lane.recording.room).is_none()
            {
                timeline.track.dropped += 1;
            }
        }
        if self.timeline.is_some() {
            begin(self, ticket, name);
        }
    }

    /// Ends the span of the frame at `index`, if it has one.
    #[inline(always)]
    pub(super) fn end_span(&mut self, index: usize) {
        #[cold]
        fn end(lane: &mut Lane, index: usize) -> Option<()> {
            let (level, scope) = (lane.profile_level(), &lane.stack[index].scope);
            let timeline = lane.timeline.as_mut()?;
            let span = timeline.open.iter().rposition(|span| span.ticket == scope.ticket)?;
            let span = timeline.open.remove(span);
            let unit = scope.place.unit.as_ref();
            let unit = unit.and_then(|unit| timeline.intern(&unit.name, &lane.recording.room));
            timeline.write(&span, level, &lane.recording).unit = unit;
            Some(())
        }
        if self.timeline.is_some() {
            end(self, index);
        }
    }
}
