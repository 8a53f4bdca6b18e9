//! A report to JSON.

use std::io::{Result, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::rows::FrameList;
use super::{FORMAT, VERSION, replace_file};
use crate::model::{Report, run};

impl Report {
    /// The whole report as JSON, in ASCII and with one row on each line. It needs the feature `json`.
    pub fn to_json(&self) -> String {
        let mut out =
            format!("{{\n\"format\":\"{FORMAT}\",\n\"version\":{VERSION},\n\"run\":").into_bytes();
        let mut frames = FrameList::default();
        value(&mut out, run(self));
        list(&mut out, "passes", self.walk().map(|row| frames.save(row)));
        list(&mut out, "frames", frames.list.iter());
        list(&mut out, "tracks", self.tracks().iter());
        list(&mut out, "statistics", self.statistics.iter());
        out.extend(b"\n}\n");
        String::from_utf8(out).expect("the JSON is ASCII")
    }

    /// Writes [`to_json`](Self::to_json) to a file, atomically: readers see the old file or all of
    /// the new one, even after a crash. It needs the feature `json`.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. Any old file is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_file(path.as_ref(), self.to_json().as_bytes())
    }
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
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match unit {
            ..0x7f => out.write_all(&[unit as u8]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
