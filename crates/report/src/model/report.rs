//! The report itself.

use regionscope_tally::Uncounted;

use super::cached::Cached;
use super::keys::RowKind;
use super::merged::{Merged, Tidy};
use super::order::Order;
use super::peak::{Extent, Peak};
use super::row::Row;
use super::run::{Notice, Run, Target};
use super::sites::{LookThrough, Site};
use super::stacks::MAX_FRAMES;
use super::statistics::Statistics;
use super::timeline::Track;
use super::tree::walk;

/// What one or more profiles recorded, as plain data.
///
/// It displays as a summary and a table of the largest passes; [`display`](Self::display) gives the other views.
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

    /// The moment at which heap and regions together held most live bytes: in the whole process for
    /// a `ProcessProfile`, and among the bytes that it saw for a plain `Profile`.
    pub fn peak(&self) -> Option<&Peak> {
        run(self).peak.as_ref()
    }

    /// The heap and region bytes of all threads together when the report was taken. Only a
    /// `ProcessProfile` knows them. A merge keeps those of the report with the higher peak.
    pub fn process_live(&self) -> Option<u64> {
        self.process_peak().map(|_| run(self).footprint.live)
    }

    /// The most that [`process_live`](Self::process_live) has been.
    pub fn process_peak(&self) -> Option<u64> {
        self.peak().filter(|peak| peak.extent == Extent::Process).map(Peak::live)
    }

    /// The most memory that the process had resident, whoever's it was. It is `None` where the
    /// system gives no reading. A merge keeps the highest.
    pub fn resident_peak(&self) -> Option<u64> {
        run(self).resident_peak
    }

    /// Whether the report was taken before its run had finished, as when the process was killed.
    pub fn is_cut_short(&self) -> bool {
        run(self).cut_short.is_some()
    }

    /// The [sites](Row::sites) of all rows together, most bytes first.
    pub fn sites(&self) -> Vec<Site> {
        LookThrough::default()
            .lines(self.walk().flat_map(|(_, row)| row.figures.sites.iter()), MAX_FRAMES)
    }

    /// The timeline: one track for each thread that kept one, earliest first.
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
    /// Held bytes add up too, each run's at its own peak, so their sum can exceed the merged peak.
    ///
    /// The parts that `take_report` makes of one run have one peak and one end. So their bytes held
    /// at the peak are those of the part with the peak, and their bytes held at the end are those of
    /// the latest. Merge a run's parts with each other first, and then with other runs.
    pub fn merge(&mut self, other: &Report) {
        self.recorded.change(|recorded| {
            let mut more = other.rows().to_vec();
            if recorded.run.is_same(run(other)) {
                let (kept, mut own) = (recorded.run.moments(run(other)), recorded.rows.take());
                own.iter_mut().for_each(|row| row.keep_held(kept));
                more.iter_mut().for_each(|row| row.keep_held(kept.others()));
                more.extend(own);
                recorded.rows = Merged::default();
            }
            recorded.rows.append(more);
            recorded.tracks.append(other.tracks().to_vec());
            recorded.run.merge(run(other));
            recorded.total = Cached::default();
        });
        self.statistics.merge(&other.statistics);
    }
}

/// What a report knows of the run as a whole.
pub fn run(report: &Report) -> &Run {
    &report.recorded.run
}

/// Changes what it knows. Whatever `change` puts there, it must have allocated itself.
pub fn change_run(report: &mut Report, change: impl FnOnce(&mut Run)) {
    report.recorded.change(|recorded| change(&mut recorded.run));
}

/// A report as the recorder makes it, with rows and tracks in any order.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The top-level rows.
    pub rows: Vec<Row>,
    pub tracks: Vec<Track>,
    pub run: Run,
}

impl Record {
    /// The report of this program. The record must have been made inside `uncounted`.
    pub fn finish(self) -> Report {
        // A profile that recorded nothing gives the default report.
        let is_empty = self.rows.is_empty();
        self.finish_for(|| (!is_empty).then(Target::current))
    }

    /// The report of a program that was built for `target`.
    pub fn finish_for(mut self, target: impl FnOnce() -> Option<Target>) -> Report {
        let recorded = Uncounted::new(|| {
            self.run.targets.extend(target());
            self.tidy()
        });
        Report { recorded, statistics: Statistics::default() }
    }

    /// Puts the parts in order, and notes what a later merge must know of this run.
    pub(crate) fn tidy(self) -> Recorded {
        let Self { mut rows, mut tracks, mut run } = self;
        Row::tidy(&mut rows);
        Track::tidy(&mut tracks);
        run.open.order();
        if !rows.is_empty() {
            run.runs = run.runs.max(1);
            let lacks_heap = rows.iter().all(|row| row.heap().is_none());
            run.notices.extend(lacks_heap.then_some(Notice::NoHeap));
            let lacks_holders = rows.iter().all(|row| row.held_at_peak().is_none());
            run.notices.extend(lacks_holders.then_some(Notice::NoHolders));
        }
        let (rows, tracks) = (Merged::new(rows), Merged::new(tracks));
        Recorded { rows, tracks, run, total: Cached::default() }
    }
}
