//! The profile's peak, and how the regions' segments were used then.

use std::collections::BTreeMap;

use regionscope_report::internal::Extent;
use regionscope_report::{Peak, RegionKey, Waste};
use regionscope_tally::Space;

use super::rows::Draft;
use crate::recording::{Recording, WholeState};

/// `spaces` are what the regions of each name had last said of themselves by the peak.
pub(super) fn describe(
    whole: &WholeState,
    spaces: BTreeMap<RegionKey, Space>,
    recording: &Recording,
    draft: &Draft,
) -> Option<Peak> {
    let live = u64::try_from(whole.flow.peak).ok().filter(|&live| live > 0)?;
    // A level that is only carried over from an earlier report is no peak of this one.
    let row = whole.row.as_ref().or((whole.flow.allocated() > 0).then_some(&recording.outside))?;
    let wastes = spaces.into_iter().map(|(key, space)| (key, waste(space)));
    let mut regions: BTreeMap<_, _> = wastes.filter(|it| it.1 != Waste::default()).collect();
    if let Some(exact) = whole.regions_at_peak {
        fit(&mut regions, exact.max(0).cast_unsigned(), whole.has_foreign_bytes);
    }
    Some(Peak {
        is_shared: false,
        live,
        extent: if recording.is_process { Extent::Process } else { Extent::Profile },
        path: draft.path(row.id),
        unit: Some(whole.unit.clone()).filter(|unit| !unit.is_empty()),
        micros: whole.micros,
        regions,
        caveat: None,
    })
}

fn waste(space: Space) -> Waste {
    let Space { segments, allocated, free, headers, left_behind } = space;
    let [segments, allocated, free, headers, left_behind] =
        [segments, allocated, free, headers, left_behind].map(|it| it.cast_signed().max(0) as u64);
    let tails = segments.saturating_sub(allocated + free + headers);
    Waste { allocated, left_behind: left_behind.min(allocated), tails, free, headers }
}

/// Makes the regions' allocated bytes add up to the `exact` figure.
///
/// A region speaks up only at a sample or a new segment. What it has allocated since then lies in what
/// it called free, and what it has released lies in what it called allocated.
fn fit(regions: &mut BTreeMap<RegionKey, Waste>, exact: u64, has_foreign_bytes: bool) {
    let said: u64 = regions.values().map(|waste| waste.allocated).sum();
    let is_more = exact > said;
    let source = |waste: &Waste| if is_more { waste.free } else { waste.allocated };
    let mut available: u64 = regions.values().map(source).sum();
    let mut left = exact.abs_diff(said);
    for waste in regions.values_mut().filter(|_| !(is_more && has_foreign_bytes)) {
        let own = source(waste);
        let part = u128::from(left) * u128::from(own) / u128::from(available.max(1));
        let part = (part as u64).min(own);
        (available, left) = (available - own, left - part);
        (waste.allocated, waste.free) = match is_more {
            true => (waste.allocated + part, waste.free - part),
            false => (waste.allocated - part, waste.free + part),
        };
        waste.left_behind = waste.left_behind.min(waste.allocated);
    }
    if is_more && left > 0 {
        regions.entry(RegionKey::Other).or_default().allocated += left;
    }
}
