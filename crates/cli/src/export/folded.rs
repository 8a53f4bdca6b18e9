//! Folded stacks: a line for each row, with its path and its self figure.

use anyhow::{Result, ensure};
use regionscope_report::internal::{Escaped, Memory, figures_of, label, look_through, quoted, run};
use regionscope_report::{Report, View};

use super::stacks::FlameFigure;

pub(super) fn folded(
    report: &Report,
    view: &View,
    weight: FlameFigure,
    sites: bool,
) -> Result<Vec<u8>> {
    let needs_sites = sites || weight == FlameFigure::Temporary;
    ensure!(
        !needs_sites || run(report).site_interval.is_some(),
        "has no sites: record with REGIONSCOPE=sites"
    );
    ensure!(weight.is_in(report), "does not have that figure: its profile did not record it");
    let splits_kinds = weight == FlameFigure::Allocated && Memory::shown(&report.total()).len() > 1;
    let (mut text, mut frames) = (String::new(), Vec::new());
    for (depth, row) in report.walk() {
        frames.truncate(depth);
        frames.push(frame(row.name(), label(row)));
        let endings = if sites {
            let stacks = figures_of(row).sites.iter().map(|(stack, figures)| {
                let calls = look_through(view).frames(stack, figures).into_iter().rev();
                let names = calls.map(|call| call.to_string());
                names.map(|name| format!(";{}", frame(&name, Escaped(&name).to_string()))).collect()
            });
            stacks.chain([String::new()]).zip(weight.parts(row)).collect()
        } else if splits_kinds {
            let kinds = [("", Memory::Regions), (";<heap>", Memory::Heap)];
            kinds.map(|(ending, memory)| (ending.into(), memory.self_allocated(row))).into()
        } else {
            vec![(String::new(), weight.of_row(row))]
        };
        for (ending, amount) in endings.into_iter().filter(|&(_, amount)| amount > 0) {
            text += &format!("{}{ending} {amount}\n", frames.join(";"));
        }
    }
    Ok(text.into())
}

/// The format has no escapes, so a name that readers would interpret goes in quotes.
fn frame(name: &str, label: String) -> String {
    let ends_in_count = name.rsplit_once(' ').is_some_and(|(_, word)| {
        word.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '+'))
    });
    // Such as `_[k]`, for kernel code.
    let annotated = matches!(name.as_bytes(), [.., b'_', b'[', _, b']']);
    if ends_in_count || annotated || name.starts_with('#') || name.contains(';') {
        quoted(name).replace(';', "\\u{3b}")
    } else {
        label
    }
}
