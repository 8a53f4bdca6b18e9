//! What changed between two reports, by source line.

use std::collections::HashMap;
use std::{iter, mem};

use super::{Change, Diff, Figure, Sides};
use crate::model::{Blocks, LookThrough, Order, Report, Row, Site, SiteFigures, run, stacks_of};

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
    fn are_alike(self, old: &Site, new: &Site) -> bool {
        let (old, new) = (old.figures.allocated, new.figures.allocated);
        let variance = self.variance(old, false) + self.variance(new, false);
        old.bytes.abs_diff(new.bytes) as f64 <= DEVIATIONS * variance.sqrt()
    }
}

impl SiteChange {
    fn blocks(&self, figure: Figure) -> Sides<Blocks> {
        self.figures.map(|line| match figure.nearest_of_line() {
            Some(Figure::HeldAtPeak) => line.held_at_peak,
            Some(Figure::HeldAtEnd) => line.held_at_end,
            Some(_) => line.allocated,
            None => Blocks::default(),
        })
    }

    /// The line's part of a figure. Peaks and retained bytes go by the bytes held.
    pub fn amounts(&self, figure: Figure) -> Sides<i128> {
        self.blocks(figure)
            .map(|it| if figure == Figure::Requests { it.count } else { it.bytes }.into())
    }

    /// What the line allocated between two reports of one run.
    #[inline]
    pub(crate) fn allocated_meanwhile(&self) -> Blocks {
        let mut figures = self.figures.new;
        if self.sampling.is_continued {
            figures.remove(&self.figures.old);
        }
        figures.allocated
    }

    /// How far the figure has moved beyond what sampling explains, with its sign.
    #[inline]
    pub(crate) fn sure_rise(&self, figure: Figure) -> i128 {
        let variance = |blocks| self.sampling.variance(blocks, figure == Figure::Requests);
        let Sides { old, new } = self.blocks(figure).map(variance);
        let mut both = old + new;
        if self.sampling.is_continued {
            // Samples that both reports have cancel. That leaves at most the new ones and those that
            // have ended, which are as many as the new ones less the rise.
            both = both.min((2.0 * variance(self.allocated_meanwhile()) - (new - old)).abs());
        }
        let rise = self.amounts(figure).rise();
        rise.signum() * (rise.abs() - (DEVIATIONS * both.sqrt()) as i128).max(0)
    }

    /// The same, as bytes, for the figure that moved furthest.
    #[inline]
    pub(crate) fn furthest(&self, figures: &[Figure]) -> i128 {
        let rises = figures.iter().map(|&it| it.weigh(self.sure_rise(it)));
        rises.max_by_key(|it| it.abs()).unwrap_or(0)
    }

    /// Of the bytes that the line allocated between two reports of one run, the share by which its
    /// held bytes rose.
    #[inline]
    pub(crate) fn kept_share(&self) -> f64 {
        let rise = self.amounts(Figure::HeldAtEnd).rise().max(0) as f64;
        rise / (self.allocated_meanwhile().bytes as f64).max(rise).max(1.0)
    }
}

/// Every line of some rows' own bytes, on either side.
#[inline]
fn pair_lines(rows: Sides<Vec<&Row>>, mut sampling: Sampling) -> Vec<SiteChange> {
    let Sides { old, new } = rows.map(|it| LookThrough::default().lines(&stacks_of(it), 0));
    let partners = if sampling.is_continued {
        let places = HashMap::<_, usize>::from_iter(new.iter().map(Site::place).zip(0..));
        let partners = Vec::from_iter(old.iter().map(|site| places.get(&site.place()).copied()));
        // After `take_report`, allocated bytes start afresh. The remainder may lose stacks anyway.
        sampling.is_continued = old.iter().zip(&partners).all(|(site, at)| {
            site.frame().is_none() || site.bytes() <= at.map_or(0, |at| new[at].bytes())
        });
        partners
    } else {
        partners(Sides { old: &old, new: &new }, sampling)
    };
    let change = |site, old, new| SiteChange { site, figures: Sides { old, new }, sampling };
    let none = SiteFigures::default();
    let mut changes = Vec::from_iter(new.iter().map(|it| change(it.clone(), none, it.figures)));
    for (site, partner) in old.into_iter().zip(partners) {
        let old = site.figures;
        match partner {
            Some(at) => changes[at].figures.old = old,
            None => changes.push(change(site, old, none)),
        }
    }
    changes
}

