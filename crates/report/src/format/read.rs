//! JSON to a report, refusing what no program could have saved.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use regionscope_tally::Uncounted;
use serde::Deserialize;
use serde_json::{error::Category, value::RawValue};

use super::old::{Before3, Before4, OldRow};
use super::rows::{SavedRow, attach, repeated};
use super::stacks::{SavedCall, TreeReader};
use super::{Checked, FORMAT, VERSION, contradiction};
use crate::model::{
    Error, Figures, Frame, Record, Recorded, Report, Run, Statistics, Track, label, prose,
};

const FOREIGN: &str = "not a regionscope report";

/// What every version of the format has.
#[derive(Deserialize)]
#[serde(expecting = "a report")]
struct Preamble {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct Body<'a> {
    /// They stay text until the frames that they refer to have been read.
    #[serde(borrow)]
    passes: Vec<&'a RawValue>,
    #[serde(default)]
    run: Run,
    #[serde(default)]
    frames: Vec<Frame>,
    #[serde(default)]
    calls: Vec<SavedCall>,
    #[serde(default)]
    tracks: Vec<Track>,
    #[serde(default, deserialize_with = "super::statistics::read")]
    statistics: Statistics,
}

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
    let read = text.ok_or_else(malformed).map_err(Error).and_then(|it| Report::from_json(&it));
    read.map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}

impl Report {
    /// Reads what [`to_json`](Self::to_json) wrote. Unknown fields are ignored. It needs the feature `json`.
    ///
    /// ```
    /// # use regionscope_report::Report;
    /// # let report = Report::default();
    /// assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is cut short, is not a report, has a newer format version, contradicts itself,
    /// or nests passes more than 100 deep.
    pub fn from_json(json: &str) -> Result<Report, Error> {
        // Only the recorded part stays uncounted, so the rest is copied out.
        let mut rest = Uncounted::<(Statistics, Option<String>)>::default();
        let read = |(statistics, fault): &mut (_, _)| {
            read(json, statistics).map_err(|cause| *fault = Some(cause)).unwrap_or_default()
        };
        let recorded = Uncounted::new(|| rest.change(read));
        let (statistics, fault) = (*rest).clone();
        fault.map_or(Ok(Report { recorded, statistics }), Err).map_err(Error)
    }

    /// Reads a file that [`save`](Self::save) wrote, in this release or an earlier one. It needs the
    /// feature `json`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or [`from_json`](Self::from_json) refuses its text. The error is
    /// then of the kind `InvalidData`, and holds the [`Error`].
    pub fn load(path: impl AsRef<Path>) -> io::Result<Report> {
        read_report(std::fs::File::open(path)?)
    }
}

fn read(json: &str, statistics: &mut Statistics) -> Result<Recorded, String> {
    let json = json.trim_start_matches('\u{feff}');
    if json.trim_start().is_empty() {
        return Err(format!("{FOREIGN}: it is empty"));
    }

    // The header comes first and alone, since the rest of a newer version may be anything.
    let text = JsonText(json);
    let Preamble { format, version } = text.parse(json)?;
    if format != FORMAT {
        return Err(format!("{FOREIGN}: its format is not \"{FORMAT}\""));
    }
    if !(1..=VERSION).contains(&version) {
        let advice = if version > VERSION { "; use a newer regionscope" } else { "" };
        return Err(format!("has format version {version}, and this reads 1 to {VERSION}{advice}"));
    }
    let body: Body<'_> = text.parse(json)?;
    *statistics = body.statistics;

    let tree = TreeReader::new(body.frames, body.calls);
    let (tree, mut rows) = (tree.map_err(|it| contradiction(&format!("a call {it}")))?, Vec::new());
    // Each row is parsed only when its turn comes, so that a large report is not held twice.
    for row in body.passes {
        attach(&mut rows, text.row(row.get(), version)?, &tree)?;
    }
    if let Some(label) = repeated(&rows).map(label) {
        return Err(contradiction(&format!("the row {label} is listed twice under one parent")));
    }
    body.tracks.iter().try_for_each(check_track).map_err(contradiction)?;
    let mut record = Record { rows, tracks: body.tracks, run: body.run };
    if version < 4 {
        text.parse::<Before4>(json)?.migrate(&mut record.run).map_err(contradiction)?;
    }
    if version < 3 {
        text.parse::<Before3>(json)?.migrate(&mut record).map_err(contradiction)?;
    }
    Ok(record.tidy())
}

/// The text of a file.
struct JsonText<'a>(&'a str);

impl<'a> JsonText<'a> {
    fn row(&self, part: &'a str, version: u64) -> Result<SavedRow<Figures>, String> {
        let mut row: SavedRow<Figures> = self.parse(part)?;
        let fault = |fault| contradiction(&format!("a row {fault}"));
        let old = || self.parse::<OldRow>(part)?.migrate(&self.parse(part)?).map_err(fault);
        row.figures = if version < 4 { old() } else { self.parse(part) }?;
        Ok(row)
    }

    /// Parses a slice of the text. An error gives its place in the whole.
    fn parse<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, String> {
        serde_json::from_str(part).map_err(|error| {
            // The parser takes a text that stops at a minus sign for a bad number.
            let category = if part.ends_with(":-") { Category::Eof } else { error.classify() };
            let place = |line, column| format!(" at line {line} column {column}");
            // The cause can quote any amount of the file.
            let cause = error.to_string();
            let cause = cause.trim_end_matches(&place(error.line(), error.column()));
            let cause: String = cause.chars().take(200).collect();
            let before = &self.0[..part.as_ptr().addr() - self.0.as_ptr().addr()];
            let indent =
                before.rsplit('\n').next().filter(|_| error.line() == 1).map_or(0, str::len);
            let place = place(before.matches('\n').count() + error.line(), indent + error.column());
            let verdict = if self.0.contains(FORMAT) { "damaged report" } else { FOREIGN };
            match category {
                Category::Eof => format!("truncated: the JSON stops{place}"),
                Category::Data => format!("{verdict}: {}{place}", prose(&cause)),
                Category::Syntax | Category::Io => format!("not valid JSON: {cause}{place}"),
            }
        })
    }
}

fn check_track(track: &Track) -> Checked<()> {
    let mut names = track.spans.iter().flat_map(|span| span.unit.into_iter().chain([span.name]));
    if names.any(|name| name as usize >= track.names.len()) {
        return Err("a span refers to a name that its track does not have");
    }
    if !track.spans.is_sorted_by_key(|span| span.start_nanos) {
        return Err("a track's spans are not in order of entry");
    }
    Ok(())
}
