//! A saved row, to and from the one in memory.

use serde::{Deserialize, Serialize};

use super::remote;
use super::schema::{is_default, unique};
use crate::model::figures::{Detail, Figures, Tally, sum};
use crate::model::mark::{MARKS, Mark};
use crate::{RegionKey, Row, RowKind, TypeKey};

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a row")]
pub(super) struct SavedRow {
    pub(super) depth: usize,
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "is_default", with = "remote::RowKind")]
    pub(super) kind: RowKind,
    order: u32,
    calls: u64,
    allocated: u64,
    self_allocated: u64,
    retained: i64,
    peak: u64,
    segment_bytes: u64,
    self_segment_bytes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    nanos: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    per_call: remote::Distribution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    worst_units: Vec<UnitBytes>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    types: Vec<SavedTally>,
}

#[derive(Serialize, Deserialize)]
struct SavedTally {
    #[serde(with = "remote::RegionKey")]
    region: RegionKey,
    #[serde(with = "remote::TypeKey")]
    r#type: TypeKey,
    count: u64,
    allocated: u64,
    released: u64,
}

#[derive(Serialize, Deserialize)]
struct UnitBytes {
    unit: String,
    bytes: u64,
}

pub(super) fn write((depth, row): (usize, &Row)) -> SavedRow {
    let Figures {
        calls,
        self_allocated,
        self_segment_bytes,
        retained,
        peak,
        nanos,
        marks,
        ref detail,
    } = row.figures;
    let Detail { per_call, worst_units, types, unknown_marks } = Detail::clone(detail);
    let tally = |((region, r#type), Tally { count, allocated, released })| SavedTally {
        region,
        r#type,
        count,
        allocated,
        released,
    };
    SavedRow {
        depth,
        name: row.name.clone(),
        kind: row.kind,
        order: row.order,
        calls,
        allocated: row.allocated(),
        self_allocated,
        retained,
        peak,
        segment_bytes: row.segment_bytes(),
        self_segment_bytes,
        nanos,
        marks: marks
            .iter()
            .map(|mark| MARKS[mark as usize].2.into())
            .chain(unknown_marks)
            .collect(),
        per_call: remote::Distribution(per_call),
        worst_units: worst_units
            .into_iter()
            .map(|(unit, bytes)| UnitBytes { unit, bytes })
            .collect(),
        types: types.into_iter().map(tally).collect(),
    }
}

/// The row, or how it contradicts itself.
pub(super) fn read(saved: SavedRow, children: Vec<Row>) -> Result<Row, String> {
    let SavedRow { name, kind, order, calls, self_allocated, self_segment_bytes, .. } = saved;
    let SavedRow { retained, peak, nanos, marks: mut words, .. } = saved;
    if kind != RowKind::Pass && !name.is_empty() {
        return Err("has a name, which only passes have".into());
    }
    if sum(saved.types.iter().map(|tally| tally.allocated)) > self_allocated {
        return Err("has more bytes in its types than self_allocated".into());
    }
    let marks = words.iter().filter_map(|word| known_mark(word)).collect();
    words.retain(|word| known_mark(word).is_none());
    let tally = |SavedTally { region, r#type, count, allocated, released }| {
        ((region, r#type), Tally { count, allocated, released })
    };
    let units = saved.worst_units.into_iter().map(|worst| (worst.unit, worst.bytes));
    let detail = Detail {
        per_call: saved.per_call.0,
        worst_units: unique(units).ok_or("lists a unit twice")?,
        types: unique(saved.types.into_iter().map(tally)).ok_or("lists a type twice")?,
        unknown_marks: words.into_iter().collect(),
    }
    .into();
    let figures =
        Figures { calls, self_allocated, self_segment_bytes, retained, peak, nanos, marks, detail };
    let mut row = Row { name, kind, order, figures, children, ..Row::default() };
    row.add_up();
    for (field, stated, added) in [
        ("allocated", saved.allocated, row.allocated()),
        ("segment_bytes", saved.segment_bytes, row.segment_bytes()),
    ] {
        if stated != added {
            return Err(format!(
                "has {field} {stated}, but self and nested rows add up to {added}"
            ));
        }
    }
    Ok(row)
}

fn known_mark(word: &str) -> Option<Mark> {
    MARKS.iter().find(|mark| mark.2 == word && !word.is_empty()).map(|mark| mark.0)
}
