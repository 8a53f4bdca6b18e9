//! The columns of a row. Text, sorting, CSV and the page all take them from here.

use std::cmp::Reverse;
use std::str::FromStr;

use super::{kb, millis};
use crate::model::{Error, Memory, MemoryFigures, Order, Row, Site, SiteFigures, list};

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// What a user sorts by.
    pub word: &'static str,
    pub heading: &'static str,
    /// Its name in CSV.
    pub field: &'static str,
    /// `count`, `bytes` or `nanos`.
    pub unit: &'static str,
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

    /// A row's figure as tables show it: sizes in kB, times in ms, and blank if it was not recorded.
    pub(crate) fn show(&self, row: &Row) -> String {
        let Some(figure) = (self.read)(row) else { return String::new() };
        match self.unit {
            "count" => figure.to_string(),
            "nanos" => millis(figure),
            _ if figure < 0 => format!("-{}", kb(-figure as u64)),
            _ => kb(figure as u64),
        }
    }
}

/// Makes a [`Column`] and a [`Sort`] of each line. The figure's expression may use `?`.
macro_rules! columns {
    ($row:ident; $($sort:ident $word:literal $heading:literal $field:literal $unit:ident $memory:ident $figure:expr;)*) => {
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
            /// Lines by [`Site::temporary`]. Rows stay as first seen.
            Temporary,
            $(#[doc = concat!("By `", stringify!($figure), "`, of a [`Row`]. Its word is `", $word, "`.")] $sort,)*
        }

        pub const COLUMNS: &[Column] = &[$(Column {
            word: $word,
            heading: $heading,
            field: $field,
            unit: stringify!($unit),
            memory: $memory,
            sort: Sort::$sort,
            read: |$row| Some($figure.into()),
        }),*];
    };
}

const BOTH: Option<Memory> = None;
const HEAP: Option<Memory> = Some(Memory::Heap);
const REGIONS: Option<Memory> = Some(Memory::Regions);

columns! { row;
    // sort              word               heading          field                   unit  memory
    Calls               "calls"            "calls"          "calls"                 count BOTH    row.calls();
    Allocated           "allocated"        "allocated"      "allocated"             bytes BOTH    row.allocated();
    SelfAllocated       "self"             "self"           "self_allocated"        bytes BOTH    row.self_allocated();
    Retained            "retained"         "retained"       "retained"              bytes BOTH    row.retained();
    Peak                "peak"             "peak"           "peak"                  bytes BOTH    row.peak();
    HeldAtPeak          "held-at-peak"     "held at peak"   "held_at_peak"          bytes BOTH    row.held_at_peak()?;
    HeldAtEnd           "held-at-end"      "held at end"    "held_at_end"           bytes BOTH    row.held_at_end()?;
    Adopted             "adopted"          "adopted"        "adopted"               bytes BOTH    row.adopted();
    Requests            "requests"         "requests"       "requests"              count BOTH    row.requests()?;
    HeapAllocated       "heap-allocated"   "allocated"      "heap_allocated"        bytes HEAP    row.heap()?.allocated();
    HeapSelfAllocated   "heap-self"        "self"           "heap_self_allocated"   bytes HEAP    row.heap()?.self_allocated();
    HeapRetained        "heap-retained"    "retained"       "heap_retained"         bytes HEAP    row.heap()?.retained();
    HeapPeak            "heap-peak"        "peak"           "heap_peak"             bytes HEAP    row.heap()?.peak();
    HeapCalls           "heap-calls"       "requests"       "heap_calls"            count HEAP    row.heap()?.requests()?;
    RegionAllocated     "region-allocated" "allocated"      "region_allocated"      bytes REGIONS row.regions().allocated();
    RegionSelfAllocated "region-self"      "self"           "region_self_allocated" bytes REGIONS row.regions().self_allocated();
    RegionRetained      "region-retained"  "retained"       "region_retained"       bytes REGIONS row.regions().retained();
    RegionPeak          "region-peak"      "peak"           "region_peak"           bytes REGIONS row.regions().peak();
    RegionCalls         "region-calls"     "requests"       "region_calls"          count REGIONS row.regions().requests()?;
    SegmentPeak         "segment-peak"     "segment peak"   "segment_peak"          bytes REGIONS row.segment_peak()?;
    SegmentBytes        "segments"         "segments taken" "segment_bytes"         bytes REGIONS row.segment_bytes();
    Time                "time"             "ms"             "wall_nanos"            nanos BOTH    row.figures.nanos?;
    ResidentRise        "resident"         "resident rise"  "resident_rise"         bytes BOTH    row.resident_rise()?;
    MappedRise          "mapped"           "mapped files"   "mapped_rise"           bytes BOTH    row.figures.mapped_rise?;
}

