//! Scopes and live bytes over time: as they were recorded, and as curves.

use std::time::Duration;

use super::Memory;

/// The timeline of one thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Track {
    /// When the track began, in microseconds since 1970.
    pub start_micros: u64,
    /// The names of scopes and units, which spans refer to by index.
    pub names: Vec<String>,
    /// The scopes, in order of entry.
    pub spans: Vec<SpanRecord>,
    /// The number of scopes that came after the timeline was full.
    pub dropped: u64,
}

/// One scope on a [`Track`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SpanRecord {
    /// The index of its name.
    pub name: u32,
    /// The same for the unit that was being compiled, if one was set.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub unit: Option<u32>,
    /// The time from the start of the track to the scope's entry.
    pub start_nanos: u64,
    /// The time from entry to exit.
    pub nanos: u64,
    /// The bytes of regions.
    #[cfg_attr(feature = "json", serde(default))]
    pub regions: SpanBytes,
    /// The bytes of the heap, if it was counted.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub heap: Option<SpanBytes>,
    /// The live bytes of the whole profile, on all threads and of both kinds. Formats 1 and 2 do not have them.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub profile: Option<Ends>,
}

/// What one scope did in one kind of memory. The live bytes are those of its thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SpanBytes {
    /// Bytes asked for during the scope, nested scopes included.
    pub allocated: u64,
    /// Live bytes at entry.
    pub live_at_entry: u64,
    /// Live bytes at exit.
    pub live_at_exit: u64,
    /// Most live bytes at any moment of the scope.
    pub most_live: u64,
}

/// Live bytes at the two ends of a scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Ends {
    /// When the scope was entered.
    pub at_entry: u64,
    /// When it was left.
    pub at_exit: u64,
}

impl Track {
    /// The name of one of its spans, and that of the span's unit.
    pub fn names_of(&self, span: &SpanRecord) -> (&str, Option<&str>) {
        (&self.names[span.name as usize], span.unit.map(|unit| &*self.names[unit as usize]))
    }

    /// When one of its spans began and ended, since 1970.
    pub fn times(&self, span: &SpanRecord) -> (Duration, Duration) {
        let start =
            Duration::from_micros(self.start_micros) + Duration::from_nanos(span.start_nanos);
        (start, start + Duration::from_nanos(span.nanos))
    }
}

/// The live bytes from one moment on.
#[derive(Clone, Copy, Debug)]
pub struct Level<'a> {
    /// Since 1970.
    pub time: Duration,
    pub live: u64,
    /// On one thread, the name and unit of the scope that was running or, between top-level scopes, the latest.
    pub names: Option<(&'a str, Option<&'a str>)>,
    /// What was read then: `began`, `highest` or `ended` of that scope, or the run's `peak`.
    pub event: Option<&'static str>,
}

/// The level at each entry and exit, and each scope's own peak, in order of time.
///
/// The moment of a peak is not recorded, so it goes midway between its neighbours.
#[inline]
pub fn levels(track: &Track, memory: Memory) -> Vec<Level<'_>> {
    // The scopes around the latest level, each with the highest level drawn inside it.
    let mut open = Vec::<(&SpanRecord, SpanBytes, u64)>::new();
    let bytes = |it: &SpanRecord| if memory == Memory::Heap { it.heap } else { Some(it.regions) };
    let spans = track.spans.iter().filter_map(|span| Some((span, bytes(span)?)));
    let (mut levels, mut now, mut latest) = (Vec::new(), Duration::ZERO, Duration::ZERO);
    let mut push = |time: Duration, live, span, event| {
        now = now.max(time);
        levels.push(Level { time: now, live, names: Some(track.names_of(span)), event });
        now
    };

    for next in spans.map(Some).chain(Some(None)) {
        let start = next.map_or(Duration::MAX, |(span, _)| track.times(span).0);
        while let Some((span, bytes, highest)) = open.pop_if(|it| track.times(it.0).1 <= start) {
            let (end, live) = (track.times(span).1, bytes.live_at_exit);
            if bytes.most_live > highest.max(live) {
                push((latest + end) / 2, bytes.most_live, span, Some("highest"));
            }
            latest = push(end, live, span, Some("ended"));
            if let Some((around, _, highest)) = open.last_mut() {
                *highest = live.max(bytes.most_live).max(*highest);
                push(end, live, around, None);
            }
        }
        if let Some((span, bytes)) = next {
            latest = push(start, bytes.live_at_entry, span, Some("began"));
            open.push((span, bytes, bytes.live_at_entry));
        }
    }
    levels
}
