//! Warnings attached to rows.

use std::fmt;

/// Something that a reader of a row's figures should know. It displays as a short explanation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// A foreign arena: allocated and peak are lower bounds.
    LowerBound,
    /// A nested scope watched another family, which retained and peak leave out. Only reports of
    /// formats 1 and 2 have it.
    OtherFamily,
    /// An allocation limit refused a request.
    HitLimit,
    /// Closed by unwinding.
    Unwound,
    /// Cut short because a scope around it closed first.
    OutOfOrder,
    /// Closed with a region of another family. Only reports of formats 1 and 2 have it.
    WrongRegion,
    /// Its guard was forgotten, or its thread ended with it open.
    NeverClosed,
    /// Still open when the report was taken.
    Open,
    /// A saved report has a mark that only a newer release knows.
    Unknown,
    /// Its guard was dropped on another thread than it began on, so its figures are partial.
    OtherThread,
    /// Its bytes grow clearly faster than the size of its units. See [`Row::growth`](crate::Row::growth).
    Superlinear,
    /// Its peak is an upper bound, from a report of format 1 or 2. See [`Row::peak`](crate::Row::peak).
    PeakBound,
}

/// Every mark in order of declaration: its letter in tables, its saved word and its explanation.
/// A mark that follows from other figures has no word.
#[rustfmt::skip]
pub(crate) const MARKS: &[(Mark, char, &str, &str)] = &[
    (Mark::LowerBound, 'B', "lower_bound", "a foreign arena: allocated and peak are lower bounds"),
    (Mark::OtherFamily, 'F', "other_family", "retained and peak leave out another family that a nested scope used"),
    (Mark::HitLimit, 'L', "hit_limit", "hit an allocation limit"),
    (Mark::Unwound, 'U', "unwound", "closed by unwinding"),
    (Mark::OutOfOrder, 'C', "out_of_order", "closed out of order: cut short when a scope around it closed"),
    (Mark::WrongRegion, 'W', "wrong_region", "closed with the wrong region"),
    (Mark::NeverClosed, 'N', "never_closed", "never closed"),
    (Mark::Open, 'O', "open", "still open when the report was taken"),
    (Mark::Unknown, '?', "", "marked by a newer regionscope"),
    (Mark::OtherThread, 'T', "other_thread", "closed on another thread than it began on: figures are partial"),
    (Mark::Superlinear, 'G', "", "grows faster than its input"),
    (Mark::PeakBound, 'P', "peak_bound", "the peak is at most this: an older report has only a peak for each kind of memory"),
];

impl Mark {
    pub(crate) fn letter(self) -> char {
        MARKS[self as usize].1
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(MARKS[*self as usize].3)
    }
}

/// A set of [`Mark`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u32);

impl Marks {
    /// Adds a mark.
    #[inline]
    pub fn insert(&mut self, mark: Mark) {
        self.0 |= 1 << mark as u8;
    }

    /// Whether the set holds `mark`.
    #[inline]
    pub fn contains(self, mark: Mark) -> bool {
        self.0 & (1 << mark as u8) != 0
    }

    /// The marks of both sets.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The marks, in order of declaration.
    pub fn iter(self) -> impl Iterator<Item = Mark> {
        MARKS.iter().map(|mark| mark.0).filter(move |&mark| self.contains(mark))
    }
}

impl FromIterator<Mark> for Marks {
    fn from_iter<I: IntoIterator<Item = Mark>>(marks: I) -> Self {
        Self(marks.into_iter().fold(0, |bits, mark| bits | 1 << mark as u8))
    }
}
