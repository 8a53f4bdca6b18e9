//! What changed between two reports, by source line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figure::Figure;
use super::sides::Sides;
use crate::Site;
use crate::model::order::Order;
use crate::model::stacks::SiteFigures;

/// How many of a function's lines, each way, may be taken for one that an edit has moved.
const NEIGHBOURS: usize = 16;

/// A source line, with its figures in each report.
#[derive(Clone, Debug)]
pub struct SiteChange {
    /// As the new report has it, unless it went.
    pub site: Site,
    /// All zero on a side that does not have the line.
    pub figures: Sides<SiteFigures>,
}

impl SiteChange {
    /// The line's part of a figure. Peaks and retained bytes go by the bytes held.
    pub fn amounts(&self, figure: Figure) -> Sides<i128> {
        self.figures.map(|figures| figure.of_line(&figures).into())
    }
}

/// Whether two estimates, from one sample in `interval` bytes, differ by more than chance explains.
pub(crate) fn differ(bytes: Sides<i128>, interval: u64) -> bool {
    let variance = (bytes.old + bytes.new) as f64 * interval.saturating_sub(1) as f64;
    bytes.rise().abs() as f64 > 3.0 * variance.sqrt()
}

/// Every line of either side, with the largest change in bytes first.
pub(crate) fn pair_lines(sites: Sides<Vec<Site>>, interval: u64) -> Vec<SiteChange> {
    let mut functions = BTreeMap::<_, Sides<Vec<&Site>>>::new();
    for site in &sites.old {
        functions.entry((site.file(), site.function())).or_default().old.push(site);
    }
    for site in &sites.new {
        functions.entry((site.file(), site.function())).or_default().new.push(site);
    }
    let mut changes = Vec::new();
    for mut lines in functions.into_values() {
        lines.old.order_by_key(|site| site.line());
        lines.new.order_by_key(|site| site.line());
        let mut before = vec![SiteFigures::default(); lines.new.len()];
        for (old, partner) in lines.old.iter().zip(partners(&lines, interval)) {
            match partner {
                Some(at) => before[at] = old.figures,
                None => changes.push(change(old, old.figures, SiteFigures::default())),
            }
        }
        changes
            .extend(lines.new.iter().zip(before).map(|(new, old)| change(new, old, new.figures)));
    }
    changes.order_by_key(|change| Reverse(change.amounts(Figure::Allocated).rise().abs()));
    changes
}

fn change(site: &Site, old: SiteFigures, new: SiteFigures) -> SiteChange {
    SiteChange { site: site.clone(), figures: Sides { old, new } }
}

/// For each old line of one function, the index of the new line that it became.
///
/// An edit moves every line below it. So lines with the same bytes are paired first, the largest
/// choosing first. Each of the others is then looked for where its neighbour's move would put it.
fn partners(lines: &Sides<Vec<&Site>>, interval: u64) -> Vec<Option<usize>> {
    let Sides { old, new } = lines;
    let number = |site: &Site| i64::from(site.line().unwrap_or(0));
    let (mut partners, mut is_taken) = (vec![None; old.len()], vec![false; new.len()]);
    let near = |at: usize| at.saturating_sub(NEIGHBOURS)..new.len().min(at + NEIGHBOURS);

    let mut largest_first = Vec::from_iter(0..old.len());
    largest_first.order_by_key(|&at| Reverse(old[at].bytes()));
    for at in largest_first {
        let bytes =
            |other: usize| Sides { old: old[at], new: new[other] }.map(|it| it.bytes().into());
        let alike = near(at).filter(|&other| !is_taken[other] && !differ(bytes(other), interval));
        partners[at] = alike.min_by_key(|&other| (number(new[other]) - number(old[at])).abs());
        partners[at].inspect(|&other| is_taken[other] = true);
    }

    let first_lines = old.first().zip(new.first());
    let mut shift = first_lines.map_or(0, |(old, new)| number(new) - number(old));
    for (at, partner) in partners.iter_mut().enumerate() {
        let at_line = |line| near(at).find(|&other| !is_taken[other] && number(new[other]) == line);
        let line = number(old[at]);
        *partner = partner.or_else(|| at_line(line + shift)).or_else(|| at_line(line));
        if let Some(other) = *partner {
            (is_taken[other], shift) = (true, number(new[other]) - line);
        }
    }
    partners
}
