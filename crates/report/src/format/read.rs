//! JSON to a report, refusing what no program could have saved.

use std::mem;
use std::sync::Arc;

use regionscope_tally::Uncounted;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::schema::{self, unique};
use super::{FORMAT, VERSION};
use crate::model::cached::Cached;
use crate::model::figures::sum;
use crate::model::merged::Merged;
use crate::model::name::prose;
use crate::model::peak::PeakRecord;
use crate::model::report::Recorded;
use crate::model::run::{Process, Run};
use crate::model::timeline::TrackRecord;
use crate::{Peak, Report, RowKind, Statistics, Track};

const FOREIGN: &str = "not a regionscope report";

pub(super) fn report(json: &str) -> Result<Report, String> {
    // Only the recorded part stays uncounted, so the rest is copied out.
    let mut rest = Uncounted::<(Statistics, Option<String>)>::default();
    let recorded = Uncounted::new(|| {
        rest.change(|(statistics, fault)| {
            let checked = body(json).and_then(|mut body| {
                *statistics = mem::take(&mut body.statistics);
                check(body)
            });
            checked.map_err(|cause| *fault = Some(cause)).unwrap_or_default()
        })
    });
    let (statistics, fault) = (*rest).clone();
    fault.map_or(Ok(Report { recorded, statistics }), Err)
}

/// Version 2 only adds to version 1, so one schema reads both. What version 1 lacks takes its
/// default, and its mark of an open scope stays a plain mark, which no merge cancels.
fn body(json: &str) -> Result<schema::Body, String> {
    let json = json.trim_start_matches('\u{feff}');
    if json.trim_start().is_empty() {
        return Err(format!("{FOREIGN}: it is empty"));
    }
    let verdict = if json.contains(FORMAT) { "damaged report" } else { FOREIGN };
    // The header comes first and alone, since the rest of a newer version may be anything.
    let schema::Header { format, version } = parse(json, verdict)?;
    if format != FORMAT {
        return Err(format!("{FOREIGN}: its format is not \"{FORMAT}\""));
    }
    if !(1..=VERSION).contains(&version) {
        let advice = if version > VERSION { "; use a newer regionscope" } else { "" };
        return Err(format!("has format version {version}, and this reads 1 to {VERSION}{advice}"));
    }
    parse(json, verdict)
}

pub(super) fn contradiction(fault: &str) -> String {
    format!("the report contradicts itself: {fault}")
}

fn parse<T: DeserializeOwned>(json: &str, verdict: &str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| {
        // The parser takes a text that stops at a minus sign for a bad number.
        let category = if json.ends_with(":-") { Category::Eof } else { error.classify() };
        let (line, column) = (error.line(), error.column());
        let place = format!(" at line {line} column {column}");
        // The cause can quote any amount of the file.
        let cause = error.to_string();
        let cause: String = cause.trim_end_matches(&place).chars().take(200).collect();
        match category {
            Category::Eof => format!("truncated: the JSON stops{place}"),
            Category::Data => format!("{verdict}: {}{place}", prose(&cause)),
            Category::Syntax | Category::Io => format!("not valid JSON: {cause}{place}"),
        }
    })
}

fn check(body: schema::Body) -> Result<Recorded, String> {
    let schema::Body { mut tracks, targets, heap_peak, notices, shared, site_interval, .. } = body;
    let rows = body.passes.finish(&Vec::from_iter(body.frames.into_iter().map(Arc::new)))?;
    let peak = body.peak.map(check_peak).transpose().map_err(contradiction)?;
    let most_live = unique(body.most_live.into_iter().map(|saved| (saved.r#type, saved.bytes)));
    let most_live = most_live.ok_or_else(|| contradiction("most_live lists a type twice"))?;
    tracks.sort();
    let tracks =
        tracks.into_iter().map(check_track).collect::<Result<_, _>>().map_err(contradiction)?;
    let process = body.process.map(|saved| {
        let schema::Process { live, peak, path, unit, resident, peak_resident } = saved;
        Process { live, peak, path: steps(path), unit, resident, peak_resident }
    });
    let run = Run { peak, most_live, heap_peak, process, notices, site_interval, targets };
    Ok(Recorded {
        rows: Merged::new(rows),
        tracks: Merged::new(tracks),
        run,
        shared,
        total: Cached::default(),
    })
}

fn steps(path: Vec<schema::Step>) -> Vec<(RowKind, String)> {
    path.into_iter().map(|step| (step.kind, step.name)).collect()
}

fn check_peak(saved: schema::Peak) -> Result<Peak, &'static str> {
    let schema::Peak { live, path, unit, holders, waste: space } = saved;
    if sum(holders.iter().map(|holder| holder.bytes)) != live {
        return Err("the peak's holders do not add up to its live bytes");
    }
    if space.is_some_and(|space| space.allocated != live || space.left_behind > live) {
        return Err("the peak's waste does not fit its live bytes");
    }
    let holders = unique(holders.into_iter().map(|holder| (holder.region, holder.bytes)));
    let holders = holders.ok_or("the peak lists a region twice")?;
    Ok(Peak(PeakRecord { live, path: steps(path), unit, holders, space }))
}

fn check_track(track: TrackRecord) -> Result<Track, &'static str> {
    let mut names = track.spans.iter().flat_map(|span| span.unit.into_iter().chain([span.name]));
    if names.any(|name| name as usize >= track.names.len()) {
        return Err("a span refers to a name that its track does not have");
    }
    if !track.spans.is_sorted_by_key(|span| span.start_nanos) {
        return Err("a track's spans are not in order of entry");
    }
    Ok(Track(track))
}
