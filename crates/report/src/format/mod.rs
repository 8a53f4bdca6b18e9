//! Saved reports. docs/report-format.md describes the format.

mod file;
mod old;
mod read;
mod rows;
mod statistics;
mod write;

use std::path::Path;
use std::{fs::File, io};

use crate::model::Report;

pub use self::{file::*, read::*};
pub(crate) use statistics::timer;

const FORMAT: &str = "regionscope-report";
const VERSION: u64 = 4;

impl Report {
    /// The whole report as JSON, in ASCII and with one row on each line. It needs the feature `json`.
    pub fn to_json(&self) -> String {
        write::report(self)
    }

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
    pub fn from_json(json: &str) -> Result<Report, JsonError> {
        parse_report(json).map_err(JsonError)
    }

    /// Writes [`to_json`](Self::to_json) to a file, atomically: readers see the old file or all of
    /// the new one, even after a crash. It needs the feature `json`.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. Any old file is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        replace_file(path.as_ref(), self.to_json().as_bytes())
    }

    /// Reads a file that [`save`](Self::save) wrote, in this release or an earlier one. It needs the
    /// feature `json`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or [`from_json`](Self::from_json) refuses its text. The error is
    /// then of the kind `InvalidData`, and holds the [`JsonError`].
    pub fn load(path: impl AsRef<Path>) -> io::Result<Report> {
        read_report(File::open(path)?)
    }
}

/// A part of a report, or how it contradicts itself.
type Checked<T> = Result<T, &'static str>;

fn contradiction(fault: &str) -> String {
    format!("the report contradicts itself: {fault}")
}
