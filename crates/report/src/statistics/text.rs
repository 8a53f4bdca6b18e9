//! Statistics as text.

use std::collections::BTreeMap;
use std::fmt;

use super::{Statistic, StatisticValue, Statistics};
use crate::Distribution;
use crate::name::{Escaped, prose};
use crate::size::sum;
use crate::text::share;
use crate::text::table::Table;

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = self.tables().map(|kind| {
            let mut table = Table::new(kind.kind, kind.headings);
            for row in kind.rows {
                table.row(row.depth, label(row.name, row.statistic), row.cells);
            }
            table.to_string()
        });
        let details = self.iter().filter_map(|statistic| match &statistic.value {
            StatisticValue::Distribution(values) if values.count() > 0 => {
                Some(buckets(&statistic.name, values).to_string())
            }
            StatisticValue::Section { texts } => Some(section(statistic, texts)),
            _ => None,
        });
        f.write_str(&tables.chain(details).collect::<Vec<_>>().join("\n"))
    }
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

fn section(statistic: &Statistic, texts: &BTreeMap<String, u64>) -> String {
    let mut lines = Vec::new();
    for (text, &times) in texts {
        let title = label(&statistic.name, statistic);
        lines.push(if times == 1 { title } else { format!("{title} ({times} times)") });
        lines.extend(text.lines().map(|line| format!("  {}", prose(line)).trim_end().to_owned()));
    }
    lines.join("\n") + "\n"
}
