//! The report itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figures::merge_maxima;
use super::keys::{RowKind, TypeKey};
use super::peak::{Peak, PeakRecord};
use super::row::{Pass, Row, join, walk};
use super::statistics::Statistics;
use super::timeline::{Track, TrackRecord};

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
        self.rows.extend_from_slice(&other.rows);
        join(&mut self.rows);
        let peaks = self.peak.iter().chain(&other.peak);
        self.peak = peaks.min_by_key(|peak| (Reverse(peak.live()), &peak.0)).cloned();
        merge_maxima(&mut self.most_live, &other.most_live);
        self.tracks.extend_from_slice(&other.tracks);
        self.tracks.sort_by(|a, b| a.0.cmp(&b.0));
        self.statistics.merge(&other.statistics);
    }
}

/// A report as the recorder makes it, in any order.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Record {
    /// The top-level rows.
    pub passes: Vec<Pass>,
    pub peak: Option<PeakRecord>,
    /// The most bytes of each type live at once in one family. It is empty without the census.
    pub most_live: BTreeMap<TypeKey, u64>,
    pub tracks: Vec<TrackRecord>,
}

impl Record {
    /// Puts it in order.
    pub fn finish(mut self) -> Report {
        let mut rows = self.passes.into_iter().map(Pass::into_row).collect();
        join(&mut rows);
        self.tracks.sort();
        Report {
            rows,
            peak: self.peak.map(Peak),
            most_live: self.most_live,
            tracks: self.tracks.into_iter().map(Track).collect(),
            statistics: Statistics::default(),
        }
    }
}
