//! The report itself.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, mem};

use regionscope_tally::{Uncounted, uncounted};

use super::{
    Cached, Extent, Level, LookThrough, MAX_FRAMES, Mark, Memory, Moments, Notice, Order, Peak,
    Row, RowKind, Run, Site, Statistics, Target, Track, fold, list, stacks_of, sum, tidy, walk,
};
use crate::HAS_FIGURES;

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
    rows: Merged,
    pub(crate) tracks: Vec<Track>,
    pub(crate) run: Run,
    pub(crate) total: Cached<Row>,
}

/// The top-level rows, which many merges add to. Tidying them after each would be quadratic. So merges
/// only append, and the rows are tidied when they are read or have doubled.
#[derive(Debug, Default)]
struct Merged {
    tidy: OnceLock<Vec<Row>>,
    /// The rows, while `tidy` is unset.
    untidy: Mutex<Vec<Row>>,
    /// How many more rows, at any depth, may be appended before the next tidying.
    room: usize,
}

impl Merged {
    /// Takes rows that are tidy already.
    fn new(rows: Vec<Row>) -> Self {
        Self { room: walk(&rows).count(), tidy: rows.into(), untidy: Mutex::default() }
    }

    fn take_untidy(&self) -> Vec<Row> {
        mem::take(&mut self.untidy.lock().unwrap_or_else(PoisonError::into_inner))
    }

    #[inline]
    fn append(&mut self, more: Vec<Row>) {
        let mut rows = self.tidy.take().unwrap_or_else(|| self.take_untidy());
        let room = self.room.checked_sub(walk(&more).count());
        rows.extend(more);
        *self = match room {
            Some(room) => Self { tidy: OnceLock::new(), untidy: rows.into(), room },
            None => Self::new(tidy(rows)),
        };
    }

    fn get(&self) -> &[Row] {
        self.tidy.get_or_init(|| uncounted(|| tidy(self.take_untidy())))
    }
}

impl Clone for Merged {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.get().to_vec())
    }
}

impl PartialEq for Merged {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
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
    #[inline]
    pub fn total(&self) -> Row {
        self.total_row().clone()
    }

    pub(crate) fn total_row(&self) -> &Row {
        self.recorded.total.get(|| {
            let (mut figures, run) = (fold(&list(self.rows())), run(self));
            figures.regions.peak = run.regions_peak;
            figures.segment_peak = figures.segment_peak.and(Some(run.segment_peak));
            figures.resident_peak = figures.resident_rise.and(run.resident_peak);
            figures.heap.iter_mut().for_each(|heap| heap.peak = run.heap_peak);
            // An older report of a plain profile has only a peak for each kind.
            let peak = self.peak().filter(|peak| peak.extent != Extent::Family);
            figures.peak = peak.map_or(sum([run.regions_peak, run.heap_peak]), Peak::live);
            if peak.is_none() && run.regions_peak.min(run.heap_peak) > 0 {
                figures.marks.insert(Mark::PeakBound);
            }
            Row::new(RowKind::Pass, figures)
        })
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
        LookThrough::default().lines(&stacks_of(self.all_rows()), MAX_FRAMES)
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
    /// Attach it to one report of a process only, or a merge counts it once for each. It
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
    #[inline]
    pub fn merge(&mut self, other: &Report) {
        self.recorded.change(|Recorded { rows, tracks, run, total }| {
            let (mut more, mut its_run) = (other.rows().to_vec(), other.recorded.run.clone());
            if run.is_same(&its_run) {
                let (kept, mut own) = (run.moments(&its_run), mem::take(rows).get().to_vec());
                let others = Moments { peak: !kept.peak, end: !kept.end };
                own.iter_mut().for_each(|row| row.keep_held(kept));
                more.iter_mut().for_each(|row| row.keep_held(others));
                more.extend(own);
                run.keep_held(kept);
                its_run.keep_held(others);
            }
            rows.append(more);
            run.merge(its_run);
            for track in other.tracks() {
                tracks.insert(tracks.partition_point(|it| it < track), track.clone());
            }
            *total = Cached::default();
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

/// The live bytes of the whole profile at each entry and exit on any track, and at the peak, in order
/// of time. It is empty for a report of format 1 or 2.
#[inline]
pub fn profile_levels(report: &Report) -> Vec<Level<'_>> {
    let level = |time, live, event| Level { time, live, names: None, event };
    let mut levels = Vec::new();
    for track in report.tracks() {
        for (span, ends) in track.spans.iter().filter_map(|span| Some((span, span.profile?))) {
            let (start, end) = track.times(span);
            levels.push(level(start, ends.at_entry, None));
            levels.push(level(end, ends.at_exit, None));
        }
    }
    if let Some(&Peak { micros: Some(micros), live, .. }) = report.peak() {
        levels.push(level(Duration::from_micros(micros), live, Some("peak")));
    }
    levels.order_by(|a, b| a.time.cmp(&b.time));
    levels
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
    #[inline(never)]
    pub fn finish(mut self) -> Report {
        let true = HAS_FIGURES else { return Report::default() };
        let (pointer_width, arch, os) = (usize::BITS, env::consts::ARCH, env::consts::OS);
        let recorded = Uncounted::new(|| {
            // A profile that recorded nothing gives the default report.
            if !self.rows.is_empty() {
                self.run.targets.insert(Target { pointer_width, arch: arch.into(), os: os.into() });
            }
            self.tidy()
        });
        Report { recorded, statistics: Statistics::default() }
    }

    /// Puts the parts in order, and notes what a later merge must know of this run.
    pub(crate) fn tidy(self) -> Recorded {
        let (rows, mut tracks, mut run) = (tidy(self.rows), self.tracks, self.run);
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
