//! What changed since an older report.

use regionscope_report::internal::{self, COLUMNS, Column};
use regionscope_report::{Report, Row};
use serde_json::{Value, json};

use super::lines::Frames;
use super::passes::{all_bytes, column};

pub(super) fn data(old: &Report, new: &Report, title: &str, frames: &mut Frames) -> Value {
    let totals = [old.total(), new.total()];
    let in_both = |column: &Column| totals.iter().all(|total| (column.read)(total).is_some());
    let compared = Vec::from_iter(
        COLUMNS
            .iter()
            .filter(|each| ["allocated", "peak"].contains(&each.heading) && in_both(each)),
    );
    // A heap that only one report counted has not grown or shrunk.
    let bytes = if totals.iter().all(|total| total.heap().is_some()) {
        all_bytes
    } else {
        |row: &Row| row.regions().allocated()
    };
    let change = |path: String, rows: [Option<&Row>; 2]| {
        let figures = compared
            .iter()
            .map(|column| rows.map(|row| row.and_then(column.read).unwrap_or(0) as f64));
        json!({"path": path, "bytes": rows.map(|row| row.map_or(0, bytes)), "figures": Vec::from_iter(figures)})
    };
    let diff = old.diff(new);
    let passes = diff.changes().iter().filter(|each| each.path().next().is_some());
    let passes =
        passes.map(|each| change(internal::change_label(each), [each.before(), each.after()]));
    json!({
        "title": title,
        "columns": Value::from_iter(compared.iter().copied().map(column)),
        "passes": Value::from_iter(passes),
        "total": change("total".into(), totals.each_ref().map(Some)),
        "lines": lines(old, new, frames),
        "siteInterval": internal::run(old).site_interval,
    })
}

/// `None` unless both reports have sites.
fn lines(old: &Report, new: &Report, frames: &mut Frames) -> Option<Value> {
    let changes = internal::line_changes(&old.diff(new))?.into_iter();
    let line = |line: internal::SiteChange| {
        let bytes = [line.figures.old.allocated.bytes, line.figures.new.allocated.bytes];
        json!({"frame": frames.of_site(&line.site), "bytes": bytes})
    };
    Some(changes.map(line).collect())
}
