//! The tables of what the bytes are: with a row for each source line, or for each type. Types are in
//! bytes, so that their columns add up exactly.

use super::{Lack, Role, Sections, Table};
use crate::HAS_LINES;
use crate::analysis::{Amounts, Sort, kb, line_tables_hint, share, size};
use crate::model::{
    Map, RowKind, Site, SiteFigures, TypeKey, TypeTally, TypeUsage, list, stacks_of, tallies,
};

/// How many lines are shown, unless the view has a cutoff. An abridged view has half as many.
const LINES: usize = 20;

const LINES_OF_A_PASS: usize = 5;
/// How many callers each line shows.
const CALLERS: usize = 2;

const HEADINGS: [&str; 5] = ["count", "allocated", "share", "released", "most live"];

/// Labels, each with the types that it stands for.
type Lines<'a> = Vec<(String, TypeUsage<'a>)>;

fn cells(TypeUsage { tally, most_live, .. }: TypeUsage<'_>, whole: u64) -> Vec<String> {
    let (count, bytes) = (tally.count.to_string(), tally.allocated.to_string());
    let mut cells = vec![count, bytes, share(tally.allocated, whole), tally.released.to_string()];
    cells.extend(most_live.map(|it| it.to_string()));
    cells
}

fn add_up<'a>(types: &[TypeUsage<'a>]) -> TypeUsage<'a> {
    let mut tally = TypeTally::default();
    types.iter().for_each(|usage| tally.merge(&usage.tally));
    TypeUsage { key: &TypeKey::Other, tally, most_live: None }
}

