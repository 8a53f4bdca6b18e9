//! The report as one HTML page. These modules lay its figures out as JSON, and `script/` draws them.

mod rows;
mod timeline;

use std::{cell::RefCell, path::Path};

use indexmap::IndexSet;
use regionscope_report::internal::{
    self, Finding, Frame, Item, Line, Part, Sentence, Table, prose,
};
use regionscope_report::{Peak, Report, TypeUsage, View, Waste};
use serde_json::{Value, json};

macro_rules! script {
    ($($file:literal)*) => {
        concat!("\"use strict\";\n", $(include_str!(concat!("script/", $file, ".js"))),*)
    };
}

/// One script, whose files share one scope.
const SCRIPT: &str = script! {
    "report" "dom" "state" "format" "figures" "terms" "stacks" "colours" "parts" "table" "chart"
    "treemap" "filter" "views/changes" "views/picture" "views/overview" "views/passes" "views/flame"
    "views/lines" "views/growth" "views/calls" "views/threads" "views/timeline" "views/regions"
    "views/statistics" "main"
};

/// The page for the report in `file`, which shows what changed since `baseline` if there is one.
pub(crate) fn html(report: &Report, file: &Path, view: &View, old: Option<Saved<'_>>) -> String {
    let page = Page { view, columns: rows::columns(report), frames: RefCell::default() };
    let (total, run) = (report.total(), internal::run(report));
    let (has_census, label) = (internal::has_census(report), internal::type_labels(report));
    let usage = |of: &TypeUsage<'_>| {
        json!({
            "name": label(of.key()),
            "fullName": of.key().to_string(),
            "count": of.count(),
            "allocated": of.allocated(),
            "released": of.released(),
            "mostLive": of.most_live(),
        })
    };
    let types = |types: Vec<TypeUsage<'_>>| has_census.then(|| types.iter().map(usage).collect());
    let rows = report.walk().map(|(depth, row)| page.row(depth, row, types(row.types())));
    let regions =
        report.types_by_region().into_iter().map(|(key, of)| (key.to_string(), types(of)));
    let threads = run.threads_by_name().into_iter().map(|(name, of)| {
        json!({"name": name, "peak": of.held.at_peak, "end": of.held.at_end, "allocated": of.allocated})
    });
    let (by_region, waste) = internal::peak_of_regions(report).and_then(peak).unzip();
    let mut data = json!({
        "title": title(file),
        "findings": Value::from_iter(internal::findings(report, view).iter().map(|it| page.finding(it))),
        "isCutShort": run.cut_short.is_some(),
        "residentPeak": report.resident_peak(),
        "runs": run.runs,
        "siteInterval": run.site_interval,
        "columns": Value::from_iter(page.columns.iter().map(rows::column)),
        "percentiles": internal::PERCENTILES.map(|(heading, _)| heading),
        "total": page.row(0, &total, None),
        "marks": Vec::from_iter(internal::legend(&total)),
        "memories": Vec::from_iter(internal::memories(report).iter().map(|memory| memory.name())),
        "types": types(report.types()),
        "regions": Vec::from_iter(regions),
        "peakByRegion": by_region,
        "waste": waste,
        "peakNote": internal::peak_note(report),
        "threads": Value::from_iter(threads),
        "timeline": timeline::data(report),
        "statistics": Value::from_iter(internal::statistics_tables(report.statistics()).0.into_iter().map(table)),
        "baseline": old.map(|(old, file)| page.baseline(old, report, &title(file))),
    });
    data["rows"] = rows.collect();
    data["frames"] = page.frames.borrow().iter().map(frame).collect();
    // With no `<` in it, no name can end the element or open a comment.
    let (data, style) = (data.to_string().replace('<', "\\u003c"), include_str!("page.css"));
    format!(include_str!("page.html"), style = style, data = data, script = SCRIPT)
}

/// A report, and the file that it is in.
type Saved<'a> = (&'a Report, &'a Path);

/// What the parts of a page share.
struct Page<'a> {
    view: &'a View,
    columns: Vec<&'static internal::Column>,
    /// Each frame that the page shows, once.
    frames: RefCell<IndexSet<Frame>>,
}

impl Page<'_> {
    /// The frame's index.
    fn frame(&self, frame: &Frame) -> usize {
        let mut frames = self.frames.borrow_mut();
        frames.get_index_of(frame).unwrap_or_else(|| frames.insert_full(frame.clone()).0)
    }

    fn finding(&self, Finding { topic, sentence, items }: &Finding) -> Value {
        let items = Value::from_iter(items.iter().map(|Item { pass, line, bytes, requests, share, .. }| {
            let (pass, line) = (pass.as_deref().map(internal::path_label), line.as_ref().map(|it| self.frame(it)));
            json!({"pass": pass, "line": line, "bytes": bytes, "requests": requests, "share": share})
        }));
        let topic = format!("{topic:?}").to_lowercase();
        json!({"topic": topic, "sentence": self.sentence(sentence), "items": items})
    }

    /// The script turns the passes and lines in it into links.
    fn sentence(&self, Sentence(parts): &Sentence) -> Value {
        Value::from_iter(parts.iter().map(|part| match part {
            Part::Text(text) => json!(text),
            Part::Pass(_) => json!({"pass": part.to_string()}),
            Part::Line(frame) => json!({"line": self.frame(frame)}),
            Part::Name(_) => json!({"name": part.to_string()}),
        }))
    }
}

fn frame(Frame { function, file, line, .. }: &Frame) -> Value {
    let place = file.as_ref().zip(*line).map(|(file, line)| prose(&format!("{file}:{line}")));
    let name =
        if place.is_none() && function.is_empty() { "<remainder>".into() } else { prose(function) };
    // A file says which module it is.
    let short = if place.is_some() { internal::without_modules(&name) } else { name.clone() };
    json!({"place": place, "name": short, "fullName": name})
}

fn table(Table { lines, notes, .. }: Table) -> Value {
    let line = |it: &Line| json!({"depth": it.depth, "name": it.name(), "cells": Vec::from_iter(it.figures())});
    json!({"lines": Value::from_iter(lines.iter().map(line)), "notes": notes})
}

/// The peak by region, and the use of their segments then. `None` if regions had no part in it.
fn peak(peak: &Peak) -> Option<(Value, Option<Value>)> {
    let mut holders = Vec::from_iter(peak.holders().into_iter().map(|it| (it.0.to_string(), it.1)));
    let in_regions = holders.iter().map(|&(_, live)| live).reduce(u64::saturating_add)?;
    holders.extend((peak.live > in_regions).then(|| ("<heap>".into(), peak.live - in_regions)));
    let waste = peak.waste().map(|Waste { allocated, left_behind, tails, free, headers }| {
        json!([
            ["in use", allocated.saturating_sub(left_behind)],
            ["left behind by collections", left_behind],
            ["ends that the next request did not fit", tails],
            ["not used yet", free],
            ["headers", headers],
        ])
    });
    Some((json!(holders), waste))
}

fn title(file: &Path) -> String {
    let stem = file.file_stem().filter(|&stem| stem != "-");
    prose(&stem.unwrap_or("report".as_ref()).to_string_lossy())
}
