//! Works out each [`Comparison`] of a diff.

use std::collections::HashMap;

use super::by_name::{Entry, TOTAL, by_name};
use super::change::{Comparison, Doubt};
use super::figure::Figure;
use super::noise::{Series, noise};
use super::repeats::varied;
use super::sides::Sides;
use crate::model::figures::NOTABLE_RISE;
use crate::model::name;
use crate::model::report::run;
use crate::model::run::Footprint;
use crate::{Mark, Report, Row};

/// A share is taken of at least this many bytes, and of at least this part of the run's total.
const SMALLEST_BASE: i128 = 8 << 10;
const SMALLEST_PART: i128 = 50;
/// Chance passes the noise of a total's figure one time in 120. Passes are many, so it passes that of
/// a pass's one time in 2,000. These are the same odds in standard deviations.
const TOTAL_DEVIATIONS: f64 = 2.4;
const PASS_DEVIATIONS: f64 = 3.3;
/// A region's next segment is at most a page more than all before it, up to the largest.
const PAGE: i128 = 4 << 10;
const LARGEST_SEGMENT: i128 = 2 << 20;

/// Two reports by name.
#[derive(Clone, Debug)]
pub(crate) struct Measured<'a> {
    reports: Sides<&'a Report>,
    pub(crate) entries: Vec<Entry<'a>>,
    /// The heap is compared only if both reports counted it.
    pub(crate) with_heap: bool,
    /// For an entry that others are a [part of](Entry::part_of), the figures of them all together.
    wholes: HashMap<(usize, Figure), Sides<Series>>,
}

fn means(series: &Sides<Series>) -> Sides<i128> {
    series.as_ref().map(Series::mean)
}

impl<'a> Measured<'a> {
    pub(crate) fn new(reports: Sides<&'a Report>) -> Self {
        let with_heap = reports.old.rows().is_empty() || reports.old.total_row().heap().is_some();
        let mut this =
            Self { reports, entries: by_name(reports), with_heap, wholes: HashMap::new() };
        let mut wholes = HashMap::new();
        for (at, entry) in this.entries.iter().enumerate() {
            let Some(host) = entry.part_of else { continue };
            for &figure in Figure::ALL.iter().filter(|figure| figure.adds_up()) {
                let whole = wholes.entry((host, figure)).or_insert_with(|| this.read(host, figure));
                let part = this.read(at, figure);
                whole.old.add(&part.old);
                whole.new.add(&part.new);
            }
        }
        this.wholes = wholes;
        this
    }

    /// Whether both reports recorded the figure.
    pub(crate) fn has(&self, figure: Figure) -> bool {
        let has = |report: &Report| figure.read(report.total_row(), self.with_heap).is_some();
        has(self.reports.new) && (has(self.reports.old) || self.reports.old.rows().is_empty())
    }

    /// Whether both reports are of repeated runs.
    pub(crate) fn has_repeats(&self) -> bool {
        self.with_heap && run(self.reports.old).repeats > 1 && run(self.reports.new).repeats > 1
    }

    fn read(&self, at: usize, figure: Figure) -> Sides<Series> {
        let entry = &self.entries[at];
        let label = || entry.path.last().map_or(name::TOTAL.into(), |key| key.0.label(key.1));
        self.reports.zip(entry.rows.as_ref()).map(|(report, rows)| {
            let runs = if self.with_heap { run(report).repeats.max(1) } else { 1 };
            let amounts = if runs > 1 { varied(report, &label(), figure) } else { None };
            Series {
                amounts: amounts.unwrap_or_else(|| vec![figure.of_rows(rows, self.with_heap)]),
                runs,
            }
        })
    }

    /// `None` if the reports did not record the figure alike.
    pub(crate) fn compare(&self, at: usize, figure: Figure) -> Option<Comparison> {
        let (entry, peaks) = (&self.entries[at], self.reports.map(Report::peak).both());
        // A process's peak is no match for a plain profile's, nor for an older report's of one family.
        let is_unlike = peaks.is_some_and(|peaks| peaks.old.extent != peaks.new.extent);
        if !self.has(figure) || (at, figure, is_unlike) == (TOTAL, Figure::Peak, true) {
            return None;
        }
        let mut own = self.read(at, figure);
        // An upper bound cannot show growth over a true peak, but the larger of its parts can.
        let is_bound = self.any_row(at, |row| row.figures.marks.contains(Mark::PeakBound));
        if figure == Figure::Peak && is_bound.new && !is_bound.old && self.with_heap {
            let of_a_kind =
                |row: &&Row| row.regions().peak().max(row.heap().map_or(0, |it| it.peak()));
            own.new.amounts = vec![entry.rows.new.iter().map(of_a_kind).max().unwrap_or(0).into()];
        }
        let whole = self.wholes.get(&(entry.part_of.unwrap_or(at), figure)).unwrap_or(&own);
        let (amounts, z) =
            (means(&own), if at == TOTAL { TOTAL_DEVIATIONS } else { PASS_DEVIATIONS });
        let mut net_rise = amounts.rise().min(means(whole).rise());
        match figure {
            // What one pass leaves behind, a later one may free. So only the run's own rise is growth.
            // Likewise, a saving in one pass leaves a later one more of the resident peak to raise.
            Figure::Retained | Figure::Resident => {
                net_rise = net_rise.min(means(&self.read(TOTAL, figure)).rise())
            }
            // Such a pass has no peak of its own in the other report. The one around it is judged.
            Figure::Peak | Figure::Segments if entry.part_of.is_some() => net_rise = 0,
            _ => {}
        }
        if matches!(figure, Figure::Retained | Figure::HeldAtEnd | Figure::HeldAtPeak) {
            net_rise -= self.moved_to_regions(at);
        }
        Some(Comparison {
            figure,
            amounts,
            ranges: own.as_ref().map(Series::range),
            noise: noise(&own, z).max(noise(whole, z)).max(self.error(at, figure, amounts)),
            base: whole.old.mean(),
            net_rise,
            floor: self.floor(figure),
            doubt: self.doubt(at, figure),
        })
    }

