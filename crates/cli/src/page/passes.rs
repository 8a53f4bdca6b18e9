//! The rows of the page, and the columns that they have.

use regionscope_report::internal::{
    self, COLUMNS, Column, Dimension, Escaped, Memory, PERCENTILES, TypeNames,
};
use regionscope_report::{Distribution, Report, Row, RowKind, Sort};
use serde_json::{Value, json};

use super::lines::FrameList;
use super::{growth, regions};

const MOST_UNITS: usize = 3;

pub(super) fn data(report: &Report, frames: &mut FrameList<'_>) -> Value {
    let total = report.total();
    let memories = Memory::shown(&total);
    // A pass that is still open has no time yet, and then neither has the total.
    let is_known = |column: &Column| report.walk().any(|(_, row)| (column.read)(row).is_some());
    let columns = Vec::from_iter(COLUMNS.iter().filter(|it| is_wanted(it, &total) && is_known(it)));
    let census = internal::has_census(report).then(|| TypeNames::new(report));
    let rows = report.walk().map(|(depth, each)| {
        let mut data = row(each, &columns);
        data["depth"] = depth.into();
        data["stacks"] = frames.stacks(each);
        data["growth"] = growth::data(each, frames).into();
        data["types"] = census.as_ref().map(|names| regions::types(&each.types(), names)).into();
        data
    });
    json!({
        "columns": Value::from_iter(columns.iter().copied().map(column)),
        "percentiles": PERCENTILES.map(|(heading, _)| heading),
        "rows": Value::from_iter(rows),
        "total": row(&total, &columns),
        "marks": Vec::from_iter(internal::legend(&total)),
        "memories": Vec::from_iter(memories.iter().map(|memory| memory.name())),
    })
}

/// The figures that the page switches between have columns of their own, and one kind of memory alone would only repeat them.
fn is_wanted(column: &Column, total: &Row) -> bool {
    let memories = Memory::shown(total);
    match column.sort {
        Sort::HeldAtPeak | Sort::HeldAtEnd | Sort::Requests => false,
        Sort::Allocated | Sort::SelfAllocated | Sort::ResidentRise => false,
        Sort::MappedRise => (column.read)(total) > Some(internal::NOTABLE_RISE.into()),
        Sort::Adopted => total.adopted() > 0,
        Sort::SegmentPeak | Sort::SegmentBytes => memories.contains(&Memory::Regions),
        _ => column.memory.is_none() || memories.len() > 1,
    }
}

/// As in the summary, mapped files are apart. They have a column of their own.
fn rise_without_files(row: &Row) -> Option<u64> {
    Some(row.resident_rise()?.saturating_sub(internal::figures_of(row).mapped_rise.unwrap_or(0)))
}

fn column(column: &Column) -> Value {
    let (unit, heading) = match column.unit {
        Dimension::Count => ("count", column.heading),
        Dimension::Bytes => ("bytes", column.heading),
        Dimension::Nanos => ("nanos", "time"),
    };
    json!({
        "word": column.word,
        "heading": heading,
        "memory": column.memory.map(Memory::name),
        "unit": unit,
        "coversNested": column.is_nested(),
        "isPeak": column.word.ends_with("peak"),
    })
}

/// The figures that the page switches between, nested rows included.
fn figures(row: &Row) -> Value {
    json!({
        "peak": row.held_at_peak(),
        "end": row.held_at_end(),
        "allocated": row.allocated(),
        "requests": row.requests(),
        "resident": rise_without_files(row),
    })
}

fn row(row: &Row, columns: &[&Column]) -> Value {
    let own = internal::figures_of(row);
    let held = own.self_held.unwrap_or_default();
    let requests = own.heap.iter().chain([&own.regions]).filter_map(|of| of.self_requests);
    let cells = columns.iter().map(|column| (column.read)(row).map(|number| number as f64));
    json!({
        "name": internal::label(row),
        "passName": (row.kind() == RowKind::Pass).then(|| row.name()),
        "all": figures(row),
        "own": {
            "peak": held.at_peak,
            "end": held.at_end,
            "allocated": row.self_allocated(),
            "requests": requests.fold(0, u64::saturating_add),
            "resident": row.own_part(rise_without_files),
        },
        "adopted": own.self_adopted,
        "cells": Value::from_iter(cells),
        "marks": internal::letters(row),
        "calls": calls(row),
    })
}

/// The bytes per call, unless no call took any. A row of format 1 or 2 may have them only by kind.
fn calls(row: &Row) -> Vec<Value> {
    let describe = |memory: Option<Memory>, spread: &Distribution, units: Vec<(&str, u64)>| {
        let units = units.into_iter().take(MOST_UNITS);
        (spread.max() > 0).then(|| {
            json!({
                "memory": memory.map(Memory::name),
                "calls": spread.count(),
                "percentiles": PERCENTILES.map(|(_, percent)| spread.percentile(percent)),
                "units": Vec::from_iter(units.map(|(unit, bytes)| (Escaped(unit).to_string(), bytes))),
            })
        })
    };
    let each = internal::spreads(row).filter_map(|(of, spread, units)| describe(of, spread, units));
    each.take(if row.per_call().max() > 0 { 1 } else { 2 }).collect()
}
