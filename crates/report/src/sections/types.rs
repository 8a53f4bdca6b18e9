//! The tables with a row for each type. They are in bytes, so that their columns add up exactly.

use std::collections::{HashMap, HashSet};

use super::table::{Role, Table};
use crate::analysis::cutoff::{Amounts, Cutoff};
use crate::analysis::numbers::share;
use crate::analysis::type_names::TypeNames;
use crate::model::figures::TypeTally;
use crate::model::name::NESTED;
use crate::model::tree::paths;
use crate::{Report, Row, RowKind, TypeKey, TypeUsage, View};

pub(super) fn overall(report: &Report, view: &View) -> Table {
    let (types, names) = (report.types(), TypeNames::new(report));
    let total = add_up(&types);
    let cells = |tally: TypeTally, most_live: Option<u64>| {
        let most_live = most_live.map(|bytes| bytes.to_string());
        tally_cells(tally, total.allocated).into_iter().chain(most_live)
    };
    let mut table = Table::new("type (bytes)", TALLY_HEADINGS.into_iter().chain(["most live"]));
    for line in cut(&types, |usage| is_small(view, usage, total.allocated)) {
        table.row(0, line.label(&names), cells(line.tally, line.most_live));
    }
    table.total(cells(total, Some(report.total_row().regions().peak())));
    table
}

pub(super) fn by_pass(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
    let (total, names) = (add_up(&report.types()), TypeNames::new(report));
    let mut table = Table::new("type by pass (self bytes)", TALLY_HEADINGS);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let types = row.types();
        if !types.is_empty() {
            table.row(0, path, tally_cells(add_up(&types), total.allocated));
        }
        for line in cut(&types, |usage| is_small(view, usage, total.allocated)) {
            table.row(1, line.label(&names), tally_cells(line.tally, total.allocated));
        }
    }
    table.total(tally_cells(total, total.allocated));
    table
}

/// The regions side by side if they fit the page, and otherwise one after another.
pub(super) fn by_region(report: &Report, view: &View) -> Vec<Table> {
    const MOST_ABREAST: usize = 4;
    let (all, names) = (report.types(), TypeNames::new(report));
    let whole = add_up(&all).allocated;
    let small = all.iter().filter(|usage| is_small(view, usage, whole));
    let small: HashSet<_> = small.map(TypeUsage::key).collect();
    let regions = report.types_by_region().into_iter();
    let regions = regions.map(|(region, types)| (region.to_string(), types));
    let columns: Vec<_> = regions
        .chain([("<all>".into(), all)])
        .map(|(name, types)| {
            let lines = cut(&types, |usage| small.contains(usage.key));
            RegionTypes { name, lines, total: add_up(&types) }
        })
        .collect();
    if columns.len() <= MOST_ABREAST {
        let regions = columns.iter().flat_map(|column| ["", &column.name, ""]);
        let mut table = Table::new("", regions);
        table.push(Role::Heading, 0, "type by region", COLUMN_HEADINGS.repeat(columns.len()));
        let table = fill(table, &columns, &names);
        if table.fits() {
            return vec![table];
        }
    }
    let tables = columns.chunks(1).map(|column| {
        fill(Table::new(&format!("type in {}", column[0].name), COLUMN_HEADINGS), column, &names)
    });
    tables.collect()
}

const COLUMN_HEADINGS: [&str; 3] = ["count", "bytes", "share"];

/// The types of one region, or of all.
struct RegionTypes<'a> {
    name: String,
    lines: Vec<TypeLine<'a>>,
    total: TypeTally,
}

/// Adds a row for each type of the last column, and the totals.
fn fill(mut table: Table, columns: &[RegionTypes<'_>], names: &TypeNames<'_>) -> Table {
    let cells = |tally: TypeTally, column: &RegionTypes<'_>| {
        let TypeTally { count, allocated, .. } = tally;
        [count.to_string(), allocated.to_string(), share(allocated, column.total.allocated)]
    };
    let tallies: Vec<HashMap<_, _>> = columns
        .iter()
        .map(|column| column.lines.iter().map(|line| (line.key, line.tally)).collect())
        .collect();
    for line in columns.last().into_iter().flat_map(|column| &column.lines) {
        let figures = columns.iter().zip(&tallies).flat_map(|(column, tallies)| {
            tallies.get(&line.key).map(|&tally| cells(tally, column)).unwrap_or_default()
        });
        table.row(0, line.label(names), figures);
    }
    table.total(columns.iter().flat_map(|column| cells(column.total, column)));
    table
}

/// One type or, with no key, those that were cut off.
struct TypeLine<'a> {
    key: Option<&'a TypeKey>,
    tally: TypeTally,
    most_live: Option<u64>,
}

impl TypeLine<'_> {
    fn label(&self, names: &TypeNames<'_>) -> String {
        self.key.map_or_else(|| RowKind::Remainder.label(""), |key| names.label(key))
    }
}

fn cut<'a>(
    types: &[TypeUsage<'a>],
    is_small: impl Fn(&TypeUsage<'a>) -> bool,
) -> Vec<TypeLine<'a>> {
    let (folded, kept): (Vec<_>, Vec<_>) = types.iter().copied().partition(is_small);
    let line = |TypeUsage { key, tally, most_live }| TypeLine { key: Some(key), tally, most_live };
    let remainder = TypeLine { key: None, tally: add_up(&folded), most_live: None };
    kept.into_iter().map(line).chain((!folded.is_empty()).then_some(remainder)).collect()
}

fn is_small(view: &View, usage: &TypeUsage<'_>, whole: u64) -> bool {
    Cutoff::new(view, Amounts::allocated(whole)).cuts(Amounts::allocated(usage.allocated()))
}

fn add_up(types: &[TypeUsage<'_>]) -> TypeTally {
    let mut total = TypeTally::default();
    types.iter().for_each(|usage| total.merge(&usage.tally));
    total
}

const TALLY_HEADINGS: [&str; 4] = ["count", "allocated", "share", "released"];

fn tally_cells(TypeTally { count, allocated, released }: TypeTally, whole: u64) -> [String; 4] {
    [count.to_string(), allocated.to_string(), share(allocated, whole), released.to_string()]
}
