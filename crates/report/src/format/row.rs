//! A saved row, to and from the one in memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::remote;
use super::schema::{is_default, unique};
use crate::model::figures::{Detail, Figures, HeapFigures, Tally, sum};
use crate::model::growth::Growth;
use crate::model::mark::{MARKS, Mark};
use crate::model::row::Sums;
use crate::model::sites::Frame;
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
    #[serde(default, skip_serializing_if = "is_default")]
    retained_elsewhere: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    open_scopes: BTreeMap<u64, i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heap: Option<SavedHeap>,
    #[serde(default, skip_serializing_if = "is_default")]
    growth: Growth,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) sites: Vec<SavedStack>,
}

#[derive(Serialize, Deserialize)]
struct SavedHeap {
    allocated: u64,
    self_allocated: u64,
    calls: u64,
    self_calls: u64,
    retained: i64,
    peak: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    per_call: remote::Distribution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    worst_units: Vec<UnitBytes>,
}

/// Indices into the report's frames, and bytes.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedStack {
    pub(super) stack: Vec<usize>,
    pub(super) bytes: u64,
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

pub(super) fn write(depth: usize, row: &Row, frames: &BTreeMap<&Frame, usize>) -> SavedRow {
    let (own, detail) = (&row.figures, &*row.figures.detail);
    let tally = |((region, r#type), Tally { count, allocated, released })| SavedTally {
        region,
        r#type,
        count,
        allocated,
        released,
    };
    let units = |units: &BTreeMap<String, u64>| {
        units.clone().into_iter().map(|(unit, bytes)| UnitBytes { unit, bytes }).collect()
    };
    let marks = own.marks.iter().map(|mark| MARKS[mark as usize].2.into());
    let sites = detail.sites.iter().map(|(stack, bytes)| SavedStack {
        stack: stack.iter().map(|frame| frames[&**frame]).collect(),
        bytes,
    });
    SavedRow {
        depth,
        name: row.name.clone(),
        kind: row.kind,
        order: row.order,
        calls: own.calls,
        allocated: row.sums.allocated,
        self_allocated: own.self_allocated,
        retained: own.retained,
        peak: own.peak,
        segment_bytes: row.sums.segment_bytes,
        self_segment_bytes: own.self_segment_bytes,
        nanos: own.nanos,
        marks: marks.chain(detail.unknown_marks.iter().cloned()).collect(),
        per_call: remote::Distribution(detail.per_call.clone()),
        worst_units: units(&detail.worst_units),
        types: detail.types.clone().into_iter().map(tally).collect(),
        retained_elsewhere: own.retained_elsewhere,
        open_scopes: detail.open_scopes.clone(),
        heap: own.heap.as_ref().map(|heap| SavedHeap {
            allocated: row.sums.heap_allocated,
            self_allocated: heap.self_allocated,
            calls: row.sums.heap_calls,
            self_calls: heap.self_calls,
            retained: heap.retained,
            peak: heap.peak,
            per_call: remote::Distribution(heap.per_call.clone()),
            worst_units: units(&heap.worst_units),
        }),
        growth: detail.growth.clone(),
        sites: sites.collect(),
    }
}

/// The row with the sums that it states, and without its children and sites.
pub(super) fn read(saved: SavedRow) -> Result<Row, &'static str> {
    let SavedRow { name, kind, order, marks: mut words, .. } = saved;
    if kind != RowKind::Pass && !name.is_empty() {
        return Err("has a name, which only passes have");
    }
    if sum(saved.types.iter().map(|tally| tally.allocated)) > saved.self_allocated {
        return Err("has more bytes in its types than self_allocated");
    }
    if saved.growth.0.values().any(|class| class.units == 0) {
        return Err("has a size class with no units");
    }
    let marks = words.iter().filter_map(|word| known_mark(word)).collect();
    words.retain(|word| known_mark(word).is_none());
    let tally = |SavedTally { region, r#type, count, allocated, released }| {
        ((region, r#type), Tally { count, allocated, released })
    };
    let units = |units: Vec<UnitBytes>| {
        unique(units.into_iter().map(|worst| (worst.unit, worst.bytes))).ok_or("lists a unit twice")
    };
    let (heap_allocated, heap_calls) =
        saved.heap.as_ref().map_or((0, 0), |heap| (heap.allocated, heap.calls));
    let heap = saved.heap.map(|heap| {
        let SavedHeap { self_allocated, self_calls, retained, peak, .. } = heap;
        let per_call = heap.per_call.0;
        units(heap.worst_units).map(|worst_units| HeapFigures {
            self_allocated,
            self_calls,
            retained,
            peak,
            per_call,
            worst_units,
        })
    });
    let detail = Detail {
        per_call: saved.per_call.0,
        worst_units: units(saved.worst_units)?,
        types: unique(saved.types.into_iter().map(tally)).ok_or("lists a type twice")?,
        unknown_marks: words.into_iter().collect(),
        open_scopes: saved.open_scopes,
        growth: saved.growth,
        ..Detail::default()
    };
    let figures = Figures {
        calls: saved.calls,
        self_allocated: saved.self_allocated,
        self_segment_bytes: saved.self_segment_bytes,
        retained: saved.retained,
        retained_elsewhere: saved.retained_elsewhere,
        peak: saved.peak,
        nanos: saved.nanos,
        marks,
        heap: heap.transpose()?.map(Box::new),
        detail: detail.into(),
    };
    let sums = Sums {
        allocated: saved.allocated,
        segment_bytes: saved.segment_bytes,
        heap_allocated,
        heap_calls,
    };
    Ok(Row { name, kind, order, figures, sums, children: Vec::new() })
}

fn known_mark(word: &str) -> Option<Mark> {
    MARKS.iter().find(|mark| mark.2 == word && !word.is_empty()).map(|mark| mark.0)
}
