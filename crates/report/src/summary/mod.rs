//! The summary: where to look, and what to change. The text views and the page both draw its findings.

mod advice;
mod holders;
mod resident;

use std::cmp::Reverse;
use std::ptr;

use crate::analysis::{Sentence, Sort, View, notices};
use crate::model::{
    Frame, LookThrough, Order, Report, Row, RowPath, Run, Site, SiteFigures, list, owned_path, run,
    stacks_of, trails,
};
use crate::{HAS_FIGURES, HAS_LINES};

pub(crate) use self::resident::differs_much;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub topic: Topic,
    pub sentence: Sentence,
    /// The list that the sentence leads into: passes and then lines, each largest first.
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// How the report is incomplete.
    Notice,
    /// What raised resident memory, if that differs by much from the counted bytes.
    Resident,
    /// What held the peak.
    Peak,
    /// What is still held.
    End,
    /// What allocated most.
    Allocated,
    /// Units that cost too much, and passes that grow faster than their input.
    Growth,
    /// Changes that would save requests or bytes.
    Advice,
    /// How the process's memory adds up.
    Accounts,
    /// How to record what is missing.
    Hint,
}

/// A pass, without those nested in it, or a line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// For a line, this is the pass that has most of its figure.
    pub pass: Option<RowPath>,
    pub line: Option<Frame>,
    pub bytes: u64,
    /// For a pass, the share of its allocated bytes that is what other threads did meanwhile.
    pub adopted: f64,
    /// In advice, the requests that a change would save. The share is then of all heap requests.
    pub requests: Option<u64>,
    /// From 0 to 1.
    pub share: f64,
}

/// The notices and the summary of a report, in the order in which they matter. Of `view`, only the
/// crates to look through count.
#[inline(never)]
pub fn findings<'a>(report: &'a Report, view: &View) -> Vec<Finding> {
    let true = HAS_FIGURES else { return Vec::new() };
    let look_through = &view.look_through;
    let lines = look_through.lines(&stacks_of(report.all_rows()), 0);
    let of_row = |row: &'a Row| {
        look_through.lines(&[&row.figures.sites], 0).into_iter().map(move |it| (row, it))
    };
    let lines_by_row = list(report.all_rows().flat_map(of_row));
    let (run, total, found) = (run(report), report.total_row(), Vec::new());
    let mut summary = Summary { report, run, total, look_through, lines, lines_by_row, found };
    notices(report).into_iter().for_each(|it| summary.say(Topic::Notice, Some(it)));
    if report.rows().is_empty() {
        let early = ", since the run ended before it had saved any.";
        let ending = if report.is_cut_short() { early } else { ". Was profiling off?" };
        summary.say(Topic::Peak, Some(format!("The report has no rows{ending}")));
        return summary.found;
    }
    summary.raisers();
    summary.at_peak();
    summary.at_end();
    summary.churn();
    summary.unfollowed();
    summary.growth();
    summary.small_blocks();
    summary.wasteful_regions();
    summary.accounts();
    summary.hints();
    summary.found
}

/// A summary in the making.
struct Summary<'a> {
    report: &'a Report,
    run: &'a Run,
    total: &'a Row,
    look_through: &'a LookThrough,
    /// The lines of all rows together.
    lines: Vec<Site>,
    lines_by_row: Vec<(&'a Row, Site)>,
    found: Vec<Finding>,
}

impl<'a> Summary<'a> {
    fn say(&mut self, topic: Topic, sentence: Option<impl Into<Sentence>>) {
        sentence.into_iter().for_each(|sentence| self.list(topic, sentence, Vec::new()));
    }

    fn list(&mut self, topic: Topic, sentence: impl Into<Sentence>, items: Vec<Item>) {
        self.found.push(Finding { topic, sentence: sentence.into(), items });
    }

    /// The `most` rows with most of a figure, which must leave nested rows out. Otherwise the outermost
    /// pass would always come first.
    fn rows(&self, figure: &dyn Fn(&Row) -> u64, whole: u64, most: usize) -> Vec<(&'a Row, u64)> {
        largest(self.report.all_rows().map(|row| (row, figure(row))), whole, most)
    }

    /// So many of the largest passes, and then of the largest lines, with their shares of `whole`.
    fn items(&self, figure: Sort, whole: u64, passes: usize, lines: usize) -> Vec<Item> {
        let rows = self.rows(&|row| figure.of_self(row), whole, passes);
        let mut items = list(rows.iter().map(|&(row, bytes)| {
            let adopted = row.figures.self_adopted as f64 / row.self_allocated().max(1) as f64;
            Item { adopted, ..self.item(Some(row), None, bytes, whole) }
        }));
        items.append(&mut self.line_items(|line| figure.of_stack(line), whole, lines));
        items
    }

    fn line_items(&self, of: impl Fn(&SiteFigures) -> u64, whole: u64, most: usize) -> Vec<Item> {
        let true = HAS_LINES else { return Vec::new() };
        let named = self.lines.iter().filter(|line| line.frame().is_some());
        let named = largest(named.map(|line| (line, of(&line.figures))), whole, most);
        list(named.into_iter().map(|(line, bytes)| {
            let parts = self.lines_by_row.iter().filter(|(_, part)| part.place() == line.place());
            let main = parts.min_by_key(|(_, part)| Reverse(of(&part.figures)));
            self.item(main.map(|&(row, _)| row), Some(line), bytes, whole)
        }))
    }

    fn item(&self, row: Option<&Row>, line: Option<&Site>, bytes: u64, whole: u64) -> Item {
        // One sample may stand for more bytes than a small program has.
        let (bytes, line) = (bytes.min(whole), line.and_then(Site::frame).cloned());
        let (pass, share) = (row.map(|row| self.path(row)), bytes as f64 / whole as f64);
        Item { pass, line, bytes, share, ..Item::default() }
    }

    /// The path of one of the report's own rows.
    fn path(&self, row: &Row) -> RowPath {
        let found = trails(self.report.walk()).find(|it| ptr::eq(it.1, row));
        found.map(|(path, _)| owned_path(&path)).unwrap_or_default()
    }
}

/// The `most` largest, without those after the first that are under 1% of `whole`.
fn largest<T>(all: impl Iterator<Item = (T, u64)>, whole: u64, most: usize) -> Vec<(T, u64)> {
    let mut all = list(all.filter(|&(_, amount)| amount > 0));
    all.largest_first(|&(_, amount)| amount);
    all.truncate(all.partition_point(|&(_, amount)| amount >= whole / 100).clamp(1, most));
    all
}
