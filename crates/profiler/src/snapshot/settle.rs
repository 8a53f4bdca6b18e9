//! Where the work of threads with no context belongs.
//!
//! While the program runs, a follower's outermost pass opens under the leader's row. But the leader may
//! itself be running one job of many, or the follower may have nothing to do with it. So when the report
//! is made, two rules move such work:
//!
//! - A name that a follower has opened as its outermost pass is a *job*. Jobs, and bytes in no pass, go
//!   beside a job and never inside it.
//! - If a job ever runs at the top level, or outlasts the pass that it began in, all its calls move out
//!   that far.

use regionscope_report::internal::{Map, Set};

use super::gather::RowSum;
use crate::shared::{NodeKind, OUTSIDE, RowId, Rows};

/// Where a node of the recorded tree goes.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    /// The node that it goes under, or for other threads' bytes in no pass, into.
    pub(super) parent: RowId,
    /// If that turns out to be deeper than this, the row around it that has this depth takes its place.
    pub(super) most_depth: u16,
    /// Whether it is there because other threads ran it meanwhile.
    pub(super) is_adopted: bool,
}

/// What is known of all the passes of one name.
#[derive(Default)]
struct Name {
    is_job: bool,
    /// The least depth to which any of them moves out.
    most_depth: Option<u16>,
    /// The rows in which followers have run it.
    homes: Set<RowId>,
}

/// By id. `order` has parents before their children.
pub(super) fn settle(tree: &Rows, order: &[RowId], sums: &[RowSum]) -> Vec<Seat> {
    let (name, sum) = (|row: RowId| tree[row].name.as_str(), |row: RowId| &sums[row as usize]);
    let adopted = || order.iter().copied().filter(|&row| sum(row).lasted_within.is_some());
    let mut names = Map::<&str, Name>::default();
    for row in adopted().filter(|&row| !sum(row).is_phase) {
        names.entry(name(row)).is_job = true;
    }

    // A row's home is the innermost phase around it, or else the passes around it up to the first job.
    let mut homes = vec![OUTSIDE; tree.len()];
    for &row in &order[1..] {
        let parent = tree[row].parent;
        let is_clear =
            homes[parent as usize] == tree[parent].parent && !names.entry(name(parent)).is_job;
        let home = if is_clear || sum(parent).is_phase { parent } else { homes[parent as usize] };
        let lasted_within = sum(row).lasted_within.filter(|&depth| depth < tree[home].depth);
        if let Some(depth) = lasted_within.or((home == OUTSIDE).then_some(0)) {
            let limit = &mut names.entry(name(row)).most_depth;
            *limit = Some(depth.min(limit.unwrap_or(depth)));
        }
        homes[row as usize] = home;
    }

    adopted().for_each(|row| names.entry(name(row)).homes.extend([homes[row as usize]]));
    let seat = |(row, &home): (RowId, &RowId)| match tree[row].kind {
        NodeKind::Meanwhile => Seat { parent: home, most_depth: u16::MAX, is_adopted: true },
        _ if names.entry(name(row)).homes.binary_search(&home).is_ok() => {
            let most_depth = names.entry(name(row)).most_depth.unwrap_or(u16::MAX);
            Seat { parent: home, most_depth, is_adopted: true }
        }
        _ => Seat { parent: tree[row].parent, most_depth: u16::MAX, is_adopted: false },
    };
    (0..).zip(&homes).map(seat).collect()
}
