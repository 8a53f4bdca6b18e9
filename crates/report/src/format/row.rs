//! A saved row, to and from the one in memory.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::distribution::SavedDistribution;
use crate::model::arithmetic::sum;
use crate::model::figures::{Figures, Held, MemoryFigures, TypeTally};
use crate::model::growth::Growth;
use crate::model::mark::{MARKS, Mark};
use crate::model::pairs::unique;
use crate::model::row::row;
use crate::model::stacks::{Blocks, Frame, SiteFigures, Sites};
use crate::{MemoryUsage, RegionKey, Row, RowKind, TypeKey};

/// Formats 1 and 2 have no `regions`. There, the row's own figures are those of regions.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a row")]
pub(super) struct SavedRow {
    pub(super) depth: usize,
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) kind: RowKind,
    order: u32,
    calls: u64,
    allocated: u64,
    self_allocated: u64,
    retained: i64,
    peak: u64,
    #[serde(skip_serializing_if = "is_default")]
    self_held: Option<Held>,
    #[serde(default, skip_serializing_if = "is_default")]
    self_adopted: u64,
    segment_bytes: u64,
    self_segment_bytes: u64,
    #[serde(skip_serializing_if = "is_default")]
    segment_peak: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    nanos: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    per_call: SavedDistribution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    worst_units: Vec<UnitBytes>,
    regions: Option<SavedMemory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heap: Option<SavedMemory>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    types: Vec<SavedTally>,
    #[serde(default, skip_serializing_if = "is_default")]
    open_scopes: BTreeMap<u64, i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    growth: Growth,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sites: Vec<SavedStack>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unit_sites: BTreeMap<String, Vec<SavedStack>>,
}

#[derive(Serialize, Deserialize)]
struct SavedMemory {
    allocated: u64,
    self_allocated: u64,
    #[serde(alias = "calls", skip_serializing_if = "is_default")]
    requests: Option<u64>,
    #[serde(alias = "self_calls", skip_serializing_if = "is_default")]
    self_requests: Option<u64>,
    retained: i64,
    peak: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    per_call: SavedDistribution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    worst_units: Vec<UnitBytes>,
}

#[derive(Serialize, Deserialize)]
struct SavedStack {
    /// Indices into the report's frames.
    stack: Vec<usize>,
    bytes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    requests: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    heap: Blocks,
    #[serde(default, skip_serializing_if = "is_default")]
    held_at_peak: Blocks,
    #[serde(default, skip_serializing_if = "is_default")]
    held_at_end: Blocks,
    #[serde(default, skip_serializing_if = "is_default")]
    temporary: Blocks,
}

