//! The figures that a diff compares, how those of one pass changed, and how much of that is growth.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use super::{Sides, WHOLE};
use crate::analysis::{Threshold, count, size};
use crate::model::{Error, Key, Row, RowKind, TOTAL, named, path_label};

/// A pass that grew, shrank, appeared or went, or the total. It covers every row of that name.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    /// Its place among the diff's entries.
    pub(crate) index: usize,
    pub(crate) path: Vec<Key<'a>>,
    /// `appeared` or `went`, if only one report has the pass.
    pub news: Option<&'static str>,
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
    /// The rise together with its parts, or with what it is a part of.
    pub(crate) whole_rise: i128,
    /// A share is taken of at least this many bytes.
    pub(crate) floor: i128,
    /// Why it cannot be judged.
    pub(crate) doubt: Option<&'static str>,
}

/// The doubt of a peak whose noise was not measured.
pub(crate) const SHARED: &str = "several threads made the peak together";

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
    #[inline]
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
    #[inline]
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
            let noise = show(noise);
            write!(f, " (give or take {noise}: its runs gave {old} before, and {new} now)")?;
        } else if noise > 0 {
            write!(f, " (give or take {})", show(noise))?;
        }
        Ok(())
    }
}

impl<'a> Change<'a> {
    /// The kind and name of the largest row of this name and of those around it, from the top down.
    /// It is empty for the total.
    #[inline]
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &'a str)> {
        self.path.iter().copied()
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

    /// Its path as text views show it.
    #[doc(hidden)]
    #[inline]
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
    #[inline]
    pub(crate) fn furthest(&self, figures: &[Figure]) -> i128 {
        let all = figures.iter().filter_map(|&it| self.comparison(it));
        let clear = all.filter(|it| it.amounts.rise().abs() > it.noise);
        let rises = clear.map(|it| it.figure.weigh(it.amounts.rise()));
        rises.min_by_key(|rise| Reverse(rise.abs())).unwrap_or(0)
    }
}

/// What a request weighs beside bytes: about what the heap spends on keeping track of a block.
const REQUEST_BYTES: i128 = 16;

named! {
    /// A figure that a [`Diff`](crate::Diff) compares, for heap and regions together.
    ///
    /// It parses from its word, which is its name in lower case with hyphens, such as `held-at-end`.
    pub enum Figure {
        /// [`Row::allocated`].
        Allocated = "allocated",
        /// [`Row::peak`].
        Peak = "peak",
        /// [`Row::retained`].
        Retained = "retained",
        /// [`Row::held_at_end`].
        HeldAtEnd = "held at end",
        /// The requests of [`Row::heap`]. Those to regions cost almost nothing.
        Requests = "requests",
        /// [`Row::segment_peak`].
        Segments = "segments",
        /// [`Row::resident_rise`], and for the total, [`Report::resident_peak`](crate::Report::resident_peak).
        Resident = "resident",
        /// [`Row::held_at_peak`].
        HeldAtPeak = "held at peak",
    }
}

impl Figure {
    /// The figures that are compared unless others are chosen. Bytes held at the peak are not
    /// among them, since a saving in one pass can move the peak into another.
    pub(crate) const DEFAULT: &[Self] = Self::ALL.split_at(Self::HeldAtPeak as usize).0;

    #[inline]
    pub(crate) fn word(self) -> String {
        self.name().replace(' ', "-")
    }

    /// Whether a row's figure is its own part plus those of the rows nested in it.
    pub(crate) fn adds_up(self) -> bool {
        !matches!(self, Self::Peak | Self::Segments)
    }

    /// An amount of this figure, as bytes.
    pub(crate) fn weigh(self, amount: i128) -> i128 {
        if self == Self::Requests { amount * REQUEST_BYTES } else { amount }
    }

    /// A row's peak, or its own part of any other figure. `None` if the report did not record it.
    #[inline]
    pub(crate) fn read(self, row: &Row, with_heap: bool) -> Option<i128> {
        let (own, only_regions) = (&row.figures, !with_heap && row.heap().is_some());
        let retained =
            |it: &Row| if only_regions { it.regions().retained() } else { it.retained() };
        let nested = row.children().iter().map(|it| i128::from(retained(it)));
        Some(match self {
            Self::Segments => row.segment_peak()?.into(),
            Self::Resident => own.resident_peak.or(row.own_part(Row::resident_rise))?.into(),
            Self::Retained => i128::from(retained(row)) - nested.sum::<i128>(),
            Self::Allocated if only_regions => row.regions().self_allocated().into(),
            Self::Peak if only_regions => row.regions().peak().into(),
            _ if only_regions => return None,
            Self::Allocated => row.self_allocated().into(),
            Self::Peak => row.peak().into(),
            Self::Requests => own.heap?.self_requests?.into(),
            Self::HeldAtEnd => own.self_held?.at_end.into(),
            Self::HeldAtPeak => own.self_held?.at_peak.into(),
        })
    }

    /// The same for all the rows of one name together.
    #[inline]
    pub(crate) fn of_rows(self, rows: &[&Row], with_heap: bool) -> i128 {
        let amounts = rows.iter().filter_map(|row| self.read(row, with_heap));
        if self.adds_up() { amounts.sum() } else { amounts.max().unwrap_or(0) }
    }

    /// The nearest figure that a source line has.
    pub(crate) fn nearest_of_line(self) -> Option<Self> {
        match self {
            Self::Allocated | Self::Requests => Some(self),
            Self::Peak | Self::HeldAtPeak => Some(Self::HeldAtPeak),
            Self::Retained | Self::HeldAtEnd => Some(Self::HeldAtEnd),
            Self::Segments | Self::Resident => None,
        }
    }
}

impl fmt::Display for Figure {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Figure {
    type Err = Error;

    #[inline]
    fn from_str(text: &str) -> Result<Self, Error> {
        let valid = Vec::from_iter(Self::ALL.iter().map(|it| it.word())).join(", ");
        let found = Self::ALL.iter().copied().find(|it| it.word().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error(format!("{text:?} is not a figure; use one of {valid}")))
    }
}
