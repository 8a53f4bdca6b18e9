//! Statistics laid out as a table for each kind, with groups' totals and members' shares.

use std::time::Duration;

use super::numbers::millis;
use crate::model::statistic_value::{self, exact_figures, nanos};
use crate::{Statistic, StatisticValue, Statistics};

/// The statistics of one kind, ready to print as text or HTML.
#[derive(Clone, Debug)]
pub struct KindTable<'a> {
    pub kind: &'static str,
    pub headings: Vec<&'static str>,
    pub rows: Vec<KindRow<'a>>,
}

#[derive(Clone, Debug)]
pub struct KindRow<'a> {
    /// The number of sums that it is in.
    pub depth: usize,
    /// Its name within the innermost of those sums, not yet escaped.
    pub name: &'a str,
    pub statistic: &'a Statistic,
    /// One for each heading.
    pub cells: Vec<String>,
}

/// A kind, its headings, and the one that sums add up.
const KINDS: [(&str, &[&str], usize); 4] = [
    ("counter", &["hits"], 0),
    ("gauge", &["visits", "current", "min", "max", "per visit"], 1),
    ("distribution", &["count", "sum", "mean", "min", "median", "p90", "p99", "max"], 1),
    ("timer", &["calls", "wall ms", "self ms", "user ms", "system ms"], 2),
];

/// A table for each kind that has figures. A sum is in the table of every kind that it holds.
pub fn kind_tables(statistics: &Statistics) -> impl Iterator<Item = KindTable<'_>> {
    let tables = KINDS.iter().map(|&(kind, headings, sum)| statistics.table(kind, headings, sum));
    tables.filter(|table| !table.rows.is_empty())
}

impl Statistics {
    fn table(&self, kind: &'static str, headings: &[&'static str], summed: usize) -> KindTable<'_> {
        let nodes = self.nodes(kind);
        let has_shares = nodes.iter().any(|node| node.parent.is_some());
        let rows = nodes.iter().filter_map(|node| {
            let (statistic, amount) = (node.statistic, node.amount?);
            let mut cells = cells(&statistic.value);
            cells.resize(headings.len(), String::new());
            if statistic.value == StatisticValue::Sum {
                let time = || millis(Duration::from_nanos(amount.try_into().unwrap_or(u64::MAX)));
                cells[summed] = if kind == "timer" { time() } else { amount.to_string() };
            }
            let parent = node.parent.map(|parent| &nodes[parent]);
            let whole = parent.and_then(|parent| parent.amount).filter(|&whole| whole != 0);
            // Adding zero turns a negative zero positive.
            let share =
                whole.map(|whole| format!("{:.1}%", 100.0 * amount as f64 / whole as f64 + 0.0));
            cells.extend(has_shares.then(|| share.unwrap_or_default()));
            let within = parent.and_then(|sum| statistic.name.get(sum.statistic.name.len() + 1..));
            let name = within.unwrap_or(&statistic.name);
            Some(KindRow { depth: node.depth, name, statistic, cells })
        });
        let headings = headings.iter().copied().chain(has_shares.then_some("share")).collect();
        KindTable { kind, headings, rows: rows.collect() }
    }

    /// The statistics of `kind` and every sum, as a tree.
    fn nodes(&self, kind: &str) -> Vec<StatisticNode<'_>> {
        let (mut nodes, mut open) = (Vec::<StatisticNode>::new(), Vec::<usize>::new());
        for statistic in self.iter() {
            let is_sum = statistic.value == StatisticValue::Sum;
            if !is_sum && statistic_value::kind(&statistic.value) != kind {
                continue;
            }
            while open.pop_if(|sum| !holds(nodes[*sum].statistic, statistic)).is_some() {}
            let (parent, depth) = (open.last().copied(), open.len());
            open.extend(is_sum.then_some(nodes.len()));
            nodes.push(StatisticNode {
                statistic,
                parent,
                depth,
                amount: amount(&statistic.value),
            });
        }
        for index in (0..nodes.len()).rev() {
            if let StatisticNode { parent: Some(parent), amount: Some(amount), .. } = nodes[index] {
                *nodes[parent].amount.get_or_insert(0) += amount;
            }
        }
        // Empty sums have no row, so they must not bring a column of shares.
        nodes.iter_mut().filter(|node| node.amount.is_none()).for_each(|node| node.parent = None);
        nodes
    }
}

struct StatisticNode<'a> {
    statistic: &'a Statistic,
    /// The innermost sum that it is in.
    parent: Option<usize>,
    depth: usize,
    /// What it adds to that sum. `None` for a sum with no member of this kind.
    amount: Option<i128>,
}

fn holds(sum: &Statistic, member: &Statistic) -> bool {
    member.name.strip_prefix(&sum.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn amount(value: &StatisticValue) -> Option<i128> {
    match value {
        StatisticValue::Counter { hits } => Some((*hits).into()),
        StatisticValue::Gauge { current, .. } => Some((*current).into()),
        StatisticValue::Distribution(values) => Some(values.sum().into()),
        StatisticValue::Timer { self_wall, .. } => Some(nanos(*self_wall).into()),
        StatisticValue::Section { .. } | StatisticValue::Sum => None,
    }
}

/// The figures under the headings of [`KINDS`]. Those that do not exist are left off the end.
fn cells(value: &StatisticValue) -> Vec<String> {
    let mut cells: Vec<_> =
        exact_figures(value).iter().map(|(_, figure)| figure.to_string()).collect();
    match *value {
        StatisticValue::Gauge { visits: visits @ 1.., current, .. } => {
            cells.push(format!("{:.1}", current as f64 / visits as f64));
        }
        StatisticValue::Distribution(ref values) if values.count() == 0 => cells.truncate(2),
        StatisticValue::Distribution(ref values) => {
            cells.insert(2, format!("{:.1}", values.mean()))
        }
        StatisticValue::Timer { wall, self_wall, user, system, .. } => {
            cells.truncate(1);
            cells.extend([wall, self_wall].into_iter().chain(user).chain(system).map(millis));
        }
        _ => {}
    }
    cells
}
