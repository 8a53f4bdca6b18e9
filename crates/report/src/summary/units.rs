//! The units to look at, and the passes that grow faster than their input.

use std::cmp::Reverse;

use super::ranking::Ranking;
use crate::Row;
use crate::analysis::numbers::{exponent, size};
use crate::analysis::sentence::{Part, Sentence};
use crate::model::keys::Memory;
use crate::model::order::Order;
use crate::model::report::run;
use crate::model::row::spreads;

/// How many unusual units are named, and how many steep passes.
const SHOWN: usize = 2;

/// The unit of a row's largest call, if that took at least `least` bytes. A unit that is a small
/// part of a call in which others ran too says little, and is not named.
pub(super) fn worst_unit(ranking: &Ranking<'_>, row: &Row, least: u64) -> Option<Sentence> {
    // An older report may know the worst units only for each kind of memory.
    let worst = spreads(row).filter_map(|(memory, _, units)| Some((*units.first()?, memory)));
    let ((unit, bytes), memory) = worst.min_by_key(|&((_, bytes), _)| Reverse(bytes))?;
    let place =
        memory.map_or("", |it| if it == Memory::Heap { " on the heap" } else { " in regions" });
    let nested =
        if row.allocated() > row.self_allocated() { ", nested passes included" } else { "" };
    let sentence = Sentence::new("The worst unit of ")
        .then(Part::Pass(ranking.path(row)))
        .text(" is ")
        .then(Part::Name(unit.into()))
        .text(format!(", which allocated {}{place} in one call{nested}.", size(bytes)));
    (bytes >= least.max(row.per_call().max() / 10)).then(|| with_line(sentence, ranking, row, unit))
}

/// Adds the unit's own largest line, which need not be that of its pass.
fn with_line(sentence: Sentence, ranking: &Ranking<'_>, row: &Row, unit: &str) -> Sentence {
    let line = ranking.look_through.line_of_unit(&row.figures, unit);
    let Some((line, frame)) = line.as_ref().and_then(|line| Some((line, line.frame()?))) else {
        return sentence;
    };
    let about = if run(ranking.report).site_interval == Some(1) { "" } else { "about " };
    // One sample may stand for more bytes than a small pass has.
    let bytes = size(line.bytes().min(row.self_allocated()));
    let sentence = sentence.text(" That unit's largest line is ").then(Part::Line(frame.clone()));
    sentence.text(format!(", with {about}{bytes}."))
}

/// The units that cost far more than their size predicts, if that is 1% of all that was allocated
/// or a tenth of the peak.
pub(super) fn unusual(ranking: &Ranking<'_>) -> Vec<Sentence> {
    let total = ranking.report.total_row();
    let least = (total.allocated() / 100).min(total.peak() / 10);
    let rows = ranking.report.walk().map(|(_, row)| row);
    let units =
        rows.flat_map(|row| row.own_unusual_units().into_iter().map(move |unit| (row, unit)));
    let mut units = Vec::from_iter(units.filter(|(_, unit)| unit.excess() >= least));
    units.order_by_key(|(_, unit)| Reverse(unit.excess()));
    let sentences = units.iter().take(SHOWN).map(|(row, unit)| {
        let sentence = Sentence::new("The unit ")
            .then(Part::Name(unit.name().into()))
            .text(format!(" took {} in ", size(unit.bytes())))
            .then(Part::Pass(ranking.path(row)))
            .text(format!(
                ", {:.0} times what its size of {} predicts.",
                unit.factor(),
                unit.size()
            ));
        with_line(sentence, ranking, row, unit.name())
    });
    sentences.chain(more(units.len(), "units")).collect()
}

/// The largest passes that grow faster than their input.
pub(super) fn steep(ranking: &Ranking<'_>) -> Vec<Sentence> {
    let causes = ranking.report.walk().filter_map(|(_, row)| Some((row, row.own_steep_fit()?)));
    let mut causes = Vec::from_iter(causes);
    causes.order_by_key(|(_, fit)| Reverse(fit.tenfold()));
    let sentences = causes.iter().take(SHOWN).map(|(row, fit)| {
        Sentence::new("The pass ")
            .then(Part::Pass(ranking.path(row)))
            .text(format!(" has a growth exponent of {}: the unit ", exponent(fit.exponent)))
            .then(Part::Name(fit.worst.name.clone()))
            .text(format!(
                ", of size {}, took {}, and one ten times that size would take about {}.",
                fit.worst.size,
                size(fit.worst.bytes),
                size(fit.tenfold()),
            ))
    });
    sentences.chain(more(causes.len(), "passes")).collect()
}

fn more(count: usize, what: &str) -> Option<Sentence> {
    (count > SHOWN)
        .then(|| Sentence::new(format!("There are {count} such {what}: see the view `growth`.")))
}
