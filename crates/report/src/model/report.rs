//! The report itself.

use std::{env, mem};

use regionscope_tally::Uncounted;

use super::{
    Cached, Extent, LookThrough, MAX_FRAMES, Mark, Memory, Merged, Notice, Order, Peak, Row,
    RowKind, Run, Site, Statistics, Target, Tidy, Track, fold, stacks_of, walk,
};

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
    pub(crate) tracks: Vec<Track>,
    pub(crate) run: Run,
    pub(crate) total: Cached<Row>,
}

impl Report {
    /// The top-level rows: passes in the order first seen, then the other kinds.
    pub fn rows(&self) -> &[Row] {
        self.recorded.rows.get()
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

    /// The same without the depths.
    pub(crate) fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.walk().map(|(_, row)| row)
    }

    /// All rows as one: calls, bytes and time add up, and the peaks are those of the whole run.
    ///
    /// It has no name, children, units, types or sites.
    pub fn total(&self) -> Row {
        self.total_row().clone()
    }

    pub(crate) fn total_row(&self) -> &Row {
        self.recorded.total.get(|| self.add_up())
    }

    fn add_up(&self) -> Row {
        let mut figures = fold(self.rows());
        let run = run(self);
        (figures.regions.peak, figures.peak) = (run.regions_peak, run.regions_peak);
        figures.segment_peak = figures.segment_peak.and(Some(run.segment_peak));
        figures.resident_peak = figures.resident_rise.and(run.resident_peak);
        figures.heap.iter_mut().for_each(|heap| heap.peak = run.heap_peak);
        match self.peak().filter(|peak| peak.extent != Extent::Family) {
            Some(peak) => figures.peak = peak.live,
            // An older report of a plain profile has only a peak for each kind.
            None if run.heap_peak > 0 => {
                figures.peak = run.regions_peak.saturating_add(run.heap_peak);
                if run.regions_peak > 0 {
                    figures.marks.insert(Mark::PeakBound);
                }
            }
            None => {}
        }
        Row::new(RowKind::Pass, figures)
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
        LookThrough::default().lines(stacks_of(self.all_rows()), MAX_FRAMES)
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
            let (mut rows, mut more) = (other.rows().to_vec(), run(other).clone());
            if recorded.run.is_same(&more) {
                let (kept, mut own) =
                    (recorded.run.moments(&more), mem::take(&mut recorded.rows).take());
                own.iter_mut().for_each(|row| row.keep_held(kept));
                rows.iter_mut().for_each(|row| row.keep_held(kept.others()));
                rows.extend(own);
                recorded.run.keep_held(kept);
                more.keep_held(kept.others());
            }
            recorded.rows.append(rows);
            recorded.run.merge(more);
            for track in other.tracks() {
                recorded
                    .tracks
                    .insert(recorded.tracks.partition_point(|it| it < track), track.clone());
            }
            recorded.total = Cached::default();
        });
        self.statistics.merge(&other.statistics);
    }
}

/// What a report knows of the run as a whole.
pub fn run(report: &Report) -> &Run {
    &report.recorded.run
}

/// The kinds of memory that the program used. There is always one.
pub fn memories(report: &Report) -> &'static [Memory] {
    let total = report.total_row();
    match (total.heap(), total.regions().is_used() || total.segment_bytes() > 0) {
        (None, _) => &[Memory::Regions],
        (Some(_), false) => &[Memory::Heap],
        (Some(_), true) => &[Memory::Heap, Memory::Regions],
    }
}

/// Changes what a report knows of its run. Whatever `change` puts there, it must have allocated itself.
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
        let (pointer_width, arch, os) = (usize::BITS, env::consts::ARCH, env::consts::OS);
        self.finish_for(|| {
            (!is_empty).then(|| Target { pointer_width, arch: arch.into(), os: os.into() })
        })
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
        let (rows, mut tracks, mut run) = (Row::tidy(self.rows), self.tracks, self.run);
        tracks.order_by(Ord::cmp);
        run.open.order_by(Ord::cmp);
        if !rows.is_empty() {
            run.runs = run.runs.max(1);
            let lacks_heap = rows.iter().all(|row| row.heap().is_none());
            run.notices.extend(lacks_heap.then_some(Notice::NoHeap));
            let lacks_holders = rows.iter().all(|row| row.held_at_peak().is_none());
            run.notices.extend(lacks_holders.then_some(Notice::NoHolders));
        }
        Recorded { rows: Merged::new(rows), tracks, run, total: Cached::default() }
    }
}
