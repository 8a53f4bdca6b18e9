//! Works out each [`Comparison`] of a diff, with its noise as measured by running the program several times.

use std::collections::{BTreeMap, HashMap};

use super::{Comparison, Diff, Figure, SHARED, Sides, WHOLE};
use crate::model::{
    Footprint, Map, Mark, NOTABLE_RISE, Order, Report, Row, TOTAL, change_run, label, run, sum,
};

/// A share is taken of at least this many bytes, and of at least this part of the run's total.
const SMALLEST_BASE: i128 = 8 << 10;
const SMALLEST_PART: i128 = 50;
/// Chance passes the noise of a total's figure one time in 120. Passes are many, so it passes that of
/// a pass's one time in 2,000. These are the same odds in standard deviations.
const TOTAL_ODDS: f64 = 2.4;
const PASS_ODDS: f64 = 3.3;
/// A region's next segment is at most a page more than all before it, up to the largest.
const PAGE: i128 = 4 << 10;
const LARGEST_SEGMENT: i128 = 2 << 20;

impl Diff<'_> {
    /// For each entry that others are a [part of](super::Entry::part_of), the figures of them all together.
    #[inline]
    pub(super) fn wholes(&self) -> HashMap<(usize, Figure), Sides<Series>> {
        let mut wholes = HashMap::new();
        for (at, entry) in self.entries.iter().enumerate() {
            let Some(host) = entry.part_of else { continue };
            for &figure in Figure::ALL.iter().filter(|figure| figure.adds_up()) {
                let whole = wholes.entry((host, figure)).or_insert_with(|| self.read(host, figure));
                *whole =
                    whole.as_ref().zip(self.read(at, figure)).map(|(own, part)| added(own, &part));
            }
        }
        wholes
    }

    /// Whether both reports recorded the figure.
    #[inline]
    pub(crate) fn has(&self, figure: Figure) -> bool {
        let has = |report: &Report| figure.read(report.total_row(), self.with_heap).is_some();
        has(self.reports.new) && (has(self.reports.old) || self.reports.old.rows().is_empty())
    }

    /// Whether both reports are of repeated runs.
    pub(crate) fn has_repeats(&self) -> bool {
        self.runs().old > 1 && self.runs().new > 1
    }

    /// Repeats are of heap and regions together.
    fn runs(&self) -> Sides<u64> {
        self.reports.map(|report| if self.with_heap { run(report).repeats.max(1) } else { 1 })
    }

    #[inline]
    fn read(&self, at: usize, figure: Figure) -> Sides<Series> {
        let entry = &self.entries[at];
        let label = || entry.path.last().map_or(TOTAL.into(), |key| key.0.label(key.1));
        self.reports.zip(self.runs()).zip(entry.rows.as_ref()).map(|((report, runs), rows)| {
            let saved = (runs > 1).then(|| run(report).varied.get(&label())?.get(&figure.word()));
            match saved.flatten().filter(|it| it.len() as u64 == runs) {
                Some(amounts) => amounts.iter().map(|&it| it.into()).collect(),
                None => vec![figure.of_rows(rows, self.with_heap)],
            }
        })
    }

    /// `None` if the reports did not record the figure alike.
    #[inline]
    pub(crate) fn compare(&self, at: usize, figure: Figure) -> Option<Comparison> {
        let (entry, peaks) = (&self.entries[at], self.reports.map(Report::peak).both());
        // A process's peak is no match for a plain profile's, nor for an older report's of one family.
        let is_unlike = peaks.is_some_and(|peaks| peaks.old.extent != peaks.new.extent);
        if !self.has(figure) || (at, figure, is_unlike) == (WHOLE, Figure::Peak, true) {
            return None;
        }
        let mut own = self.read(at, figure);
        // An upper bound cannot show growth over a true peak, but the larger of its parts can.
        let is_bound =
            self.any_row(at, |row| row.figures.marks.iter().any(|it| it == Mark::PeakBound));
        if figure == Figure::Peak && is_bound.new && !is_bound.old && self.with_heap {
            let kinds = entry.rows.new.iter().flat_map(|it| [it.heap(), Some(it.regions())]);
            own.new = vec![kinds.flatten().map(|it| it.peak()).max().unwrap_or(0).into()];
        }
        let whole = self.wholes.get(&(entry.part_of.unwrap_or(at), figure)).unwrap_or(&own);
        let means = |series: &Sides<Series>| series.as_ref().map(mean);
        let (amounts, z) = (means(&own), if at == WHOLE { TOTAL_ODDS } else { PASS_ODDS });
        let whole_rise = means(whole).rise();
        let mut net_rise = amounts.rise().min(whole_rise);
        // What one pass leaves behind, a later one may free. So only the run's own rise is growth.
        // Likewise, a saving in one pass leaves a later one more of the resident peak to raise.
        if matches!(figure, Figure::Retained | Figure::Resident) {
            net_rise = net_rise.min(means(&self.read(WHOLE, figure)).rise());
        }
        // Such a pass has no peak of its own in the other report. The one around it is judged.
        if !figure.adds_up() && entry.part_of.is_some() {
            net_rise = 0;
        }
        if matches!(figure, Figure::Retained | Figure::HeldAtEnd | Figure::HeldAtPeak) {
            net_rise -= self.moved_to_regions(at);
        }
        let widen = |(least, most): (i128, i128), &it: &i128| (least.min(it), most.max(it));
        let noise = |series| noise(series, self.runs(), z);
        Some(Comparison {
            figure,
            amounts,
            ranges: own.as_ref().map(|it| it.iter().fold((it[0], it[0]), widen)),
            noise: noise(&own).max(noise(whole)).max(self.error(at, figure, amounts)),
            base: mean(&whole.old),
            net_rise,
            whole_rise,
            floor: self.floor(figure),
            doubt: self.doubt(at, figure),
        })
    }

    pub(crate) fn any_row(&self, at: usize, test: impl Fn(&Row) -> bool) -> Sides<bool> {
        self.entries[at].rows.as_ref().map(|rows| rows.iter().any(|row| test(row)))
    }

    /// Bytes that left the heap for a region stay until it is reset. Allocated bytes and the peak show
    /// whether the move cost anything.
    #[inline]
    fn moved_to_regions(&self, at: usize) -> i128 {
        let rise = |read: fn(&Row) -> u64| {
            let sum = |rows: &Vec<&Row>| rows.iter().map(|row| i128::from(read(row))).sum();
            self.entries[at].rows.as_ref().map(sum).rise()
        };
        let left_heap = -rise(|row| row.heap().map_or(0, |heap| heap.self_allocated()));
        left_heap.min(rise(|row| row.regions().self_allocated())).max(0)
    }

    /// How far the two amounts may differ only because of how the figure is measured.
    #[inline]
    fn error(&self, at: usize, figure: Figure, amounts: Sides<i128>) -> i128 {
        let runs = self.reports.map(run);
        // A report's margin is passed one time in 20, and a diff has many rows. Twice the joint margin
        // is passed one time in 10,000. Held bytes are scaled to an exact total.
        let joint = |margins: Sides<u64>| match at {
            WHOLE => 0,
            _ => (2.0 * (margins.old as f64).hypot(margins.new as f64)) as i128,
        };
        match figure {
            Figure::HeldAtPeak => joint(runs.map(|run| run.margin.at_peak)),
            Figure::HeldAtEnd => joint(runs.map(|run| run.margin.at_end)),
            Figure::Peak => {
                let has_both =
                    |it: &Row| it.regions().is_used() && it.heap().is_some_and(|it| it.is_used());
                let bounds = runs.zip(self.any_row(at, has_both));
                let bounds = bounds.map(|(run, is_so)| if is_so { run.peak_bound } else { 0 });
                bounds.old.max(bounds.new).into()
            }
            // How much of the code is resident depends on the system's cache of files, and what the
            // profiler takes on when it happened to save.
            Figure::Resident => {
                let own = |it: Footprint| {
                    sum([it.profiler.unwrap_or(0), it.earlier_symbols, it.mapped / 8])
                };
                sum([NOTABLE_RISE, own(runs.old.footprint).max(own(runs.new.footprint))]).into()
            }
            // Segments come in steps. A few more bytes in use can take one as large as all before it.
            Figure::Segments => {
                let rows = self.entries[at].rows.as_ref();
                let more = rows.map(|rows| Figure::Peak.of_rows(rows, false)).rise();
                if more > 0 { more + (amounts.old + more + PAGE).min(LARGEST_SEGMENT) } else { 0 }
            }
            _ => 0,
        }
    }

    #[inline]
    fn floor(&self, figure: Figure) -> i128 {
        let total = self.reports.old.total_row();
        let whole = match figure {
            Figure::Allocated | Figure::Requests => figure.read(total, true).unwrap_or(0),
            Figure::Resident => return figure.read(total, true).unwrap_or(0).max(SMALLEST_BASE),
            _ => total.peak().into(),
        };
        SMALLEST_BASE.max(figure.weigh(whole) / SMALLEST_PART)
    }

    #[inline]
    fn doubt(&self, at: usize, figure: Figure) -> Option<&'static str> {
        let of_run = self.reports.map(|report| report.peak().is_some_and(|peak| peak.is_shared));
        let is_shared = match figure {
            Figure::HeldAtPeak | Figure::Resident => of_run,
            _ if figure.adds_up() || self.entries[at].part_of.is_some() => return None,
            _ if at == WHOLE => of_run,
            // Peaks do not add up, so the old one says nothing of a pass that has gained work.
            _ if self.entries[at].has_gained_work => return Some("another pass moved into it"),
            _ => self.any_row(at, |row| row.figures.peak_is_shared),
        };
        ((is_shared.old || is_shared.new) && !self.has_repeats()).then_some(SHARED)
    }
}

