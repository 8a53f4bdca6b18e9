//! A diff as tables. They are in bytes, so that no change rounds away.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use super::{Role, Table, Tables, paragraph};
use crate::analysis::{exponent, size};
use crate::diff::{Breach, Change, Diff, Figure, Sides, WHOLE, diff_warnings};
use crate::model::{Order, list};

/// How many source lines are listed.
const LINES: usize = 20;

impl fmt::Display for Diff<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Tables(diff_tables(self, &[], None)).fmt(f)
    }
}

/// The tables of a diff. With a limit on the rows of each, those that breach a gate come first.
#[inline]
pub fn diff_tables(diff: &Diff<'_>, breaches: &[Breach<'_>], limit: Option<usize>) -> Vec<Table> {
    let warnings = list(diff_warnings(diff).iter().map(ToString::to_string));
    let total = diff.change(WHOLE);
    let mut tables = Vec::from_iter((!warnings.is_empty()).then(|| paragraph(warnings)));
    let mut figures = diff.compared().to_vec();
    figures.retain(|&figure| figure == Figure::Peak || total.amounts(figure).is_some());
    if diff.seeks_leaks() {
        // The other figures of a running process grow whether or not it leaks.
        figures.order_by_key(|&figure| figure != Figure::HeldAtEnd);
        tables.extend(lines(diff));
    } else if total.furthest(&[Figure::Resident]).abs() > 2 * total.rise(Figure::Peak).abs() {
        // The counted bytes may even have moved the other way.
        figures.order_by_key(|&figure| (figure != Figure::Resident, figure != Figure::Peak));
    }
    // Two figures fill the page's width, or one with its noise.
    let by_pass = figures.chunks(if diff.has_repeats() { 1 } else { 2 }).enumerate();
    tables.extend(by_pass.filter_map(|(at, of)| passes(diff, of, at == 0, breaches, limit)));
    if let Some(Sides { old: old @ 1.., new }) = diff.total().and(total.amounts(Figure::Resident)) {
        let [old, new, noise] = [old, new, total.noise(Figure::Resident)].map(|it| size(it as u64));
        let peaks = format!("Resident memory peaked at {new}, and at {old} before.");
        tables.push(paragraph(vec![format!("{peaks} A change of {noise} may be chance.")]));
    }
    let mut exponents = Table::new("growth", &["exponent", "before", ""]);
    for (change, Sides { old, new }) in diff.exponent_changes() {
        let (role, verb) = if new > old { (Role::Grew, "rose") } else { (Role::Shrank, "fell") };
        exponents.push(role, 0, &change.label(), &[&*exponent(new), &exponent(old), verb]);
    }
    tables.extend(exponents.if_any());
    tables.extend((!diff.seeks_leaks()).then(|| lines(diff)).flatten());
    tables
}

