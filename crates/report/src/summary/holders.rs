//! Where to look: who held the memory, who allocated most, and the units and passes that cost too much.

use std::cmp::Reverse;
use std::ptr;

use super::{Summary, Topic, differs_much};
use crate::analysis::{Part, Sentence, Sort, exponent, lacks_heap, last_request, size};
use crate::model::{Extent, Order, Row, list, spreads, unusual_units};

/// How many unusual units are named, and how many steep passes.
const SHOWN: usize = 2;

impl<'a> Summary<'a> {
    pub(super) fn at_peak(&mut self) {
        let Self { report, run, total, .. } = *self;
        let Some(peak) = report.peak() else { return };
        let who = match peak.extent {
            Extent::Family => "One family of regions",
            _ if lacks_heap(report) => "Not counting the heap, live bytes",
            Extent::Profile => "The bytes that the profile saw",
            Extent::Process if differs_much(report) => "The counted bytes",
            Extent::Process => "The process",
        };
        let held = total.held_at_peak().unwrap_or(0);
        let mut text = format!("{who} peaked at {}", size(peak.live()));
        if let Some(resident) = total.figures.resident_peak.filter(|_| !differs_much(report)) {
            text += &format!(" of counted bytes and {} of resident memory", size(resident));
        }
        if run.runs > 1 {
            text += &format!(" in the highest of {} merged runs", run.runs);
            text.extend((held > 0).then(|| format!(". Their peaks add up to {}", size(held))));
        }
        let items = self.items(Sort::HeldAtPeak, held, 3, 5);
        self.list(Topic::Peak, text + &leading_into(held > 0, run.margin.at_peak), items);
        self.say(Topic::Peak, self.unit_of_holder().map(|it| it.1));
        // Without holders, the pass that was running is the only lead.
        self.say(Topic::Peak, last_request(peak).filter(|_| held == 0));
    }

    /// The largest holder and its worst unit, if that could explain much of what it held.
    fn unit_of_holder(&self) -> Option<(&'a Row, Sentence)> {
        let (row, held) = self.rows(&|row| Sort::HeldAtPeak.of_self(row), 0, 1).pop()?;
        Some((row, self.worst_unit(row, held / 2)?))
    }

    /// Nothing is said of a trifle.
    pub(super) fn at_end(&mut self) {
        let held = self.total.held_at_end().or(self.report.process_live()).unwrap_or(0);
        let peak = self.total.held_at_peak().unwrap_or(0);
        let mut items = self.items(Sort::HeldAtEnd, held, 2, 3);
        // The holders of a run that ended at its peak have just been listed.
        items.retain(|_| held < peak - peak / 50);
        let ending = leading_into(!items.is_empty(), self.run.margin.at_end);
        if held > peak / 100 {
            let text = format!("When the report was taken, {} was still held{ending}", size(held));
            self.list(Topic::End, text, items);
        }
    }

    pub(super) fn churn(&mut self) {
        let all = self.total.allocated();
        let Some((largest, _)) = self.rows(&Row::self_allocated, 0, 1).pop() else { return };
        // If nearly all of it was live at the peak, the holders have said who asked for it.
        if self.total.held_at_peak() < Some(all - all / 10) {
            let text = "was allocated, freed since or not. These asked for most:";
            let items = self.items(Sort::Allocated, all, 3, 3);
            self.list(Topic::Allocated, format!("In all, {} {text}", size(all)), items);
            let is_said = self.unit_of_holder().is_some_and(|(row, _)| ptr::eq(row, largest));
            self.say(Topic::Allocated, self.worst_unit(largest, 0).filter(|_| !is_said));
        }
    }

