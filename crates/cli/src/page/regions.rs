//! What regions held: their types, and the peak of one family.

use regionscope_report::internal::{self, Escaped, TypeNames};
use regionscope_report::{Peak, Report, TypeUsage};
use serde_json::{Value, json};

pub(super) fn data(report: &Report) -> Value {
    let (regions, names) = (report.types_by_region(), TypeNames::new(report));
    let regions = regions.iter().map(|(region, of)| json!([region.to_string(), types(of, &names)]));
    json!({
        "types": internal::has_census(report).then(|| types(&report.types(), &names)),
        "regions": Value::from_iter(regions),
        "peak": report.peak().map(peak),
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

fn peak(peak: &Peak) -> Value {
    let holders = peak.holders().into_iter().map(|(key, live)| json!([key.to_string(), live]));
    let waste = peak.waste().map(|waste| {
        json!([
            ["in use", waste.allocated() - waste.left_behind()],
            ["left behind by collections", waste.left_behind()],
            ["abandoned tails", waste.tails()],
            ["free", waste.free()],
            ["headers", waste.headers()],
        ])
    });
    let unit = peak.unit().map(|unit| Escaped(unit).to_string());
    json!({"path": internal::path_label(peak.path()), "unit": unit, "holders": Value::from_iter(holders), "waste": waste})
}
