//! A diff as tables. They are in bytes, so that no change rounds away.

use std::cmp::{Ordering, Reverse};

use super::table::{Role, Table};
use crate::analysis::diff::{change_label, compared, exponent_rise};
use crate::analysis::line_diff::site_changes;
use crate::analysis::memory::Memory;
use crate::analysis::notices::{diff_warnings, peak_note};
use crate::analysis::numbers::exponent;
use crate::model::report::run;
use crate::{Change, Diff, Row};

/// How many source lines are listed.
const LINES: usize = 20;

/// The tables of a diff. With a limit on the rows of each, those that `fail` come first.
pub fn diff_tables(
    diff: &Diff<'_>,
    fails: impl Fn(&Change<'_>) -> bool,
    limit: Option<usize>,
) -> Vec<Table> {
    let [old, new] = diff.reports;
    let warnings = Some(diff_warnings(old, new)).filter(|warnings| !warnings.is_empty());
    let mut tables = Vec::from_iter(warnings.map(|warnings| Table::default().with(warnings)));
    let is_shown = |memory| {
        diff.reports.iter().any(|report| Memory::shown(report.total_row()).contains(memory))
    };
    let mut shown = Vec::from_iter(
        [Memory::Heap, Memory::Regions].iter().filter(|memory| is_shown(memory)).copied(),
    );
    if !diff.total.with_heap {
        shown = vec![Memory::Regions];
    }
    let mut rows =
        Vec::from_iter(diff.changes().iter().filter(|change| change.path().next().is_some()));
    if limit.is_some() {
        rows.sort_by_key(|change| !fails(change));
    }
    for &memory in &shown {
        let title = format!("pass ({}bytes)", memory.prefix(&shown));
        let mut table = passes(&title, memory, &rows, &fails, limit.unwrap_or(usize::MAX));
        table.total(
            compared(memory)
                .flat_map(|column| cells(diff.total.bytes(column)))
                .chain([String::new()]),
        );
        tables.push(table);
    }
    if let Some(mut last) = tables.pop() {
        if rows.is_empty() {
            last.note("no pass's allocated or peak bytes changed".into());
        }
        tables.push(last.with(peak_note(new)));
    }
    tables.extend([process(diff), exponents(diff), lines(diff)].into_iter().flatten());
    tables
}

/// The rows that changed in one kind of memory.
fn passes(
    title: &str,
    memory: Memory,
    rows: &[&Change<'_>],
    fails: &impl Fn(&Change<'_>) -> bool,
    limit: usize,
) -> Table {
    let headings = compared(memory).flat_map(|column| [column.heading, "change", "%"]);
    let mut table = Table::new(title, headings.chain([""]));
    let mut count = 0;
    for change in rows {
        let figures = || compared(memory).map(|column| change.bytes(column));
        // Of two figures that moved equally far, the first counts.
        let furthest =
            figures().min_by_key(|[old, new]| Reverse(old.abs_diff(*new))).unwrap_or_default();
        let (role, verb) = match change.rows {
            [None, _] => (Role::Grew, "appeared"),
            [_, None] => (Role::Shrank, "went"),
            _ if furthest[0] == furthest[1] => continue,
            _ => direction(furthest),
        };
        count += 1;
        if count <= limit {
            let failed = fails(change) && figures().any(|[old, new]| new > old);
            let cells = figures().flat_map(cells).chain([verb.into()]);
            table.push(if failed { Role::Failed } else { role }, 0, &change_label(change), cells);
        }
    }
    table.with((count > limit).then(|| format!("The first {limit} of {count} changes are shown.")))
}

fn process(diff: &Diff<'_>) -> Option<Table> {
    let mut table = Table::new("the process", ["bytes", "change", "%", ""]);
    add_bytes(&mut table, "peak", diff.total.process_peak?);
    Some(table)
}

fn exponents(diff: &Diff<'_>) -> Option<Table> {
    let mut table = Table::new("growth", ["exponent", "before", ""]);
    for change in &diff.slopes {
        let [old, new] =
            change.rows.map(|row| row.and_then(Row::growth).map(exponent).unwrap_or_default());
        let (role, verb) = if exponent_rise(change)? > 0.0 {
            (Role::Grew, "rose")
        } else {
            (Role::Shrank, "fell")
        };
        table.push(role, 0, &change_label(change), [new, old, verb.into()]);
    }
    (!diff.slopes.is_empty()).then_some(table)
}

/// `None` unless both reports have sites, and they differ.
fn lines(diff: &Diff<'_>) -> Option<Table> {
    let [old, new] = diff.reports.map(|report| run(report).site_interval);
    let unit = if old?.max(new?) == 1 { "bytes" } else { "estimated bytes" };
    let [old, new] = diff.reports.map(|report| report.sites());
    let changes = site_changes(&old, &new);
    let mut table = Table::new("line", [unit, "change", "%", ""]);
    for change in changes.iter().take(LINES) {
        add_bytes(&mut table, &change.site.to_string(), change.bytes);
    }
    let count = changes.len();
    (count > 0).then(|| {
        table
            .with((count > LINES).then(|| format!("The first {LINES} of {count} lines are shown.")))
    })
}

fn add_bytes(table: &mut Table, name: &str, bytes: [u64; 2]) {
    let (role, verb) = direction(bytes);
    table.push(role, 0, name, cells(bytes).into_iter().chain([verb.into()]));
}

fn direction([old, new]: [u64; 2]) -> (Role, &'static str) {
    match new.cmp(&old) {
        Ordering::Greater => (Role::Grew, "grew"),
        Ordering::Less => (Role::Shrank, "shrank"),
        Ordering::Equal => (Role::Plain, ""),
    }
}

/// The new figure, and its change in bytes and as a share.
fn cells([old, new]: [u64; 2]) -> [String; 3] {
    let change = i128::from(new) - i128::from(old);
    let bytes = (change != 0).then(|| format!("{change:+}"));
    let percent = 100.0 * change as f64 / old as f64;
    let percent = (change != 0 && old != 0).then(|| format!("{percent:+.1}%"));
    [new.to_string(), bytes.unwrap_or_default(), percent.unwrap_or_default()]
}
