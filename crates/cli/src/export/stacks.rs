//! A row's figures by call stack, in the two formats from which tools draw flame graphs.

use std::{io::Write, sync::Arc};

use anybuf::Anybuf;
use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};
use indexmap::IndexSet;
use regionscope_report::internal::{self, Escaped, Frame, SiteFigures, prose, quoted};
use regionscope_report::{Report, Row, Sort, View};

/// Whether the report recorded this figure.
fn has(report: &Report, figure: Sort) -> bool {
    let has_counts = || report.walk().any(|(_, row)| !row.figures.sites.total().has_only_bytes());
    figure.column().map_or_else(has_counts, |column| (column.read)(&report.total()).is_some())
}

/// Shares the row's own figure out among its stacks, so that passes keep their widths whatever
/// the samples were. It gives each stack's part, and last what no stack accounts for.
fn parts(row: &Row, figure: Sort) -> Vec<u64> {
    let of_stack = |of| if figure == Sort::ResidentRise { 0 } else { figure.of_stack(of).into() };
    let estimates = || row.figures.sites.iter().map(|(_, figures)| of_stack(figures));
    let (mut sampled, mut left) = (estimates().sum::<u128>(), figure.of_self(row));
    let mut parts = Vec::from_iter(estimates().map(|estimate| {
        let part = (u128::from(left) * estimate / sampled.max(1)) as u64;
        (left, sampled) = (left - part, sampled - estimate);
        part
    }));
    parts.push(left);
    parts
}

/// The frames of each of the row's stacks, innermost first, and last none for the row alone.
fn stacks(row: &Row, view: &View) -> impl Iterator<Item = Vec<Arc<Frame>>> {
    let stacks = row.figures.sites.iter();
    stacks.map(|it| view.look_through.frames(it, usize::MAX)).chain([Vec::new()])
}

/// Folded stacks: a line for each row or stack, with its path and its self figure.
pub(super) fn folded(report: &Report, view: &View, figure: Sort, sites: bool) -> Result<Vec<u8>> {
    let lacks_sites =
        (sites || figure == Sort::Temporary) && internal::run(report).site_interval.is_none();
    ensure!(!lacks_sites, "has no sites: record with REGIONSCOPE=sites");
    ensure!(has(report, figure), "does not have that figure: its profile did not record it");
    let splits_kinds = figure == Sort::Allocated && internal::memories(report).len() > 1;
    let mut text = String::new();
    for (path, row) in internal::trails(report.walk()) {
        let passes = path.iter().map(|key| frame(key.1, internal::path_label(&[*key])));
        let passes = Vec::from_iter(passes).join(";");
        let mut line = |ending: &str, amount| {
            text.extend((amount > 0).then(|| format!("{passes}{ending} {amount}\n")));
        };
        if sites {
            for (stack, amount) in stacks(row, view).zip(parts(row, figure)) {
                let names = stack.iter().rev().map(|call| call.to_string());
                let calls = names.map(|it| format!(";{}", frame(&it, Escaped(&it).to_string())));
                line(&String::from_iter(calls), amount);
            }
        } else {
            let heap = row.heap().filter(|_| splits_kinds).map_or(0, |it| it.self_allocated());
            line("", figure.of_self(row).saturating_sub(heap));
            line(";<heap>", heap);
        }
    }
    Ok(text.into())
}

/// The format has no escapes, so a name that readers would interpret goes in quotes.
fn frame(name: &str, label: String) -> String {
    let is_count = |word: &str| word.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '+'));
    // Such as `_[k]`, for kernel code.
    let annotated = matches!(name.as_bytes(), [.., b'_', b'[', _, b']']);
    let has_meaning = annotated || name.rsplit_once(' ').is_some_and(|(_, word)| is_count(word));
    if has_meaning || name.starts_with('#') || name.contains(';') {
        quoted(name).replace(';', "\\u{3b}")
    } else {
        label
    }
}

/// A count of blocks, which only stacks have.
type Count = Option<fn(&SiteFigures) -> u64>;

/// The values that each of pprof's samples has. What it calls "in use" is what was held at the peak, and it shows
/// the last of these first. Counts of blocks are recorded together with temporary bytes.
const SERIES: [(&str, &str, Sort, Count); 7] = [
    ("alloc_objects", "count", Sort::Requests, None),
    ("alloc_space", "bytes", Sort::Allocated, None),
    ("end_objects", "count", Sort::Temporary, Some(|of| of.held_at_end.count)),
    ("end_space", "bytes", Sort::HeldAtEnd, None),
    ("resident_space", "bytes", Sort::ResidentRise, None),
    ("inuse_objects", "count", Sort::Temporary, Some(|of| of.held_at_peak.count)),
    ("inuse_space", "bytes", Sort::HeldAtPeak, None),
];

/// A profile for pprof: a gzipped protocol buffer. Passes are the outermost frames of each stack.
///
/// The numbers of fields are those of pprof's profile.proto. Text is an index into a table that starts
/// with the empty string, and ids start at 1.
pub(super) fn pprof(report: &Report, view: &View) -> Result<Vec<u8>> {
    let series = Vec::from_iter(SERIES.iter().filter(|it| has(report, it.2)));
    let (mut strings, mut frames) = (IndexSet::from([String::new()]), IndexSet::new());
    let mut string = |text: &str| strings.insert_full(prose(text)).0 as u64;
    let pair = |first, second| Anybuf::new().append_uint64(1, first).append_uint64(2, second);
    let types = Vec::from_iter(series.iter().map(|it| pair(string(it.0), string(it.1))));
    let mut profile = Anybuf::new().append_repeated_message(1, &types);
    for (path, row) in internal::trails(report.walk()) {
        let label = pair(string("pass"), string(&internal::path_label(&path)));
        let pass = |key: &_| format!("pass {}", internal::path_label(&[*key]));
        let passes = path.iter().rev().map(|key| Frame { function: pass(key), ..Frame::default() });
        let parts = Vec::from_iter(series.iter().map(|&&(.., figure, count)| match count {
            Some(count) => row.figures.sites.iter().map(|it| count(it.1)).chain([0]).collect(),
            None => parts(row, figure),
        }));
        for (number, stack) in stacks(row, view).enumerate() {
            let values = Vec::from_iter(parts.iter().map(|of| of[number].min(i64::MAX as u64)));
            if values.iter().any(|&value| value > 0) {
                let stack = stack.iter().map(|it| Frame::clone(it)).chain(passes.clone());
                let ids = Vec::from_iter(stack.map(|frame| 1 + frames.insert_full(frame).0 as u64));
                let sample =
                    Anybuf::new().append_repeated_uint64(1, &ids).append_message(3, &label);
                profile = profile.append_message(2, &sample.append_repeated_uint64(2, &values));
            }
        }
    }
    // Each frame is a location with one line, in a function of its own. pprof joins those that are alike.
    for (Frame { function, file, line, .. }, id) in frames.into_iter().zip(1..) {
        let location = pair(id, 0).append_message(4, &pair(id, line.unwrap_or(0).into()));
        let function =
            pair(id, string(&function)).append_uint64(4, string(&file.unwrap_or_default()));
        profile = profile.append_message(4, &location).append_message(5, &function);
    }
    let comments = internal::notices(report).into_iter().map(|it| string(&it.to_string()));
    profile = profile.append_repeated_uint64(13, &Vec::from_iter(comments));
    profile = profile.append_repeated_string(6, &Vec::from_iter(strings));
    let mut file = GzEncoder::new(Vec::new(), Compression::default());
    file.write_all(profile.as_bytes())?;
    Ok(file.finish()?)
}
