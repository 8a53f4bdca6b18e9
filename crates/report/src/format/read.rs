//! JSON to a report, refusing what no program could have saved.

use std::iter::Peekable;
use std::vec;

use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::row::{self, SavedRow};
use super::schema::{self, unique};
use super::{FORMAT, MAX_JSON_BYTES, VERSION};
use crate::model::figures::sum;
use crate::model::name::prose;
use crate::model::peak::PeakRecord;
use crate::model::row::{MAX_DEPTH, label};
use crate::model::timeline::TrackRecord;
use crate::{Peak, Report, Row, RowKind, Track};

const FOREIGN: &str = "not a regionscope report";

pub(super) fn report(json: &str) -> Result<Report, String> {
    if json.len() > MAX_JSON_BYTES {
        return Err(format!("larger than the limit of {} MB", MAX_JSON_BYTES >> 20));
    }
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
    if version != VERSION {
        let advice = if version > VERSION { "; use a newer regionscope" } else { "" };
        return Err(format!("has format version {version}, and this reads {VERSION}{advice}"));
    }
    let body: schema::Body = parse(json, verdict)?;
    if body.passes.iter().any(|row| row.depth >= MAX_DEPTH + usize::from(row.kind != RowKind::Pass))
    {
        return Err(format!("passes nest deeper than the limit of {MAX_DEPTH}"));
    }
    check(body).map_err(|fault| format!("the report contradicts itself: {fault}"))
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

fn check(body: schema::Body) -> Result<Report, String> {
    let schema::Body { passes, peak, most_live, mut tracks, statistics } = body;
    let most_live = most_live.into_iter().map(|saved| (saved.r#type, saved.bytes));
    tracks.sort();
    Ok(Report {
        rows: siblings(&mut passes.into_iter().peekable(), 0)?,
        peak: peak.map(check_peak).transpose()?,
        most_live: unique(most_live).ok_or("most_live lists a type twice")?,
        tracks: tracks.into_iter().map(check_track).collect::<Result<_, _>>()?,
        statistics,
    })
}

/// Takes the rows at `depth`, with those nested in them, up to the next shallower one.
fn siblings(
    saved: &mut Peekable<vec::IntoIter<SavedRow>>,
    depth: usize,
) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    while let Some(next) = saved.next_if(|next| next.depth >= depth) {
        let label = next.kind.label(&next.name);
        if next.depth > depth {
            return Err(format!("the row {label} is at depth {} but has no parent", next.depth));
        }
        let row = row::read(next, siblings(saved, depth + 1)?);
        rows.push(row.map_err(|fault| format!("the row {label} {fault}"))?);
    }
    rows.sort_by(|a, b| a.key().cmp(&b.key()));
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
        return Err(format!("the row {} is listed twice under one parent", label(&pair[0])));
    }
    rows.sort_by(|a, b| a.rank().cmp(&b.rank()));
    Ok(rows)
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
    let path = path.into_iter().map(|step| (step.kind, step.name)).collect();
    Ok(Peak(PeakRecord { live, path, unit, holders, space }))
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
