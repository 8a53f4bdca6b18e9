//! A report from bytes, in whichever encoding an editor or a shell left them.

use std::io::{self, Read};

use super::JsonError;
use crate::Report;

/// Reads a saved report of any size, in UTF-8 or in UTF-16 with a byte-order mark.
pub fn read_report(mut source: impl Read) -> io::Result<Report> {
    const HEAD: usize = 4096;
    let mut bytes = Vec::new();
    source.by_ref().take(HEAD as u64).read_to_end(&mut bytes)?;
    // Something else, such as a device that never ends, is refused on its first bytes.
    if bytes.contains(&b'{') || bytes.iter().all(u8::is_ascii_whitespace) {
        source.read_to_end(&mut bytes)?;
    }
    let malformed = |name| JsonError(format!("not valid {name} text: truncated, or not a report"));
    let text = match bytes[..] {
        [0xff, 0xfe, ..] => utf16(bytes, u16::from_le_bytes).ok_or("UTF-16LE"),
        [0xfe, 0xff, ..] => utf16(bytes, u16::from_be_bytes).ok_or("UTF-16BE"),
        _ => String::from_utf8(bytes).map_err(|_| "UTF-8"),
    };
    let report = text.map_err(malformed).and_then(|text| Report::from_json(&text));
    report.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

fn utf16(bytes: Vec<u8>, unit: fn([u8; 2]) -> u16) -> Option<String> {
    let pairs = Some(bytes.chunks_exact(2)).filter(|pairs| pairs.remainder().is_empty())?;
    char::decode_utf16(pairs.map(|pair| unit([pair[0], pair[1]]))).map(Result::ok).collect()
}
