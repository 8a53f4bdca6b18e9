//! The tables of units: bytes per call, the units behind the largest calls, and how bytes grow with size.

use super::{Lack, Role, Sections, Table, require};
use crate::analysis::{exponent, kb};
use crate::model::{
    Escaped, Fit, Mark, Memory, PERCENTILES, RowKind, label, list, path_label, spreads, sum,
    trails, unusual_units,
};

/// How many units each pass shows.
const WORST: usize = 3;
/// How many unusual units are listed. Each must have cost one part in this many of the run's bytes.
const UNUSUAL: usize = 20;
const PARTS: u64 = 10_000;

impl Sections<'_> {
    pub(super) fn units(&self) -> Vec<Table> {
        let mut tables = self.calls("bytes", None);
        // Format 2 has no figures for a call's two kinds of memory together, but has them for each.
        if self.report.all_rows().any(|row| !row.figures.by_kind.is_empty()) {
            tables.append(&mut self.calls("heap bytes", Some(Memory::Heap)));
            tables.append(&mut self.calls("region bytes", Some(Memory::Regions)));
        }
        tables
    }

    /// Each of the worst units has its own largest line under it, if that is known.
    fn calls(&self, bytes: &str, memory: Option<Memory>) -> Vec<Table> {
        let headings = ["calls"].iter().chain(PERCENTILES.iter().map(|(name, _)| name));
        let mut calls = Table::new(&format!("{bytes} per call"), &list(headings.copied()));
        let mut worst = Table::new("worst units", &[bytes]);
        let rows = self.selection.walk().into_iter();
        for (path, row) in trails(rows).filter(|(_, row)| row.kind() != RowKind::Outside) {
            let (mut cells, all) = (vec![row.calls().to_string()], spreads(row));
            let found = all.iter().find(|it| it.0 == memory);
            if let Some((_, spread, _)) = found.filter(|it| it.1.count() > 0) {
                spread.percentiles().iter().for_each(|it| cells.push(it.to_string()));
            }
            calls.row(path.len() - 1, &label(row), &cells);
            let Some((.., units)) = found.filter(|it| !it.2.is_empty()) else { continue };
            worst.row(0, &path_label(&path), &[]);
            for (unit, bytes) in units.iter().take(WORST) {
                worst.row(1, &Escaped(unit).to_string(), &[bytes.to_string()]);
                if let Some((line, _)) = row.line_of_unit(unit, *bytes, &self.view.look_through) {
                    worst.row(2, &format!("its largest line: {line}"), &[]);
                }
            }
        }
        let mut tables = vec![calls];
        tables.extend(worst.if_any());
        tables
    }

    pub(super) fn growth(&self) -> Result<Vec<Table>, Lack> {
        let has_sizes = self.report.all_rows().any(|row| !row.figures.growth.is_empty());
        require(has_sizes, "no unit had a size: give it with regionscope::unit(name, size)")?;
        let tables = list(self.exponents().if_any().into_iter().chain(self.unusual().if_any()));
        let lack =
            "no pass shown has an exponent: that takes units in three power-of-two classes of size";
        if tables.is_empty() { Err(lack) } else { Ok(tables) }
    }

    /// Each pass that has a fit, and under it the unit that shows it best.
    fn exponents(&self) -> Table {
        let headings = ["units", "exponent", "margin", "marks", "size", "kB", "kB at 10x size"];
        let mark = Mark::Superlinear.letter().to_string();
        let mut table = Table::new("growth", &headings);
        let (mut any_steep, mut any_poor) = (false, false);
        for (path, row) in self.paths() {
            let Some(fit @ Fit { worst, .. }) = row.figures.growth.fit() else { continue };
            let units = sum(row.figures.growth.classes.iter().map(|it| it.units)).to_string();
            let is_steep = row.is_steep();
            (any_steep, any_poor) = (any_steep || is_steep, any_poor || !fit.is_good());
            if !fit.is_good() {
                table.row(0, &path, &[units, "unclear".into()]);
                continue;
            }
            let (role, mark) = if is_steep { (Role::Grew, &*mark) } else { (Role::Plain, "") };
            let (power, margin) = (exponent(fit.exponent), exponent(fit.margin));
            table.push(role, 0, &path, &[&*units, &power, &margin, mark]);
            let (took, tenfold) = (kb(worst.bytes), kb(fit.tenfold()));
            let cells = ["", "", "", "", &worst.size.to_string(), &took, &tenfold];
            table.push(Role::Plain, 1, &Escaped(&worst.name).to_string(), &cells);
        }
        let poor =
            "unclear: its units are too few, or too far from any one line, to give an exponent";
        table.with_if(any_steep, &format!("{mark}: {}", Mark::Superlinear)).with_if(any_poor, poor)
    }

    /// The unusual units that cost most, each under its pass.
    fn unusual(&self) -> Table {
        let (paths, least) = (self.paths(), self.total.allocated() / PARTS);
        let found = unusual_units(&list(paths.iter().map(|it| it.1)), least);
        let mut table = Table::new("unusual units", &["size", "kB", "predicted kB", "factor"]);
        for same in found[..found.len().min(UNUSUAL)].chunk_by(|a, b| a.0 == b.0) {
            table.row(0, &paths[same[0].0].0, &[]);
            for (_, unit) in same {
                let (size, factor) = (unit.size().to_string(), format!("{:.0}x", unit.factor()));
                let cells = [size, kb(unit.bytes()), kb(unit.predicted()), factor];
                table.push(Role::Grew, 1, &Escaped(unit.name()).to_string(), &cells);
            }
        }
        table.first(UNUSUAL, found.len(), "units")
    }
}
