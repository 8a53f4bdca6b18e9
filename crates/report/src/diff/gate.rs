//! The gate: which changes of a diff are over a limit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use super::{Change, Comparison, Diff, Entry, Figure, Sides, Verdict, WHOLE, obstacle};
use crate::analysis::{Threshold, exponent};
use crate::model::{Fit, Growth, Order, Site, message_error};

/// Limits on how much worse a report may be than its baseline. [`Diff::check`] applies them.
///
/// ```
/// use regionscope_report::{Gate, Report, Threshold};
///
/// # let (baseline, report) = (Report::default(), Report::default());
/// let gate = Gate::new().fail_above(Threshold::Percent(5.0)).fail_exponent_above(0.3);
/// match baseline.diff(&report).check(&gate) {
///     Ok(breaches) => breaches.iter().for_each(|breach| println!("{breach}")),
///     Err(error) => println!("{error}"),
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    pub(crate) thresholds: Vec<Threshold>,
    pub(crate) exponent_rise: Option<f64>,
}

impl Gate {
    /// A gate with no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails a figure that grew by more than a size, or a share of its old amount, and by more than its
    /// [noise](Change::noise). With several thresholds, it must exceed them all.
    ///
    /// Against a size, a request counts as 16 bytes. Unless there is a size too, a share of a small
    /// figure is taken of 8 kB, or of 2% of the run's total if that is more. [`Diff::remarks`] names
    /// what is not judged, and what is over the threshold and yet does not fail.
    #[must_use]
    pub fn fail_above(mut self, threshold: Threshold) -> Self {
        self.thresholds.push(threshold);
        self
    }

    /// Fails a pass whose [exponent](Row::growth) rose by more than this, and by more than the
    /// margins of the two fits together. A steep pass that had no fit before is taken to have been linear.
    #[must_use]
    pub fn fail_exponent_above(mut self, rise: f64) -> Self {
        self.exponent_rise = Some(rise);
        self
    }
}

message_error! {
    /// Two reports that a gate cannot judge, such as when the new run was cut short. The message
    /// gives the cause.
    GateError
}

/// A pass, or the total, that is over a limit.
///
/// It displays as a sentence that names the pass, the figure and any source line.
#[derive(Clone, Debug)]
pub struct Breach<'a> {
    change: Change<'a>,
    figures: Vec<Figure>,
    exponents: Option<Sides<f64>>,
    line: Option<Site>,
}

impl<'a> Breach<'a> {
    /// The row that is over the limit.
    pub fn change(&self) -> &Change<'a> {
        &self.change
    }

    /// The figures that are over the limit, the one that grew most first.
    pub fn figures(&self) -> &[Figure] {
        &self.figures
    }

    /// The exponent before and after, if it is over the limit.
    pub fn exponents(&self) -> Option<Sides<f64>> {
        self.exponents
    }

    /// The source line that accounts for most of the first figure's growth. Both reports need sites,
    /// and only the first ten breaches get a line.
    pub fn line(&self) -> Option<&Site> {
        self.line.as_ref()
    }

    /// It as a sentence. The names of its pass and line go through `quote`.
    pub(super) fn sentence(&self, quote: fn(&str) -> String) -> String {
        let (mut text, mut its) = (quote(&self.change.label()) + ":", "its");
        if let Some(first) = self.figures.first().and_then(|&it| self.change.comparison(it)) {
            let line =
                self.line.as_ref().map(|it| format!(", most of all at {}", quote(&it.to_string())));
            (text, its) = (format!("{text} {first}{}.", line.unwrap_or_default()), "Its");
        }
        if self.figures.len() > 1 {
            let others = Vec::from_iter(self.figures[1..].iter().map(|it| it.name())).join(", ");
            text += &format!(" Also over the limit: {others}.");
        }
        if let Some(Sides { old, new }) = self.exponents.map(|it| it.map(exponent)) {
            text += &format!(" {its} growth exponent rose from {old} to {new}.");
        }
        text
    }
}

/// How many breaches are spelt out, each with its source line.
pub(super) const BREACHES_SHOWN: usize = 10;

impl fmt::Display for Breach<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence(str::to_owned))
    }
}

