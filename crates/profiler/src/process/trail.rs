//! One line that says where the memory is, for a run that may leave nothing else.

use std::fmt::Write;

use regionscope_report::internal::{Part, Topic, findings, run, size};
use regionscope_report::{Report, View};

/// The live bytes, the open pass that has allocated most, and the largest holder of the peak.
pub(super) fn line(occasion: &str, report: &Report, view: &View) -> String {
    let mut line = format!("regionscope: {occasion}{} live", size(run(report).footprint.live));
    if let Some(open) = run(report).open.iter().max_by_key(|open| open.allocated) {
        _ = write!(line, " in {}", Part::Pass(open.path.clone()));
        if let Some(unit) = &open.unit {
            _ = write!(line, ", on the unit {}", Part::Name(unit.clone()));
        }
    }
    let holders = findings(report, view).into_iter().filter(|finding| finding.topic == Topic::Peak);
    let holders = Vec::from_iter(holders.flat_map(|finding| finding.items));
    // A line says more than a pass does, and comes with its pass.
    if let Some(holder) = holders.iter().find(|item| item.line.is_some()).or(holders.first()) {
        _ = write!(line, "; {} of the peak held by", size(holder.bytes));
        if let Some(pass) = &holder.pass {
            _ = write!(line, " {}", Part::Pass(pass.clone()));
        }
        if let Some(frame) = &holder.line {
            _ = write!(line, " at {frame}");
        }
    }
    line + "\n"
}
