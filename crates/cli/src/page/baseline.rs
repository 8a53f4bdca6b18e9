//! What changed since an older report: all that `diff` reports.

use regionscope_report::internal::{self, SiteChange};
use regionscope_report::{Change, Figure, Report, Sides};
use serde_json::{Value, json};

use super::Page;

impl Page<'_> {
    pub(super) fn baseline(&self, old: &Report, new: &Report, title: &str) -> Value {
        let diff = old.diff(new);
        let passes = diff.changes().iter().filter(|change| change.path().next().is_some());
        let exponents = diff.exponent_changes();
        let exponents =
            exponents.map(|(of, it)| json!({"path": of.label(), "old": it.old, "new": it.new}));
        // Each figure has its own lines, in the order in which `diff` lists them.
        let lines_of = |figure: Figure| {
            let line = |it: &SiteChange| {
                let frame = self.frame(&it.site.frame().cloned().unwrap_or_default());
                json!({"frame": frame, "amounts": {figure.to_string(): sides(it.amounts(figure), 0)}})
            };
            Some((
                figure.to_string(),
                Value::from_iter(diff.clone().figures([figure]).lines()?.iter().map(line)),
            ))
        };
        let of_lines = [Figure::Allocated, Figure::Peak, Figure::HeldAtEnd, Figure::Requests];
        let total = diff.change(internal::WHOLE);
        let figures = Figure::ALL.iter().filter(|&&figure| total.amounts(figure).is_some());
        json!({
            "title": title,
            "isSameRun": internal::run(old).is_same(internal::run(new)),
            "warnings": Value::from_iter(internal::diff_warnings(&diff).iter().map(|it| self.sentence(it))),
            "figures": Vec::from_iter(figures.map(Figure::to_string)),
            "total": change(&total),
            "passes": Value::from_iter(passes.map(change)),
            "exponents": Value::from_iter(exponents),
            "lines": of_lines.into_iter().map(lines_of).collect::<Option<Value>>(),
        })
    }
}

fn change(change: &Change<'_>) -> Value {
    let news =
        change.before().map_or(Some("appeared"), |_| change.after().is_none().then_some("went"));
    let amounts =
        |&it: &Figure| Some((it.to_string(), sides(change.amounts(it)?, change.noise(it))));
    let amounts = Value::from_iter(Figure::ALL.iter().filter_map(amounts));
    json!({"path": change.label(), "news": news, "amounts": amounts})
}

fn sides(Sides { old, new }: Sides<i128>, noise: i128) -> Value {
    json!({"old": old as f64, "new": new as f64, "noise": noise as f64})
}
