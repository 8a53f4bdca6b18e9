//! The summary, as sentences in parts. The script turns the passes and lines in them into links.

use regionscope_report::internal::{self, Finding, Item, Part, RowPath, Sentence, Topic};
use serde_json::{Value, json};

use super::lines::FrameList;

pub(super) fn finding(finding: &Finding, frames: &mut FrameList<'_>) -> Value {
    let topic = match finding.topic {
        Topic::Notice => "notice",
        Topic::Resident => "resident",
        Topic::Peak => "peak",
        Topic::End => "end",
        Topic::Churn => "allocated",
        Topic::Growth => "growth",
        Topic::Advice => "advice",
        Topic::Accounts => "accounts",
        Topic::Hint => "hint",
    };
    let sentence = sentence(&finding.sentence, frames);
    let item = |item: &Item| {
        json!({
            "pass": item.pass.as_ref().map(path),
            "line": item.line.clone().map(|frame| frames.index(frame.into())),
            "bytes": item.bytes,
            "requests": item.requests,
            "share": item.share,
        })
    };
    json!({"topic": topic, "sentence": sentence, "items": Value::from_iter(finding.items.iter().map(item))})
}

pub(super) fn sentence(Sentence(parts): &Sentence, frames: &mut FrameList<'_>) -> Value {
    let part = |part: &Part| match part {
        Part::Text(text) => json!(text),
        Part::Code(code) => json!({"code": code}),
        Part::Pass(rows) => json!({"pass": path(rows)}),
        Part::Line(frame) => json!({"line": frames.index(frame.clone().into())}),
        Part::Name(_) => json!({"name": part.to_string()}),
    };
    parts.iter().map(part).collect()
}

fn path(rows: &RowPath) -> String {
    internal::path_label(rows.iter().map(|(kind, name)| (*kind, name.as_str())))
}
