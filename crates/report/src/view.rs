//! The options of every text view.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::Threshold;

/// Which parts of a [`Report`](crate::Report) to show, and how.
///
/// The default shows the whole pass tree, and the timeline and statistics if the report has them.
///
/// ```
/// use regionscope_report::{Report, Section, Sort, Threshold, View};
///
/// let view = View::new()
///     .sections([Section::Passes, Section::Units])
///     .filter("opt/*")
///     .sort(Sort::Peak)
///     .cutoff(Threshold::Percent(1.0));
/// # let report = Report::default();
/// println!("{}", report.display(&view));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    /// `None` until the user chooses.
    pub(crate) sections: Option<BTreeSet<Section>>,
    /// Sections shown as well as those.
    pub(crate) extra: BTreeSet<Section>,
    pub(crate) filters: Vec<String>,
    pub(crate) sort: Sort,
    pub(crate) cutoff: Option<Threshold>,
}

impl View {
    /// The default view.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows these sections and no others. They print in the order that [`Section`] lists them.
    #[must_use]
    pub fn sections(mut self, sections: impl IntoIterator<Item = Section>) -> Self {
        self.sections = Some(sections.into_iter().collect());
        self.extra.clear();
        self
    }

    /// Keeps the passes whose whole name matches `glob` or an earlier filter, with the rows nested
    /// in them and the rows around them. The rest fold into remainder rows.
    ///
    /// `*` matches any text, `/` included; `?` matches one character; `\` makes the next literal.
    #[must_use]
    pub fn filter(mut self, glob: impl Into<String>) -> Self {
        self.filters.push(glob.into());
        self
    }

    /// Orders each row's children.
    #[must_use]
    pub fn sort(mut self, sort: Sort) -> Self {
        self.sort = sort;
        self
    }

    /// Folds passes and types that allocated less than a size, or a share of the total, into
    /// remainder rows.
    #[must_use]
    pub fn cutoff(mut self, cutoff: Threshold) -> Self {
        self.cutoff = Some(cutoff);
        self
    }

    /// Applies one `word` or `key=value` option. `Ok(false)` means that it is none of
    /// [`View::options`]; an error, that its value is bad.
    #[doc(hidden)]
    pub fn set_option(&mut self, option: &str) -> Result<bool, ParseError> {
        match option.split_once('=') {
            Some(("filter", glob)) => self.filters.push(glob.into()),
            Some(("sort", sort)) => self.sort = sort.parse()?,
            Some(("cutoff", cutoff)) => self.cutoff = Some(cutoff.parse()?),
            _ => match SECTIONS.iter().find(|(word, _)| *word == option) {
                Some((_, sections)) => self.extra.extend(*sections),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// The options that [`View::set_option`] takes, for error messages.
    #[doc(hidden)]
    pub fn options() -> impl Iterator<Item = &'static str> {
        Section::words().chain(["filter=GLOB", "sort=COLUMN", "cutoff=SIZE"])
    }
}

/// One part of a report's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Section {
    /// The tree of passes, as their scopes nested.
    Passes,
    /// Passes by name wherever they ran, rolled up on `/`.
    Flat,
    /// The `kbytesAllocated.details` and `segmentAllocation.details` counters of Eclipse OMR.
    Omr,
    /// Each pass's bytes per call, and its worst units.
    Units,
    /// Count, allocated, released and most live bytes of each type.
    Types,
    /// Each pass's self bytes by type.
    TypesByPass,
    /// Count, bytes and share of each type in each named region, and in all of them.
    TypesByRegion,
    /// The pass, unit and regions that held the overall peak.
    Peak,
    /// How segment bytes were used at the peak.
    Waste,
    /// Live bytes over the run.
    Timeline,
    /// The attached statistics.
    Statistics,
}

const SECTIONS: [(&str, &[Section]); 13] = {
    use Section::*;
    [
        ("passes", &[Passes]),
        ("flat", &[Flat]),
        ("omr", &[Omr]),
        ("units", &[Units]),
        ("types", &[Types, TypesByPass, TypesByRegion]),
        ("types-overall", &[Types]),
        ("types-by-pass", &[TypesByPass]),
        ("types-by-region", &[TypesByRegion]),
        ("peak", &[Peak]),
        ("waste", &[Waste]),
        ("timeline", &[Timeline]),
        ("statistics", &[Statistics]),
        ("all", Section::ALL),
    ]
};

impl Section {
    /// Every section.
    pub const ALL: &[Section] = &[
        Self::Passes,
        Self::Flat,
        Self::Omr,
        Self::Units,
        Self::Types,
        Self::TypesByPass,
        Self::TypesByRegion,
        Self::Peak,
        Self::Waste,
        Self::Timeline,
        Self::Statistics,
    ];

    /// The options that add sections to a view.
    #[doc(hidden)]
    pub fn words() -> impl Iterator<Item = &'static str> {
        SECTIONS.into_iter().map(|(word, _)| word)
    }
}

/// The order of a row's children. Figures sort largest first, and ties break by name.
///
/// It parses from a column's heading, such as `self` or `peak`, or from `order` or `name`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sort {
    /// As first seen.
    #[default]
    Order,
    /// By name.
    Name,
    /// By [`Row::calls`](crate::Row::calls).
    Calls,
    /// By [`Row::allocated`](crate::Row::allocated).
    Allocated,
    /// By [`Row::self_allocated`](crate::Row::self_allocated).
    SelfAllocated,
    /// By [`Row::retained`](crate::Row::retained).
    Retained,
    /// By [`Row::peak`](crate::Row::peak).
    Peak,
    /// By [`Row::segment_bytes`](crate::Row::segment_bytes).
    SegmentBytes,
    /// By [`Row::time`](crate::Row::time).
    Time,
}

const SORTS: [(&str, Sort); 9] = [
    ("order", Sort::Order),
    ("name", Sort::Name),
    ("calls", Sort::Calls),
    ("allocated", Sort::Allocated),
    ("self", Sort::SelfAllocated),
    ("retained", Sort::Retained),
    ("peak", Sort::Peak),
    ("segments", Sort::SegmentBytes),
    ("time", Sort::Time),
];

impl FromStr for Sort {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let found = SORTS.iter().find(|(word, _)| *word == text);
        found.map(|&(_, sort)| sort).ok_or_else(|| {
            let valid = SORTS.map(|(word, _)| word).join(", ");
            ParseError(format!("cannot sort by {text:?}; use one of {valid}"))
        })
    }
}

/// Text that is not a valid [`Sort`] or [`Threshold`]. The message says what would be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(pub(crate) String);

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}
