//! The gate: which changes of a diff are over a limit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use super::comparable::obstacle;
use super::diff::{Change, Diff, change_label};
use super::figure::Figure;
use super::line_diff::differ;
use super::numbers::{count, exponent, size};
use super::pairing::ROOT;
use super::sides::Sides;
use super::threshold::Threshold;
use crate::model::trend::Fit;
use crate::{Row, Site};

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

    /// Fails a figure that [exceeds](Change::exceeds) the threshold. With several thresholds, it
    /// must exceed them all.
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

/// Two reports that a gate cannot judge, such as when the new run was cut short. The message
/// gives the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateError(String);

impl fmt::Display for GateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for GateError {}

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
}

/// How many breaches are spelt out, each with its source line.
pub const BREACHES_SHOWN: usize = 10;

/// A breach as a sentence. The names of its pass and line go through `quote`.
pub fn breach_sentence(breach: &Breach<'_>, quote: impl Fn(&str) -> String) -> String {
    let mut text = quote(&change_label(&breach.change)) + ":";
    let first = breach.figures.split_first();
    if let Some((&figure, others)) = first {
        let amounts = breach.change.amounts(figure).unwrap_or_default();
        let show = |amount: i128| match figure {
            Figure::Requests => count(amount as u64),
            _ => format!(
                "{}{}",
                if amount < 0 { "-" } else { "" },
                size(amount.unsigned_abs() as u64)
            ),
        };
        text += &format!(" {figure} grew by {}", show(amounts.rise()));
        if amounts.old > 0 {
            text += &format!(" ({:.1}%)", 100.0 * amounts.rise() as f64 / amounts.old as f64);
        }
        text += &format!(" to {}", show(amounts.new));
        text.extend(
            breach.line.iter().map(|line| format!(", most of all at {}", quote(&line.to_string()))),
        );
        text += ".";
        if !others.is_empty() {
            let others = Vec::from_iter(others.iter().map(Figure::to_string)).join(", ");
            text += &format!(" Also over the limit: {others}.");
        }
    }
    if let Some(Sides { old, new }) = breach.exponents.map(|it| it.map(exponent)) {
        let its = if first.is_some() { "Its" } else { "its" };
        text += &format!(" {its} growth exponent rose from {old} to {new}.");
    }
    text
}

impl fmt::Display for Breach<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&breach_sentence(self, str::to_owned))
    }
}

