//! The report as one HTML page. These modules lay its figures out as JSON, and `script/` draws them.

mod baseline;
mod lines;
mod passes;
mod regions;
mod statistics;
mod timeline;

use std::path::Path;

use regionscope_report::Report;
use regionscope_report::internal::{self, prose};
use serde_json::{Map, Value, json};

use self::lines::Frames;

/// One script, in which each file may use those before it.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("script/report.js"),
    include_str!("script/dom.js"),
    include_str!("script/state.js"),
    include_str!("script/format.js"),
    include_str!("script/colours.js"),
    include_str!("script/parts.js"),
    include_str!("script/table.js"),
    include_str!("script/chart.js"),
    include_str!("script/filter.js"),
    include_str!("script/panels/summary.js"),
    include_str!("script/panels/changes.js"),
    include_str!("script/panels/passes.js"),
    include_str!("script/panels/flame.js"),
    include_str!("script/panels/lines.js"),
    include_str!("script/panels/growth.js"),
    include_str!("script/panels/timeline.js"),
    include_str!("script/panels/peak.js"),
    include_str!("script/panels/types.js"),
    include_str!("script/panels/units.js"),
    include_str!("script/panels/statistics.js"),
    include_str!("script/main.js"),
);

/// The page for the report in `file`, which shows what changed since `baseline` if there is one.
pub(crate) fn html(report: &Report, file: &Path, baseline: Option<(&Report, &Path)>) -> String {
    let notices = match baseline {
        Some((old, _)) => {
            internal::diff_warnings(&old.diff(report)).iter().map(ToString::to_string).collect()
        }
        None => internal::notices(report),
    };
    let mut frames = Frames::default();
    let parts = [
        passes::data(report, &mut frames),
        regions::data(report),
        timeline::data(report),
        json!({
            "title": title(file),
            "summary": Vec::from_iter(internal::findings(report, &Default::default()).iter().map(|it| it.sentence.to_string())),
            "notices": notices,
            "statistics": statistics::data(report),
            "siteInterval": internal::run(report).site_interval,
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
