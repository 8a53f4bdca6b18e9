//! What every output must tell its reader, as sentences.

use std::fmt;

use super::size;
use crate::model::{
    Cause, Escaped, Frame, Notice, OpenPass, Order, Peak, Report, RowPath, Run, Set, Stack, Target,
    list, path_label, prose, run, stacks_of,
};
use crate::{HAS_FIGURES, HAS_LINES};

/// One or more whole sentences, in parts, so that an output can tell a user's names from the words
/// around them. It displays on one line, with names escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Words of regionscope's own, in which backticks enclose something to type.
    Text(String),
    Pass(RowPath),
    Line(Frame),
    /// The name of a unit or a region, as the program gave it.
    Name(String),
}

impl Sentence {
    /// Some words of regionscope's own, where each `@` stands for the next of the parts.
    pub(crate) fn new(text: &str, parts: &[Part]) -> Self {
        let mut sentence = Vec::new();
        for (at, piece) in text.splitn(parts.len() + 1, '@').enumerate() {
            sentence.push(Part::Text(prose(piece)));
            sentence.extend(parts.get(at).cloned());
        }
        Self(sentence)
    }

    /// The same, where the one `@` stands for a pass and any unit that it was working on.
    pub(crate) fn at(text: &str, path: &RowPath, unit: &Option<String>) -> Self {
        let (pass, with_unit) = (Part::Pass(path.clone()), text.replace("@", "@, on the unit @"));
        match unit {
            Some(unit) => Self::new(&with_unit, &[pass, Part::Name(unit.clone())]),
            None => Self::new(text, &[pass]),
        }
    }
}

impl<T: AsRef<str>> From<T> for Sentence {
    fn from(text: T) -> Self {
        Self::new(text.as_ref(), &[])
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| write!(f, "{part}"))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Pass(path) => f.write_str(&path_label(path)),
            Self::Line(frame) => frame.fmt(f),
            Self::Name(name) => Escaped(name).fmt(f),
        }
    }
}

/// How a report is incomplete, or mixes what cannot be compared.
#[inline(never)]
pub fn notices(report: &Report) -> Vec<Sentence> {
    let true = HAS_FIGURES else { return Vec::new() };
    list(cut_short(run(report)).into_iter().chain(other_notices(report)))
}

/// Why the run was cut short, and the passes that were open then, with most bytes first.
fn cut_short(run: &Run) -> Vec<Sentence> {
    const SHOWN: usize = 4;
    let Some(cause) = &run.cut_short else { return Vec::new() };
    let why = match *cause {
        Cause::Running => "it was killed, or is still running. These figures are from the last time that it saved them".into(),
        Cause::Signal { ref name } => format!("it received {}", Escaped(name)),
        Cause::Abort => "it aborted".into(),
        Cause::Panic => "it panicked".into(),
        Cause::Refused { size: bytes } => format!("the allocator refused a request for {}", size(bytes)),
        Cause::Limit { limit, request: 0 } => format!("its resident memory passed its limit of {}", size(limit)),
        Cause::Limit { limit, request } => format!("it reached its limit of {} with a request for {}", size(limit), size(request)),
    };
    let who = if run.runs > 1 { "At least one of the merged runs" } else { "The run" };
    let mut sentences = vec![format!("{who} was cut short: {why}.").into()];
    let mut open = list(&run.open);
    open.largest_first(|open| open.allocated);
    for OpenPass { path, unit, allocated } in open.iter().take(SHOWN) {
        let text = format!("It was in @. That call had allocated {}.", size(*allocated));
        sentences.push(Sentence::at(&text, path, unit));
    }
    let more = open.len().saturating_sub(SHOWN);
    sentences.extend((more > 0).then(|| format!("Smaller open calls: {more}.").into()));
    sentences
}