    /// The rise in allocated bytes of an entry together with its parts, or with what it is a part of.
    pub(crate) fn rise_of_whole(&self, at: usize) -> i128 {
        self.compare(at, Figure::Allocated).map_or(0, |own| {
            let host = self.entries[at].part_of.unwrap_or(at);
            self.wholes.get(&(host, own.figure)).map_or(own.amounts, means).rise()
        })
    }

    pub(crate) fn any_row(&self, at: usize, test: impl Fn(&Row) -> bool) -> Sides<bool> {
        self.entries[at].rows.as_ref().map(|rows| rows.iter().any(|row| test(row)))
    }

    /// Bytes that left the heap for a region stay until it is reset. Allocated bytes and the peak show
    /// whether the move cost anything.
    fn moved_to_regions(&self, at: usize) -> i128 {
        let rise = |read: fn(&Row) -> u64| {
            let sum = |rows: &Vec<&Row>| rows.iter().map(|row| i128::from(read(row))).sum();
            self.entries[at].rows.as_ref().map(sum).rise()
        };
        let left_heap = -rise(|row| row.heap().map_or(0, |heap| heap.self_allocated()));
        left_heap.min(rise(|row| row.regions().self_allocated())).max(0)
    }

    /// How far the two amounts may differ only because of how the figure is measured.
    fn error(&self, at: usize, figure: Figure, amounts: Sides<i128>) -> i128 {
        let runs = self.reports.map(run);
        // A report's margin is passed one time in 20, and a diff has many rows. Twice the joint margin
        // is passed one time in 10,000. Held bytes are scaled to an exact total.
        let joint = |margins: Sides<u64>| match at {
            TOTAL => 0,
            _ => (2.0 * (margins.old as f64).hypot(margins.new as f64)) as i128,
        };
        match figure {
            Figure::HeldAtPeak => joint(runs.map(|run| run.margin.at_peak)),
            Figure::HeldAtEnd => joint(runs.map(|run| run.margin.at_end)),
            Figure::Peak => {
                let has_both = |row: &Row| {
                    row.regions().is_used() && row.heap().is_some_and(|it| it.is_used())
                };
                let bounds = runs.zip(self.any_row(at, has_both));
                let bounds =
                    bounds.map(|(run, has_both)| if has_both { run.peak_bound } else { 0 });
                bounds.old.max(bounds.new).into()
            }
            // How much of the code is resident depends on the system's cache of files, and what the
            // profiler takes on when it happened to save.
            Figure::Resident => {
                let own = runs.map(|run| {
                    let Footprint { profiler, earlier_symbols, mapped, .. } = run.footprint;
                    i128::from(profiler.unwrap_or(0))
                        + i128::from(earlier_symbols)
                        + i128::from(mapped / 8)
                });
                i128::from(NOTABLE_RISE) + own.old.max(own.new)
            }
            // Segments come in steps. A few more bytes in use can take one as large as all before it.
            Figure::Segments => {
                let in_use =
                    self.entries[at].rows.as_ref().map(|rows| Figure::Peak.of_rows(rows, false));
                let more = in_use.rise();
                if more > 0 { more + (amounts.old + more + PAGE).min(LARGEST_SEGMENT) } else { 0 }
            }
            _ => 0,
        }
    }

    fn floor(&self, figure: Figure) -> i128 {
        let total = self.reports.old.total_row();
        let whole = match figure {
            Figure::Allocated | Figure::Requests => figure.read(total, true).unwrap_or(0),
            Figure::Resident => return figure.read(total, true).unwrap_or(0).max(SMALLEST_BASE),
            _ => total.peak().into(),
        };
        SMALLEST_BASE.max(figure.weigh(whole) / SMALLEST_PART)
    }

    fn doubt(&self, at: usize, figure: Figure) -> Option<Doubt> {
        let of_run = self.reports.map(|report| report.peak().is_some_and(|peak| peak.is_shared));
        let is_shared = match figure {
            Figure::HeldAtPeak | Figure::Resident => of_run,
            _ if figure.adds_up() || self.entries[at].part_of.is_some() => return None,
            _ if at == TOTAL => of_run,
            _ if self.entries[at].has_gained_work => return Some(Doubt::GainedWork),
            _ => self.any_row(at, |row| row.figures.peak_is_shared),
        };
        ((is_shared.old || is_shared.new) && !self.has_repeats()).then_some(Doubt::Shared)
    }
}
