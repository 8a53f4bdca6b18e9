//! The noise of a program's figures, as measured by running it several times.

use std::collections::HashMap;

use super::figure::Figure;
use crate::model::name::TOTAL;
use crate::model::order::{Order, sorted_map};
use crate::model::report::{change_run, run};
use crate::model::row::label;
use crate::{Report, Row};

impl Report {
    /// One report for several runs of a program on one input: that of the run with the median peak,
    /// with what each [`Figure`] was in all of them. A [`Gate`](crate::Gate) then tells growth
    /// from chance. `regionscope run --repeat` saves such a report.
    ///
    /// If a run was cut short, its report is returned as it is. A merge drops the other runs' figures.
    pub fn of_repeats(reports: impl IntoIterator<Item = Report>) -> Report {
        let mut reports = Vec::from_iter(reports);
        reports.order_by_key(|report| report.total_row().peak());
        if let Some(at) = reports.iter().position(Report::is_cut_short) {
            return reports.swap_remove(at);
        } else if reports.len() < 2 {
            return reports.pop().unwrap_or_default();
        }
        let mut names = HashMap::<String, Vec<Vec<&Row>>>::new();
        for (at, report) in reports.iter().enumerate() {
            let rows = report.walk().map(|(_, row)| (label(row), row));
            for (name, row) in rows.chain([(TOTAL.into(), report.total_row())]) {
                names.entry(name).or_insert_with(|| vec![Vec::new(); reports.len()])[at].push(row);
            }
        }
        let varying = |runs: &[Vec<&Row>]| {
            sorted_map(Figure::ALL.iter().filter_map(|&figure| {
                let amounts = runs.iter().map(|rows| figure.of_rows(rows, true));
                let amounts = amounts.map(|it| it.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
                let amounts = Vec::from_iter(amounts);
                amounts.iter().any(|&it| it != amounts[0]).then(|| (figure.word(), amounts))
            }))
        };
        let varied = names.into_iter().map(|(name, runs)| (name, varying(&runs)));
        let varied = sorted_map(varied.filter(|(_, figures)| !figures.is_empty()));
        let (repeats, mut median) = (reports.len() as u64, reports.swap_remove(reports.len() / 2));
        change_run(&mut median, |run| (run.repeats, run.varied) = (repeats, varied.clone()));
        median
    }
}

/// What a figure of the rows with this label was in each run, if it was seen to vary.
pub(crate) fn varied(report: &Report, label: &str, figure: Figure) -> Option<Vec<i128>> {
    let amounts = run(report).varied.get(label)?.get(&figure.word())?;
    (amounts.len() as u64 == run(report).repeats.max(1))
        .then(|| amounts.iter().map(|&it| it.into()).collect())
}
