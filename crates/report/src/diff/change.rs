//! How the figures of one pass changed, and how much of that is growth.

use std::cmp::Reverse;
use std::fmt;

use super::{Figure, Sides, WHOLE};
use crate::analysis::{Threshold, count, size};
use crate::model::{Key, Row, RowKind, TOTAL, path_label};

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
///
/// It displays as in "peak grew by 2.0 MB (10.0%) to 22.0 MB", with any noise.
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
        let verdicts = [
            (thresholds.is_empty() || !exceeds(rise, old, 0), Verdict::Within),
            (self.doubt.is_some(), Verdict::Unjudged),
            (!exceeds(rise, old, floor), Verdict::UnderFloor),
            (!exceeds(self.net_rise, self.base, floor), Verdict::ChangedPlaces),
            (self.net_rise <= self.noise, Verdict::Noise),
        ];
        verdicts.into_iter().find(|(applies, _)| *applies).map_or(Verdict::Fails, |it| it.1)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { figure, amounts, ranges, noise, .. } = *self;
        let show = |amount: i128| match figure {
            Figure::Requests => count(amount as u64),
            _ if amount < 0 => format!("-{}", size(-amount as u64)),
            _ => size(amount as u64),
        };
        write!(f, "{figure} grew by {}", show(amounts.rise()))?;
        if amounts.old > 0 {
            write!(f, " ({:.1}%)", 100.0 * amounts.rise() as f64 / amounts.old as f64)?;
        }
        write!(f, " to {}", show(amounts.new))?;
        let range = |(least, most)| format!("{} to {}", show(least), show(most));
        let Sides { old, new } = ranges.map(|it| if it.0 == it.1 { show(it.0) } else { range(it) });
        if ranges != amounts.zip(amounts) {
            write!(
                f,
                " (give or take {}: its runs gave {old} before, and {new} now)",
                show(noise)
            )?;
        } else if noise > 0 {
            write!(f, " (give or take {})", show(noise))?;
        }
        Ok(())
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

    /// Its path as text views show it.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        if self.is_total() { TOTAL.into() } else { path_label(&self.path) }
    }

    pub(crate) fn is_total(&self) -> bool {
        self.index == WHOLE
    }

    pub(crate) fn comparison(&self, figure: Figure) -> Option<&Comparison> {
        self.comparisons.iter().find(|it| it.figure == figure)
    }

    pub(crate) fn rise(&self, figure: Figure) -> i128 {
        self.amounts(figure).map_or(0, Sides::rise)
    }

    /// The rise, as bytes, of the figure that moved furthest beyond its noise, or 0. Of two alike, the first counts.
    pub(crate) fn furthest(&self, figures: &[Figure]) -> i128 {
        let all = figures.iter().filter_map(|&it| self.comparison(it));
        let clear = all.filter(|it| it.amounts.rise().abs() > it.noise);
        let rises = clear.map(|it| it.figure.weigh(it.amounts.rise()));
        rises.min_by_key(|rise| Reverse(rise.abs())).unwrap_or(0)
    }
}
