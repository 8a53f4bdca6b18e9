//! Statistics as tables: one for each kind, with groups' totals and members' shares, and then the details.

use std::fmt;

use super::{Table, Tables};
use crate::HAS_FIGURES;
use crate::analysis::{millis, share};
use crate::model::{
    Distribution, Escaped, Map, Statistic, StatisticValue, Statistics, kind, list, prose, sum,
};

/// A kind, its headings, and the one that sums add up, which has the same place among its exact figures.
const KINDS: [(&str, &[&str], usize); 4] = [
    ("counter", &["hits"], 0),
    ("gauge", &["visits", "current", "min", "max", "per visit"], 1),
    ("distribution", &["count", "sum", "mean", "min", "median", "p90", "p99", "max"], 1),
    ("timer", &["calls", "wall ms", "self ms", "user ms", "system ms"], 2),
];

impl fmt::Display for Statistics {
    #[inline(never)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if HAS_FIGURES { statistics_tables(self).fmt(f) } else { Ok(()) }
    }
}

pub fn statistics_tables(statistics: &Statistics) -> Tables {
    let mut tables = list(KINDS.iter().filter_map(|&it| of_kind(statistics, it).if_any()));
    for it in statistics.iter() {
        match &it.value {
            StatisticValue::Distribution(of) => tables.extend(buckets(&it.name, of).if_any()),
            StatisticValue::Section { texts } => tables.push(section(&label(&it.name, it), texts)),
            _ => {}
        }
    }
    Tables(tables)
}

/// A sum is in the table of every kind that it holds.
fn of_kind(statistics: &Statistics, (name, headings, summed): (&str, &[&str], usize)) -> Table {
    let is_sum = |it: &Statistic| it.value == StatisticValue::Sum;
    let all = list(statistics.iter().filter(|it| is_sum(it) || kind(&it.value) == name));
    // The sums around the current statistic, each with its total.
    let (mut table, mut sums) = (Table::default(), Vec::<(&Statistic, i128)>::new());
    for (at, &statistic) in all.iter().enumerate() {
        let members =
            all[at + 1..].iter().take_while(|it| is_sum(statistic) && holds(statistic, it));
        let amount = |it: &&Statistic| exact_figures(&it.value).get(summed).copied();
        let amounts = all[at..=at + members.count()].iter().filter_map(amount);
        let Some(amount) = amounts.reduce(|a, b| a + b) else { continue };
        let mut cells = cells(&statistic.value);
        cells.resize(headings.len(), String::new());
        if is_sum(statistic) {
            cells[summed] = if name == "timer" { millis(amount) } else { amount.to_string() };
        }
        sums.retain(|(sum, _)| holds(sum, statistic));
        // Adding zero turns a negative zero positive.
        let share = |whole: i128| format!("{:.1}%", 100.0 * amount as f64 / whole as f64 + 0.0);
        cells.extend(sums.last().map(|it| it.1).filter(|&whole| whole != 0).map(share));
        let within = sums.last().and_then(|(sum, _)| statistic.name.get(sum.name.len() + 1..));
        table.row(sums.len(), &label(within.unwrap_or(&statistic.name), statistic), &cells);
        sums.extend(is_sum(statistic).then_some((statistic, amount)));
    }
    let share = table.lines.iter().any(|line| line.depth > 0).then_some("share");
    let mut headed = Table::new(name, &list(headings.iter().copied().chain(share)));
    headed.lines.append(&mut table.lines);
    headed
}

fn holds(sum: &Statistic, member: &Statistic) -> bool {
    member.name.strip_prefix(&sum.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Every exact figure that a statistic has. Those that do not exist are left off the end.
pub fn exact_figures(value: &StatisticValue) -> Vec<i128> {
    let unsigned = |figures: &[u64]| list(figures.iter().map(|&it| i128::from(it)));
    match *value {
        StatisticValue::Counter { hits } => unsigned(&[hits]),
        StatisticValue::Gauge { visits, current, range } => match range {
            Some((min, max)) => vec![visits.into(), current.into(), min.into(), max.into()],
            None => vec![visits.into(), current.into()],
        },
        StatisticValue::Distribution(ref it) => {
            let [median, p90, p99, max] = it.percentiles();
            unsigned(&[it.count, it.sum, it.min, median, p90, p99, max])
        }
        StatisticValue::Timer { calls, wall_nanos, self_nanos, cpu_nanos } => match cpu_nanos {
            Some((user, system)) => unsigned(&[calls, wall_nanos, self_nanos, user, system]),
            None => unsigned(&[calls, wall_nanos, self_nanos]),
        },
        StatisticValue::Section { .. } | StatisticValue::Sum => Vec::new(),
    }
}

/// The figures under the headings of [`KINDS`]. Those that do not exist are left off the end.
fn cells(value: &StatisticValue) -> Vec<String> {
    let show =
        |(at, it)| if at > 0 && kind(value) == "timer" { millis(it) } else { it.to_string() };
    let mut cells = list(exact_figures(value).into_iter().enumerate().map(show));
    match *value {
        StatisticValue::Gauge { visits: visits @ 1.., current, .. } => {
            cells.push(format!("{:.1}", current as f64 / visits as f64));
        }
        StatisticValue::Distribution(ref it) if it.count() == 0 => cells.truncate(2),
        StatisticValue::Distribution(ref it) => cells.insert(2, format!("{:.1}", it.mean())),
        _ => {}
    }
    cells
}

fn label(name: &str, statistic: &Statistic) -> String {
    match &*statistic.description {
        "" => Escaped(name).to_string(),
        description => format!("{}: {}", Escaped(name), prose(description)),
    }
}

/// The values by powers of two, whose edges are also edges of the distribution's own buckets.
fn buckets(name: &str, values: &Distribution) -> Table {
    let (buckets, all, mut seen) = (list(values.buckets()), values.count(), 0);
    let mut table = Table::new(&Escaped(name).to_string(), &["count", "share", "cumulative"]);
    for range in buckets.chunk_by(|a, b| a.0.checked_ilog2() == b.0.checked_ilog2()) {
        let name = match range[0].0 {
            value @ (0 | 1) => value.to_string(),
            value => format!("{} to {}", 1u64 << value.ilog2(), u64::MAX >> value.leading_zeros()),
        };
        let count = sum(range.iter().map(|bucket| bucket.1));
        seen = count.saturating_add(seen);
        table.row(1, &name, &[count.to_string(), share(count, all), share(seen, all)]);
    }
    table
}

fn section(title: &str, texts: &Map<String, u64>) -> Table {
    let mut notes = Vec::new();
    for &(ref text, times) in texts.iter() {
        notes.push(if times == 1 { title.into() } else { format!("{title} ({times} times)") });
        notes.extend(text.lines().map(|line| format!("  {}", prose(line)).trim_end().to_owned()));
    }
    Table { notes, is_verbatim: true, ..Table::default() }
}
