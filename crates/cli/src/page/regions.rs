//! What regions held: their types, and their part of the peak.

use regionscope_report::internal::{self, TypeNames};
use regionscope_report::{Peak, Report, TypeUsage};
use serde_json::{Value, json};

pub(super) fn data(report: &Report) -> Value {
    let (regions, names) = (report.types_by_region(), TypeNames::new(report));
    let regions = regions.iter().map(|(region, of)| json!([region.to_string(), types(of, &names)]));
    let (by_region, waste) = internal::peak_of_regions(report).and_then(peak).unzip();
    json!({
        "types": internal::has_census(report).then(|| types(&report.types(), &names)),
        "regions": Value::from_iter(regions),
        "peakByRegion": by_region,
        "waste": waste,
        "peakNote": internal::peak_note(report),
    })
}

pub(super) fn types(types: &[TypeUsage<'_>], names: &TypeNames<'_>) -> Value {
    let usage = |of: &TypeUsage<'_>| {
        json!({
            "name": names.label(of.key()),
            "fullName": of.key().to_string(),
            "count": of.count(),
            "allocated": of.allocated(),
            "released": of.released(),
            "mostLive": of.most_live(),
        })
    };
    types.iter().map(usage).collect()
}

/// The peak by region, and the use of their segments then. `None` if regions had no part in it.
fn peak(peak: &Peak) -> Option<(Value, Option<Value>)> {
    let mut holders =
        Vec::from_iter(peak.holders().into_iter().map(|(key, live)| (key.to_string(), live)));
    let in_regions = holders.iter().map(|&(_, live)| live).reduce(u64::saturating_add)?;
    let on_heap = peak.live().saturating_sub(in_regions);
    holders.extend((on_heap > 0).then(|| ("<heap>".into(), on_heap)));
    let waste = peak.waste().map(|waste| {
        json!([
            ["in use", waste.allocated().saturating_sub(waste.left_behind())],
            ["left behind by collections", waste.left_behind()],
            ["ends that the next request did not fit", waste.tails()],
            ["not used yet", waste.free()],
            ["headers", waste.headers()],
        ])
    });
    Some((json!(holders), waste))
}