    /// The unit of a row's largest call, if that took at least `least` bytes. A unit that is a small
    /// part of a call in which others ran too says little, and is not named.
    fn worst_unit(&self, row: &Row, least: u64) -> Option<Sentence> {
        // An older report may know the worst units only for each kind of memory.
        let worst = spreads(row).into_iter().filter_map(|it| Some((*it.2.first()?, it.0)));
        let ((unit, bytes), memory) = worst.min_by_key(|&((_, bytes), _)| Reverse(bytes))?;
        let place = memory.map_or("", |it| [" on the heap", " in regions"][it as usize]);
        let is_outer = row.allocated() > row.self_allocated();
        let (took, nested) = (size(bytes), if is_outer { ", nested passes included" } else { "" });
        let text =
            format!("The worst unit of @ is @, which allocated {took}{place} in one call{nested}.");
        let sentence = Sentence::new(&text, &[Part::Pass(self.path(row)), Part::Name(unit.into())]);
        (bytes >= least.max(row.per_call().max() / 10))
            .then(|| self.with_line(sentence, row, unit, bytes))
    }

    /// Adds the largest line of a unit of so many `bytes`, which need not be that of its pass.
    fn with_line(&self, mut sentence: Sentence, row: &Row, unit: &str, bytes: u64) -> Sentence {
        if let Some((frame, bytes)) = row.line_of_unit(unit, bytes, self.look_through) {
            let about = if self.run.site_interval == Some(1) { "" } else { "about " };
            // One sample may stand for more bytes than a small pass has.
            let bytes = size(bytes.min(row.self_allocated()));
            let text = format!(" That unit's largest line is @, with {about}{bytes}.");
            sentence.0.append(&mut Sentence::new(&text, &[Part::Line(frame)]).0);
        }
        sentence
    }

    /// The units that cost far more than their size predicts, if that is 1% of all that was allocated
    /// or a tenth of the peak, and then the largest passes that grow faster than their input.
    pub(super) fn growth(&mut self) {
        let least = (self.total.allocated() / 100).min(self.total.peak() / 10);
        let rows = list(self.report.all_rows());
        let units = unusual_units(&rows, least);
        for (row, unit) in units.iter().take(SHOWN).map(|&(at, unit)| (rows[at], unit)) {
            let (took, factor, of) = (size(unit.bytes()), unit.factor(), unit.size());
            let text = format!(
                "The unit @ took {took} in @, {factor:.0} times what its size of {of} predicts."
            );
            let parts = [Part::Name(unit.name().into()), Part::Pass(self.path(row))];
            let sentence =
                self.with_line(Sentence::new(&text, &parts), row, unit.name(), unit.bytes());
            self.say(Topic::Growth, Some(sentence));
        }
        self.say(Topic::Growth, more(units.len(), "units"));

        let steep = rows.iter().filter(|row| row.is_steep());
        let mut steep = list(steep.filter_map(|row| Some((row, row.figures.growth.fit()?))));
        steep.largest_first(|(_, fit)| fit.tenfold());
        for (row, fit) in steep.iter().take(SHOWN) {
            let (power, of) = (exponent(fit.exponent), fit.worst.size);
            let (took, tenfold) = (size(fit.worst.bytes), size(fit.tenfold()));
            let text = format!(
                "The pass @ has a growth exponent of {power}: the unit @, of size {of}, took {took}, \
                 and one ten times that size would take about {tenfold}."
            );
            let parts = [Part::Pass(self.path(row)), Part::Name(fit.worst.name.clone())];
            self.say(Topic::Growth, Some(Sentence::new(&text, &parts)));
        }
        self.say(Topic::Growth, more(steep.len(), "passes"));
    }
}

fn more(count: usize, what: &str) -> Option<String> {
    (count > SHOWN).then(|| format!("There are {count} such {what}: see the view `growth`."))
}

/// The end of a sentence that holders may follow.
fn leading_into(has_holders: bool, margin: u64) -> String {
    match margin {
        _ if !has_holders => ".".into(),
        0 => ". The largest holders:".into(),
        _ => format!(". The largest holders (each pass to within {}):", size(margin)),
    }
}
