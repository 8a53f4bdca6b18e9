//! What changed between two reports, by source line.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::figure::Figure;
use super::moved_lines::partners;
use super::sides::Sides;
use crate::model::order::Order;
use crate::model::report::run;
use crate::model::sites::LookThrough;
use crate::model::stacks::{Blocks, SiteFigures};
use crate::{Report, Row, Site};

/// A change is taken for real if it is this many standard deviations of the sampling.
const DEVIATIONS: f64 = 3.0;

/// For sampling, each block counts as this many bytes more.
const BLOCK_BYTES: f64 = 16.0;

/// A source line, with its figures in each report.
#[derive(Clone, Debug)]
pub struct SiteChange {
    /// As the new report has it, unless it went.
    pub site: Site,
    /// All zero on a side that does not have the line.
    pub figures: Sides<SiteFigures>,
    sampling: Sampling,
}

/// How the lines of two reports were sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampling {
    pub(crate) interval: u64,
    /// The new report goes on from the old one, so it still has the samples of that.
    pub(crate) is_continued: bool,
}

impl Sampling {
    /// `None` unless both reports have sites.
    pub(crate) fn of(reports: Sides<&Report>) -> Option<Self> {
        // A save in a run's first second leaves the lines out.
        let has_lines = |report: &Report| {
            let is_whole = !report.is_cut_short() || report.rows().is_empty();
            is_whole || report.walk().any(|(_, row)| !row.figures.sites.is_empty())
        };
        let intervals = reports.map(|it| run(it).site_interval.filter(|_| has_lines(it))).both()?;
        let is_continued = is_later_in_one_run(reports);
        Some(Self { interval: intervals.old.max(intervals.new), is_continued })
    }

    /// The variance of the estimate of some blocks' bytes, or of their count.
    fn variance(self, blocks: Blocks, of_count: bool) -> f64 {
        let (bytes, count) = (blocks.bytes as f64, blocks.count as f64);
        let interval = self.interval.saturating_sub(1) as f64;
        if count == 0.0 {
            return if of_count { 0.0 } else { bytes * interval };
        }
        // One sample stands for this many blocks. A large block is always sampled.
        let size = (bytes / count).min(2.0 * interval);
        let weight = interval / (size + BLOCK_BYTES);
        count * weight * if of_count { 1.0 } else { size * size }
    }

    /// Whether two estimates differ by no more than chance explains.
    fn are_alike(self, old: Blocks, new: Blocks) -> bool {
        let variance = self.variance(old, false) + self.variance(new, false);
        old.bytes.abs_diff(new.bytes) as f64 <= DEVIATIONS * variance.sqrt()
    }
}

/// Whether both reports are of one run, and the new one was taken later.
pub(crate) fn is_later_in_one_run(reports: Sides<&Report>) -> bool {
    let origins = reports.map(|report| run(report).origin).both();
    origins.is_some_and(|Sides { old, new }| old.id == new.id && old.sequence < new.sequence)
}

impl SiteChange {
    /// The line's part of a figure. Peaks and retained bytes go by the bytes held.
    pub fn amounts(&self, figure: Figure) -> Sides<i128> {
        let amount = |it: Blocks| if figure == Figure::Requests { it.count } else { it.bytes };
        self.figures.map(|figures| amount(figure.of_line(&figures)).into())
    }

    /// What the line allocated between two reports of one run.
    pub(crate) fn allocated_meanwhile(&self) -> Blocks {
        let mut figures = self.figures.new;
        if self.sampling.is_continued {
            figures.remove(&self.figures.old);
        }
        figures.allocated
    }

    /// How far the figure has moved beyond what sampling explains, with its sign.
    pub(crate) fn sure_rise(&self, figure: Figure) -> i128 {
        let variance = |blocks| self.sampling.variance(blocks, figure == Figure::Requests);
        let Sides { old, new } = self.figures.map(|it| variance(figure.of_line(&it)));
        let mut both = old + new;
        if self.sampling.is_continued {
            // Samples that both reports have cancel. That leaves at most the new ones and those that
            // have ended, which are as many as the new ones less the rise.
            both = both.min((2.0 * variance(self.allocated_meanwhile()) - (new - old)).abs());
        }
        let rise = self.amounts(figure).rise();
        rise.signum() * (rise.abs() - (DEVIATIONS * both.sqrt()) as i128).max(0)
    }

