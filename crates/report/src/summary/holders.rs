//! Who held the memory at the peak and at the end, and who allocated most.

use std::ptr;

use super::{Summary, Topic, differs_much};
use crate::analysis::{Sentence, Sort, lacks_heap, last_request, size};
use crate::model::{Extent, Row, run};

impl<'a> Summary<'a> {
    pub(super) fn at_peak(&mut self) {
        let (report, run, total) = (self.report, run(self.report), self.report.total_row());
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
        let (row, held) = self.rows(|row| Sort::HeldAtPeak.of_self(row), 0, 1).pop()?;
        Some((row, self.worst_unit(row, held / 2)?))
    }

    /// Nothing is said of a trifle.
    pub(super) fn at_end(&mut self) {
        let (report, total) = (self.report, self.report.total_row());
        let held = total.held_at_end().or(report.process_live()).unwrap_or(0);
        let (peak, mut items) =
            (total.held_at_peak().unwrap_or(0), self.items(Sort::HeldAtEnd, held, 2, 3));
        // The holders of a run that ended at its peak have just been listed.
        items.retain(|_| held < peak - peak / 50);
        let ending = leading_into(!items.is_empty(), run(report).margin.at_end);
        if held > peak / 100 {
            let text = format!("When the report was taken, {} was still held{ending}", size(held));
            self.list(Topic::End, text, items);
        }
    }

    pub(super) fn churn(&mut self) {
        let (total, all) = (self.report.total_row(), self.report.total_row().allocated());
        let Some((largest, _)) = self.rows(Row::self_allocated, 0, 1).pop() else { return };
        // If nearly all of it was live at the peak, the holders have said who asked for it.
        if total.held_at_peak() < Some(all - all / 10) {
            let text = "was allocated, freed since or not. These asked for most:";
            let items = self.items(Sort::Allocated, all, 3, 3);
            self.list(Topic::Allocated, format!("In all, {} {text}", size(all)), items);
            let is_said = self.unit_of_holder().is_some_and(|(row, _)| ptr::eq(row, largest));
            self.say(Topic::Allocated, self.worst_unit(largest, 0).filter(|_| !is_said));
        }
    }
}

/// The end of a sentence that holders may follow.
fn leading_into(has_holders: bool, margin: u64) -> String {
    match margin {
        _ if !has_holders => ".".into(),
        0 => ". The largest holders:".into(),
        _ => format!(". The largest holders (each pass to within {}):", size(margin)),
    }
}
