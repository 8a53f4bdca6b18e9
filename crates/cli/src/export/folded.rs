//! Folded stacks: a line for each row, with its path and its self bytes.

use anyhow::{Result, ensure};
use regionscope_report::internal::{Escaped, Memory, figures_of, label, quoted, run};
use regionscope_report::{Report, Row};

pub(super) fn folded(report: &Report, sites: bool) -> Result<String> {
    ensure!(
        !sites || run(report).site_interval.is_some(),
        "has no sites: record with REGIONSCOPE=sites"
    );
    let has_both = Memory::shown(&report.total()).len() > 1;
    let (mut text, mut frames) = (String::new(), Vec::new());
    for (depth, row) in report.walk() {
        frames.truncate(depth);
        frames.push(frame(row.name(), label(row)));
        let (regions, heap) = (row.regions().self_allocated(), Memory::Heap.self_allocated(row));
        let endings = if sites {
            stacks(row, regions.saturating_add(heap))
        } else {
            vec![(String::new(), regions), (if has_both { ";<heap>" } else { "" }.into(), heap)]
        };
        for (ending, bytes) in endings.into_iter().filter(|&(_, bytes)| bytes > 0) {
            text += &format!("{}{ending} {bytes}\n", frames.join(";"));
        }
    }
    Ok(text)
}

/// Shares a row's exact self bytes out among its sampled stacks, so that passes keep their widths.
fn stacks(row: &Row, bytes: u64) -> Vec<(String, u64)> {
    let sites = || figures_of(row).sites.iter().map(|(stack, of)| (stack, of.allocated.bytes));
    let mut sampled: u128 = sites().map(|(_, bytes)| u128::from(bytes)).sum();
    let (mut left, mut endings) = (bytes, Vec::new());
    for (stack, estimate) in sites().filter(|&(_, estimate)| estimate > 0) {
        let part = (u128::from(left) * u128::from(estimate) / sampled) as u64;
        (left, sampled) = (left - part, sampled - u128::from(estimate));
        let names = stack.iter().rev().map(|call| call.to_string());
        let names = names.map(|name| format!(";{}", frame(&name, Escaped(&name).to_string())));
        endings.push((names.collect(), part));
    }
    endings.push((String::new(), left));
    endings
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
