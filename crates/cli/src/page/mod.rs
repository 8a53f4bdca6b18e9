//! The report as one HTML page. These modules lay its figures out as JSON, and `script/` draws them.

mod baseline;
mod findings;
mod growth;
mod lines;
mod passes;
mod regions;
mod statistics;
mod timeline;

use std::path::Path;

use regionscope_report::internal::{self, Escaped, prose};
use regionscope_report::{Report, View};
use serde_json::{Map, Value, json};

use self::lines::FrameList;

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
pub(crate) fn html(
    report: &Report,
    file: &Path,
    view: &View,
    baseline: Option<(&Report, &Path)>,
) -> String {
    let run = internal::run(report);
    let mut frames = FrameList::new(internal::look_through(view));
    let found = internal::findings(report, view);
    let found = Value::from_iter(found.iter().map(|it| findings::finding(it, &mut frames)));
    let threads = run.by_thread.iter().map(|(name, of)| {
        let name = if name.is_empty() { "<unnamed>".into() } else { Escaped(name).to_string() };
        json!({"name": name, "peak": of.held.at_peak, "end": of.held.at_end, "allocated": of.allocated})
    });
    let parts = [
        passes::data(report, &mut frames),
        regions::data(report),
        json!({
            "title": title(file),
            "findings": found,
            "isCutShort": run.cut_short.is_some(),
            "residentPeak": report.resident_peak(),
            "runs": run.runs,
            "siteInterval": run.site_interval,
            "threads": Value::from_iter(threads),
            "timeline": timeline::data(report),
            "statistics": statistics::data(report),
            "baseline": baseline.map(|(old, file)| baseline::data(old, report, &title(file), &mut frames)),
        }),
        json!({"frames": frames.into_list()}),
    ];
    let fields = parts
        .into_iter()
        .flat_map(|mut part| std::mem::take(part.as_object_mut().expect("a part is an object")));
    // With no `<` in it, no name can end the element or open a comment.
    let data = Value::Object(Map::from_iter(fields)).to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = SCRIPT
    )
}

fn title(file: &Path) -> String {
    let stem = file.file_stem().filter(|&stem| stem != "-");
    prose(&stem.unwrap_or("report".as_ref()).to_string_lossy())
}
