//! What changed since an older report: all that `diff` reports.

use regionscope_report::internal::{self, ExponentChange, NESTED, SiteChange};
use regionscope_report::{Change, Figure, Report, Sides};
use serde_json::{Map, Value, json};

use super::lines::FrameList;
use super::{findings, passes};

pub(super) fn data(old: &Report, new: &Report, title: &str, frames: &mut FrameList<'_>) -> Value {
    let diff = old.diff(new);
    let rows = || diff.changes().iter().filter(|change| change.path().next().is_some());
    let exponent = |ExponentChange { change, exponents, .. }: &ExponentChange<'_>| json!({"path": internal::change_label(change), "old": exponents.old, "new": exponents.new});
    let warnings = internal::diff_warnings(&diff);
    let warnings = Value::from_iter(warnings.iter().map(|it| findings::sentence(it, frames)));
    let mut line = |line: &SiteChange| {
        let amounts = amounts(|figure| Some(line.amounts(figure)));
        json!({"frame": frames.of_site(&line.site), "amounts": amounts})
    };
    let lines =
        internal::line_changes(&diff).map(|lines| Value::from_iter(lines.iter().map(&mut line)));

    // The flame graph looks a row up by its new path. Bytes with and without the heap do not compare.
    let mut before = Map::new();
    if old.total().heap().is_some() == new.total().heap().is_some() {
        let moved = rows().filter_map(|it| Some((internal::change_label(it), it.before()?)));
        let paths = internal::paths(old.walk(), NESTED).chain(moved);
        before.extend(paths.map(|(path, row)| (path, passes::figures(row))));
        before.insert(String::new(), passes::figures(&old.total()));
    }
    json!({
        "title": title,
        "warnings": warnings,
        "margin": passes::margin(old),
        "total": change(&internal::diff_total(&diff)),
        "passes": Value::from_iter(rows().map(change)),
        "exponents": Value::from_iter(internal::exponent_changes(&diff).iter().map(exponent)),
        "lines": lines,
        "before": Vec::from_iter(before),
    })
}

fn change(change: &Change<'_>) -> Value {
    let news = match (change.before(), change.after(), change.moved_from()) {
        (None, ..) => Some("appeared".into()),
        (_, None, _) => Some("went".into()),
        (.., Some([])) => Some("moved from the top level".into()),
        (.., Some(path)) => {
            Some(format!("moved from {}", internal::path_label(path.iter().copied())))
        }
        _ => None,
    };
    let amounts = amounts(|figure| change.amounts(figure));
    json!({"path": internal::change_label(change), "news": news, "amounts": amounts})
}

/// The old and the new amount of each figure that is compared, by the figure's name.
fn amounts(of: impl Fn(Figure) -> Option<Sides<i128>>) -> Value {
    let sides = |&figure: &Figure| {
        let Sides { old, new } = of(figure)?;
        Some((figure.to_string(), json!({"old": old as f64, "new": new as f64})))
    };
    Map::from_iter(Figure::ALL.iter().filter_map(sides)).into()
}
