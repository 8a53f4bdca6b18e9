//! Brings a report of format 1, 2 or 3 up to date.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Checked, maps::unique};
use crate::model::{
    Distribution, Extent, Figures, Footprint, Growth, Held, LogSums, Map, Mark, Memory,
    MemoryFigures, Notice, Peak, Record, RegionKey, Row, RowKind, RowPath, Run, Set, SizeClass,
    SizedUnit, SpanBytes, Spread, Target, TypeKey, TypeTally, Waste, sum, walk,
};

/// These formats also state sums over nested rows, which are worked out again.
#[derive(Deserialize)]
#[serde(expecting = "a row")]
pub(super) struct OldRow {
    calls: u64,
    nanos: Option<u64>,
    self_held: Option<Held>,
    #[serde(default)]
    self_adopted: u64,
    self_segment_bytes: u64,
    segment_peak: Option<u64>,
    /// Formats 1 and 2 lack it. There, the row's own figures are those of regions.
    regions: Option<OldUsage>,
    heap: Option<OldUsage>,
    #[serde(default)]
    types: Vec<OldTally>,
    #[serde(default)]
    open_scopes: Map<u64, i64>,
    #[serde(default)]
    growth: Growth,
}

/// The figures of one kind of memory, or the row's own.
#[derive(Default, Deserialize)]
pub(super) struct OldUsage {
    allocated: u64,
    self_allocated: u64,
    #[serde(alias = "self_calls")]
    self_requests: Option<u64>,
    retained: i64,
    peak: u64,
    #[serde(default)]
    per_call: Distribution,
    #[serde(default)]
    worst_units: Vec<Bytes<String>>,
}

/// The bytes of a unit, a type or a region. Each had a field of that name.
#[derive(Deserialize)]
struct Bytes<K> {
    #[serde(rename = "unit", alias = "type", alias = "region")]
    of: K,
    bytes: u64,
}

#[derive(Deserialize)]
struct OldTally {
    region: RegionKey,
    r#type: TypeKey,
    #[serde(flatten)]
    tally: TypeTally,
}

impl OldUsage {
    fn figures(&self) -> MemoryFigures {
        let Self { self_allocated, self_requests, retained, peak, .. } = *self;
        MemoryFigures { self_allocated, self_requests, retained, peak }
    }

    fn spread(&self) -> Checked<Spread> {
        let worst_units = unique(self.worst_units.iter().map(|it| (it.of.clone(), it.bytes)))?;
        Ok(Spread { per_call: self.per_call.clone(), worst_units })
    }
}

