//! The bounded list of one thread's scopes in time.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::Track;
use regionscope_report::internal::{Ends, SpanBytes, SpanRecord};

use super::record::Record;
use super::stack::{Frame, FrameKind};
use crate::flow::{Flow, Sums, unsigned};
use crate::shared::{Recording, Room, Unit};

#[derive(Clone)]
pub(crate) struct Timeline {
    track: Track,
    /// When the track starts, in the profile's nanoseconds.
    start: u64,
    /// Indices into the track's names.
    names: HashTable<u32>,
    /// All that the thread has done.
    thread: Sums,
    open: Vec<OpenSpan>,
}

#[derive(Clone, Copy)]
struct OpenSpan {
    ticket: u64,
    /// Its place in the track.
    index: usize,
    /// What the thread had done at its entry, and the whole profile's live bytes.
    before: Sums,
    profile: u64,
    flow: Flow,
}

impl Timeline {
    /// `None` unless the profile keeps one.
    pub(super) fn new(recording: &Recording) -> Option<Box<Self>> {
        recording.start.filter(|_| recording.options.spans > 0)?;
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
        let track = Track { start_micros: since.as_micros() as u64, ..Track::default() };
        let (names, thread, open) = Default::default();
        recording.room.boxed(Self { track, start: recording.now(), names, thread, open })
    }

    #[cold]
    pub(crate) fn charge(&mut self, flow: &Flow) {
        self.thread.add(&flow.sums);
        self.open.iter_mut().for_each(|span| _ = span.flow.extend(flow));
    }

    fn begin(&mut self, ticket: u64, name: &str, profile: u64, of: &Recording) -> Option<()> {
        // Each span can bring two names, and both kinds of index are 32 bits wide.
        let most = of.options.spans.min(i32::MAX as usize);
        let index = Some(self.track.spans.len()).filter(|&index| index < most)?;
        let (name, start_nanos) = (self.intern(name, &of.room)?, of.now() - self.start);
        of.room.note(self.open.try_reserve(1))?;
        of.room.push(
            &mut self.track.spans,
            SpanRecord { name, start_nanos, ..SpanRecord::default() },
        )?;
        self.open.push(OpenSpan {
            ticket,
            index,
            before: self.thread,
            profile,
            flow: Flow::default(),
        });
        Some(())
    }

    /// Fills in a span's record as if it ended `now`.
    fn write(
        &mut self,
        span: &OpenSpan,
        now: u64,
        profile: u64,
        of: &Recording,
    ) -> &mut SpanRecord {
        let (record, Flow { sums, peaks }) = (&mut self.track.spans[span.index], span.flow);
        record.nanos = now.saturating_sub(self.start + record.start_nanos);
        record.regions =
            span_bytes(span.before.regions_live, sums.regions, sums.regions_live, peaks.regions);
        let heap = span_bytes(span.before.heap_live, sums.heap, sums.heap_live, peaks.heap);
        record.heap = of.counts_heap.then_some(heap);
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

    /// The track, with its open spans all ending `now`, at the profile's `level`.
    pub(crate) fn into_track(mut self, now: u64, level: u64, of: &Recording) -> Option<Track> {
        self.open.clone().iter().for_each(|span| _ = self.write(span, now, level, of));
        Some(self.track).filter(|track| !track.spans.is_empty())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.track.spans.capacity() * size_of::<SpanRecord>()
    }
}

fn span_bytes(at_entry: i64, allocated: i64, live: i64, peak: i64) -> SpanBytes {
    let live_at_entry = unsigned(at_entry);
    SpanBytes {
        allocated: unsigned(allocated),
        live_at_entry,
        live_at_exit: live_at_entry.saturating_add_signed(live),
        most_live: live_at_entry.saturating_add_signed(peak),
    }
}

impl Record {
    /// Starts a span for a frame.
    #[cold]
    pub(super) fn begin_span(&mut self, frame: &Frame) {
        let (level, rows) = (unsigned(self.level()), self.recording.rows.lock());
        if let Some(timeline) = self.timeline.as_mut().filter(|_| frame.kind != FrameKind::Visit)
            && timeline.begin(frame.ticket, frame.name(&rows), level, &self.recording).is_none()
        {
            timeline.track.dropped += 1;
        }
    }

    /// Ends the span of the frame with this ticket, if that has one.
    #[cold]
    pub(super) fn end_span(&mut self, ticket: u64, unit: Option<&Arc<Unit>>) -> Option<()> {
        let (level, recording) = (unsigned(self.level()), &self.recording);
        let timeline = self.timeline.as_mut()?;
        let span = timeline.open.remove(timeline.open.iter().rposition(|it| it.ticket == ticket)?);
        let unit = unit.and_then(|unit| timeline.intern(&unit.name, &recording.room));
        timeline.write(&span, recording.now(), level, recording).unit = unit;
        Some(())
    }

    /// Starts a new track, in which the open spans go on.
    pub(crate) fn restart_timeline(&mut self) -> Option<()> {
        let (level, old) = (unsigned(self.level()), self.timeline.take()?);
        let new = self.timeline.insert(Timeline::new(&self.recording)?);
        new.thread = old.thread;
        old.open.iter().try_for_each(|span| {
            let name = &old.track.names[old.track.spans[span.index].name as usize];
            new.begin(span.ticket, name, level, &self.recording)
        })
    }
}
