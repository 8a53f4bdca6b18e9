//! Whether two sets of runs differ by more than chance.

use super::sides::Sides;

/// What a figure was in each of a report's runs.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// A figure that did not vary has one amount, which stands for all.
    pub(crate) amounts: Vec<i128>,
    pub(crate) runs: u64,
}

impl Series {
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

    fn squared_deviations(&self) -> f64 {
        let mean = self.mean();
        self.amounts.iter().map(|&amount| ((amount - mean) as f64).powi(2)).sum()
    }
}

/// How far the two means may differ by chance, by Student's t-test. The difference is as rare as a
/// normal one of `z` standard deviations.
///
/// Asking for a gap between the ranges would be simpler, but one odd run then hides real growth.
pub(crate) fn noise(series: &Sides<Series>, z: f64) -> i128 {
    let Sides { old, new } = series.as_ref().map(|it| it.runs as f64);
    let freedom = (old + new - 2.0).max(2.0);
    let variance = (series.old.squared_deviations() + series.new.squared_deviations()) / freedom;
    // This is close to the quantile of Student's t, which allows for a variance that few runs have shown.
    let t = (freedom * (z * z * (freedom - 1.5) / (freedom - 1.0).powi(2)).exp_m1()).sqrt();
    (t * (variance * (1.0 / old + 1.0 / new)).sqrt()) as i128
}
