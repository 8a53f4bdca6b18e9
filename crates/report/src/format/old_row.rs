//! Brings a row of format 1, 2 or 3 up to date.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::figures::{Figures, Held, MemoryFigures, Spread, TypeTally};
use crate::model::growth::Growth;
use crate::model::keys::Memory;
use crate::model::saved::pairs::unique;
use crate::{Distribution, Mark, RegionKey, TypeKey};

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
    open_scopes: BTreeMap<u64, i64>,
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
    worst_units: Vec<OldUnit>,
}

#[derive(Deserialize)]
struct OldUnit {
    unit: String,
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
    fn is_used(&self) -> bool {
        (self.allocated, self.retained, self.peak) != (0, 0, 0)
    }

    fn figures(&self) -> MemoryFigures {
        let Self { self_allocated, self_requests, retained, peak, .. } = *self;
        MemoryFigures { self_allocated, self_requests, retained, peak }
    }

    fn spread(&self) -> Result<Spread, &'static str> {
        let worst_units = unique(self.worst_units.iter().map(|it| (it.unit.clone(), it.bytes)))?;
        Ok(Spread { per_call: self.per_call.clone(), worst_units })
    }
}

impl OldRow {
    /// `own` is read from the same text as the row.
    pub(super) fn migrate(self, own: &OldUsage) -> Result<Figures, &'static str> {
        let regions = self.regions.as_ref().unwrap_or(own);
        let heap = self.heap.as_ref().filter(|heap| heap.is_used());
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
        let of_both = heap.filter(|_| regions.is_used());
        if let Some(heap) = of_both {
            figures.by_kind =
                [(Memory::Heap, heap.spread()?), (Memory::Regions, regions.spread()?)].into();
            figures.by_kind.retain(|_, spread| *spread != Spread::default());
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