impl Sort {
    #[doc(hidden)]
    pub fn column(self) -> Option<&'static Column> {
        COLUMNS.iter().find(|column| column.sort == self)
    }

    /// Sorts siblings, each of which `row` finds in an item.
    pub(crate) fn apply<T>(self, items: &mut [T], row: fn(&T) -> &Row) {
        let column = self.column();
        let rank = |it: &T| (row(it).kind(), Reverse(column.map(|of| (of.read)(row(it)))));
        if column.is_some() || self == Self::Name {
            items.order_by(|a, b| (rank(a), row(a).name()).cmp(&(rank(b), row(b).name())));
        }
    }

    /// Sorts lines that come with most bytes first, which then breaks ties.
    pub(crate) fn apply_to_lines(self, lines: &mut [Site]) {
        match self {
            Self::Name => lines.order_by(|a, b| a.place().cmp(&b.place())),
            _ => lines.order_by_key(|line| Reverse(self.of_stack(&line.figures))),
        }
    }

    /// The nearest figure that a stack or a line has.
    #[doc(hidden)]
    pub fn of_stack(self, of: &SiteFigures) -> u64 {
        match (self, self.column().and_then(|column| column.memory)) {
            (Self::Order | Self::HeldAtPeak | Self::Peak, _) => of.held_at_peak.bytes,
            (Self::HeldAtEnd | Self::Retained, _) => of.held_at_end.bytes,
            (Self::Requests | Self::Calls, _) => of.allocated.count,
            (Self::Temporary, _) => of.temporary.bytes,
            (Self::HeapCalls, _) => of.heap.count,
            (Self::RegionCalls, _) => of.allocated.count.saturating_sub(of.heap.count),
            (_, HEAP) => of.heap.bytes,
            (_, REGIONS) => of.allocated.bytes.saturating_sub(of.heap.bytes),
            (_, BOTH) => of.allocated.bytes,
        }
    }

    /// A row's part of a figure that adds up, without the rows nested in it, or 0 if it was not recorded.
    #[doc(hidden)]
    pub fn of_self(self, row: &Row) -> u64 {
        let (own, held) = (&row.figures, row.figures.self_held.unwrap_or_default());
        let requests = |of: MemoryFigures| of.self_requests.unwrap_or(0);
        match self {
            Self::HeldAtPeak => held.at_peak,
            Self::HeldAtEnd => held.at_end,
            Self::Requests => requests(own.regions).saturating_add(own.heap.map_or(0, requests)),
            Self::Temporary => own.sites.total().temporary.bytes,
            Self::ResidentRise => row.own_part(Row::resident_rise).unwrap_or(0),
            _ => row.self_allocated(),
        }
    }
}

impl FromStr for Sort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut all = vec![("order", Self::Order), ("name", Self::Name)];
        COLUMNS.iter().for_each(|it| all.push((it.word, it.sort)));
        all.push(("temporary", Self::Temporary));
        let valid = list(all.iter().map(|it| it.0.to_owned())).join(", ");
        let found = all.iter().find(|it| it.0.eq_ignore_ascii_case(text)).map(|it| it.1);
        found.ok_or_else(|| Error(format!("cannot sort by {text:?}; use one of {valid}")))
    }
}
