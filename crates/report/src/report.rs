//! The report itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter;

use crate::row::{merge_maxima, merge_rows};
use crate::{Peak, Row, RowKind, Statistics, Track, TypeKey, record};

/// What one or more profiles recorded, as plain data.
///
/// It displays as a table of passes; [`display`](Self::display) gives the other views.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(crate) rows: Vec<Row>,
    pub(crate) peak: Option<Peak>,
    pub(crate) most_live: BTreeMap<TypeKey, u64>,
    pub(crate) tracks: Vec<Track>,
    pub(crate) statistics: Statistics,
}

impl Report {
    /// The top-level rows: passes in the order first seen, then the other kinds.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The pass at `path`, which has one name per nesting level.
    pub fn pass(&self, path: &[&str]) -> Option<&Row> {
        let mut found = None;
        for &name in path {
            let siblings = found.map_or(self.rows(), Row::children);
            found = Some(siblings.iter().find(|row| row.key() == (RowKind::Pass, name))?);
        }
        found
    }

    /// Every row with its depth (0 at the top level), each parent just before its children.
    pub fn walk(&self) -> impl Iterator<Item = (usize, &Row)> {
        walk(&self.rows)
    }

    /// The moment at which one family of regions held most live bytes.
    pub fn peak(&self) -> Option<&Peak> {
        self.peak.as_ref()
    }

    /// The timeline: one track for each profile that kept one, earliest first.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// The attached statistics. Empty unless [`attach`](Self::attach) was called on this report or
    /// on one merged into it.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// Attaches a snapshot of the process's statistics, to print, save and merge with the passes.
    ///
    /// Merge the workers' reports first: a snapshot in each would be counted once for each. It
    /// replaces any statistics that the report had, since a later snapshot includes an earlier one.
    pub fn attach(&mut self, statistics: Statistics) {
        self.statistics = statistics;
    }

    /// Adds the figures of `other`. The result is the same in whatever order reports are merged.
    ///
    /// Peaks take the higher of the two, and everything else adds up. Sums stop at `u64::MAX`.
    pub fn merge(&mut self, other: &Report) {
        merge_rows(&mut self.rows, &other.rows);
        let peaks = self.peak.iter().chain(&other.peak);
        self.peak = peaks.min_by_key(|peak| (Reverse(peak.live()), &peak.0)).cloned();
        merge_maxima(&mut self.most_live, &other.most_live);
        self.tracks.extend_from_slice(&other.tracks);
        self.tracks.sort_by(|a, b| a.0.cmp(&b.0));
        self.statistics.merge(&other.statistics);
    }
}

#[doc(hidden)]
impl From<record::Report> for Report {
    fn from(mut record: record::Report) -> Self {
        record.tracks.sort();
        Self {
            rows: Row::from_records(record.passes),
            peak: record.peak.map(Peak),
            most_live: record.most_live,
            tracks: record.tracks.into_iter().map(Track).collect(),
            statistics: Statistics::default(),
        }
    }
}

pub(crate) fn walk(rows: &[Row]) -> impl Iterator<Item = (usize, &Row)> {
    let mut levels = vec![rows.iter()];
    iter::from_fn(move || {
        loop {
            if let Some(row) = levels.last_mut()?.next() {
                levels.push(row.children.iter());
                return Some((levels.len() - 2, row));
            }
            levels.pop();
        }
    })
}

/// Every row with the labels of its path, each parent just before its children.
pub fn paths<'a>(rows: &'a [Row], separator: &'a str) -> impl Iterator<Item = (String, &'a Row)> {
    let mut labels = Vec::new();
    walk(rows).map(move |(depth, row)| {
        labels.truncate(depth);
        labels.push(row.label());
        (labels.join(separator), row)
    })
}
