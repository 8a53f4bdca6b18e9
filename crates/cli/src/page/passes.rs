//! The rows of the page, and the columns that they have.

use regionscope_report::internal::{
    self, COLUMNS, Column, Escaped, Memory, PERCENTILES, TypeNames, Unit,
};
use regionscope_report::{Report, Row, RowKind};
use serde_json::{Value, json};

use super::lines::Frames;
use super::regions;

const MOST_UNITS: usize = 3;

pub(super) fn data(report: &Report, frames: &mut Frames) -> Value {
    let total = report.total();
    let memories = Memory::shown(&total);
    let is_shown = |column: &&Column| {
        (column.read)(&total).is_some() && column.memory.is_none_or(|of| memories.contains(&of))
    };
    let mut columns = Vec::from_iter(COLUMNS.iter().filter(is_shown));
    // Calls, then the heap, then regions, and time last.
    columns.sort_by_key(|column| (column.unit == Unit::Nanos, column.memory.map(name)));
    let census = internal::has_census(report).then(|| TypeNames::new(report));
    let rows = report.walk().map(|(depth, each)| {
        let mut data = row(each, &columns);
        data["depth"] = depth.into();
        data["stacks"] = frames.stacks(each);
        data["types"] = census.as_ref().map(|names| regions::types(&each.types(), names)).into();
        data
    });
    json!({
        "columns": Value::from_iter(columns.iter().copied().map(column)),
        "percentiles": PERCENTILES.map(|(heading, _)| heading),
        "rows": Value::from_iter(rows),
        "total": row(&total, &columns),
        "marks": Vec::from_iter(internal::legend(&total)),
        "hasHeap": memories.contains(&Memory::Heap),
        "hasRegions": memories.contains(&Memory::Regions),
        "peakNote": internal::peak_note(report),
        "headline": {
            "regionBytes": total.regions().allocated(),
            "processPeak": report.process_peak(),
            "regionPeak": total.regions().peak(),
            "ms": total.time().map(|time| time.as_secs_f64() * 1e3),
        },
    })
}

pub(super) fn column(column: &Column) -> Value {
    let unit = match column.unit {
        Unit::Count => "count",
        Unit::Bytes => "bytes",
        Unit::Nanos => "nanos",
    };
    json!({
        "word": column.word,
        "heading": column.heading,
        "memory": column.memory.map(name),
        "unit": unit,
        "coversNested": column.is_nested(),
        "isPeak": column.word.ends_with("peak"),
    })
}

pub(super) fn name(memory: Memory) -> &'static str {
    match memory {
        Memory::Heap => "heap",
        Memory::Regions => "regions",
    }
}

/// What a row allocated on the heap and in regions together.
pub(super) fn all_bytes(row: &Row) -> u64 {
    row.allocated()
}

fn row(row: &Row, columns: &[&Column]) -> Value {
    let figures = columns.iter().map(|column| (column.read)(row).map(|figure| figure as f64));
    let calls = [Memory::Heap, Memory::Regions].into_iter().filter_map(|of| calls(row, of));
    json!({
        "name": internal::label(row),
        "passName": (row.kind() == RowKind::Pass).then(|| row.name()),
        "bytes": all_bytes(row),
        "selfBytes": row.self_allocated(),
        "figures": Value::from_iter(figures),
        "marks": internal::letters(row),
        "calls": Value::from_iter(calls),
        "growth": growth(row),
    })
}

/// The bytes per call in one kind of memory, unless no call took any.
fn calls(row: &Row, memory: Memory) -> Option<Value> {
    let spread = memory.per_call(row).filter(|spread| spread.max() > 0)?;
    let units = memory.worst_units(row).into_iter().take(MOST_UNITS);
    Some(json!({
        "memory": name(memory),
        "percentiles": PERCENTILES.map(|(_, percent)| spread.percentile(percent)),
        "units": Vec::from_iter(units.map(|(unit, bytes)| (Escaped(unit).to_string(), bytes))),
    }))
}

/// `None` if no unit with a size took any bytes. A logarithmic axis has no place for zero.
fn growth(row: &Row) -> Option<Value> {
    let growth = &internal::figures_of(row).growth;
    let fit = growth.fit().filter(internal::Fit::is_good);
    let classes =
        growth.classes().iter().filter(|class| class.bytes > 0 && class.sizes > 0).map(|class| {
            let (size, bytes) = class.means();
            let is_fitted = fit.is_some_and(|fit| class.bits >= fit.first_class);
            json!({"size": size, "bytes": bytes, "units": class.units, "isFitted": is_fitted})
        });
    let classes = Vec::from_iter(classes);
    let fit = fit.map(|fit| {
        json!({
            "slope": fit.exponent,
            "factor": fit.intercept.exp(),
            "isSteep": fit.is_steep,
            "worst": {"name": Escaped(&fit.worst.name).to_string(), "size": fit.worst.size, "bytes": fit.worst.bytes},
            "tenfold": fit.tenfold(),
        })
    });
    (!classes.is_empty()).then(|| json!({"classes": classes, "fit": fit}))
}
