//! The figures that a diff compares.

use std::fmt;
use std::str::FromStr;

use crate::analysis::ParseError;
use crate::model::{Blocks, Row, SiteFigures, named};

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
    pub(crate) fn of_rows(self, rows: &[&Row], with_heap: bool) -> i128 {
        let amounts = rows.iter().filter_map(|row| self.read(row, with_heap));
        if self.adds_up() { amounts.sum() } else { amounts.max().unwrap_or(0) }
    }

    /// The nearest figure that a source line has.
    pub(crate) fn of_line(self, line: &SiteFigures) -> Blocks {
        match self.nearest_of_line() {
            Some(Self::Allocated | Self::Requests) => line.allocated,
            Some(Self::HeldAtPeak) => line.held_at_peak,
            Some(Self::HeldAtEnd) => line.held_at_end,
            _ => Blocks::default(),
        }
    }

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
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Figure {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let valid = Vec::from_iter(Self::ALL.iter().map(|it| it.word())).join(", ");
        let found = Self::ALL.iter().copied().find(|it| it.word().eq_ignore_ascii_case(text));
        found.ok_or_else(|| ParseError(format!("{text:?} is not a figure; use one of {valid}")))
    }
}
