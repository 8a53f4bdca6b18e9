//! The noise of a program's figures, as measured by running it several times.

use std::collections::{BTreeMap, HashMap};

use super::{Figure, Sides};
use crate::model::{Order, Report, Row, Run, TOTAL, change_run, label};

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
        let mut varied = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (name, runs) in &names {
            for figure in Figure::ALL {
                let amounts = runs.iter().map(|rows| figure.of_rows(rows, true));
                let amounts = amounts.map(|it| it.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
                let amounts = Vec::from_iter(amounts);
                if amounts.iter().any(|&it| it != amounts[0]) {
                    varied.entry(name.clone()).or_default().insert(figure.word(), amounts);
                }
            }
        }
        let (repeats, mut median) = (reports.len() as u64, reports.swap_remove(reports.len() / 2));
        change_run(&mut median, |run| (run.repeats, run.varied) = (repeats, varied.clone()));
        median
    }
}

/// What a figure was in each of a report's runs.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// A figure that did not vary has one amount, which stands for all.
    pub(crate) amounts: Vec<i128>,
    pub(crate) runs: u64,
}

impl Series {
    /// A figure of the rows with this label, which is `only` unless it was seen to vary.
    pub(crate) fn of(run: &Run, label: impl Fn() -> String, figure: Figure, only: i128) -> Self {
        let saved = || run.varied.get(&label())?.get(&figure.word());
        let saved =
            (run.repeats > 1).then(saved).flatten().filter(|it| it.len() as u64 == run.repeats);
        let amounts = saved.map_or(vec![only], |it| it.iter().map(|&it| it.into()).collect());
        Self { amounts, runs: run.repeats.max(1) }
    }

    /// Adds another figure of the same runs.
    pub(crate) fn add(&mut self, more: &Self) {
        let count = self.amounts.len().max(more.amounts.len());
        let pairs = self.amounts.iter().cycle().zip(more.amounts.iter().cycle());
        self.amounts = pairs.take(count).map(|(own, more)| own + more).collect();
    }

    pub(crate) fn mean(&self) -> i128 {
        self.amounts.iter().sum::<i128>() / self.amounts.len() as i128
    }

    /// The least and the most.
    pub(crate) fn range(&self) -> (i128, i128) {
        let mean = self.mean();
        self.amounts.iter().fold((mean, mean), |(least, most), &it| (least.min(it), most.max(it)))
    }
}

/// How far the two means may differ by chance, by Student's t-test. The difference is as rare as a
/// normal one of `z` standard deviations.
///
/// Asking for a gap between the ranges would be simpler, but one odd run then hides real growth.
pub(crate) fn noise(series: &Sides<Series>, z: f64) -> i128 {
    let Sides { old, new } = series.as_ref().map(|it| it.runs as f64);
    let freedom = (old + new - 2.0).max(2.0);
    let squares = series.as_ref().map(|it| {
        it.amounts.iter().map(|&amount| ((amount - it.mean()) as f64).powi(2)).sum::<f64>()
    });
    let variance = (squares.old + squares.new) / freedom;
    // This is close to the quantile of Student's t, which allows for a variance that few runs have shown.
    let t = (freedom * (z * z * (freedom - 1.5) / (freedom - 1.0).powi(2)).exp_m1()).sqrt();
    (t * (variance * (1.0 / old + 1.0 / new)).sqrt()) as i128
}
