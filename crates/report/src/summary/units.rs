//! The units to look at, and the passes that grow faster than their input.

use std::cmp::Reverse;

use super::{Summary, Topic};
use crate::analysis::{Part, Sentence, exponent, size};
use crate::model::{Order, Row, run, spreads, unusual_units};

/// How many unusual units are named, and how many steep passes.
const SHOWN: usize = 2;

impl Summary<'_> {
    /// The unit of a row's largest call, if that took at least `least` bytes. A unit that is a small
    /// part of a call in which others ran too says little, and is not named.
    pub(super) fn worst_unit(&self, row: &Row, least: u64) -> Option<Sentence> {
        // An older report may know the worst units only for each kind of memory.
        let worst = spreads(row).filter_map(|(memory, _, units)| Some((*units.first()?, memory)));
        let ((unit, bytes), memory) = worst.min_by_key(|&((_, bytes), _)| Reverse(bytes))?;
        let place = memory.map_or("", |it| [" on the heap", " in regions"][it as usize]);
        let is_outer = row.allocated() > row.self_allocated();
        let (took, nested) = (size(bytes), if is_outer { ", nested passes included" } else { "" });
        let text =
            format!("The worst unit of @ is @, which allocated {took}{place} in one call{nested}.");
        let sentence = Sentence::new(text, [Part::Pass(self.path(row)), Part::Name(unit.into())]);
        (bytes >= least.max(row.per_call().max() / 10)).then(|| self.with_line(sentence, row, unit))
    }

    /// Adds the unit's own largest line, which need not be that of its pass.
    fn with_line(&self, mut sentence: Sentence, row: &Row, unit: &str) -> Sentence {
        if let Some((frame, bytes)) = self.look_through.line_of_unit(&row.figures, unit) {
            let about = if run(self.report).site_interval == Some(1) { "" } else { "about " };
            // One sample may stand for more bytes than a small pass has.
            let bytes = size(bytes.min(row.self_allocated()));
            let text = format!(" That unit's largest line is @, with {about}{bytes}.");
            sentence.0.extend(Sentence::new(text, [Part::Line(frame)]).0);
        }
        sentence
    }

    /// The units that cost far more than their size predicts, if that is 1% of all that was allocated
    /// or a tenth of the peak, and then the largest passes that grow faster than their input.
    pub(super) fn growth(&mut self) {
        let (report, total) = (self.report, self.report.total_row());
        let units = unusual_units(
            report.all_rows().map(|row| (row, row)),
            (total.allocated() / 100).min(total.peak() / 10),
        );
        for &(row, unit) in units.iter().take(SHOWN) {
            let (took, factor, of) = (size(unit.bytes()), unit.factor(), unit.size());
            let text = format!(
                "The unit @ took {took} in @, {factor:.0} times what its size of {of} predicts."
            );
            let parts = [Part::Name(unit.name().into()), Part::Pass(self.path(row))];
            self.say(Topic::Growth, [self.with_line(Sentence::new(text, parts), row, unit.name())]);
        }
        self.say(Topic::Growth, more(units.len(), "units"));

        let mut steep =
            Vec::from_iter(report.all_rows().filter_map(|it| Some((it, it.own_steep_fit()?))));
        steep.order_by_key(|(_, fit)| Reverse(fit.tenfold()));
        for (row, fit) in steep.iter().take(SHOWN) {
            let (power, of) = (exponent(fit.exponent), fit.worst.size);
            let [took, tenfold] = [fit.worst.bytes, fit.tenfold()].map(size);
            let text = format!(
                "The pass @ has a growth exponent of {power}: the unit @, of size {of}, took {took}, \
                 and one ten times that size would take about {tenfold}."
            );
            let parts = [Part::Pass(self.path(row)), Part::Name(fit.worst.name.clone())];
            self.say(Topic::Growth, [Sentence::new(text, parts)]);
        }
        self.say(Topic::Growth, more(steep.len(), "passes"));
    }
}

fn more(count: usize, what: &str) -> Option<String> {
    (count > SHOWN).then(|| format!("There are {count} such {what}: see the view `growth`."))
}
