//! Statistics as tables.

use std::collections::BTreeMap;

use super::table::{Line, Table};
use crate::analysis::numbers::share;
use crate::analysis::statistics::kind_tables;
use crate::model::arithmetic::sum;
use crate::model::name::{Escaped, prose};
use crate::{Distribution, Statistic, StatisticValue, Statistics};

pub(crate) fn tables(statistics: &Statistics) -> impl Iterator<Item = Table> {
    let tables = kind_tables(statistics).map(|kind| {
        let mut table = Table::new(kind.kind, kind.headings);
        for row in kind.rows {
            table.row(row.depth, label(row.name, row.statistic), row.cells);
        }
        table
    });
    tables.chain(statistics.iter().filter_map(|statistic| match &statistic.value {
        StatisticValue::Distribution(values) if values.count() > 0 => {
            Some(buckets(&statistic.name, values))
        }
        StatisticValue::Section { texts } => Some(section(statistic, texts)),
        _ => None,
    }))
}

fn label(name: &str, statistic: &Statistic) -> String {
    match statistic.description() {
        "" => Escaped(name).to_string(),
        description => format!("{}: {}", Escaped(name), prose(description)),
    }
}

/// The values by powers of two, whose edges are also edges of the distribution's own buckets.
fn buckets(name: &str, values: &Distribution) -> Table {
    let buckets: Vec<_> = values.buckets().collect();
    let mut table = Table::new(&Escaped(name).to_string(), ["count", "share", "cumulative"]);
    let mut seen = 0;
    for range in buckets.chunk_by(|a, b| a.0.checked_ilog2() == b.0.checked_ilog2()) {
        let name = match range[0].0 {
            value @ (0 | 1) => value.to_string(),
            value => format!("{} to {}", 1u64 << value.ilog2(), u64::MAX >> value.leading_zeros()),
        };
        let count = sum(range.iter().map(|bucket| bucket.1));
        seen = count.saturating_add(seen);
        let all = values.count();
        table.row(1, name, [count.to_string(), share(count, all), share(seen, all)]);
    }
    table
}

fn section(statistic: &Statistic, texts: &BTreeMap<String, u64>) -> Table {
    let mut lines = Vec::new();
    for (text, &times) in texts {
        let title = label(&statistic.name, statistic);
        lines.push(if times == 1 { title } else { format!("{title} ({times} times)") });
        lines.extend(text.lines().map(|line| format!("  {}", prose(line)).trim_end().to_owned()));
    }
    Table { lines: lines.into_iter().map(Line::Verbatim).collect() }
}
