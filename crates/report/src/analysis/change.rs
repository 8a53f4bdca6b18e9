//! How the figures of one pass changed, and how much of that is growth.

use std::cmp::Reverse;

use super::by_name::{Key, TOTAL};
use super::figure::Figure;
use super::sides::Sides;
use super::threshold::Threshold;
use crate::model::keys::path_label;
use crate::model::name;
use crate::{Row, RowKind};

/// A pass that grew, shrank, appeared or went, or the total. It covers every row of that name.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    /// Its place among the diff's entries.
    pub(crate) index: usize,
    pub(crate) path: Vec<Key<'a>>,
    pub(crate) rows: Sides<Option<&'a Row>>,
    pub(crate) comparisons: Vec<Comparison>,
}

/// One figure of one pass, in both reports.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comparison {
    pub(crate) figure: Figure,
    pub(crate) amounts: Sides<i128>,
    /// The least and the most that it was in each report's runs.
    pub(crate) ranges: Sides<(i128, i128)>,
    /// How large a change chance, or the figure's stated error, can explain.
    pub(crate) noise: i128,
    /// The old amount that a share is of, and the rise without what only changed places.
    pub(crate) base: i128,
    pub(crate) net_rise: i128,
    /// A share is taken of at least this many bytes.
    pub(crate) floor: i128,
    pub(crate) doubt: Option<Doubt>,
}

/// Why a figure cannot be judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    /// Several threads made the peak together, and its noise was not measured.
    Shared,
    /// Peaks do not add up, so the old one says nothing of a pass that has gained work.
    GainedWork,
}

/// How a figure stands to a gate's thresholds. Each case after the first is over them at face value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Within,
    Unjudged,
    UnderFloor,
    ChangedPlaces,
    Noise,
    Fails,
}

impl Comparison {
    /// There must be a threshold, and the figure must exceed them all to fail.
    pub(crate) fn verdict(&self, thresholds: &[Threshold]) -> Verdict {
        let has_size = thresholds.iter().any(|limit| matches!(limit, Threshold::Bytes(_)));
        let floor = if has_size { 0 } else { self.floor };
        let exceeds = |rise: i128, base: i128, floor: i128| {
            let bytes = |amount: i128| amount.clamp(0, u64::MAX.into()) as u64;
            let (rise, base) = (self.figure.weigh(rise), self.figure.weigh(base.abs()).max(floor));
            thresholds.iter().all(|limit| limit.compare(bytes(rise), bytes(base)).is_gt())
        };
        let (rise, old) = (self.amounts.rise(), self.amounts.old);
        if thresholds.is_empty() || !exceeds(rise, old, 0) {
            Verdict::Within
        } else if self.doubt.is_some() {
            Verdict::Unjudged
        } else if !exceeds(rise, old, floor) {
            Verdict::UnderFloor
        } else if !exceeds(self.net_rise, self.base, floor) {
            Verdict::ChangedPlaces
        } else if self.net_rise <= self.noise {
            Verdict::Noise
        } else {
            Verdict::Fails
        }
    }

    /// The rise as bytes, or 0 if it is within the noise.
    pub(crate) fn clear_rise(&self) -> i128 {
        let rise = self.amounts.rise();
        if rise.abs() > self.noise { self.figure.weigh(rise) } else { 0 }
    }
}

impl<'a> Change<'a> {
    /// The kind and name of the largest row of this name and of those around it, from the top down.
    /// It is empty for the total.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &'a str)> {
        self.path.iter().copied()
    }

    /// The largest row of this name in the old report, unless the pass appeared.
    pub fn before(&self) -> Option<&'a Row> {
        self.rows.old
    }

    /// The largest row of this name in the new report, unless the pass went.
    pub fn after(&self) -> Option<&'a Row> {
        self.rows.new
    }

    /// The old and the new amount of a figure, or `None` if it is not compared.
    ///
    /// A peak is the highest of any row of this name. The other figures are sums over those rows,
    /// without the passes nested in them, so they stay the same when a pass moves. For a report of
    /// [repeated runs](crate::Report::of_repeats), it is the mean.
    pub fn amounts(&self, figure: Figure) -> Option<Sides<i128>> {
        self.comparison(figure).map(|it| it.amounts)
    }

    /// How large a change in a figure may be chance. That follows from the scatter of repeated runs,
    /// or from the margin of an estimate.
    pub fn noise(&self, figure: Figure) -> i128 {
        self.comparison(figure).map_or(0, |it| it.noise)
    }

    /// Whether one of its compared figures fails a [`Gate`](crate::Gate) with this threshold.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        self.comparisons.iter().any(|it| it.verdict(&[threshold]) == Verdict::Fails)
    }

    pub(crate) fn is_total(&self) -> bool {
        self.index == TOTAL
    }

    pub(crate) fn comparison(&self, figure: Figure) -> Option<&Comparison> {
        self.comparisons.iter().find(|it| it.figure == figure)
    }

    pub(crate) fn rise(&self, figure: Figure) -> i128 {
        self.amounts(figure).map_or(0, Sides::rise)
    }

    /// The clear rise of the figure that moved furthest. Of two alike, the first counts.
    pub(crate) fn furthest(&self, figures: &[Figure]) -> i128 {
        let rises =
            figures.iter().filter_map(|&it| self.comparison(it)).map(Comparison::clear_rise);
        rises.min_by_key(|rise| Reverse(rise.abs())).unwrap_or(0)
    }
}

/// The path of a change as text views show it.
pub fn change_label(change: &Change<'_>) -> String {
    if change.is_total() { name::TOTAL.into() } else { path_label(change.path()) }
}
