//! A profile for pprof: a gzipped protocol buffer. Passes are the outermost frames of each stack.

use std::hash::Hash;
use std::io::Write;

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use indexmap::IndexSet;
use prost::Message;
use regionscope_report::internal::{
    Frame, NESTED, SiteFigures, figures_of, label, look_through, notices, prose,
};
use regionscope_report::{Report, Row, View};

use super::stacks::FlameFigure;

/// One of the values that each sample has.
#[derive(Clone, Copy)]
enum Series {
    /// A figure that rows have, shared out among their stacks.
    Shared(FlameFigure),
    /// A count of blocks, which only stacks have.
    Sampled(fn(&SiteFigures) -> u64),
}

/// What pprof calls "in use" is what was held at the peak. It shows the last of these first.
const SERIES: [(&str, &str, Series); 7] = [
    ("alloc_objects", "count", Series::Shared(FlameFigure::Requests)),
    ("alloc_space", "bytes", Series::Shared(FlameFigure::Allocated)),
    ("end_objects", "count", Series::Sampled(|of| of.held_at_end.count)),
    ("end_space", "bytes", Series::Shared(FlameFigure::HeldAtEnd)),
    ("resident_space", "bytes", Series::Shared(FlameFigure::Resident)),
    ("inuse_objects", "count", Series::Sampled(|of| of.held_at_peak.count)),
    ("inuse_space", "bytes", Series::Shared(FlameFigure::HeldAtPeak)),
];

impl Series {
    fn is_in(self, report: &Report) -> bool {
        match self {
            Self::Shared(weight) => weight.is_in(report),
            // Counts of blocks are recorded together with temporary bytes.
            Self::Sampled(_) => FlameFigure::Temporary.is_in(report),
        }
    }

    /// A value for each of the row's stacks, and last one for the row alone.
    fn parts(self, row: &Row) -> Vec<u64> {
        match self {
            Self::Shared(weight) => weight.parts(row),
            Self::Sampled(count) => {
                figures_of(row).sites.iter().map(|(_, of)| count(of)).chain([0]).collect()
            }
        }
    }
}

pub(super) fn pprof(report: &Report, view: &View) -> Result<Vec<u8>> {
    let series = Vec::from_iter(SERIES.iter().filter(|(.., series)| series.is_in(report)));
    // The first string must be the empty one.
    let (mut strings, mut frames) = (IndexSet::from([String::new()]), IndexSet::new());
    let mut profile = ProfileMessage::default();
    let mut passes = Vec::new();
    for (depth, row) in report.walk() {
        passes.truncate(depth);
        passes.push(label(row));
        let (key, text) =
            (index(&mut strings, "pass".into()), index(&mut strings, passes.join(NESTED)));
        let parts = Vec::from_iter(series.iter().map(|(.., series)| series.parts(row)));
        let stacks = figures_of(row).sites.iter();
        let stacks = stacks.map(|(stack, figures)| look_through(view).frames(stack, figures));
        for (number, stack) in stacks.chain([Vec::new()]).enumerate() {
            let value =
                Vec::from_iter(parts.iter().map(|of| of[number].try_into().unwrap_or(i64::MAX)));
            if value.iter().all(|&value| value == 0) {
                continue;
            }
            let around = passes
                .iter()
                .rev()
                .map(|pass| Frame { function: format!("pass {pass}"), ..Frame::default() });
            let stack = stack.iter().map(|frame| Frame::clone(frame)).chain(around);
            let location_id = stack.map(|frame| 1 + index(&mut frames, frame)).collect();
            profile.sample.push(SampleMessage {
                location_id,
                value,
                label: vec![LabelMessage { key, text }],
            });
        }
    }
    let mut string = |text: &str| index(&mut strings, prose(text));
    let mut functions = IndexSet::new();
    for (frame, id) in frames.iter().zip(1..) {
        let function = (string(&frame.function), string(frame.file.as_deref().unwrap_or_default()));
        let (function_id, line) =
            (1 + index(&mut functions, function), frame.line.unwrap_or(0).into());
        profile
            .location
            .push(LocationMessage { id, line: vec![LineMessage { function_id, line }] });
    }
    let function = |((name, filename), id)| FunctionMessage { id, name, filename };
    profile.function = functions.into_iter().zip(1..).map(function).collect();
    let sample_type =
        |(name, unit, _): &(&str, &str, _)| ValueType { name: string(name), unit: string(unit) };
    profile.sample_type = series.into_iter().map(sample_type).collect();
    profile.comment = notices(report).iter().map(|notice| string(notice)).collect();
    profile.string_table = strings.into_iter().collect();

    let mut file = GzEncoder::new(Vec::new(), Compression::default());
    file.write_all(&profile.encode_to_vec())?;
    Ok(file.finish()?)
}

/// The position of `item` in `set`, to which it is added if it is new.
fn index<T: Hash + Eq>(set: &mut IndexSet<T>, item: T) -> u64 {
    set.insert_full(item).0 as u64
}

// These are the parts of pprof's profile.proto that are used. Text is an index into `string_table`,
// and ids start at 1.

#[derive(Message)]
struct ProfileMessage {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<SampleMessage>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<LocationMessage>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<FunctionMessage>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(uint64, repeated, tag = "13")]
    comment: Vec<u64>,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct SampleMessage {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    label: Vec<LabelMessage>,
}

#[derive(Message)]
struct LabelMessage {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    text: u64,
}

#[derive(Message)]
struct LocationMessage {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<LineMessage>,
}

#[derive(Message)]
struct LineMessage {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct FunctionMessage {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    filename: u64,
}
