//! The columns of a row. Text, sorting, CSV and the page all take them from here.

use std::cmp::Reverse;
use std::str::FromStr;
use std::time::Duration;

use super::numbers::{millis, signed_kb};
use super::threshold::ParseError;
use crate::model::keys::Memory;
use crate::model::order::Order;
use crate::{Row, Site};

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// What a user sorts by.
    pub word: &'static str,
    pub heading: &'static str,
    /// Its name in CSV.
    pub field: &'static str,
    pub unit: Dimension,
    /// `None` for a figure of both kinds together, or of the scope itself.
    pub memory: Option<Memory>,
    pub sort: Sort,
    /// `None` if it was not recorded.
    pub read: fn(&Row) -> Option<i128>,
}

impl Column {
    /// Whether it covers nested scopes.
    pub fn is_nested(&self) -> bool {
        self.sort != Sort::Calls && self.heading != "self"
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Count,
    Bytes,
    Nanos,
}

impl Dimension {
    /// A figure as tables show it: sizes in kB, and times in ms.
    pub(crate) fn show(self, figure: i128) -> String {
        match self {
            Self::Count => figure.to_string(),
            Self::Bytes => signed_kb(figure),
            Self::Nanos => millis(Duration::from_nanos(figure as u64)),
        }
    }
}

/// Makes a [`Column`] of each line. The figure's expression may use `?`.
macro_rules! columns {
    ($row:ident; $($sort:ident $word:literal $heading:literal $field:literal $unit:ident $memory:ident $figure:expr;)*) => {
        &[$(Column {
            word: $word,
            heading: $heading,
            field: $field,
            unit: Dimension::$unit,
            memory: $memory,
            sort: Sort::$sort,
            read: |$row| Some($figure.into()),
        }),*]
    };
}

const BOTH: Option<Memory> = None;
const HEAP: Option<Memory> = Some(Memory::Heap);
const REGIONS: Option<Memory> = Some(Memory::Regions);

pub const COLUMNS: &[Column] = columns! { row;
    // sort              word               heading          field                   unit  memory
    Calls               "calls"            "calls"          "calls"                 Count BOTH    row.calls();
    Allocated           "allocated"        "allocated"      "allocated"             Bytes BOTH    row.allocated();
    SelfAllocated       "self"             "self"           "self_allocated"        Bytes BOTH    row.self_allocated();
    Retained            "retained"         "retained"       "retained"              Bytes BOTH    row.retained();
    Peak                "peak"             "peak"           "peak"                  Bytes BOTH    row.peak();
    HeldAtPeak          "held-at-peak"     "held at peak"   "held_at_peak"          Bytes BOTH    row.held_at_peak()?;
    HeldAtEnd           "held-at-end"      "held at end"    "held_at_end"           Bytes BOTH    row.held_at_end()?;
    Adopted             "adopted"          "adopted"        "adopted"               Bytes BOTH    row.adopted();
    Requests            "requests"         "requests"       "requests"              Count BOTH    row.requests()?;
    HeapAllocated       "heap-allocated"   "allocated"      "heap_allocated"        Bytes HEAP    row.heap()?.allocated();
    HeapSelfAllocated   "heap-self"        "self"           "heap_self_allocated"   Bytes HEAP    row.heap()?.self_allocated();
    HeapRetained        "heap-retained"    "retained"       "heap_retained"         Bytes HEAP    row.heap()?.retained();
    HeapPeak            "heap-peak"        "peak"           "heap_peak"             Bytes HEAP    row.heap()?.peak();
    HeapCalls           "heap-calls"       "requests"       "heap_calls"            Count HEAP    row.heap()?.requests()?;
    RegionAllocated     "region-allocated" "allocated"      "region_allocated"      Bytes REGIONS row.regions().allocated();
    RegionSelfAllocated "region-self"      "self"           "region_self_allocated" Bytes REGIONS row.regions().self_allocated();
    RegionRetained      "region-retained"  "retained"       "region_retained"       Bytes REGIONS row.regions().retained();
    RegionPeak          "region-peak"      "peak"           "region_peak"           Bytes REGIONS row.regions().peak();
    RegionCalls         "region-calls"     "requests"       "region_calls"          Count REGIONS row.regions().requests()?;
    SegmentPeak         "segment-peak"     "segment peak"   "segment_peak"          Bytes REGIONS row.segment_peak()?;
    SegmentBytes        "segments"         "segments taken" "segment_bytes"         Bytes REGIONS row.segment_bytes();
    Time                "time"             "ms"             "wall_nanos"            Nanos BOTH    row.figures.nanos?;
    ResidentRise        "resident"         "resident rise"  "resident_rise"         Bytes BOTH    row.resident_rise()?;
    MappedRise          "mapped"           "mapped files"   "mapped_rise"           Bytes BOTH    row.figures.mapped_rise?;
};

/// The order of a row's children, and of source lines. Figures sort largest first, and ties break
/// by name.
///
/// It parses from a column's word, such as `self` or `held-at-peak`, or from `order` or `name`.
/// Lines have fewer figures than rows, and sort by the nearest that they have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sort {
    /// Rows as first seen, and lines by [`Site::held_at_peak`].
    #[default]
    Order,
    /// By name.
    Name,
    /// By [`Row::calls`].
    Calls,
    /// By [`Row::allocated`].
    Allocated,
    /// By [`Row::self_allocated`].
    SelfAllocated,
    /// By [`Row::retained`].
    Retained,
    /// By [`Row::peak`].
    Peak,
    /// By [`Row::held_at_peak`].
    HeldAtPeak,
    /// By [`Row::held_at_end`].
    HeldAtEnd,
    /// By [`Row::adopted`].
    Adopted,
    /// By [`Row::requests`].
    Requests,
    /// Lines by [`Site::temporary`]. Rows stay as first seen.
    Temporary,
    /// By [`Row::segment_peak`].
    SegmentPeak,
    /// By [`Row::segment_bytes`].
    SegmentBytes,
    /// By [`Row::time`].
    Time,
    /// By the allocated bytes of [`Row::heap`].
    HeapAllocated,
    /// By the self bytes of [`Row::heap`].
    HeapSelfAllocated,
    /// By the retained bytes of [`Row::heap`].
    HeapRetained,
    /// By the peak of [`Row::heap`].
    HeapPeak,
    /// By the requests of [`Row::heap`].
    HeapCalls,
    /// By the allocated bytes of [`Row::regions`].
    RegionAllocated,
    /// By the self bytes of [`Row::regions`].
    RegionSelfAllocated,
    /// By the retained bytes of [`Row::regions`].
    RegionRetained,
    /// By the peak of [`Row::regions`].
    RegionPeak,
    /// By the requests of [`Row::regions`].
    RegionCalls,
    /// By [`Row::resident_rise`].
    ResidentRise,
    /// By the part of that rise which is code and other mapped files.
    MappedRise,
}

