//! What every output must tell its reader, as sentences.

use super::cut_short::cut_short;
use super::numbers::size;
use super::sentence::{Part, Sentence};
use crate::model::name::prose;
use crate::model::order::Order;
use crate::model::report::run;
use crate::model::run::Notice;
use crate::{Peak, Report};

/// How a report is incomplete, or mixes what cannot be compared.
pub fn notices(report: &Report) -> Vec<String> {
    notice_sentences(report).iter().map(Sentence::to_string).collect()
}

pub(crate) fn notice_sentences(report: &Report) -> Vec<Sentence> {
    let total = report.total_row();
    let recorded = run(report).notices.iter().filter_map(|notice| {
        Some(match notice {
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
            Notice::NoHeap => total.heap().map(|_| {
                "Some of the merged runs did not count the heap, so its figures are too low."
            })?,
            Notice::NoHolders => total.held_at_peak().map(|_| {
                "Some of the merged runs did not record who held the memory, so held bytes leave \
                 them out."
            })?,
            Notice::PartsApart => {
                "Parts of one run were merged with another run between them, so its held bytes count \
                 more than once. Merge each run's parts with each other first."
            }
            Notice::Text(text) => text,
        })
    });
    let mixed = mixed_targets(&[report]).map(|targets| format!("It mixes {targets}."));
    let others = recorded.map(Sentence::new).chain(mixed.map(Sentence::new));
    cut_short(run(report)).into_iter().chain(others).collect()
}

pub(super) fn mixed_targets(reports: &[&Report]) -> Option<String> {
    let mut targets = Vec::from_iter(reports.iter().flat_map(|report| &run(report).targets));
    targets.order();
    targets.dedup();
    (targets.first()?.pointer_width != targets.last()?.pointer_width).then(|| {
        let names = Vec::from_iter(targets.iter().map(|target| target.to_string())).join(", ");
        format!("targets with different pointer widths ({names}), whose sizes are not comparable")
    })
}

/// What a reader must know of the peak of an older report.
pub fn peak_note(report: &Report) -> Option<String> {
    let mut note = prose(report.peak()?.caveat.as_deref()?);
    if let Some(family) = &run(report).family_peak {
        let start = Sentence::new(format!(" That of regions was {}, in ", size(family.live)));
        note += &start
            .then(Part::Pass(family.path.clone()))
            .on_unit(family.unit())
            .text(".")
            .to_string();
    }
    Some(note)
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
