//! The report as one HTML page. Its script draws the data that this module lays out.

use std::path::Path;

use regionscope_report::internal::{self, COLUMNS, Escaped, PERCENTILES, TypeNames, Unit, prose};
use regionscope_report::{Distribution, Peak, Report, Row, StatisticValue, Track, TypeUsage};
use serde_json::{Value, json};

const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("passes.js"),
    include_str!("charts.js"),
    include_str!("panels.js"),
);

/// The steps of each track's curve.
const STEPS: usize = 400;
const MOST_TRACKS: usize = 8;
const MOST_UNITS: usize = 3;

pub(crate) fn html(report: &Report, file: &Path) -> String {
    let title = file.file_stem().filter(|&stem| stem != "-").unwrap_or("report".as_ref());
    let (regions, names) = (report.types_by_region(), TypeNames::new(report));
    let regions = regions.iter().map(|(region, of)| json!([region.to_string(), types(of, &names)]));
    let mut tracks: Vec<_> = report.tracks().iter().zip(1..).collect();
    tracks.sort_by_cached_key(|(track, _)| std::cmp::Reverse(internal::track_most_live(track)));
    let census = internal::has_census(report).then_some(&names);
    let data = json!({
        "title": prose(&title.to_string_lossy()),
        "total": row(0, &report.total(), None),
        "rows": Value::from_iter(report.walk().map(|(depth, at)| row(depth, at, census))),
        "legend": Value::from_iter(internal::legend(&report.total()).map(|mark| json!(mark))),
        "peak": report.peak().map(peak),
        "types": census.map(|names| types(&report.types(), names)),
        "regions": Value::from_iter(regions),
        "trackCount": tracks.len(),
        "tracks": Value::from_iter(tracks.into_iter().take(MOST_TRACKS).map(track)),
        "statistics": statistics(report),
    });
    // With no `<` in it, no name can end the element or open a comment.
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = SCRIPT
    )
}

fn row(depth: usize, row: &Row, census: Option<&TypeNames<'_>>) -> Value {
    let units = row.worst_units().into_iter().take(MOST_UNITS);
    let spread = row.per_call();
    let mut data = json!({
        "depth": depth,
        "name": internal::label(row),
        "marks": internal::letters(row),
        "perCall": (spread.count() > 0).then(|| PERCENTILES.map(|(_, p)| spread.percentile(p))),
        "units": Value::from_iter(units.map(|(unit, bytes)| json!([Escaped(unit).to_string(), bytes]))),
        "types": census.map(|names| types(&row.types(), names)),
    });
    for column in COLUMNS {
        let scale = if column.unit == Unit::Nanos { 1e6 } else { 1.0 };
        data[column.heading] = (column.read)(row).map(|figure| figure as f64 / scale).into();
    }
    data
}

fn types(types: &[TypeUsage<'_>], names: &TypeNames<'_>) -> Value {
    let usage = |of: &TypeUsage<'_>| {
        let (name, full) = (names.label(of.key()), of.key().to_string());
        json!([name, of.count(), of.allocated(), of.released(), of.most_live(), full])
    };
    types.iter().map(usage).collect()
}

fn peak(peak: &Peak) -> Value {
    let holders = peak.holders().into_iter().map(|(key, live)| json!([key.to_string(), live]));
    let waste = peak.waste().map(|waste| {
        json!([
            ["in use", waste.allocated() - waste.left_behind()],
            ["left behind by collections", waste.left_behind()],
            ["abandoned tails", waste.tails()],
            ["free", waste.free()],
            ["headers", waste.headers()],
        ])
    });
    let unit = peak.unit().map(|unit| Escaped(unit).to_string());
    json!({"path": internal::peak_label(peak), "unit": unit, "holders": Value::from_iter(holders), "waste": waste})
}

fn track((track, number): (&Track, usize)) -> Value {
    let label = |name| Escaped(name).to_string();
    let steps = internal::outline(track, STEPS).into_iter();
    let steps = steps.map(|at| json!([at.live, label(at.span.name()), at.span.unit().map(label)]));
    json!({
        "number": number,
        "ms": internal::track_time(track).as_secs_f64() * 1e3,
        "scopes": track.spans().len(),
        "dropped": track.dropped(),
        "steps": Value::from_iter(steps),
    })
}

fn statistics(report: &Report) -> Value {
    let statistics = report.statistics();
    let tables = internal::kind_tables(statistics).map(|table| {
        let rows = table.rows.iter().map(|row| {
            let (name, about) = (Escaped(row.name).to_string(), prose(row.statistic.description()));
            json!({"depth": row.depth, "name": name, "about": about, "cells": row.cells})
        });
        json!({"kind": table.kind, "headings": table.headings, "rows": Value::from_iter(rows)})
    });
    let details = statistics.iter().filter_map(|statistic| {
        let name = Escaped(statistic.name()).to_string();
        match statistic.value() {
            StatisticValue::Section { texts, .. } => {
                Some(json!({"name": name, "texts": Vec::from_iter(texts)}))
            }
            StatisticValue::Distribution(values) if values.count() > 0 => {
                Some(json!({"name": name, "buckets": buckets(values)}))
            }
            _ => None,
        }
    });
    json!({"tables": Value::from_iter(tables), "details": Value::from_iter(details)})
}

/// The count of values with each number of bits, from the smallest value's to the largest's.
fn buckets(values: &Distribution) -> Vec<(u32, u64)> {
    let bits = |value: u64| u64::BITS - value.leading_zeros();
    let count = |of| values.buckets().filter(move |bucket| bits(bucket.0) == of).map(|b| b.1);
    let range = bits(values.min())..=bits(values.max());
    range.map(|of| (of, count(of).fold(0, u64::saturating_add))).collect()
}
