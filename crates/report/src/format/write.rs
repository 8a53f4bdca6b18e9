//! A report to JSON.

use std::io::Result;
use std::path::Path;

use serde::Serialize;

use super::{FORMAT, VERSION, replace_file};
use super::{rows::SavedRow, stacks::TreeWriter};
use crate::model::{Report, run};

impl Report {
    /// The whole report as JSON, in ASCII and with one row on each line. It needs the feature `json`.
    pub fn to_json(&self) -> String {
        let mut out =
            format!("{{\n\"format\":\"{FORMAT}\",\n\"version\":{VERSION},\n\"run\":").into_bytes();
        let mut tree = TreeWriter::default();
        value(&mut out, run(self));
        list(&mut out, "passes", self.walk().map(|row| SavedRow::of(row, &mut tree)));
        list(&mut out, "frames", tree.frames.iter());
        out.extend(b",\n\"calls\":");
        value(&mut out, tree.calls);
        list(&mut out, "tracks", self.tracks().iter());
        list(&mut out, "statistics", self.statistics.iter());
        out.extend(b"\n}\n");
        ascii(String::from_utf8(out).expect("JSON is UTF-8"))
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
    serde_json::to_writer(out, &value).expect("every key is a string");
}

/// Escapes all but ASCII, so that names survive a console or an editor with another code page.
fn ascii(json: String) -> String {
    if json.is_ascii() && !json.as_bytes().contains(&0x7f) {
        return json;
    }
    let mut escaped = String::new();
    for unit in json.encode_utf16() {
        match unit {
            ..0x7f => escaped.push(char::from(unit as u8)),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}