impl OldRow {
    /// `own` is read from the same text as the row.
    pub(super) fn migrate(self, own: &OldUsage) -> Checked<Figures> {
        let regions = self.regions.as_ref().unwrap_or(own);
        let is_used = |it: &&OldUsage| (it.allocated, it.retained, it.peak) != (0, 0, 0);
        let heap = self.heap.as_ref().filter(is_used);
        let mut figures = Figures {
            calls: self.calls,
            nanos: self.nanos,
            open_scopes: self.open_scopes,
            regions: regions.figures(),
            heap: self.heap.as_ref().map(OldUsage::figures),
            peak_is_shared: self.self_adopted > 0,
            self_segment_bytes: self.self_segment_bytes,
            segment_peak: self.segment_peak,
            self_held: self.self_held,
            self_adopted: self.self_adopted,
            types: unique(self.types.into_iter().map(|it| ((it.region, it.r#type), it.tally)))?,
            growth: self.growth,
            ..Figures::default()
        };
        let of_both = heap.filter(|_| is_used(&regions));
        if let Some(heap) = of_both {
            let kinds = [(Memory::Heap, heap.spread()?), (Memory::Regions, regions.spread()?)];
            figures.by_kind = kinds.into_iter().filter(|it| it.1 != Spread::default()).collect();
        }
        // Formats 1 and 2 recorded nothing of heap and regions together.
        let together = match (&self.regions, of_both) {
            (Some(_), _) => own,
            (None, None) => heap.unwrap_or(regions),
            (None, Some(heap)) => {
                figures.marks.insert(Mark::PeakBound);
                &OldUsage { peak: heap.peak.saturating_add(regions.peak), ..OldUsage::default() }
            }
        };
        let Spread { per_call, worst_units } = together.spread()?;
        Ok(Figures { peak: together.peak, per_call, worst_units, ..figures })
    }
}

/// The fields that format 4 has in other places.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Before4 {
    targets: Set<Target>,
    most_live: Vec<Bytes<TypeKey>>,
    run: Value,
}

impl Before4 {
    pub(super) fn migrate(self, run: &mut Run) -> Checked<()> {
        let most_live = unique(self.most_live.into_iter().map(|it| (it.of, it.bytes)));
        run.most_live = most_live.or(Err("most_live lists a type twice"))?;
        run.targets = self.targets;
        run.resident_peak = run.resident_peak.or(self.run["footprint"]["peak_resident"].as_u64());
        // These formats do not say which threads made the peak.
        run.peak.iter_mut().for_each(|peak| peak.is_shared = run.threads > 1);
        Ok(())
    }
}

/// The fields that format 3 no longer has. Format 1 lacks all but the peak and the tracks.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Before3 {
    passes: Vec<Elsewhere>,
    /// The peak of one family of regions, and that of the process.
    peak: Option<OldPeak>,
    process: Option<OldPeak>,
    heap_peak: u64,
    site_interval: Option<u64>,
    notices: Value,
    /// The part of the outside row that another profile counted too.
    shared: Value,
    tracks: Vec<OldTrack>,
}

#[derive(Deserialize)]
struct Elsewhere {
    /// What the row retained in a family of regions that no scope around it watched.
    retained_elsewhere: Option<i64>,
}

/// A span had the figures of regions among its own fields.
#[derive(Deserialize)]
struct OldTrack {
    spans: Vec<SpanBytes>,
}

/// Only a family has holders and waste, and only a process has the fields after those.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OldPeak {
    live: u64,
    path: Vec<PathStep>,
    unit: Option<String>,
    holders: Vec<Bytes<RegionKey>>,
    waste: Option<Waste>,
    peak: u64,
    resident: Option<u64>,
    peak_resident: Option<u64>,
}

#[derive(Deserialize)]
struct PathStep {
    name: String,
    #[serde(default)]
    kind: RowKind,
}

impl Before3 {
    /// Adds these fields to what the current reader made of the same text.
    pub(super) fn migrate(self, record: &mut Record) -> Checked<()> {
        let Record { rows, tracks, run } = record;
        // No top-level pass watched these bytes, and the total needs them.
        let elsewhere = self.passes.iter().filter_map(|row| row.retained_elsewhere);
        let mut outside = Figures::default();
        outside.regions.retained = elsewhere.fold(0, i64::wrapping_add);
        rows.extend((outside != Figures::default()).then(|| Row::new(RowKind::Outside, outside)));
        for (track, old) in tracks.iter_mut().zip(self.tracks) {
            track.spans.iter_mut().zip(old.spans).for_each(|(span, bytes)| span.regions = bytes);
        }

        run.peak = self.peak.map(family_peak).transpose()?;
        run.regions_peak = run.peak.as_ref().map_or(0, Peak::live);
        (run.heap_peak, run.site_interval) = (self.heap_peak, self.site_interval);
        for (_, row) in walk(rows) {
            run.regions_peak = run.regions_peak.max(row.regions().peak());
            run.heap_peak = run.heap_peak.max(row.heap().map_or(0, |heap| heap.peak()));
        }
        if let Some(OldPeak { live, peak, path, unit, resident, peak_resident, .. }) = self.process
        {
            (run.family_peak, run.resident_peak) = (run.peak.take(), peak_resident);
            let caveat = "This older report has each kind's own peak only for one thread.";
            let (extent, path, caveat) = (Extent::Process, steps(path), Some(caveat.into()));
            run.peak = Some(Peak { live: peak, extent, path, unit, caveat, ..Peak::default() });
            run.footprint = Footprint { live, resident, ..Footprint::default() };
        }

        let flags = [Notice::OutOfMemory, Notice::NoClock, Notice::NoHeap];
        let flags = ["out_of_memory", "no_clock", "partial_heap"].into_iter().zip(flags);
        run.notices.extend(flags.filter(|it| self.notices[it.0] == true).map(|it| it.1));
        if let Some(count @ 1..) = self.notices["workers_out"].as_u64() {
            let text = format!("The unfinished work of {count} of the workers is missing.");
            run.notices.insert(Notice::Text(text));
        }
        if let Some(bytes @ 1..) = self.shared["allocated"].as_u64() {
            let twice = "so a merge with its report has them twice";
            let text =
                format!("Another profile also counted {bytes} of the bytes outside any pass");
            run.notices.insert(Notice::Text(format!("{text}, {twice}.")));
        }
        Ok(())
    }
}

fn family_peak(OldPeak { live, path, unit, holders, waste, .. }: OldPeak) -> Checked<Peak> {
    if sum(holders.iter().map(|holder| holder.bytes)) != live {
        return Err("the peak's holders do not add up to its live bytes");
    }
    if waste.is_some_and(|waste| waste.allocated != live || waste.left_behind > live) {
        return Err("the peak's waste does not fit its live bytes");
    }
    let none = Waste::default();
    let holders = holders.into_iter().map(|it| (it.of, Waste { allocated: it.bytes, ..none }));
    let mut regions = unique(holders).or(Err("the peak lists a region twice"))?;
    // Waste was known only for the family as a whole.
    if let Some(waste) = waste {
        let only = regions.iter().next().filter(|_| regions.iter().count() == 1);
        let owner = only.map_or(RegionKey::Other, |(name, _)| name.clone());
        let owner = regions.entry(owner);
        *owner = Waste { allocated: owner.allocated, ..waste };
    }
    let caveat = "This older report has only the peak of one family of regions, not the process's.";
    let (extent, path, caveat) = (Extent::Family, steps(path), Some(caveat.into()));
    Ok(Peak { live, extent, path, unit, regions, caveat, ..Peak::default() })
}

fn steps(path: Vec<PathStep>) -> RowPath {
    path.into_iter().map(|step| (step.kind, step.name)).collect()
}

impl<'de> Deserialize<'de> for Growth {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let mut growth = Self::default();
        for (bits, mut class) in Map::<u32, SizeClass>::deserialize(json)?.iter().cloned() {
            // Format 2 has no logarithms and no order. So every unit but the worst is taken to be
            // like the rest, and the smallest to have come first.
            let SizeClass { units, sizes, bytes, .. } = class;
            if class.logs == LogSums::default() && (sizes, bytes) != (units, units) {
                let (worst, others) = (&mut class.worst, units.saturating_sub(1));
                let mean = |sum: u64, part| sum.saturating_sub(part) / others.max(1);
                let typical = LogSums::of(mean(sizes, worst.size), mean(bytes, worst.bytes));
                let all = |one: u64, worst| one.saturating_mul(others).saturating_add(worst);
                class.logs = typical.zip(LogSums::of(worst.size, worst.bytes), all);
                let paid = growth.kept().map(SizedUnit::shared).max().unwrap_or(0) as f64;
                let smaller = growth.classes.last().map(|it| it.sizes as f64 / it.units as f64);
                worst.allowance = smaller.map(|size| (worst.size as f64 / size * paid) as u64);
            }
            class.bits = bits;
            growth.classes.push(class);
        }
        Ok(growth)
    }
}
