//! A report from bytes, in whichever encoding an editor or a shell left them.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};

use super::read::{self, JsonError};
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
    let (encoding, _) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
    let malformed = || format!("not valid {} text: truncated, or not a report", encoding.name());
    let report = text.ok_or_else(malformed).and_then(|text| read::report(&text));
    report.map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, JsonError(cause)))
}
