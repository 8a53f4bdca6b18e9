//! Scopes and live bytes over time: as they were recorded, and as curves.

use std::time::{Duration, SystemTime};

use super::Memory;

/// The timeline of one thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Track {
    /// When the track began, in microseconds since 1970; spans count from here.
    #[doc(hidden)]
    pub start_micros: u64,
    /// Scope names and unit labels that spans refer to by index.
    #[doc(hidden)]
    pub names: Vec<String>,
    /// In order of entry.
    #[doc(hidden)]
    pub spans: Vec<SpanRecord>,
    #[doc(hidden)]
    pub dropped: u64,
}

/// A [`Span`] without the names that it refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SpanRecord {
    pub name: u32,
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub unit: Option<u32>,
    pub start_nanos: u64,
    pub nanos: u64,
    #[cfg_attr(feature = "json", serde(default))]
    pub regions: SpanBytes,
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub heap: Option<SpanBytes>,
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub profile: Option<Ends>,
}

/// What one [`Span`] did in one kind of memory. The live bytes are those of its thread.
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

/// Live bytes at the two ends of a [`Span`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Ends {
    /// When the scope was entered.
    pub at_entry: u64,
    /// When it was left.
    pub at_exit: u64,
}

impl Track {
    /// When the track began.
    pub fn start(&self) -> SystemTime {
        let since = Duration::from_micros(self.start_micros);
        SystemTime::UNIX_EPOCH.checked_add(since).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// The scopes, in order of entry.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.spans.iter().map(|span| Span { span, names: &self.names })
    }

    /// The number of scopes that came after the timeline was full.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}

/// One scope on a [`Track`].
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    span: &'a SpanRecord,
    names: &'a [String],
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

    /// Bytes asked for during the scope, on the heap and in regions, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.regions().allocated.saturating_add(self.heap().map_or(0, |heap| heap.allocated))
    }

    /// The bytes of regions.
    pub fn regions(&self) -> SpanBytes {
        self.span.regions
    }

    /// The bytes of the heap, if it was counted.
    pub fn heap(&self) -> Option<SpanBytes> {
        self.span.heap
    }

    /// The live bytes of the whole profile, on all threads and of both kinds. Formats 1 and 2 do
    /// not have them.
    pub fn profile(&self) -> Option<Ends> {
        self.span.profile
    }
}

/// The live bytes from one moment on.
#[derive(Clone, Copy, Debug)]
pub struct Level<'a> {
    /// Since 1970.
    pub time: Duration,
    pub live: u64,
    /// On one thread, the scope that was running or, between top-level scopes, the latest.
    pub span: Option<Span<'a>>,
    /// What was read then: `began`, `highest` or `ended` of that scope, or the run's `peak`.
    pub event: Option<&'static str>,
}

/// When a span of the track began and ended, since 1970.
pub fn times(track: &Track, span: Span<'_>) -> (Duration, Duration) {
    let start = Duration::from_micros(track.start_micros) + span.start();
    (start, start + span.time())
}

/// The level at each entry and exit, and each scope's own peak, in order of time.
///
/// The moment of a peak is not recorded, so it goes midway between its neighbours.
pub fn levels(track: &Track, memory: Memory) -> Vec<Level<'_>> {
    // The scopes around the latest level, each with the highest level drawn inside it.
    let mut open = Vec::<(Span<'_>, SpanBytes, u64)>::new();
    let bytes = |it: Span<'_>| if memory == Memory::Heap { it.heap() } else { Some(it.regions()) };
    let spans = track.spans().filter_map(|span| Some((span, bytes(span)?)));
    let (mut levels, mut now, mut latest) = (Vec::new(), Duration::ZERO, Duration::ZERO);
    let mut push = |time: Duration, live, span, event| {
        now = now.max(time);
        levels.push(Level { time: now, live, span: Some(span), event });
        now
    };

    for next in spans.map(Some).chain([None]) {
        let start = next.map_or(Duration::MAX, |(span, _)| times(track, span).0);
        while let Some((span, bytes, highest)) = open.pop_if(|it| times(track, it.0).1 <= start) {
            let (end, live) = (times(track, span).1, bytes.live_at_exit);
            if bytes.most_live > highest.max(live) {
                push((latest + end) / 2, bytes.most_live, span, Some("highest"));
            }
            latest = push(end, live, span, Some("ended"));
            if let Some((around, _, highest)) = open.last_mut() {
                *highest = live.max(bytes.most_live).max(*highest);
                push(end, live, *around, None);
            }
        }
        if let Some((span, bytes)) = next {
            latest = push(start, bytes.live_at_entry, span, Some("began"));
            open.push((span, bytes, bytes.live_at_entry));
        }
    }
    levels
}
