//! A report to JSON.

use std::io;
use std::sync::Arc;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::rows::{self, FrameIndices};
use super::{FORMAT, VERSION};
use crate::model::{Frame, Order, Report, run};

pub(super) fn report(report: &Report) -> String {
    let mut out =
        format!("{{\n\"format\":\"{FORMAT}\",\n\"version\":{VERSION},\n\"run\":").into_bytes();
    let (frames, indices) = frames(report);
    value(&mut out, run(report));
    list(&mut out, "passes", report.walk().map(|(depth, at)| rows::write(depth, at, &indices)));
    list(&mut out, "frames", frames.iter());
    list(&mut out, "tracks", report.tracks().iter());
    list(&mut out, "statistics", report.statistics.iter());
    out.extend(b"\n}\n");
    String::from_utf8(out).expect("the JSON is ASCII")
}

/// The distinct frames, in order. Stacks share their frames, so most are told apart by address, and
/// only one of each address is compared by its text.
fn frames(report: &Report) -> (Vec<&Frame>, FrameIndices) {
    let figures = report.all_rows().map(|row| &row.figures);
    let sites = figures.flat_map(|own| own.unit_sites.values().chain([&own.sites]));
    let all = sites.flat_map(|sites| sites.iter()).flat_map(|(stack, _)| stack);
    let mut indices = FrameIndices::default();
    let mut shared = Vec::from_iter(all.filter(|it| indices.insert(Arc::as_ptr(it), 0).is_none()));
    shared.order_by(Ord::cmp);
    let mut frames = Vec::new();
    for alike in shared.chunk_by(|a, b| a == b) {
        indices.extend(alike.iter().map(|frame| (Arc::as_ptr(frame), frames.len())));
        frames.push(&**alike[0]);
    }
    (frames, indices)
}

/// One item on each line, which keeps the diff of a committed report short.
fn list(out: &mut Vec<u8>, key: &str, items: impl Iterator<Item: Serialize>) {
    out.extend(format!(",\n\"{key}\":[").bytes());
    for (index, item) in items.enumerate() {
        out.extend(if index == 0 { "\n" } else { ",\n" }.bytes());
        value(out, item);
    }
    out.extend(b"\n]");
}

fn value(out: &mut Vec<u8>, value: impl Serialize) {
    value.serialize(&mut Serializer::with_formatter(out, Ascii)).expect("every key is a string");
}

/// Escapes all but ASCII, so that names survive a console or an editor with another code page.
struct Ascii;

impl Formatter for Ascii {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match unit {
            ..0x7f => out.write_all(&[unit as u8]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
