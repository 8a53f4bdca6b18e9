//! The tables with a row for each type. They are in bytes, so that their columns add up exactly.

use std::collections::{HashMap, HashSet};

use super::{Role, Rows, Table};
use crate::analysis::{Amounts, View, share};
use crate::model::{
    NESTED, Report, RowKind, TypeKey, TypeTally, TypeUsage, paths, tallies, type_labels,
};

const HEADINGS: [&str; 4] = ["count", "allocated", "share", "released"];

fn cells(TypeTally { count, allocated, released }: TypeTally, whole: u64) -> [String; 4] {
    [count.to_string(), allocated.to_string(), share(allocated, whole), released.to_string()]
}

pub(super) fn overall(report: &Report, view: &View) -> Table {
    let (types, label) = (report.types(), type_labels(report));
    let total = add_up(&types);
    let cells = |tally, most_live: Option<u64>| {
        cells(tally, total.allocated).into_iter().chain(most_live.map(|it| it.to_string()))
    };
    let mut table = Table::new("type (bytes)", HEADINGS.into_iter().chain(["most live"]));
    for (name, it) in cut(types, &label, |it| is_small(view, it, total.allocated)) {
        table.row(0, name, cells(it.tally, it.most_live));
    }
    table.total(cells(total, Some(report.total_row().regions().peak())))
}

pub(super) fn by_pass(report: &Report, view: &View, rows: Rows<'_>) -> Table {
    let (total, label) = (add_up(&report.types()), type_labels(report));
    let mut table = Table::new("type by pass (self bytes)", HEADINGS);
    for (path, row) in
        paths(rows.iter().copied(), NESTED).filter(|it| tallies(it.1).next().is_some())
    {
        table.row(0, path, cells(add_up(&row.types()), total.allocated));
        for (name, it) in cut(row.types(), &label, |it| is_small(view, it, total.allocated)) {
            table.row(1, name, cells(it.tally, total.allocated));
        }
    }
    table.total(cells(total, total.allocated))
}

/// The regions side by side if they fit the page, and otherwise one after another.
pub(super) fn by_region(report: &Report, view: &View) -> Vec<Table> {
    const MOST_ABREAST: usize = 4;
    const HEADINGS: [&str; 3] = ["count", "bytes", "share"];
    let (all, label) = (report.types(), type_labels(report));
    let whole = add_up(&all).allocated;
    let small =
        HashSet::<_>::from_iter(all.iter().filter(|it| is_small(view, it, whole)).map(|it| it.key));
    let regions = report.types_by_region().into_iter().map(|(key, types)| (key.to_string(), types));
    // Each region's name, its total, and its lines.
    let columns = Vec::from_iter(regions.chain([("<all>".into(), all)]).map(|(name, types)| {
        (name, add_up(&types), cut(types, &label, |it| small.contains(it.key)))
    }));
    // Adds a row for each type of the last column, and the totals.
    let fill = |mut table: Table, columns: &[(String, TypeTally, Lines<'_>)]| {
        let cells = |tally: Option<TypeTally>, total: TypeTally| {
            tally.map(|it| cells(it, total.allocated)).unwrap_or_default().into_iter().take(3)
        };
        let by_name = Vec::from_iter(columns.iter().map(|(_, total, lines)| {
            (HashMap::<_, _>::from_iter(lines.iter().map(|(name, it)| (name, it.tally))), *total)
        }));
        for (name, _) in columns.last().into_iter().flat_map(|it| &it.2) {
            table.row(0, name, by_name.iter().flat_map(|it| cells(it.0.get(name).copied(), it.1)));
        }
        table.total(columns.iter().flat_map(|it| cells(Some(it.1), it.1)))
    };
    let mut abreast = Table::new("", columns.iter().flat_map(|it| ["", &it.0, ""]));
    abreast.push(Role::Heading, 0, "type by region", HEADINGS.repeat(columns.len()));
    let abreast =
        (columns.len() <= MOST_ABREAST).then(|| fill(abreast, &columns)).filter(Table::fits);
    let apart =
        columns.chunks(1).map(|it| fill(Table::new(&format!("type in {}", it[0].0), HEADINGS), it));
    abreast.map_or_else(|| apart.collect(), |table| vec![table])
}

/// Types with their labels.
type Lines<'a> = Vec<(String, TypeUsage<'a>)>;

/// The types that are not small, and a remainder for those that are.
fn cut<'a>(
    types: Vec<TypeUsage<'a>>,
    label: impl Fn(&TypeKey) -> String,
    is_small: impl Fn(&TypeUsage<'a>) -> bool,
) -> Lines<'a> {
    let (folded, kept): (Vec<_>, Vec<_>) = types.into_iter().partition(is_small);
    let remainder = TypeUsage { key: &TypeKey::Other, tally: add_up(&folded), most_live: None };
    let remainder = folded.first().map(|_| (RowKind::Remainder.label(""), remainder));
    kept.into_iter().map(|it| (label(it.key), it)).chain(remainder).collect()
}

fn is_small(view: &View, usage: &TypeUsage<'_>, whole: u64) -> bool {
    let of = |allocated| Amounts { allocated, ..Amounts::default() };
    view.cuts(of(usage.allocated()), of(whole))
}

fn add_up(types: &[TypeUsage<'_>]) -> TypeTally {
    let mut total = TypeTally::default();
    types.iter().for_each(|usage| total.merge(&usage.tally));
    total
}