/// The passes that changed in some figures. Only the first table is there if none did.
#[inline]
fn passes(
    diff: &Diff<'_>,
    figures: &[Figure],
    is_first: bool,
    breaches: &[Breach<'_>],
    limit: Option<usize>,
) -> Option<Table> {
    let failed = breaches.iter().filter(|it| figures.iter().any(|of| it.figures.contains(of)));
    let failed = HashSet::<_>::from_iter(failed.map(|it| it.change.index));
    let fails = |change: &Change<'_>| failed.contains(&change.index);
    let mut rows = Vec::from_iter(diff.changes().iter().filter(|change| !change.is_total()));
    let has_any = !rows.is_empty();
    rows.retain(|change| change.furthest(figures) != 0 || is_first && change.news.is_some());
    let (total, has_noise) = (diff.total(), diff.has_repeats());
    let varies =
        |it: &Change<'_>| it.furthest(figures) != 0 || has_noise && it.noise(figures[0]) > 0;
    if !is_first && rows.is_empty() && !total.as_ref().is_some_and(varies) {
        return None;
    }
    let leak =
        |it: &Change<'_>| (is_first && diff.seeks_leaks()).then(|| it.rise(Figure::HeldAtEnd));
    rows.order_by_key(|change| (limit.is_some() && !fails(change), Reverse(leak(change))));
    let headings = figures.iter().flat_map(|it| [it.name(), "change", "%"]);
    let headings = list(headings.chain(has_noise.then_some("noise")).chain([""]));
    let title = if figures == [Figure::Requests] { "pass" } else { "pass (bytes)" };
    let mut table = Table::new(title, &headings);
    let cells = |change: &Change<'_>, verb: &str| {
        let cells =
            figures.iter().flat_map(|&it| change.amounts(it).map(cells).unwrap_or_default());
        let noise = has_noise.then(|| change.noise(figures[0]).to_string());
        Vec::from_iter(cells.chain(noise).chain([verb.into()]))
    };
    let limit = limit.unwrap_or(usize::MAX);
    for change in rows.iter().take(limit) {
        let (role, verb) = direction(change.furthest(figures));
        let cells = cells(change, change.news.unwrap_or(verb));
        table.push(if fails(change) { Role::Failed } else { role }, 0, &change.label(), &cells);
    }
    let note = match (has_any, has_noise) {
        (true, _) => "passes are compared by name, and only their peaks include nested passes",
        (false, true) => "no pass changed beyond its noise",
        (false, false) => "no pass changed",
    };
    let table = total.iter().fold(table, |table, total| table.total(&cells(total, "")));
    Some(table.with_if(is_first, note).first(limit, rows.len(), "changes"))
}

/// `None` unless both reports have sites. For two reports of one run, it lists what leaks.
#[inline]
fn lines(diff: &Diff<'_>) -> Option<Table> {
    let (figures, lines, leaks) = (diff.line_figures(), diff.lines()?, diff.seeks_leaks());
    let unit = if diff.sampling()?.interval == 1 { "bytes" } else { "estimated bytes" };
    let figures = if leaks { &[Figure::HeldAtEnd][..] } else { &figures };
    let headings = figures.iter().flat_map(|it| [it.name(), "change"]).chain([""]);
    let of_leaks = ["held at end", "change", "allocated meanwhile", "kept"];
    let mut table = match leaks {
        true => Table::stacked(&format!("newly held by line ({unit})"), &of_leaks),
        false => Table::new(&format!("line ({unit})"), &list(headings)),
    };
    for line in lines.iter().take(LINES) {
        let (role, verb) = direction(line.furthest(figures));
        let (meanwhile, kept) = (line.allocated_meanwhile().bytes, 100.0 * line.kept_share());
        let last = leaks.then(|| vec![meanwhile.to_string(), format!("{kept:.1}%")]);
        let cells = figures.iter().flat_map(|&it| cells(line.amounts(it)).into_iter().take(2));
        let cells = list(cells.chain(last.unwrap_or(vec![verb.into()])));
        table.push(role, 0, &line.site.to_string(), &cells);
    }
    let order = "These are two reports of one run. A line comes first if it holds much more than before, \
                 and has kept much of what it allocated meanwhile.";
    let none = "no line holds more than before, beyond the noise of sampling";
    let table = table.first(LINES, lines.len(), "lines").with_if(leaks, order);
    table.if_any().or(leaks.then(|| paragraph(vec![none.into()])))
}

fn direction(rise: i128) -> (Role, &'static str) {
    match rise {
        1.. => (Role::Grew, "grew"),
        0 => (Role::Plain, ""),
        _ => (Role::Shrank, "shrank"),
    }
}

/// The new amount, and its change as an amount and as a share.
#[inline]
fn cells(amounts: Sides<i128>) -> [String; 3] {
    let rise = amounts.rise();
    let change = (rise != 0).then(|| format!("{rise:+}"));
    let percent = 100.0 * rise as f64 / amounts.old as f64;
    let percent = (rise != 0 && amounts.old > 0).then(|| format!("{percent:+.1}%"));
    [amounts.new.to_string(), change.unwrap_or_default(), percent.unwrap_or_default()]
}