impl Report {
    /// One report for several runs of a program on one input: that of the run with the median peak,
    /// with what each [`Figure`] was in all of them. A [`Gate`](crate::Gate) then tells growth
    /// from chance. `regionscope run --repeat` saves such a report.
    ///
    /// If a run was cut short, its report is returned as it is. A merge drops the other runs' figures.
    pub fn of_repeats(reports: impl IntoIterator<Item = Report>) -> Report {
        let mut reports = Vec::from_iter(reports);
        reports.order_by_key(|report| report.total_row().peak());
        if let Some(at) = reports.iter().position(Report::is_cut_short) {
            return reports.swap_remove(at);
        } else if reports.len() < 2 {
            return reports.pop().unwrap_or_default();
        }
        let mut names = BTreeMap::<String, Vec<Vec<&Row>>>::new();
        for (at, report) in reports.iter().enumerate() {
            let rows = report.walk().map(|(_, row)| (label(row), row));
            for (name, row) in rows.chain([(TOTAL.into(), report.total_row())]) {
                names.entry(name).or_insert_with(|| vec![Vec::new(); reports.len()])[at].push(row);
            }
        }
        let mut varied = Map::<_, Map<_, _>>::default();
        for (name, runs) in &names {
            for figure in Figure::ALL {
                let amounts = runs.iter().map(|rows| figure.of_rows(rows, true));
                let amounts = amounts.map(|it| it.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
                let amounts = Vec::from_iter(amounts);
                if amounts.iter().any(|&it| it != amounts[0]) {
                    *varied.entry(name.clone()).entry(figure.word()) = amounts;
                }
            }
        }
        let (repeats, mut median) = (reports.len() as u64, reports.swap_remove(reports.len() / 2));
        change_run(&mut median, |run| (run.repeats, run.varied) = (repeats, varied.clone()));
        median
    }
}

/// What a figure was in each of a report's runs. A figure that did not vary has one amount, which stands for all.
pub(crate) type Series = Vec<i128>;

fn mean(series: &Series) -> i128 {
    series.iter().sum::<i128>() / series.len() as i128
}

/// Two figures of the same runs together.
#[inline]
fn added(own: &Series, more: &Series) -> Series {
    (0..own.len().max(more.len())).map(|at| own[at % own.len()] + more[at % more.len()]).collect()
}

/// How far the two means may differ by chance, by Student's t-test. The difference is as rare as a
/// normal one of `z` standard deviations.
///
/// Asking for a gap between the ranges would be simpler, but one odd run then hides real growth.
fn noise(series: &Sides<Series>, runs: Sides<u64>, z: f64) -> i128 {
    let Sides { old, new } = runs.map(|runs| runs as f64);
    let freedom = (old + new - 2.0).max(2.0);
    let squares = |of: &Series| of.iter().map(|&it| ((it - mean(of)) as f64).powi(2)).sum::<f64>();
    let variance = (squares(&series.old) + squares(&series.new)) / freedom;
    // This is close to the quantile of Student's t, which allows for a variance that few runs have shown.
    let t = (freedom * (z * z * (freedom - 1.5) / (freedom - 1.0).powi(2)).exp_m1()).sqrt();
    (t * (variance * (1.0 / old + 1.0 / new)).sqrt()) as i128
}