impl<'a> Diff<'a> {
    /// Whether a figure of any row, or of the total, [exceeds](Change::exceeds) the threshold.
    ///
    /// It is also true if [`check`](Self::check) would give an error. A gate must not pass because
    /// nothing was measured.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        !self.check(&Gate::new().fail_above(threshold)).is_ok_and(|breaches| breaches.is_empty())
    }

    /// What is over the gate's limits, largest first. The gate passes if there is nothing.
    ///
    /// A row is left out if rows nested in it account for most of its growth.
    ///
    /// # Errors
    ///
    /// If either run was cut short, if the new report lacks what the baseline measured, if the
    /// filter matches nothing, or if the gate asks for a figure that is not there.
    pub fn check(&self, gate: &Gate) -> Result<Vec<Breach<'a>>, GateError> {
        let has_fits = || self.kept().any(|(_, pair)| pair.rows.new.and_then(fit).is_some());
        let no_fits = (gate.exponent_rise.is_some() && !has_fits())
            .then(|| "The new report has no growth exponents. Do its units have sizes?".into());
        if let Some(cause) = obstacle(self).map(|cause| cause.to_string()).or(no_fits) {
            return Err(GateError(cause));
        }

        // Nested rows come later than their parents, so going backwards meets them first.
        let mut accounted = HashMap::<(usize, Figure), i128>::new();
        let mut breaches = Vec::new();
        let mut changes =
            Vec::from_iter(self.changes().iter().filter(|it| it.index != ROOT).cloned());
        changes.extend(self.kept[ROOT].then(|| self.change(ROOT)));
        changes.sort_by_key(|change| Reverse(change.index));
        for change in changes {
            let mut figures = Vec::new();
            for figure in change.figures_over(&gate.thresholds) {
                let rest =
                    change.rise(figure) - accounted.get(&(change.index, figure)).unwrap_or(&0);
                if 2 * rest > change.rise(figure) {
                    figures.push(figure);
                    for outer in self.outwards(change.index).chain([ROOT]) {
                        *accounted.entry((outer, figure)).or_default() += rest;
                    }
                }
            }
            if !figures.is_empty() {
                breaches.push(Breach { change, figures, exponents: None, line: None });
            }
        }
        breaches.sort_by_key(|breach| {
            (
                breach.change.index == ROOT,
                Reverse(breach.change.furthest(&breach.figures)),
                breach.change.index,
            )
        });

        let places: HashMap<_, _> = breaches.iter().map(|it| it.change.index).zip(0..).collect();
        for shift in exponent_changes(self) {
            if gate.exponent_rise.is_some_and(|limit| rise(shift.exponents) > limit) {
                let ExponentChange { change, exponents, .. } = shift;
                let (exponents, figures) = (Some(exponents), Vec::new());
                match places.get(&change.index) {
                    Some(&at) => breaches[at as usize].exponents = exponents,
                    None => breaches.push(Breach { change, figures, exponents, line: None }),
                }
            }
        }
        for breach in breaches.iter_mut().take(BREACHES_SHOWN) {
            breach.line =
                breach.figures.first().and_then(|&it| self.line_behind(&breach.change, it));
        }
        Ok(breaches)
    }

    /// The line that grew most, if it accounts for a fair part of the figure's growth.
    fn line_behind(&self, change: &Change<'_>, figure: Figure) -> Option<Site> {
        let is_inside = |at| change.index == ROOT || self.outwards(at).any(|it| it == change.index);
        let (lines, interval) = (self.lines(is_inside)?, self.site_interval()?);
        // A line's bytes at a pass's own peak are not recorded, so what it allocated may have to do.
        let stand_in = (figure != Figure::Requests).then_some(Figure::Allocated);
        let has_figure = |it: &Figure| {
            *it == Figure::Allocated || self.baseline(ROOT, Figure::HeldAtEnd).is_some()
        };
        [figure].into_iter().chain(stand_in).filter(has_figure).find_map(|of_line| {
            let line = lines.iter().max_by_key(|line| line.amounts(of_line).rise())?;
            let amounts = line.amounts(of_line);
            let is_sure = of_line == Figure::Requests || differ(amounts, interval);
            (is_sure && 4 * amounts.rise() >= change.rise(figure)).then(|| line.site.clone())
        })
    }
}

/// A pass whose exponent moved by more than the margins of its fits.
#[derive(Clone, Debug)]
pub struct ExponentChange<'a> {
    pub change: Change<'a>,
    pub exponents: Sides<f64>,
}

/// To two places, as exponents are shown.
fn rise(exponents: Sides<f64>) -> f64 {
    ((exponents.new - exponents.old) * 100.0).round() / 100.0
}

fn fit(row: &Row) -> Option<Fit<'_>> {
    row.figures.growth.fit()
}

pub fn exponent_changes<'a>(diff: &Diff<'a>) -> Vec<ExponentChange<'a>> {
    let changes = diff.kept().filter_map(|(at, pair)| {
        let new = fit(pair.rows.new?).filter(Fit::is_good)?;
        let (old, margin) = match pair.rows.old.and_then(fit) {
            Some(old) if old.is_good() => (old.exponent, old.margin),
            // A poor fit is no fact, but may still show that the pass was steep before.
            Some(old) if old.exponent + old.margin >= new.exponent => return None,
            _ => new.is_steep.then_some((1.0, 0.0))?,
        };
        let exponents = Sides { old, new: new.exponent };
        let is_clear = rise(exponents).abs() > margin + new.margin;
        is_clear.then(|| ExponentChange { change: diff.change(at), exponents })
    });
    changes.collect()
}
