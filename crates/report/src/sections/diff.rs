//! A diff as tables. They are in bytes, so that no change rounds away.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;

use super::line_diff;
use super::table::{Role, Table};
use crate::analysis::change::change_label;
use crate::analysis::comparable::diff_warnings;
use crate::analysis::diff::diff_total;
use crate::analysis::gate::exponent_changes;
use crate::analysis::numbers::{exponent, size};
use crate::model::order::Order;
use crate::{Breach, Change, Diff, Figure, Sides};

/// The tables of a diff. With a limit on the rows of each, those that breach a gate come first.
pub fn diff_tables(diff: &Diff<'_>, breaches: &[Breach<'_>], limit: Option<usize>) -> Vec<Table> {
    let warnings = Some(diff_warnings(diff)).filter(|warnings| !warnings.is_empty());
    let mut tables = Vec::from_iter(
        warnings.map(|warnings| Table::default().with(warnings.iter().map(ToString::to_string))),
    );
    let failed = breaches
        .iter()
        .flat_map(|breach| breach.figures().iter().map(|&figure| (breach.change().index, figure)));
    let passes = Passes { diff, failed: failed.collect(), limit };
    let total = diff_total(diff);
    let is_known = |&&figure: &&Figure| figure == Figure::Peak || total.amounts(figure).is_some();
    let mut figures = Vec::from_iter(diff.compared().iter().filter(is_known).copied());
    if diff.seeks_leaks() {
        // The other figures of a running process grow whether or not it leaks.
        figures.order_by_key(|&figure| figure != Figure::HeldAtEnd);
        tables.extend(line_diff::leaks(diff));
    }
    // The counted bytes may even have moved the other way.
    let leads = total.furthest(&[Figure::Resident]).abs() > 2 * total.rise(Figure::Peak).abs();
    if leads && !diff.seeks_leaks() {
        figures.order_by_key(|&figure| (figure != Figure::Resident, figure != Figure::Peak));
    }
    // Two figures fill the page's width, or one with its noise.
    let by_pass = figures.chunks(if diff.measured.has_repeats() { 1 } else { 2 }).enumerate();
    tables.extend(by_pass.filter_map(|(at, figures)| passes.table(figures, &total, at == 0)));
    tables.extend(resident(&total).filter(|_| diff.has_total()));
    tables.extend(exponents(diff));
    if !diff.seeks_leaks() {
        tables.extend(line_diff::changed(diff));
    }
    tables
}

struct Passes<'d, 'a> {
    diff: &'d Diff<'a>,
    /// The figures over a limit, by the index of their change.
    failed: HashSet<(usize, Figure)>,
    limit: Option<usize>,
}

impl Passes<'_, '_> {
    /// The rows that changed in some figures. Only the first table is there if none did.
    fn table(&self, figures: &[Figure], total: &Change<'_>, is_first: bool) -> Option<Table> {
        let fails = |change: &Change<'_>| {
            figures.iter().any(|&it| self.failed.contains(&(change.index, it)))
        };
        let mut rows = Vec::from_iter(self.diff.changes().iter().filter(|change| {
            let came_or_went = is_first && self.diff.entry(change.index).came_or_went();
            !change.is_total() && (change.furthest(figures) != 0 || came_or_went)
        }));
        let (total, has_noise) =
            (self.diff.has_total().then_some(total), self.diff.measured.has_repeats());
        let is_steady =
            |it: &Change<'_>| it.furthest(figures) == 0 && !(has_noise && it.noise(figures[0]) > 0);
        if !is_first && rows.is_empty() && total.is_none_or(is_steady) {
            return None;
        }
        if is_first && self.diff.seeks_leaks() {
            rows.order_by_key(|change| Reverse(change.rise(Figure::HeldAtEnd)));
        }
        if self.limit.is_some() {
            rows.order_by_key(|change| !fails(change));
        }
        let headings = figures.iter().flat_map(|it| [it.to_string(), "change".into(), "%".into()]);
        let title = if figures == [Figure::Requests] { "pass" } else { "pass (bytes)" };
        let mut table = Table::new(
            title,
            headings.chain(has_noise.then(|| "noise".into())).chain([String::new()]),
        );
        let figure_cells = |change: &Change<'_>, verb: &str| {
            let amounts = figures.iter().map(|&figure| change.amounts(figure));
            let noise = has_noise.then(|| change.noise(figures[0]).to_string());
            let cells = amounts.flat_map(|it| it.map(cells).unwrap_or_default());
            Vec::from_iter(cells.chain(noise).chain([verb.into()]))
        };
        let (count, limit) = (rows.len(), self.limit.unwrap_or(usize::MAX));
        for change in rows.into_iter().take(limit) {
            let (role, verb) = direction(change.furthest(figures));
            let verb = match change.rows {
                _ if !self.diff.entry(change.index).came_or_went() => verb,
                Sides { old: None, .. } => "appeared",
                _ => "went",
            };
            let role = if fails(change) { Role::Failed } else { role };
            table.push(role, 0, &change_label(change), figure_cells(change, verb));
        }
        total.inspect(|total| table.total(figure_cells(total, "")));
        if is_first && self.diff.changes().iter().all(Change::is_total) {
            table.note(format!(
                "no pass changed{}",
                if has_noise { " beyond its noise" } else { "" }
            ));
        } else if is_first {
            table.note(
                "passes are compared by name, and only their peaks include nested passes".into(),
            );
        }
        let more =
            (count > limit).then(|| format!("The first {limit} of {count} changes are shown."));
        Some(table.with(more))
    }
}

fn resident(total: &Change<'_>) -> Option<Table> {
    let Sides { old, new } = total.amounts(Figure::Resident).filter(|it| it.old > 0)?;
    let [old, new, noise] = [old, new, total.noise(Figure::Resident)].map(|it| size(it as u64));
    Some(Table::default().with([format!(
        "Resident memory peaked at {new}, and at {old} before. A change of {noise} may be chance."
    )]))
}

fn exponents(diff: &Diff<'_>) -> Option<Table> {
    let mut table = Table::new("growth", ["exponent", "before", ""]);
    for shift in exponent_changes(diff) {
        let Sides { old, new } = shift.exponents;
        let (role, verb) = if new > old { (Role::Grew, "rose") } else { (Role::Shrank, "fell") };
        let cells = [exponent(new), exponent(old), verb.into()];
        table.push(role, 0, &change_label(&shift.change), cells);
    }
    (table.lines.len() > 1).then_some(table)
}

fn direction(rise: i128) -> (Role, &'static str) {
    match rise.cmp(&0) {
        Ordering::Greater => (Role::Grew, "grew"),
        Ordering::Less => (Role::Shrank, "shrank"),
        Ordering::Equal => (Role::Plain, ""),
    }
}

/// The new amount, and its change as an amount and as a share.
fn cells(amounts: Sides<i128>) -> [String; 3] {
    let rise = amounts.rise();
    let change = (rise != 0).then(|| format!("{rise:+}"));
    let percent = 100.0 * rise as f64 / amounts.old as f64;
    let percent = (rise != 0 && amounts.old > 0).then(|| format!("{percent:+.1}%"));
    [amounts.new.to_string(), change.unwrap_or_default(), percent.unwrap_or_default()]
}
