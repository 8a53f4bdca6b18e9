//! One line that says where the memory is, for a run that may leave nothing else.

use std::fmt::Write;

use regionscope_report::internal::{Part, Topic, findings, run, size};
use regionscope_report::{Report, View};

/// The live bytes, the open pass that has allocated most, and the largest holder of the peak. If far
/// more is resident than was counted, it says so, and names the pass that raised that most.
pub(super) fn line(occasion: &str, report: &Report, view: &View) -> String {
    let (footprint, found) = (run(report).footprint, findings(report, view));
    let mut line = format!("regionscope: {occasion}{} live", size(footprint.live));
    let mut topic = (Topic::Peak, "of the peak held by");
    if let Some(resident) = footprint.resident.filter(|&bytes| bytes > footprint.live)
        && found.iter().any(|finding| finding.topic == Topic::Resident)
    {
        _ = write!(line, " and {} resident", size(resident));
        topic = (Topic::Resident, "of resident memory raised by");
    }
    if let Some(open) = run(report).open.iter().max_by_key(|open| open.allocated) {
        _ = write!(line, " in {}", Part::Pass(open.path.clone()));
        if let Some(unit) = &open.unit {
            _ = write!(line, ", on the unit {}", Part::Name(unit.clone()));
        }
    }
    let holders = found.into_iter().filter(|finding| finding.topic == topic.0);
    let holders = Vec::from_iter(holders.flat_map(|finding| finding.items));
    // A line says more than a pass does, and comes with its pass.
    if let Some(holder) = holders.iter().find(|item| item.line.is_some()).or(holders.first()) {
        _ = write!(line, "; {} {}", size(holder.bytes), topic.1);
        if let Some(pass) = &holder.pass {
            _ = write!(line, " {}", Part::Pass(pass.clone()));
        }
        if let Some(frame) = &holder.line {
            _ = write!(line, " at {frame}");
        }
    }
    line + "\n"
}