impl<'a> Diff<'a> {
    /// Whether both reports are of one run, and the new one was taken later.
    fn is_continued(&self) -> bool {
        let origins = self.reports.map(|report| run(report).origin).both();
        origins.is_some_and(|Sides { old, new }| old.id == new.id && old.sequence < new.sequence)
    }

    /// Whether the question is what leaks: the reports are of one run, and no other figure was chosen.
    #[inline]
    pub(crate) fn seeks_leaks(&self) -> bool {
        let is_asked = self.chosen.as_deref().is_none_or(|it| it == [Figure::HeldAtEnd]);
        is_asked && self.is_continued() && self.has(Figure::HeldAtEnd)
    }

    /// `None` unless both reports have sites.
    #[inline]
    pub(crate) fn sampling(&self) -> Option<Sampling> {
        // A save early in a run leaves the lines out.
        let has_lines = |it: &Report| {
            !it.is_cut_short() || it.rows().is_empty() || !stacks_of(it.all_rows()).is_empty()
        };
        let both = self.reports.map(|it| run(it).site_interval.filter(|_| has_lines(it))).both()?;
        Some(Sampling { interval: both.old.max(both.new), is_continued: self.is_continued() })
    }

    /// The figures by which source lines are compared.
    #[inline]
    pub(crate) fn line_figures(&self) -> Vec<Figure> {
        let asked = self.chosen.as_deref().unwrap_or(&[Figure::Allocated, Figure::HeldAtEnd]);
        let is_asked = |it| asked.iter().any(|asked| asked.nearest_of_line() == Some(it));
        Figure::ALL.iter().copied().filter(|&it| is_asked(it) && self.has(it)).collect()
    }

    /// The source lines that differ by more than sampling explains, with all their passes together, and
    /// the largest change or the likeliest leak first. `None` unless both reports have sites.
    ///
    /// A report may be taken in the middle of a job, whose memory is then newly held too. But such a line
    /// has freed nearly all else that it allocated, so a leak is weighted by the share that was kept.
    #[doc(hidden)]
    #[inline]
    pub fn lines(&self) -> Option<Vec<SiteChange>> {
        let (figures, seeks_leaks) = (self.line_figures(), self.seeks_leaks());
        let weight = |line: &SiteChange| match seeks_leaks {
            true => line.sure_rise(Figure::HeldAtEnd) as f64 * line.kept_share(),
            false => line.furthest(&figures).abs() as f64,
        };
        let mut lines = pair_lines(self.kept_rows(), self.sampling()?);
        lines.retain(|line| weight(line) > 0.0);
        // Numbers above zero have the order of their bits.
        lines.largest_first(|line| weight(line).to_bits());
        Some(lines)
    }

    /// The line that grew most in the rows behind a figure, if it accounts for a fair part of the rise.
    ///
    /// A line's bytes may only have changed passes, as when a later pass refills a cache. So its rise
    /// counts only as far as it has risen in all passes together.
    #[inline]
    pub(super) fn line_behind(&self, change: &Change<'a>, figure: Figure) -> Option<Site> {
        let (sampling, rise, entry) =
            (self.sampling()?, change.rise(figure), &self.entries[change.index]);
        let rows = match (change.is_total(), figure.adds_up()) {
            (true, _) => self.kept_rows(),
            (false, true) => entry.rows.clone(),
            _ => entry.largest_rows().map(|it| it.into_iter().flat_map(Row::all_rows).collect()),
        };
        let all = || pair_lines(self.reports.map(|it| it.all_rows().collect()), sampling);
        let all = self.all_lines.get(all);
        let all = HashMap::<_, _>::from_iter(all.iter().rev().map(|it| (it.site.place(), it)));
        let own = pair_lines(rows, sampling);
        let netted = own.iter().map(|line| [line, all.get(&line.site.place()).unwrap_or(&line)]);
        // A line's bytes at a pass's own peak are not recorded, so what it allocated may have to do.
        let nearest =
            figure.nearest_of_line().filter(|&it| it == figure || self.has(Figure::HeldAtEnd));
        let stand_in = (figure == Figure::Peak || nearest.is_none()).then_some(Figure::Allocated);
        nearest.into_iter().chain(stand_in).find_map(|figure| {
            let rises = |lines: [&SiteChange; 2]| lines.map(|it| it.amounts(figure).rise().max(0));
            let moved: i128 = netted.clone().map(rises).map(|[own, net]| (own - net).max(0)).sum();
            let sure = |it: &[&SiteChange; 2]| it[0].sure_rise(figure).min(it[1].sure_rise(figure));
            let most = netted.clone().filter(|it| sure(it) > 0).max_by_key(sure)?;
            (4 * rises(most).into_iter().min()? >= rise - moved).then(|| most[0].site.clone())
        })
    }
}