impl Sections<'_> {
    /// The lines of each pass, or of all the passes that the view's filters keep.
    pub(super) fn lines(&self, by_pass: bool) -> Result<Table, Lack> {
        let (report, view, mut whole) = (self.report, self.view, SiteFigures::default());
        let lack = "no lines were sampled: build with the feature `sites` and record with REGIONSCOPE=sites";
        let (true, Some(interval)) = (HAS_LINES, self.run.site_interval) else { return Err(lack) };
        let lack = "too little was allocated for a sample: record with REGIONSCOPE=sites=1";
        stacks_of(report.all_rows()).first().ok_or(lack)?;
        report.all_rows().for_each(|row| whole.merge(&row.figures.sites.total()));
        let all = ["held at peak", "share", "held at end", "allocated", "temporary", "requests"];
        // Formats 1 and 2 have only allocated bytes, which then come first.
        let (first, headings) = match whole.has_only_bytes() {
            true => (Sort::Allocated, &["allocated", "share"][..]),
            false => (Sort::HeldAtPeak, &all[..]),
        };
        let cells = |of: SiteFigures| {
            let (part, all) = (first.of_stack(&of), first.of_stack(&whole));
            let sizes = [of.held_at_end, of.allocated, of.temporary].map(|it| kb(it.bytes));
            let cells = [kb(part), share(part, all)].into_iter().chain(sizes);
            list(cells.chain([of.allocated.count.to_string()]).take(headings.len()))
        };
        // Adds the first lines, and a remainder for what they leave of `rest`.
        let add = |table: &mut Table, depth, mut lines: Vec<Site>, most, mut rest: SiteFigures| {
            let (of, whole) = (Amounts::of_line, Amounts::of_line(whole));
            lines.retain(|line| line.frame().is_some() && !view.cuts(of(line.figures), whole));
            view.sort.apply_to_lines(&mut lines);
            for mut line in lines.into_iter().take(view.cutoff.map_or(most, |_| usize::MAX)) {
                rest.remove(&line.figures);
                table.row(depth, &line.to_string(), &cells(line.figures));
                view.sort.apply_to_lines(&mut line.callers);
                for caller in line.callers.iter().take(CALLERS) {
                    table.row(depth + 1, &format!("from {caller}"), &cells(caller.figures));
                }
            }
            if rest != SiteFigures::default() {
                table.row(depth, &RowKind::Remainder.label(""), &cells(rest));
            }
        };
        let unit = if interval == 1 { "kB" } else { "estimated kB" };
        let title = if by_pass { "line by pass" } else { "line" };
        let mut table = Table::stacked(&format!("{title} ({unit})"), headings);
        if by_pass {
            let sites = self.paths().into_iter().map(|(path, row)| (path, &row.figures.sites));
            for (path, sites) in sites.filter(|(_, sites)| !sites.is_empty()) {
                let lines = view.look_through.lines(&[sites], 1);
                table.row(0, &path, &cells(sites.total()));
                add(&mut table, 1, lines, LINES_OF_A_PASS, sites.total());
            }
        } else {
            let (most, callers) = if view.is_abridged() { (LINES / 2, 0) } else { (LINES, 1) };
            let lines = view.look_through.lines(&stacks_of(view.matching(report.rows())), callers);
            add(&mut table, 0, lines, most, whole);
        }
        let sampled = format!("from stacks sampled at most about {} apart", size(interval));
        // A merge may hold runs without sites.
        let (seen, all) = (whole.allocated.bytes, self.total.allocated());
        let partial = format!("These lines cover {} of the bytes allocated.", share(seen, all));
        let table = table.with_if(interval > 1, &format!("These are estimates, {sampled}."));
        let table = table.with_if(seen < all - all / 10, &partial).with(line_tables_hint(report));
        Ok(table.total(&cells(whole)))
    }

    /// Labels the types that the cutoff keeps, and adds a remainder for the rest. Each is judged by `bytes`.
    fn cut<'a>(&self, all: &[TypeUsage<'a>], bytes: &dyn Fn(&TypeUsage<'_>) -> u64) -> Lines<'a> {
        let of = |allocated| Amounts { allocated, ..Amounts::default() };
        let is_small = |it: &_| self.view.cuts(of(bytes(it)), of(self.total.regions().allocated()));
        let kept = all.iter().filter(|it| !is_small(it));
        let folded = list(all.iter().copied().filter(is_small));
        let mut lines = list(kept.map(|it| ((self.type_label)(it.key), *it)));
        lines.extend((!folded.is_empty()).then(|| (RowKind::Remainder.label(""), add_up(&folded))));
        lines
    }

    pub(super) fn types(&self) -> Table {
        let types = self.report.types();
        let total = TypeUsage { most_live: Some(self.total.regions().peak()), ..add_up(&types) };
        let (mut table, whole) = (Table::new("type (bytes)", &HEADINGS), total.allocated());
        let lines = self.cut(&types, &|it| it.allocated());
        lines.iter().for_each(|(name, it)| table.row(0, name, &cells(*it, whole)));
        table.total(&cells(total, whole))
    }

    pub(super) fn types_by_pass(&self) -> Table {
        let total = add_up(&self.report.types());
        let mut table = Table::new("type by pass (self bytes)", &HEADINGS[..4]);
        for (path, row) in self.paths().iter().filter(|it| !tallies(it.1).is_empty()) {
            table.row(0, path, &cells(add_up(&row.types()), total.allocated()));
            let lines = self.cut(&row.types(), &|it| it.allocated());
            lines.iter().for_each(|(name, it)| table.row(1, name, &cells(*it, total.allocated())));
        }
        table.total(&cells(total, total.allocated()))
    }

    /// The regions side by side if they fit the page, and otherwise one after another.
    pub(super) fn types_by_region(&self) -> Vec<Table> {
        const MOST_ABREAST: usize = 4;
        const HEADINGS: &str = "count\tbytes\tshare";
        let all = self.report.types();
        let in_all = Map::from_iter(all.iter().map(|it| (it.key, it.tally)));
        // Each region's name, its total, and its lines.
        let column = |name: String, of: &[_]| {
            (name, add_up(of), self.cut(of, &|it| in_all.get(it.key).map_or(0, |it| it.allocated)))
        };
        let regions = self.report.types_by_region();
        let mut columns = list(regions.iter().map(|(region, of)| column(region.to_string(), of)));
        columns.push(column("<all>".into(), &all));
        // Adds a row for each type of the last column, and the totals.
        let fill = |mut table: Table, columns: &[(String, TypeUsage<'_>, Lines<'_>)]| {
            let cells = |it, total: TypeUsage<'_>| cells(it, total.allocated())[..3].join("\t");
            for (name, _) in &columns[columns.len() - 1].2 {
                let each = columns.iter().map(|(_, total, lines)| {
                    let line = lines.iter().find(|line| line.0 == *name);
                    line.map_or("\t\t".into(), |line| cells(line.1, *total))
                });
                table.row(0, name, &list(each));
            }
            table.total(&list(columns.iter().map(|it| cells(it.1, it.1))))
        };
        let (mut abreast, names) = (Table::default(), columns.iter().map(|it| &it.0));
        abreast.push(Role::Heading, 0, "", &list(names.clone().map(|it| format!("\t{it}\t"))));
        abreast.push(Role::Heading, 0, "type by region", &list(names.map(|_| HEADINGS)));
        let abreast = (columns.len() <= MOST_ABREAST).then(|| fill(abreast, &columns));
        let apart = |name| Table::new(&format!("type in {name}"), &[HEADINGS]);
        let apart = || list(columns.chunks(1).map(|it| fill(apart(&it[0].0), it)));
        abreast.filter(Table::fits).map_or_else(apart, |it| vec![it])
    }
}
