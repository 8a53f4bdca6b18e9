//! Warnings attached to rows.

use std::fmt;

/// Makes a [`Mark`] of each line: its letter in tables, its saved word and its explanation. A mark that
/// follows from other figures has no word.
macro_rules! marks {
    ($($(#[$note:meta])* $mark:ident $letter:literal $word:literal $text:literal;)*) => {
        /// Something that a reader of a row's figures should know. It displays as a short explanation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Mark { $(#[doc = concat!("\"", $text, "\".")] $(#[$note])* $mark,)* }

        pub(crate) const MARKS: &[(Mark, char, &str, &str)] = &[$((Mark::$mark, $letter, $word, $text)),*];
    };
}

marks! {
    LowerBound 'B' "lower_bound" "a foreign arena: allocated and peak are lower bounds";
    /// Only reports of formats 1 and 2 have it.
    OtherFamily 'F' "other_family" "retained and peak leave out another family that a nested scope used";
    HitLimit 'L' "hit_limit" "hit an allocation limit";
    Unwound 'U' "unwound" "closed by unwinding";
    OutOfOrder 'C' "out_of_order" "closed out of order: cut short when a scope around it closed";
    /// That is one of another family. Only reports of formats 1 and 2 have it.
    WrongRegion 'W' "wrong_region" "closed with the wrong region";
    /// Its guard was forgotten, or its thread ended with it open.
    NeverClosed 'N' "never_closed" "never closed";
    Open 'O' "open" "still open when the report was taken";
    Unknown '?' "" "marked by a newer regionscope";
    OtherThread 'T' "other_thread" "closed on another thread than it began on: figures are partial";
    /// See [`Row::growth`](crate::Row::growth).
    Superlinear 'G' "" "grows faster than its input";
    /// See [`Row::peak`](crate::Row::peak).
    PeakBound 'P' "peak_bound" "the peak is at most this: an older report has only a peak for each kind of memory";
}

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

    /// The marks of both sets.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The marks, in order of declaration.
    pub fn iter(self) -> impl Iterator<Item = Mark> {
        MARKS.iter().map(|mark| mark.0).filter(move |&mark| self.0 & (1 << mark as u8) != 0)
    }
}

impl FromIterator<Mark> for Marks {
    fn from_iter<I: IntoIterator<Item = Mark>>(marks: I) -> Self {
        Self(marks.into_iter().fold(0, |bits, mark| bits | 1 << mark as u8))
    }
}