impl Sort {
    pub(crate) fn column(self) -> Option<&'static Column> {
        COLUMNS.iter().find(|column| column.sort == self)
    }

    /// Sorts siblings, each of which `row` finds in an item.
    pub(crate) fn apply<T>(self, items: &mut [T], row: fn(&T) -> &Row) {
        let column = self.column();
        let rank = |row: &Row| (row.kind(), Reverse(column.and_then(|column| (column.read)(row))));
        if column.is_some() || self == Self::Name {
            items
                .order_by(|a, b| (rank(row(a)), row(a).name()).cmp(&(rank(row(b)), row(b).name())));
        }
    }

    /// Sorts lines that come with most bytes first, which then breaks ties.
    pub(crate) fn apply_to_lines(self, lines: &mut [Site]) {
        let figure = |line: &Site| {
            let of = line.figures;
            match self {
                Self::Order | Self::HeldAtPeak | Self::Peak => of.held_at_peak.bytes,
                Self::HeldAtEnd | Self::Retained => of.held_at_end.bytes,
                Self::Requests | Self::Calls => of.allocated.count,
                Self::Temporary => of.temporary.bytes,
                Self::HeapCalls => of.heap.count,
                Self::RegionCalls => of.allocated.count.saturating_sub(of.heap.count),
                _ => match self.column().and_then(|column| column.memory) {
                    HEAP => of.heap.bytes,
                    REGIONS => of.allocated.bytes.saturating_sub(of.heap.bytes),
                    BOTH => of.allocated.bytes,
                },
            }
        };
        match self {
            Self::Name => lines.order_by(|a, b| a.place().cmp(&b.place())),
            _ => lines.order_by_key(|line| Reverse(figure(line))),
        }
    }
}

/// Each order with its word.
fn sorts() -> impl Iterator<Item = (&'static str, Sort)> {
    let figures = COLUMNS.iter().map(|column| (column.word, column.sort));
    let others = [("order", Sort::Order), ("name", Sort::Name)].into_iter();
    others.chain(figures).chain([("temporary", Sort::Temporary)])
}

impl FromStr for Sort {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let found = sorts().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, sort)| sort).ok_or_else(|| {
            let valid = sorts().map(|(word, _)| word).collect::<Vec<_>>().join(", ");
            ParseError(format!("cannot sort by {text:?}; use one of {valid}"))
        })
    }
}
