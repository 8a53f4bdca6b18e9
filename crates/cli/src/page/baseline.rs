//! What changed since an older report: all that `diff` reports.

use regionscope_report::internal::{self, ExponentChange, SiteChange};
use regionscope_report::{Change, Figure, Report, Sides};
use serde_json::{Map, Value, json};

use super::findings;
use super::lines::FrameList;

pub(super) fn data(old: &Report, new: &Report, title: &str, frames: &mut FrameList<'_>) -> Value {
    let diff = old.diff(new);
    let rows = || diff.changes().iter().filter(|change| change.path().next().is_some());
    let exponent = |ExponentChange { change, exponents, .. }: &ExponentChange<'_>| json!({"path": internal::change_label(change), "old": exponents.old, "new": exponents.new});
    let warnings = internal::diff_warnings(&diff);
    let warnings = Value::from_iter(warnings.iter().map(|it| findings::sentence(it, frames)));
    // Each figure has its own lines, in the order in which `diff` lists them.
    let mut lines_of = |figure: Figure| {
        let lines = internal::line_changes(&diff.clone().figures([figure]))?;
        let line = |line: &SiteChange| {
            let amounts = amounts(|of| (of == figure).then(|| (line.amounts(figure), 0)));
            json!({"frame": frames.of_site(&line.site), "amounts": amounts})
        };
        Some((figure.to_string(), lines.iter().map(line).collect()))
    };
    let of_lines = [Figure::Allocated, Figure::Peak, Figure::HeldAtEnd, Figure::Requests];
    let lines: Option<Map<_, _>> = of_lines.into_iter().map(&mut lines_of).collect();
    let total = internal::diff_total(&diff);
    let figures = Figure::ALL.iter().filter(|&&figure| total.amounts(figure).is_some());
    json!({
        "title": title,
        "isSameRun": internal::run(old).is_same(internal::run(new)),
        "warnings": warnings,
        "figures": Vec::from_iter(figures.map(Figure::to_string)),
        "total": change(&total),
        "passes": Value::from_iter(rows().map(change)),
        "exponents": Value::from_iter(internal::exponent_changes(&diff).iter().map(exponent)),
        "lines": lines,
    })
}

fn change(change: &Change<'_>) -> Value {
    let news = match (change.before(), change.after()) {
        (None, _) => Some("appeared"),
        (_, None) => Some("went"),
        _ => None,
    };
    let amounts = amounts(|figure| Some((change.amounts(figure)?, change.noise(figure))));
    json!({"path": internal::change_label(change), "news": news, "amounts": amounts})
}

/// The old amount, the new one and the noise of each figure that is compared, by the figure's name.
fn amounts(of: impl Fn(Figure) -> Option<(Sides<i128>, i128)>) -> Value {
    let sides = |&figure: &Figure| {
        let (Sides { old, new }, noise) = of(figure)?;
        Some((
            figure.to_string(),
            json!({"old": old as f64, "new": new as f64, "noise": noise as f64}),
        ))
    };
    Map::from_iter(Figure::ALL.iter().filter_map(sides)).into()
}
