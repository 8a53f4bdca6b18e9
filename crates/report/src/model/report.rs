//! The report itself.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use regionscope_tally::Uncounted;

use super::cached::Cached;
use super::figures::sum;
use super::keys::{RowKind, TypeKey};
use super::merged::{Item, Merged};
use super::peak::{Peak, PeakRecord};
use super::row::{Pass, Row};
use super::run::{Notices, Process, Run, Shared, Target};
use super::sites::{Site, by_line};
use super::statistics::Statistics;
use super::timeline::{Track, TrackRecord};
use super::tree::walk;

/// What one or more profiles recorded, as plain data.
///
/// It displays as a table of passes; [`display`](Self::display) gives the other views.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// A report does not show up in the heap figures of the next one.
    pub(crate) recorded: Uncounted<Recorded>,
    pub(crate) statistics: Statistics,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Recorded {
    pub(crate) rows: Merged<Row>,
    pub(crate) tracks: Merged<Track>,
    pub(crate) run: Run,
    pub(crate) shared: Shared,
    pub(crate) total: Cached<Row>,
}

impl Report {
    /// The top-level rows: passes in the order first seen, then the other kinds.
    pub fn rows(&self) -> &[Row] {
        &self.recorded.rows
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
        walk(self.rows())
    }

    /// The moment at which one family of regions held most live bytes. For a `ProcessProfile`, that
    /// is all the regions of one thread.
    pub fn peak(&self) -> Option<&Peak> {
        run(self).peak.as_ref()
    }

    /// The heap and region bytes of all threads together when the report was taken. Only a
    /// `ProcessProfile` knows them. A merge keeps those of the report with the higher peak.
    pub fn process_live(&self) -> Option<u64> {
        run(self).process.as_ref().map(|process| process.live)
    }

    /// The most that [`process_live`](Self::process_live) has been.
    pub fn process_peak(&self) -> Option<u64> {
        run(self).process.as_ref().map(|process| process.peak)
    }

    /// The [sites](Row::sites) of all rows together, largest first.
    pub fn sites(&self) -> Vec<Site> {
        by_line(self.walk().flat_map(|(_, row)| row.figures.detail.sites.iter()))
    }

    /// The timeline: one track for each profile that kept one, earliest first.
    pub fn tracks(&self) -> &[Track] {
        &self.recorded.tracks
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
        self.recorded.change(|recorded| recorded.merge(&other.recorded));
        self.statistics.merge(&other.statistics);
    }
}

/// What a report knows of the run as a whole.
pub fn run(report: &Report) -> &Run {
    &report.recorded.run
}

/// Notes that the work of this many workers is missing from a report.
pub fn note_workers_out(report: &mut Report, workers: u64) {
    report.recorded.change(|recorded| recorded.run.notices.workers_out = workers);
}

impl Recorded {
    fn merge(&mut self, other: &Self) {
        let mut rows = other.rows.to_vec();
        if self.rows.is_unused() {
            self.shared = other.shared;
        } else if !rows.is_empty() {
            let has_heap = |row: &Row| row.figures.heap.is_some();
            self.run.notices.partial_heap |=
                self.rows.any().map(has_heap) != Some(has_heap(&rows[0]));
            remove_shared(&mut rows, other.shared);
            if self.shared != Shared::default() {
                let mut own = self.rows.take();
                remove_shared(&mut own, mem::take(&mut self.shared));
                Row::tidy(&mut own);
                self.rows = Merged::new(own);
            }
        }
        self.rows.append(rows);
        self.tracks.append(other.tracks.to_vec());
        self.run.merge(&other.run);
        self.total = Cached::default();
    }
}

/// Takes the shared part out of the outside row, and drops the row if that leaves it blank.
fn remove_shared(rows: &mut Vec<Row>, shared: Shared) {
    let outside = rows.iter().rposition(|row| row.kind == RowKind::Outside);
    let Some(index) = outside.filter(|_| shared != Shared::default()) else { return };
    let own = &mut rows[index].figures;
    own.self_allocated = own.self_allocated.saturating_sub(shared.allocated);
    own.self_segment_bytes = own.self_segment_bytes.saturating_sub(shared.segment_bytes);
    own.retained = own.retained.wrapping_sub(shared.retained);
    own.peak = own.peak.min(own.self_allocated);
    // Which of its types were shared is not known.
    if sum(own.detail.types.values().map(|tally| tally.allocated)) > own.self_allocated {
        own.detail.types.clear();
    }
    let has_heap =
        own.heap.as_ref().is_some_and(|heap| (heap.self_allocated, heap.retained) != (0, 0));
    let is_blank = (own.self_allocated, own.self_segment_bytes, own.retained) == (0, 0, 0);
    // A report's only row stays, so that no later merge takes the result for an empty report.
    if is_blank && !has_heap && own.marks.iter().next().is_none() && rows.len() > 1 {
        rows.remove(index);
    }
}

/// A report as the recorder makes it, in any order. [`Run`] explains the fields that it shares.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Record {
    /// The top-level rows.
    pub passes: Vec<Pass>,
    pub peak: Option<PeakRecord>,
    pub most_live: BTreeMap<TypeKey, u64>,
    pub tracks: Vec<TrackRecord>,
    pub heap_peak: u64,
    pub process: Option<Process>,
    pub notices: Notices,
    pub site_interval: Option<u64>,
    pub shared: Shared,
}

impl Record {
    /// The report of this program. The record must have been made inside `uncounted`.
    pub fn finish(self) -> Report {
        // A profile that recorded nothing gives the default report.
        let is_empty = self.passes.is_empty();
        self.finish_for(|| (!is_empty).then(Target::current))
    }

    /// The report of a program that was built for `target`.
    pub fn finish_for(self, target: impl FnOnce() -> Option<Target>) -> Report {
        let recorded = Uncounted::new(|| {
            let Self {
                passes,
                peak,
                most_live,
                tracks,
                heap_peak,
                process,
                notices,
                site_interval,
                shared,
            } = self;
            let mut rows = passes.into_iter().map(Pass::into_row).collect();
            let mut tracks = tracks.into_iter().map(Track).collect();
            Row::tidy(&mut rows);
            Track::tidy(&mut tracks);
            let (peak, targets) = (peak.map(Peak), BTreeSet::from_iter(target()));
            let run = Run { peak, most_live, heap_peak, process, notices, site_interval, targets };
            Recorded {
                rows: Merged::new(rows),
                tracks: Merged::new(tracks),
                run,
                shared,
                total: Cached::default(),
            }
        });
        Report { recorded, statistics: Statistics::default() }
    }
}
