//! Brings what formats 1, 2 and 3 say of the whole run up to date.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::model::arithmetic::sum;
use crate::model::figures::Figures;
use crate::model::keys::RowPath;
use crate::model::peak::Extent;
use crate::model::report::Record;
use crate::model::run::{Footprint, Notice, Run, Target};
use crate::model::saved::pairs::unique;
use crate::model::timeline::SpanBytes;
use crate::model::tree::walk;
use crate::{Peak, RegionKey, Row, RowKind, TypeKey, Waste};

/// The fields that format 4 has in other places.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Before4 {
    targets: BTreeSet<Target>,
    most_live: Vec<TypeBytes>,
    run: OldRun,
}

#[derive(Deserialize)]
struct TypeBytes {
    r#type: TypeKey,
    bytes: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldRun {
    footprint: OldFootprint,
}

#[derive(Default, Deserialize)]
struct OldFootprint {
    peak_resident: Option<u64>,
}

impl Before4 {
    pub(super) fn migrate(self, run: &mut Run) -> Result<(), &'static str> {
        let most_live = unique(self.most_live.into_iter().map(|it| (it.r#type, it.bytes)));
        run.most_live = most_live.or(Err("most_live lists a type twice"))?;
        run.targets = self.targets;
        run.resident_peak = run.resident_peak.or(self.run.footprint.peak_resident);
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
    peak: Option<FamilyPeak>,
    process: Option<Process>,
    heap_peak: u64,
    site_interval: Option<u64>,
    notices: Notices,
    shared: CountedTwice,
    tracks: Vec<OldTrack>,
}

#[derive(Deserialize)]
struct Elsewhere {
    /// What the row retained in a family of regions that no scope around it watched.
    #[serde(default)]
    retained_elsewhere: i64,
}

/// A span had the figures of regions among its own fields.
#[derive(Deserialize)]
struct OldTrack {
    spans: Vec<SpanBytes>,
}

#[derive(Deserialize)]
struct FamilyPeak {
    live: u64,
    path: Vec<PathStep>,
    unit: Option<String>,
    holders: Vec<Holder>,
    waste: Option<Waste>,
}

#[derive(Deserialize)]
struct Holder {
    region: RegionKey,
    bytes: u64,
}

#[derive(Deserialize)]
struct Process {
    live: u64,
    peak: u64,
    path: Vec<PathStep>,
    unit: Option<String>,
    resident: Option<u64>,
    peak_resident: Option<u64>,
}

#[derive(Deserialize)]
struct PathStep {
    name: String,
    #[serde(default)]
    kind: RowKind,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Notices {
    workers_out: u64,
    out_of_memory: bool,
    no_clock: bool,
    partial_heap: bool,
}

/// The part of the outside row that another profile counted too.
#[derive(Default, Deserialize)]
struct CountedTwice {
    allocated: u64,
}

impl Before3 {
    /// Adds these fields to what the current reader made of the same text.
    pub(super) fn migrate(self, record: &mut Record) -> Result<(), &'static str> {
        let Record { rows, tracks, run } = record;
        // No top-level pass watched these bytes, and the total needs them.
        let elsewhere = self.passes.iter().map(|row| row.retained_elsewhere);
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
        if let Some(Process { live, peak, path, unit, resident, peak_resident }) = self.process {
            (run.family_peak, run.resident_peak) = (run.peak.take(), peak_resident);
            let caveat =
                Some("This older report has each kind's own peak only for one thread.".into());
            let (extent, path) = (Extent::Process, steps(path));
            run.peak = Some(Peak { live: peak, extent, path, unit, caveat, ..Peak::default() });
            run.footprint = Footprint { live, resident, ..Footprint::default() };
        }

        let Notices { workers_out, out_of_memory, no_clock, partial_heap } = self.notices;
        let workers = format!("The unfinished work of {workers_out} of the workers is missing.");
        let shared = format!(
            "Another profile also counted {} of the bytes outside any pass, so a merge with its \
             report has them twice.",
            self.shared.allocated
        );
        let notices = [
            (out_of_memory, Notice::OutOfMemory),
            (no_clock, Notice::NoClock),
            (partial_heap, Notice::NoHeap),
            (workers_out > 0, Notice::Text(workers)),
            (self.shared.allocated > 0, Notice::Text(shared)),
        ];
        run.notices.extend(notices.into_iter().filter_map(|(is_so, it)| is_so.then_some(it)));
        Ok(())
    }
}

fn family_peak(saved: FamilyPeak) -> Result<Peak, &'static str> {
    let FamilyPeak { live, path, unit, holders, waste } = saved;
    if sum(holders.iter().map(|holder| holder.bytes)) != live {
        return Err("the peak's holders do not add up to its live bytes");
    }
    if waste.is_some_and(|waste| waste.allocated != live || waste.left_behind > live) {
        return Err("the peak's waste does not fit its live bytes");
    }
    let holder = |it: Holder| (it.region, Waste { allocated: it.bytes, ..Waste::default() });
    let mut regions =
        unique(holders.into_iter().map(holder)).or(Err("the peak lists a region twice"))?;
    // Waste was known only for the family as a whole.
    if let Some(waste) = waste {
        let owner = regions.keys().next().filter(|_| regions.len() == 1).cloned();
        let owner = regions.entry(owner.unwrap_or(RegionKey::Other)).or_default();
        *owner = Waste { allocated: owner.allocated, ..waste };
    }
    let caveat = Some(
        "This older report has only the peak of one family of regions, not the process's.".into(),
    );
    Ok(Peak {
        live,
        extent: Extent::Family,
        path: steps(path),
        unit,
        regions,
        caveat,
        ..Peak::default()
    })
}

fn steps(path: Vec<PathStep>) -> RowPath {
    path.into_iter().map(|step| (step.kind, step.name)).collect()
}