/// The notices apart from those of a run that was cut short.
pub(crate) fn other_notices(report: &Report) -> Vec<Sentence> {
    let total = report.total_row();
    let recorded = run(report).notices.iter().filter_map(|notice| {
        Some(match notice {
            Notice::NoHeap if total.heap().is_none() => return None,
            Notice::NoHolders if total.held_at_peak().is_none() => return None,
            Notice::OutOfMemory => "Memory ran out, so the profile dropped some detail.",
            Notice::NoClock => "The target has no clock, so there are no times.",
            Notice::BelowZero => {
                "Live bytes fell below zero, so levels and peaks are too low. A block from another \
                 allocator was probably freed through `Heap`."
            }
            Notice::UnpatchedBumpalo => {
                "A real bumpalo arena took chunks from the heap, so the patch is not in use for it. \
                 If it should be, `cargo tree -i bumpalo` shows which crate asks for another version."
            }
            Notice::NoHeap => "Some of the merged runs did not count the heap, so its figures are too low.",
            Notice::NoHolders => "Some of the merged runs did not record who held the memory, so held bytes leave them out.",
            Notice::PartsApart => {
                "Parts of one run were merged with another run between them, so its held bytes count \
                 more than once. Merge each run's parts with each other first."
            }
            Notice::Text(text) => text,
        })
    });
    let mixed = mixed_targets(&[report]).map(|targets| format!("It mixes {targets}.").into());
    list(recorded.map(Sentence::from).chain(mixed))
}

pub(crate) fn mixed_targets(reports: &[&Report]) -> Option<String> {
    let mut targets = Set::default();
    reports.iter().for_each(|it| targets.extend(run(it).targets.iter().cloned()));
    let name = |it: &Target| format!("{}-bit {} {}", it.pointer_width, it.arch, it.os);
    let names = list(targets.iter().map(name)).join(", ");
    let text =
        format!("targets with different pointer widths ({names}), whose sizes are not comparable");
    (targets.first()?.pointer_width != targets.last()?.pointer_width).then_some(text)
}

/// What a reader must know of the peak of an older report.
pub fn peak_note(report: &Report) -> Option<String> {
    let family = run(report).family_peak.as_ref().map(|Peak { live, path, unit, .. }| {
        Sentence::at(&format!(" That of regions was {}, in @.", size(*live)), path, unit)
    });
    Some(format!("{}{}", prose(report.peak()?.caveat.as_deref()?), family.unwrap_or_default()))
}

/// Names the pass that was running at the peak, if one was.
pub(crate) fn last_request(Peak { path, unit, .. }: &Peak) -> Option<Sentence> {
    let text = "The last request before the peak came from @.";
    (!path.is_empty()).then(|| Sentence::at(text, path, unit))
}

/// The peak for which the report knows its regions. That is the run's own, except in format 2.
pub fn peak_of_regions(report: &Report) -> Option<&Peak> {
    let family = run(report).family_peak.as_ref();
    report.peak().filter(|peak| !peak.regions.is_empty() || family.is_none()).or(family)
}

/// Whether the program ran without `Heap`. A report with no rows does not tell.
pub(crate) fn lacks_heap(report: &Report) -> bool {
    !report.rows().is_empty() && report.total_row().heap().is_none()
}

/// What to do if stacks were sampled, and no frame has a line. In a stripped program they have no frames.
///
/// It is `None` if a notice gives another cause, such as split debug info that was not found.
pub(crate) fn line_tables_hint(report: &Report) -> Option<String> {
    let explains = |it: &_| matches!(it, Notice::Text(it) if it.starts_with("Lines are missing"));
    let all = stacks_of(report.all_rows());
    let has_lines = |(stack, _): (&Stack, _)| stack.frames().any(|at| at.line.is_some());
    let is_lacking = HAS_LINES && !all.is_empty() && !all.iter().any(|it| it.iter().any(has_lines));
    let hint = "The build has no line tables: for lines, set `debug = \"line-tables-only\"` in its Cargo \
                profile, and do not strip it.";
    (is_lacking && !run(report).notices.iter().any(explains)).then(|| hint.into())
}
