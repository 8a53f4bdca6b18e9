//! What changed since an older report.

use regionscope_report::internal::{self, COLUMNS};
use regionscope_report::{Report, Row};
use serde_json::{Value, json};

pub(super) fn data(old: &Report, new: &Report, title: &str) -> Value {
    let compared = || COLUMNS.iter().filter(|column| column.compared);
    let change = |path: String, rows: [Option<&Row>; 2]| {
        let figures =
            compared().map(|column| rows.map(|row| row.and_then(column.read).unwrap_or(0) as f64));
        json!({"path": path, "before": rows[0].map_or(0, Row::allocated), "figures": Vec::from_iter(figures)})
    };
    let diff = old.diff(new);
    let passes = diff
        .changes()
        .iter()
        .map(|each| change(internal::change_label(each), [each.before(), each.after()]));
    json!({
        "title": title,
        "figures": Vec::from_iter(compared().map(|column| column.heading)),
        "passes": Value::from_iter(passes),
        "total": change("total".into(), [Some(&old.total()), Some(&new.total())]),
    })
}