/// How many of a function's lines, each way, may be taken for one that an edit has moved.
const NEIGHBOURS: usize = 16;

/// What a pair adds to the score of a pairing, what it adds if its bytes are alike too, and what an
/// edit takes away. One pair just pays for one edit, but never for a second that undoes it.
const PAIR: i64 = 20;
const ALIKE: i64 = 10;
const EDIT: i64 = 19;

/// The end of a chain of pairs, by its place in the list of all links.
#[derive(Clone, Copy, Default)]
struct Chain {
    score: i64,
    last: Option<usize>,
}

/// For each old line, the index of the new line that it became.
///
/// An edit moves every line below it in the file by the same distance. So the lines of a file are
/// paired in the way that needs fewest edits: a line keeps its number, unless the lines below it
/// agree that it has moved.
#[inline]
fn partners(lines: Sides<&[Site]>, sampling: Sampling) -> Vec<Option<usize>> {
    let number = |site: &Site| i64::from(site.line().unwrap_or(0));
    let functions = lines.map(|lines| {
        let mut functions = HashMap::<_, Vec<_>>::new();
        let mut in_order = Vec::from_iter(0..lines.len());
        in_order.order_by_key(|&at| lines[at].line());
        in_order.iter().for_each(|&at| functions.entry(function(&lines[at])).or_default().push(at));
        functions
    });
    let mut in_order = Vec::new();
    for (function, of) in &functions.old {
        let others = functions.new.get(function).map_or(&[][..], Vec::as_slice);
        in_order.extend(of.iter().enumerate().map(|(rank, &at)| (at, rank, others)));
    }
    in_order.order_by_key(|&(at, ..)| (lines.old[at].file(), lines.old[at].line(), at));

    let (mut partners, mut is_taken) = (vec![None; lines.old.len()], vec![false; lines.new.len()]);
    for file in in_order.chunk_by(|a, b| lines.old[a.0].file() == lines.old[b.0].file()) {
        // The best chain so far, and the best whose last pair has moved by each distance.
        let mut best = Chain::default();
        let mut by_distance = HashMap::from([(0, best)]);
        let mut links = Vec::<(usize, usize, Option<usize>)>::new();
        for &(at, rank, others) in file {
            let (old, before) = (&lines.old[at], best);
            let near = rank.saturating_sub(NEIGHBOURS)..others.len().min(rank + NEIGHBOURS);
            let unmoved = others.binary_search_by_key(&old.line(), |&it| lines.new[it].line()).ok();
            for other in unmoved.into_iter().chain(near.filter(|&it| Some(it) != unmoved)) {
                let new = &lines.new[others[other]];
                let distance = number(new) - number(old);
                // Lines seldom change their order, so that takes the evidence of their bytes.
                let crosses =
                    before.last.is_some_and(|it| lines.new[links[it].1].line() >= new.line());
                let cost = if crosses { EDIT + ALIKE } else { EDIT };
                let edited = Chain { score: before.score - cost, ..before };
                let continued = by_distance.get(&distance).filter(|it| it.score >= edited.score);
                let from = continued.copied().unwrap_or(edited);
                let score =
                    from.score + PAIR + if sampling.are_alike(old, new) { ALIKE } else { 0 };
                let chain = Chain { score, last: Some(links.len()) };
                links.push((at, others[other], from.last));
                by_distance.insert(distance, chain);
                if score > best.score {
                    best = chain;
                }
            }
        }
        let chain = iter::successors(best.last, |&link| links[link].2);
        for link in Vec::from_iter(chain).into_iter().rev() {
            let (old, new, _) = links[link];
            if !mem::replace(&mut is_taken[new], true) {
                partners[old] = Some(new);
            }
        }
    }
    partners
}

/// A function has its module in its name only where it was not inlined, and that may change.
#[inline]
fn function(site: &Site) -> (Option<&str>, &str) {
    let name = site.function();
    (site.file(), site.line().and(name.rsplit("::").next()).unwrap_or(name))
}