#[derive(Serialize, Deserialize)]
struct SavedTally {
    region: RegionKey,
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

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn write(depth: usize, row: &Row, frames: &BTreeMap<&Frame, usize>) -> SavedRow {
    let own = &row.figures;
    let tally = |((region, r#type), TypeTally { count, allocated, released })| SavedTally {
        region,
        r#type,
        count,
        allocated,
        released,
    };
    let units = |units: &BTreeMap<String, u64>| {
        units.clone().into_iter().map(|(unit, bytes)| UnitBytes { unit, bytes }).collect()
    };
    let memory = |usage: MemoryUsage<'_>| SavedMemory {
        allocated: usage.allocated(),
        self_allocated: usage.self_allocated(),
        requests: usage.requests(),
        self_requests: usage.own.self_requests,
        retained: usage.retained(),
        peak: usage.peak(),
        per_call: SavedDistribution(usage.per_call().clone()),
        worst_units: units(&usage.own.worst_units),
    };
    let stacks = |sites: &Sites| {
        Vec::from_iter(sites.iter().map(|(stack, figures)| {
            let SiteFigures { allocated, heap, held_at_peak, held_at_end, temporary } = *figures;
            let stack = stack.iter().map(|frame| frames[&**frame]).collect();
            let Blocks { bytes, count: requests } = allocated;
            SavedStack { stack, bytes, requests, heap, held_at_peak, held_at_end, temporary }
        }))
    };
    let marks = own.marks.iter().map(|mark| MARKS[mark as usize].2.into());
    SavedRow {
        depth,
        name: row.name.clone(),
        kind: row.kind,
        order: row.order,
        calls: own.calls,
        allocated: row.allocated(),
        self_allocated: row.self_allocated(),
        retained: row.retained(),
        peak: own.peak,
        self_held: own.self_held,
        self_adopted: own.self_adopted,
        segment_bytes: row.segment_bytes(),
        self_segment_bytes: own.self_segment_bytes,
        segment_peak: own.segment_peak,
        nanos: own.nanos,
        marks: marks.chain(own.unknown_marks.iter().cloned()).collect(),
        per_call: SavedDistribution(own.per_call.clone()),
        worst_units: units(&own.worst_units),
        regions: Some(memory(row.regions())),
        heap: row.heap().map(memory),
        types: own.types.clone().into_iter().map(tally).collect(),
        open_scopes: own.open_scopes.clone(),
        growth: own.growth.clone(),
        sites: stacks(&own.sites),
        unit_sites: own.unit_sites.iter().map(|(unit, of)| (unit.clone(), stacks(of))).collect(),
    }
}

/// The row, unless it contradicts itself or its children.
pub(super) fn read(
    mut saved: SavedRow,
    children: Vec<Row>,
    frames: &[Arc<Frame>],
) -> Result<Row, String> {
    if saved.kind != RowKind::Pass && !saved.name.is_empty() {
        return Err("has a name, which only passes have".into());
    }
    if saved.growth.classes().iter().any(|class| class.units == 0) {
        return Err("has a size class with no units".into());
    }
    let stated_together = saved.regions.as_ref().map(|_| (saved.allocated, saved.self_allocated));
    let regions = saved.regions.unwrap_or_else(|| SavedMemory {
        allocated: saved.allocated,
        self_allocated: saved.self_allocated,
        requests: None,
        self_requests: None,
        retained: saved.retained,
        peak: saved.peak,
        per_call: mem::take(&mut saved.per_call),
        worst_units: mem::take(&mut saved.worst_units),
    });
    if sum(saved.types.iter().map(|tally| tally.allocated)) > regions.self_allocated {
        return Err("has more bytes in its types than self_allocated".into());
    }
    let (stated_regions, stated_heap) =
        (regions.allocated, saved.heap.as_ref().map(|heap| (heap.allocated, heap.requests)));
    let tally = |SavedTally { region, r#type, count, allocated, released }| {
        ((region, r#type), TypeTally { count, allocated, released })
    };
    let unit_sites = saved.unit_sites.into_iter().map(|(unit, of)| Ok((unit, sites(of, frames)?)));
    let figures = Figures {
        calls: saved.calls,
        nanos: saved.nanos,
        marks: saved.marks.iter().filter_map(|word| known_mark(word)).collect(),
        unknown_marks: saved.marks.into_iter().filter(|word| known_mark(word).is_none()).collect(),
        open_scopes: saved.open_scopes,
        regions: memory(regions)?,
        heap: saved.heap.map(memory).transpose()?,
        peak: saved.peak,
        per_call: saved.per_call.0,
        worst_units: units(saved.worst_units)?,
        self_segment_bytes: saved.self_segment_bytes,
        segment_peak: saved.segment_peak,
        self_held: saved.self_held,
        self_adopted: saved.self_adopted,
        types: unique(saved.types.into_iter().map(tally)).ok_or("lists a type twice")?,
        sites: sites(saved.sites, frames)?,
        unit_sites: unit_sites.collect::<Result<_, &str>>()?,
        growth: saved.growth,
    };
    let row = row(saved.kind, saved.name, saved.order, figures, children);
    let (allocated, self_allocated) = stated_together.unzip();
    let (heap_allocated, heap_requests) = stated_heap.unwrap_or_default();
    for (field, stated, added) in [
        ("region allocated", Some(stated_regions), row.sums.regions.allocated),
        ("heap allocated", Some(heap_allocated), row.sums.heap.allocated),
        ("heap requests", heap_requests, row.sums.heap.requests.unwrap_or(0)),
        ("allocated", allocated, row.allocated()),
        ("self_allocated", self_allocated, row.self_allocated()),
        ("segment_bytes", Some(saved.segment_bytes), row.segment_bytes()),
    ] {
        if let Some(stated) = stated.filter(|&stated| stated != added) {
            return Err(format!("has {field} {stated}, but its parts add up to {added}"));
        }
    }
    Ok(row)
}

fn memory(saved: SavedMemory) -> Result<MemoryFigures, &'static str> {
    let SavedMemory { self_allocated, self_requests, retained, peak, .. } = saved;
    let (per_call, worst_units) = (saved.per_call.0, units(saved.worst_units)?);
    Ok(MemoryFigures { self_allocated, self_requests, retained, peak, per_call, worst_units })
}

fn units(saved: Vec<UnitBytes>) -> Result<BTreeMap<String, u64>, &'static str> {
    unique(saved.into_iter().map(|worst| (worst.unit, worst.bytes))).ok_or("lists a unit twice")
}

fn sites(saved: Vec<SavedStack>, frames: &[Arc<Frame>]) -> Result<Sites, &'static str> {
    let mut sites = Sites::default();
    for SavedStack { stack, bytes, requests, heap, held_at_peak, held_at_end, temporary } in saved {
        let stack: Option<_> = stack.iter().map(|&at| frames.get(at).cloned()).collect();
        let allocated = Blocks { bytes, count: requests };
        let figures = SiteFigures { allocated, heap, held_at_peak, held_at_end, temporary };
        sites.add(stack.ok_or("refers to a frame that is not listed")?, figures);
    }
    Ok(sites)
}

fn known_mark(word: &str) -> Option<Mark> {
    MARKS.iter().find(|mark| mark.2 == word && !word.is_empty()).map(|mark| mark.0)
}
