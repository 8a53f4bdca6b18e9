//! Which line of a new report each line of an old one has become.
//!
//! An edit moves every line below it in the file by the same distance. So the lines of a file are
//! paired in the way that needs fewest edits: a line keeps its number, unless the lines below it
//! agree that it has moved.

use std::collections::HashMap;
use std::{iter, mem};

use super::Sides;
use crate::model::{Order, Site};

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
pub(super) fn partners(
    lines: Sides<&[Site]>,
    are_alike: impl Fn(&Site, &Site) -> bool,
) -> Vec<Option<usize>> {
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
                let score = from.score + PAIR + if are_alike(old, new) { ALIKE } else { 0 };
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
fn function(site: &Site) -> (Option<&str>, &str) {
    let name = site.function();
    (site.file(), site.line().and(name.rsplit("::").next()).unwrap_or(name))
}
