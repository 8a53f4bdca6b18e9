//! The rows of the page, and the columns that they have.

use regionscope_report::internal::{self, COLUMNS, Column, Escaped, PERCENTILES, TypeNames, Unit};
use regionscope_report::{Report, Row, RowKind};
use serde_json::{Value, json};

use super::regions;

const MOST_UNITS: usize = 3;

pub(super) fn data(report: &Report) -> Value {
    let total = report.total();
    let columns = Vec::from_iter(COLUMNS.iter().filter(|column| (column.read)(&total).is_some()));
    let census = internal::has_census(report).then(|| TypeNames::new(report));
    let rows = report.walk().map(|(depth, each)| row(depth, each, &columns, census.as_ref()));
    json!({
        "columns": Value::from_iter(columns.iter().copied().map(column)),
        "percentiles": PERCENTILES.map(|(heading, _)| heading),
        "rows": Value::from_iter(rows),
        "total": row(0, &total, &columns, None),
        "marks": Vec::from_iter(internal::legend(&total)),
        "headline": {
            "familyPeak": total.peak(),
            "ms": total.time().map(|time| time.as_secs_f64() * 1e3),
        },
    })
}

fn column(column: &Column) -> Value {
    let unit = match column.unit {
        Unit::Count => "count",
        Unit::Bytes => "bytes",
        Unit::Nanos => "nanos",
    };
    json!({
        "word": column.word,
        "heading": column.heading,
        "unit": unit,
        "coversNested": column.nested,
        "isPeak": column.word.ends_with("peak"),
    })
}

fn row(depth: usize, row: &Row, columns: &[&Column], census: Option<&TypeNames<'_>>) -> Value {
    let figures = columns.iter().map(|column| (column.read)(row).map(|figure| figure as f64));
    let units = row.worst_units().into_iter().take(MOST_UNITS);
    let spread = row.per_call();
    json!({
        "depth": depth,
        "name": internal::label(row),
        "passName": (row.kind() == RowKind::Pass).then(|| row.name()),
        "bytes": row.allocated(),
        "selfBytes": row.self_allocated(),
        "figures": Value::from_iter(figures),
        "marks": internal::letters(row),
        "perCall": (spread.count() > 0).then(|| PERCENTILES.map(|(_, p)| spread.percentile(p))),
        "units": Vec::from_iter(units.map(|(unit, bytes)| (Escaped(unit).to_string(), bytes))),
        "types": census.map(|names| regions::types(&row.types(), names)),
    })
}
