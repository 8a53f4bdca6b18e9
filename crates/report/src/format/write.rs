//! A report to JSON.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::read::{FORMAT, TypeBytes, VERSION};
use super::{row, statistic};
use crate::Report;

pub(super) fn report(report: &Report) -> String {
    let mut out = format!("{{\n\"format\":\"{FORMAT}\",\n\"version\":{VERSION}").into_bytes();
    let run = &report.recorded.run;
    let figures = report.walk().map(|(_, row)| &row.figures);
    let sites = figures.flat_map(|own| own.unit_sites.values().chain([&own.sites]));
    let stacks = sites.flat_map(|sites| sites.iter());
    let mut frames: BTreeMap<_, _> =
        stacks.flat_map(|(stack, _)| stack).map(|frame| (&**frame, 0)).collect();
    frames.values_mut().enumerate().for_each(|(index, slot)| *slot = index);
    field(&mut out, "targets", &run.targets);
    list(&mut out, "passes", report.walk().map(|(depth, at)| row::write(depth, at, &frames)));
    field(&mut out, "run", run);
    list(&mut out, "frames", frames.keys());
    let most_live =
        run.most_live.iter().map(|(key, &bytes)| TypeBytes { r#type: key.clone(), bytes });
    list(&mut out, "most_live", most_live);
    list(&mut out, "tracks", report.tracks().iter());
    list(&mut out, "statistics", report.statistics.iter().map(statistic::write));
    out.extend(b"\n}\n");
    String::from_utf8(out).expect("the JSON is ASCII")
}

fn field(out: &mut Vec<u8>, key: &str, item: impl Serialize) {
    out.extend(format!(",\n\"{key}\":").bytes());
    value(out, item);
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
    fn write_string_fragment<W>(&mut self, out: &mut W, fragment: &str) -> io::Result<()>
    where
        W: ?Sized + io::Write,
    {
        fragment.encode_utf16().try_for_each(|unit| match unit {
            ..0x7f => out.write_all(&[unit as u8]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
