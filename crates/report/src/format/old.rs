//! Brings a report of format 1 or 2 up to date.

use serde::Deserialize;

use crate::model::arithmetic::sum;
use crate::model::figures::Figures;
use crate::model::keys::{RowPath, path_label};
use crate::model::pairs::unique;
use crate::model::peak::Extent;
use crate::model::report::Record;
use crate::model::run::{Footprint, Notice};
use crate::model::timeline::SpanBytes;
use crate::model::tree::walk;
use crate::{Mark, Peak, RegionKey, Row, RowKind, Waste};

/// The fields that format 3 no longer has. Format 1 lacks all but the peak and the tracks.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Old {
    passes: Vec<OldRow>,
    peak: Option<FamilyPeak>,
    process: Option<Process>,
    heap_peak: u64,
    site_interval: Option<u64>,
    notices: Notices,
    shared: CountedTwice,
    tracks: Vec<OldTrack>,
}

#[derive(Deserialize)]
struct OldRow {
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

impl Old {
    /// Adds these fields to what the reader of format 3 made of the same text.
    pub(super) fn migrate(self, record: &mut Record) -> Result<(), &'static str> {
        let Record { rows, tracks, run } = record;
        rows.iter_mut().for_each(join_kinds);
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
            let mut caveat =
                "This older report has each kind's own peak only for one thread.".to_owned();
            if let Some(family) = run.peak.take() {
                let (bytes, pass) = (family.live, path_label(family.path()));
                caveat += &format!(" That of regions was {bytes} bytes, in {pass}.");
            }
            let caveat = Some(caveat);
            let (extent, path) = (Extent::Process, steps(path));
            run.peak = Some(Peak { live: peak, extent, path, unit, caveat, ..Peak::default() });
            run.footprint = Footprint { live, resident, peak_resident, ..Footprint::default() };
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

/// Works out what can be known of heap and regions together, which these formats did not record.
fn join_kinds(row: &mut Row) {
    row.children.iter_mut().for_each(join_kinds);
    let heap = row.heap().filter(|heap| heap.is_used());
    let only = match heap {
        Some(_) if row.regions().is_used() => None,
        _ => Some(heap.unwrap_or(row.regions()).own.clone()),
    };
    row.figures.peak = row.regions().peak().saturating_add(heap.map_or(0, |heap| heap.peak()));
    match only {
        Some(only) => {
            (row.figures.per_call, row.figures.worst_units) = (only.per_call, only.worst_units);
        }
        None => row.figures.marks.insert(Mark::PeakBound),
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
        unique(holders.into_iter().map(holder)).ok_or("the peak lists a region twice")?;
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
        micros: None,
        regions,
        caveat,
    })
}

fn steps(path: Vec<PathStep>) -> RowPath {
    path.into_iter().map(|step| (step.kind, step.name)).collect()
}