    /// Of the bytes that the line allocated between two reports of one run, the share by which its
    /// held bytes rose.
    pub(crate) fn kept_share(&self) -> f64 {
        let rise = self.amounts(Figure::HeldAtEnd).rise().max(0) as f64;
        rise / (self.allocated_meanwhile().bytes as f64).max(rise).max(1.0)
    }
}

/// Every line of some rows' own bytes, on either side.
pub(crate) fn pair_lines(rows: Sides<Vec<&Row>>, mut sampling: Sampling) -> Vec<SiteChange> {
    let Sides { old, new } = rows.map(|rows| {
        LookThrough::default().lines(rows.iter().flat_map(|row| row.figures.sites.iter()), 0)
    });
    let partners = if sampling.is_continued {
        let places = HashMap::<_, usize>::from_iter(new.iter().map(Site::place).zip(0..));
        let partners = Vec::from_iter(old.iter().map(|site| places.get(&site.place()).copied()));
        // After `take_report`, allocated bytes start afresh. The remainder may lose stacks anyway.
        sampling.is_continued = old.iter().zip(&partners).all(|(site, at)| {
            site.frame().is_none() || site.bytes() <= at.map_or(0, |at| new[at].bytes())
        });
        partners
    } else {
        let are_alike = |old: &Site, new: &Site| {
            sampling.are_alike(old.figures.allocated, new.figures.allocated)
        };
        partners(Sides { old: &old, new: &new }, are_alike)
    };
    let change = |site, old, new| SiteChange { site, figures: Sides { old, new }, sampling };
    let none = SiteFigures::default();
    let mut changes =
        Vec::from_iter(new.iter().map(|site| change(site.clone(), none, site.figures)));
    for (site, partner) in old.into_iter().zip(partners) {
        let old = site.figures;
        match partner {
            Some(at) => changes[at].figures.old = old,
            None => changes.push(change(site, old, none)),
        }
    }
    changes
}

/// Keeps the lines in which one of the figures surely changed, with the largest change first.
pub(crate) fn rank_by(lines: &mut Vec<SiteChange>, figures: &[Figure]) {
    let furthest = |line: &SiteChange| {
        figures.iter().map(|&it| it.weigh(line.sure_rise(it)).abs()).max().unwrap_or(0)
    };
    lines.retain(|line| furthest(line) > 0);
    lines.order_by_key(|line| Reverse(furthest(line)));
}

/// Keeps the lines that surely hold more than before, with the likeliest leak first.
///
/// A report may be taken in the middle of a job, whose memory is then newly held too. But such a line
/// has freed nearly all else that it allocated, so each rise is weighted by the share that was kept.
pub(crate) fn rank_as_leaks(lines: &mut Vec<SiteChange>) {
    lines.retain(|line| line.sure_rise(Figure::HeldAtEnd) > 0);
    let weight = |line: &SiteChange| line.sure_rise(Figure::HeldAtEnd) as f64 * line.kept_share();
    lines.order_by(|a, b| weight(b).total_cmp(&weight(a)));
}

/// The line among `own`, those of some passes, that accounts for a fair part of their `rise`.
///
/// A line's bytes may only have changed passes, as when a later pass refills a cache. So a line's
/// rise counts only as far as it has risen in `all` passes together.
pub(crate) fn line_behind(
    figure: Figure,
    rise: i128,
    own: &[SiteChange],
    all: &[SiteChange],
) -> Option<Site> {
    let all = HashMap::<_, _>::from_iter(all.iter().rev().map(|line| (line.site.place(), line)));
    let netted = own.iter().map(|line| (line, *all.get(&line.site.place()).unwrap_or(&line)));
    let rise_of = |line: &SiteChange| line.amounts(figure).rise();
    let moved: i128 = netted
        .clone()
        .map(|(own, net)| rise_of(own).max(0) - rise_of(net).clamp(0, rise_of(own).max(0)))
        .sum();
    let sure =
        |&(own, net): &(&SiteChange, &SiteChange)| own.sure_rise(figure).min(net.sure_rise(figure));
    let (own, net) = netted.filter(|it| sure(it) > 0).max_by_key(sure)?;
    (4 * rise_of(own).min(rise_of(net)) >= rise - moved).then(|| own.site.clone())
}
