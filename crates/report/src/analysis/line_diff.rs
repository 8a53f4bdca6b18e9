//! What changed between two reports, by source line.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::Site;

/// A line whose bytes differ.
#[derive(Clone, Copy, Debug)]
pub struct SiteChange<'a> {
    /// As the new report has it, unless it went.
    pub site: &'a Site,
    /// Old and new.
    pub bytes: [u64; 2],
}

/// The lines that differ, largest change first.
///
/// An edit moves every line below it. So if a function has as many sites as before, they are paired
/// in order: all of them if they moved equally far, and otherwise those whose bytes are the same.
pub fn site_changes<'a>(old: &'a [Site], new: &'a [Site]) -> Vec<SiteChange<'a>> {
    let mut functions = BTreeMap::<_, [Vec<&Site>; 2]>::new();
    for (side, sites) in [old, new].into_iter().enumerate() {
        for site in sites {
            functions.entry((site.file(), site.function())).or_default()[side].push(site);
        }
    }
    let mut places = BTreeMap::new();
    for mut sides in functions.into_values() {
        sides.iter_mut().for_each(|sites| sites.sort_by_key(|site| site.line()));
        let [old, new] = &sides;
        let pairs = || old.iter().zip(new).filter(|_| old.len() == new.len());
        let shifts = pairs().map(|(old, new)| Some(new.line()?.wrapping_sub(old.line()?)));
        let moved_together = shifts.collect::<BTreeSet<_>>().len() == 1;
        let before = old.iter().enumerate().map(|(index, &site)| {
            let partner = new.get(index).filter(|_| old.len() == new.len());
            let now = partner.filter(|now| moved_together || now.bytes() == site.bytes());
            (now.copied().unwrap_or(site), 0, site.bytes())
        });
        for (site, side, bytes) in before.chain(new.iter().map(|&site| (site, 1, site.bytes()))) {
            let change = places.entry(site.place()).or_insert(SiteChange { site, bytes: [0; 2] });
            change.bytes[side] = change.bytes[side].saturating_add(bytes);
        }
    }
    let mut changes =
        Vec::from_iter(places.into_values().filter(|change| change.bytes[0] != change.bytes[1]));
    changes.sort_by_key(|change| Reverse(change.bytes[0].abs_diff(change.bytes[1])));
    changes
}
