//! Scopes and live bytes over time.

use std::time::{Duration, SystemTime};

use super::merged::Item;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct TrackRecord {
    /// When the track began, in microseconds since 1970; spans count from here.
    pub start_micros: u64,
    /// Scope names and unit labels that spans refer to by index.
    pub names: Vec<String>,
    /// In order of entry.
    pub spans: Vec<SpanRecord>,
    /// Scopes that came after the timeline was full.
    pub dropped: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct SpanRecord {
    pub name: u32,
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    pub unit: Option<u32>,
    pub start_nanos: u64,
    pub nanos: u64,
    pub allocated: u64,
    /// Live bytes of the scope's family: absolute levels.
    pub live_at_entry: u64,
    pub live_at_exit: u64,
    pub most_live: u64,
    /// The same for the heap of its thread, if that was counted.
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    pub heap: Option<SpanBytes>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct SpanBytes {
    pub allocated: u64,
    pub live_at_entry: u64,
    pub live_at_exit: u64,
    pub most_live: u64,
}

/// The timeline of one profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Track(pub(crate) TrackRecord);

impl Item for Track {
    fn tidy(tracks: &mut Vec<Self>) {
        tracks.sort_by(|a, b| a.0.cmp(&b.0));
    }
}

impl Track {
    /// When the track began.
    pub fn start(&self) -> SystemTime {
        let since = Duration::from_micros(self.0.start_micros);
        SystemTime::UNIX_EPOCH.checked_add(since).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// The scopes, in order of entry.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.0.spans.iter().map(|span| Span { span, names: &self.0.names, of_heap: false })
    }

    /// The number of scopes that came after the timeline was full.
    pub fn dropped(&self) -> u64 {
        self.0.dropped
    }
}

/// One scope on a [`Track`]. Its live bytes are those of the whole family that it watched.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    span: &'a SpanRecord,
    names: &'a [String],
    of_heap: bool,
}

impl<'a> Span<'a> {
    /// The scope's name.
    pub fn name(&self) -> &'a str {
        &self.names[self.span.name as usize]
    }

    /// The unit that was being compiled, if one was set.
    pub fn unit(&self) -> Option<&'a str> {
        self.span.unit.map(|unit| self.names[unit as usize].as_str())
    }

    /// The time from the start of the track to the scope's entry.
    pub fn start(&self) -> Duration {
        Duration::from_nanos(self.span.start_nanos)
    }

    /// The time from entry to exit.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.span.nanos)
    }

    /// Bytes handed out during the scope, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.bytes().allocated
    }

    /// Live bytes at entry.
    pub fn live_at_entry(&self) -> u64 {
        self.bytes().live_at_entry
    }

    /// Live bytes at exit.
    pub fn live_at_exit(&self) -> u64 {
        self.bytes().live_at_exit
    }

    /// Most live bytes at any moment of the scope.
    pub fn most_live(&self) -> u64 {
        self.bytes().most_live
    }

    /// The same scope with the bytes of its thread's heap in place of those of regions, if the heap
    /// was counted.
    pub fn heap(&self) -> Option<Self> {
        self.span.heap.map(|_| Self { of_heap: true, ..*self })
    }

    fn bytes(&self) -> SpanBytes {
        let SpanRecord { allocated, live_at_entry, live_at_exit, most_live, heap, .. } = *self.span;
        heap.filter(|_| self.of_heap).unwrap_or(SpanBytes {
            allocated,
            live_at_entry,
            live_at_exit,
            most_live,
        })
    }
}

/// The same track with the heap's bytes in place of those of regions, if the heap was counted.
pub fn heap_track(track: &Track) -> Option<Track> {
    let TrackRecord { start_micros, ref names, ref spans, dropped } = track.0;
    let of_heap = |span: &SpanRecord| {
        let SpanBytes { allocated, live_at_entry, live_at_exit, most_live } = span.heap?;
        Some(SpanRecord { allocated, live_at_entry, live_at_exit, most_live, ..*span })
    };
    let spans =
        Some(Vec::from_iter(spans.iter().filter_map(of_heap))).filter(|spans| !spans.is_empty())?;
    Some(Track(TrackRecord { start_micros, names: names.clone(), spans, dropped }))
}