impl<'a> Diff<'a> {
    /// Whether a figure of any row, or of the total, [exceeds](Gate::fail_above) the threshold.
    ///
    /// It is also true if [`check`](Self::check) would give an error. A gate must not pass because
    /// nothing was measured.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        !self.check(&Gate::new().fail_above(threshold)).is_ok_and(|breaches| breaches.is_empty())
    }

    /// What is over the gate's limits, largest first. The gate passes if there is nothing.
    ///
    /// The total is left out if passes account for most of its growth, and so is the peak of a pass
    /// if passes nested in it do.
    ///
    /// # Errors
    ///
    /// If either run was cut short, if the new report lacks what the baseline measured, if the
    /// filter matches nothing, or if the gate asks for a figure that is not there.
    pub fn check(&self, gate: &Gate) -> Result<Vec<Breach<'a>>, GateError> {
        let has_fits = || self.kept.iter().any(|&at| growth(&self.entries[at]).new.fit().is_some());
        let no_fits = (gate.exponent_rise.is_some() && !has_fits())
            .then(|| "The new report has no growth exponents. Do its units have sizes?".into());
        if let Some(cause) = obstacle(self).map(|cause| cause.to_string()).or(no_fits) {
            return Err(GateError(cause));
        }

        let mut breaches = self.breaches(&gate.thresholds);
        let places: HashMap<_, _> = breaches.iter().map(|it| it.change.index).zip(0..).collect();
        for (change, exponents) in self.exponent_changes() {
            if gate.exponent_rise.is_some_and(|limit| rise(exponents) > limit) {
                let (exponents, figures) = (Some(exponents), Vec::new());
                match places.get(&change.index) {
                    Some(&at) => breaches[at as usize].exponents = exponents,
                    None => breaches.push(Breach { change, figures, exponents, line: None }),
                }
            }
        }
        let all_lines = OnceLock::new();
        for Breach { change, figures, line, .. } in breaches.iter_mut().take(BREACHES_SHOWN) {
            *line = figures.first().and_then(|&it| self.line_behind(change, it, &all_lines));
        }
        Ok(breaches)
    }

    fn breaches(&self, thresholds: &[Threshold]) -> Vec<Breach<'a>> {
        let passes = self.changes().iter().filter(|it| !it.is_total()).cloned();
        let mut changes =
            Vec::from_iter(passes.chain(self.has_total().then(|| self.change(WHOLE))));
        changes.order_by_key(|change| Reverse(change.path.len()));
        // By the name of a pass, or with none for the total: the growth that deeper breaches explain.
        let mut accounted = HashMap::<_, i128>::new();
        let mut breaches = Vec::new();
        for change in changes {
            let mut over = change.comparisons.clone();
            over.retain(|it| it.verdict(thresholds) == Verdict::Fails);
            over.order_by_key(|it| Reverse(it.figure.weigh(it.net_rise - it.noise)));
            let mut figures = Vec::new();
            for Comparison { figure, net_rise, .. } in over {
                let rest = net_rise - accounted.get(&(change.path().last(), figure)).unwrap_or(&0);
                if 2 * rest > net_rise {
                    figures.push(figure);
                    let around = change.path().filter(|_| !figure.adds_up()).map(Some);
                    for outer in around.chain([None]) {
                        *accounted.entry((outer, figure)).or_default() += rest;
                    }
                }
            }
            if !figures.is_empty() {
                breaches.push(Breach { change, figures, exponents: None, line: None });
            }
        }
        breaches.order_by_key(|Breach { change, figures, .. }| {
            (change.is_total(), Reverse(change.furthest(figures)), change.index)
        });
        breaches
    }

    /// The passes whose exponent moved by more than the margins of its fits.
    #[doc(hidden)]
    pub fn exponent_changes(&self) -> impl Iterator<Item = (Change<'a>, Sides<f64>)> {
        self.kept.iter().filter_map(|&at| {
            let growth = growth(&self.entries[at]);
            let new = growth.new.fit().filter(Fit::is_good)?;
            let (old, margin) = match growth.old.fit() {
                Some(old) if old.is_good() => (old.exponent, old.margin),
                // A poor fit is no fact, but may still show that the pass was steep before.
                Some(old) if old.exponent + old.margin >= new.exponent => return None,
                _ => new.is_steep.then_some((1.0, 0.0))?,
            };
            let exponents = Sides { old, new: new.exponent };
            (rise(exponents).abs() > margin + new.margin).then(|| (self.change(at), exponents))
        })
    }
}

/// To two places, as exponents are shown.
fn rise(exponents: Sides<f64>) -> f64 {
    ((exponents.new - exponents.old) * 100.0).round() / 100.0
}

/// The units of all the rows of one name.
fn growth(entry: &Entry<'_>) -> Sides<Growth> {
    entry.rows.as_ref().map(|rows| {
        let mut all = Growth::default();
        rows.iter().for_each(|row| all.merge(&row.figures.growth));
        all
    })
}
