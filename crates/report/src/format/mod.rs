//! Saved reports. docs/report-format.md describes the format.

mod file;
mod maps;
mod old;
mod read;
mod rows;
mod stacks;
mod statistics;
mod write;

pub(crate) use self::maps::pairs;
pub use self::{file::*, read::*};

const FORMAT: &str = "regionscope-report";
const VERSION: u64 = 4;

/// A part of a report, or how it contradicts itself.
type Checked<T> = Result<T, &'static str>;

fn contradiction(fault: &str) -> String {
    format!("the report contradicts itself: {fault}")
}
