//! Filtering, cutting off and sorting rows.

use std::cmp::Reverse;

use crate::report::walk;
use crate::size::sum;
use crate::{Report, Row, RowKind, Sort, View, glob, record};

impl Report {
    /// All rows as one: calls, bytes and time add up, and the peak is the overall peak.
    ///
    /// It has no name, children, units or types.
    pub fn total(&self) -> Row {
        let all = || self.walk().map(|(_, row)| row);
        let highest = all().map(Row::peak).chain(self.peak().map(|peak| peak.live())).max();
        let own = record::Pass {
            calls: sum(all().map(Row::calls)),
            self_allocated: sum(all().map(Row::self_allocated)),
            self_segment_bytes: sum(all().map(|row| row.own.self_segment_bytes)),
            retained: self.rows.iter().map(Row::retained).fold(0, i64::wrapping_add),
            peak: highest.unwrap_or(0),
            nanos: self.rows.iter().filter_map(|row| row.own.nanos).reduce(u64::saturating_add),
            marks: all().flat_map(Row::marks).collect(),
            ..record::Pass::default()
        };
        Row::new(own, Vec::new())
    }

    /// The top-level rows as `view` filters, cuts off and sorts them.
    ///
    /// What it leaves out goes into [`RowKind::Remainder`] rows, so the figures still add up.
    pub fn select(&self, view: &View) -> Vec<Row> {
        view.select_among(&self.rows, false, sum(self.rows.iter().map(Row::allocated)))
    }
}

impl View {
    /// `matched` says that a row around these has passed the filters for them.
    fn select_among(&self, rows: &[Row], matched: bool, whole: u64) -> Vec<Row> {
        let (mut kept, mut folded) = (Vec::new(), Vec::new());
        for row in rows {
            if self.cuts(row.allocated, whole) {
                folded.push(row);
                continue;
            }
            let matched = matched || self.matches(row);
            let children = self.select_among(&row.children, matched, whole);
            if matched || children.iter().any(|child| child.kind() != RowKind::Remainder) {
                kept.push(Row { own: row.own.clone(), children, ..*row });
            } else {
                folded.push(row);
            }
        }
        self.sort.apply(&mut kept);
        kept.extend((!folded.is_empty()).then(|| remainder(&folded)));
        kept
    }

    pub(crate) fn matches(&self, row: &Row) -> bool {
        let mut globs = self.filters.iter();
        self.filters.is_empty()
            || (row.kind() == RowKind::Pass && globs.any(|glob| glob::matches(glob, row.name())))
    }

    pub(crate) fn cuts(&self, bytes: u64, whole: u64) -> bool {
        self.cutoff.is_some_and(|cutoff| cutoff.compare(bytes, whole).is_lt())
    }
}

/// One childless row for `rows` and everything in them.
fn remainder(rows: &[&Row]) -> Row {
    let mut own = record::Pass::remainder();
    for row in rows {
        own.absorb_levels(&row.own);
        own.absorb_self(&row.own);
        walk(&row.children).for_each(|(_, nested)| own.absorb_self(&nested.own));
    }
    Row::new(own, Vec::new())
}

impl Sort {
    pub(crate) fn apply(self, rows: &mut [Row]) {
        let figure: fn(&Row) -> i128 = match self {
            Self::Order => return,
            Self::Name => |_| 0,
            Self::Calls => |row| row.calls().into(),
            Self::Allocated => |row| row.allocated().into(),
            Self::SelfAllocated => |row| row.self_allocated().into(),
            Self::Retained => |row| row.retained().into(),
            Self::Peak => |row| row.peak().into(),
            Self::SegmentBytes => |row| row.segment_bytes().into(),
            Self::Time => |row| row.own.nanos.unwrap_or(0).into(),
        };
        let rank = |row: &Row| (row.kind(), Reverse(figure(row)));
        rows.sort_by(|a, b| (rank(a), a.name()).cmp(&(rank(b), b.name())));
    }
}
