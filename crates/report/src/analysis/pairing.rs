//! Finds each row of a new report in the old one, though passes have been moved, wrapped or split.

use std::collections::{BTreeSet, HashMap};

use super::sides::Sides;
use crate::{Report, Row, RowKind};

/// The index of the pair that holds the two totals.
pub(crate) const ROOT: usize = 0;

/// A row of either report, with its partner in the other if it has one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<'a> {
    pub(crate) rows: Sides<Option<&'a Row>>,
    /// Its parent in the new report, or for a row that went, in the old. It is an earlier pair.
    pub(crate) parent: usize,
    /// Its parent in the old report, if that is another.
    pub(crate) old_parent: Option<usize>,
}

impl<'a> Pair<'a> {
    pub(crate) fn key(&self) -> (RowKind, &'a str) {
        self.rows.new.or(self.rows.old).map(Row::key).unwrap_or_default()
    }

    pub(crate) fn came_or_went(&self) -> bool {
        self.rows.both().is_none()
    }
}

/// The total and then every row, each with the index of its parent.
fn flatten(report: &Report) -> Vec<(&Row, usize)> {
    let (mut rows, mut around) = (vec![(report.total_row(), ROOT)], vec![ROOT]);
    for (depth, row) in report.walk() {
        around.truncate(depth + 1);
        around.push(rows.len());
        rows.push((row, around[depth]));
    }
    rows
}

/// The totals, then the rows of the new report, then those that went.
///
/// Rows with the same path are partners. Any other pass takes the free one of its name that is
/// nearest in bytes, and the rows nested in those two are then paired by their paths from there.
pub(crate) fn pair_rows<'a>(reports: Sides<&'a Report>) -> Vec<Pair<'a>> {
    let Sides { old, new } = reports.map(flatten);
    let places =
        old.iter().enumerate().skip(1).map(|(at, (row, parent))| ((*parent, row.key()), at));
    let places: HashMap<_, _> = places.collect();
    let in_place = |partners: &[Option<usize>], at: usize| {
        let (row, parent) = new[at];
        places.get(&(partners[parent]?, row.key())).copied()
    };

    let mut partners = vec![Some(ROOT)];
    (1..new.len()).for_each(|at| partners.push(in_place(&partners, at)));
    let mut pair_of_old = vec![None; old.len()];
    let paired = partners.iter().enumerate().filter_map(|(at, partner)| Some((at, (*partner)?)));
    paired.for_each(|(at, partner)| pair_of_old[partner] = Some(at));

    let entry = |at: usize| (old[at].0.key(), old[at].0.allocated(), at);
    let mut free: BTreeSet<_> =
        (0..old.len()).filter(|&at| pair_of_old[at].is_none()).map(entry).collect();
    for (at, (row, _)) in new.iter().enumerate() {
        if partners[at].is_some() {
            continue;
        }
        let wanted = (row.key(), row.allocated(), 0);
        let nearest = [free.range(wanted..).next(), free.range(..wanted).next_back()]
            .into_iter()
            .flatten()
            .filter(|(key, ..)| *key == row.key() && row.kind() == RowKind::Pass)
            .min_by_key(|(_, bytes, _)| bytes.abs_diff(row.allocated()));
        let in_place = in_place(&partners, at).filter(|&partner| pair_of_old[partner].is_none());
        partners[at] = in_place.or(nearest.map(|&(.., partner)| partner));
        if let Some(partner) = partners[at] {
            free.remove(&entry(partner));
            pair_of_old[partner] = Some(at);
        }
    }

    let mut gone = new.len()..;
    let pair_of_old =
        Vec::from_iter(pair_of_old.into_iter().filter_map(|pair| pair.or_else(|| gone.next())));
    let present = new.iter().zip(partners).map(|(&(row, parent), partner)| {
        let partner = partner.map(|partner| old[partner]);
        let old_parent = partner.map(|(_, parent)| pair_of_old[parent]).filter(|&it| it != parent);
        Pair {
            rows: Sides { old: partner.map(|(row, _)| row), new: Some(row) },
            parent,
            old_parent,
        }
    });
    let went = old.iter().zip(&pair_of_old).filter(|&(_, &pair)| pair >= new.len());
    let went = went.map(|(&(row, parent), _)| Pair {
        rows: Sides { old: Some(row), new: None },
        parent: pair_of_old[parent],
        old_parent: None,
    });
    present.chain(went).collect()
}

/// Works out what the old report would have shown if its passes had been nested as the new one's.
#[derive(Clone, Debug)]
pub(crate) struct Regrouping {
    /// Sets of pairs among which work may have changed hands.
    groups: Vec<Vec<usize>>,
}

impl Regrouping {
    /// Work changes hands among rows of one name whose calls changed. It also does so among the
    /// rows that came or went under one parent, and that parent itself: a pass that is renamed, cut
    /// out of its parent or folded into it. At the top level, the outside row is the parent.
    pub(crate) fn new(pairs: &[Pair<'_>]) -> Self {
        let is_outside = |pair: &Pair<'_>| pair.key().0 == RowKind::Outside;
        let outside = pairs.iter().position(is_outside).unwrap_or(ROOT);
        let (mut by_name, mut by_parent) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let mut anchors = vec![outside; pairs.len()];
        for (at, pair) in pairs.iter().enumerate().skip(1).filter(|(_, pair)| !is_outside(pair)) {
            let calls = pair.rows.map(|row| row.map(Row::calls));
            if calls.old != calls.new {
                by_name.entry(pair.key()).or_default().push(at);
            }
            anchors[at] = if pair.came_or_went() { anchors[pair.parent] } else { at };
            if pair.came_or_went() {
                by_parent.entry(anchors[at]).or_insert_with(|| vec![anchors[at]]).push(at);
            }
        }
        // No pair is in two groups of one kind, so the maps' order does not matter.
        Self { groups: by_name.into_values().chain(by_parent.into_values()).collect() }
    }

    /// The old amount of each pair, nested rows included, for a figure that adds up.
    pub(crate) fn baselines(&self, pairs: &[Pair<'_>], read: impl Fn(&Row) -> i128) -> Vec<i128> {
        let own = |row: &Row| read(row) - row.children().iter().map(&read).sum::<i128>();
        let mut amounts =
            Vec::from_iter(pairs.iter().map(|pair| pair.rows.map(|row| row.map_or(0, own))));
        amounts[ROOT] = Sides::default();
        for group in &self.groups {
            // What some rows lost is handed to those that gained, as far as it goes.
            let total = |sign: i128| -> i128 {
                group.iter().map(|&at| (sign * amounts[at].rise()).max(0)).sum()
            };
            let handed = total(1).min(total(-1));
            for sign in [1, -1] {
                let mut left = handed;
                for &at in group.iter().rev() {
                    let part = (sign * amounts[at].rise()).clamp(0, left);
                    amounts[at].old += sign * part;
                    left -= part;
                }
            }
        }
        for (at, pair) in pairs.iter().enumerate().skip(1).rev() {
            amounts[pair.parent].old += amounts[at].old;
        }
        amounts.into_iter().map(|amount| amount.old).collect()
    }
}
