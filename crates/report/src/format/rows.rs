//! The tree of rows, to and from the saved list.

use serde::{Deserialize, Serialize, Serializer};

use super::stacks::{SavedStack, TreeReader, TreeWriter};
use super::{Checked, contradiction};
use crate::model::macros::is_default;
use crate::model::{Figures, Growth, MARKS, MAX_DEPTH, Map, Order, Row, RowKind, Set, row, sum};

/// What a saved row has beside the fields that [`Figures`] derives: its place in the tree, and the
/// parts that refer to a table of frames or of marks.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a row")]
pub(super) struct SavedRow<F> {
    depth: usize,
    name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    kind: RowKind,
    order: u32,
    /// They are read from the row's text on their own. serde reads a flattened struct through a
    /// buffer, which is slow and loses the place of an error.
    #[serde(flatten, skip_deserializing, bound(deserialize = "F: Default"))]
    pub(super) figures: F,
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Set<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sites: Vec<SavedStack>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    unit_sites: Map<String, Vec<SavedStack>>,
}

impl<'a> SavedRow<&'a Figures> {
    pub(super) fn of((depth, row): (usize, &'a Row), tree: &mut TreeWriter<'a>) -> Self {
        let &Row { ref name, kind, order, ref figures, .. } = row;
        let marks = figures.marks.iter().map(|mark| MARKS[mark as usize].2.into());
        let marks = Vec::from_iter(marks.chain(figures.unknown_marks.iter().cloned())).into();
        let sites = tree.save(&figures.sites);
        let units = figures.unit_sites.iter().map(|(unit, of)| (unit.clone(), tree.save(of)));
        let (name, unit_sites) = (name.clone(), units.collect());
        Self { depth, name, kind, order, figures, marks, sites, unit_sites }
    }
}

impl Serialize for Growth {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.classes.iter().map(|class| (class.bits, class)))
    }
}

/// Adds the next row of the list to the tree.
pub(super) fn attach(
    rows: &mut Vec<Row>,
    saved: SavedRow<Figures>,
    stacks: &TreeReader,
) -> Result<(), String> {
    let (depth, label) = (saved.depth, saved.kind.label(&saved.name));
    if depth >= MAX_DEPTH + usize::from(saved.kind != RowKind::Pass) {
        return Err(format!("passes nest deeper than the limit of {MAX_DEPTH}"));
    }
    let fault = |fault: &str| contradiction(&format!("the row {label} {fault}"));
    let siblings = (0..depth).try_fold(rows, |rows, _| Some(&mut rows.last_mut()?.children));
    let siblings =
        siblings.ok_or_else(|| fault(&format!("is at depth {depth} but has no parent")))?;
    // Many rows have one child, and a vector would make room for four.
    siblings.reserve_exact(usize::from(siblings.is_empty()));
    siblings.push(read(saved, stacks).map_err(fault)?);
    Ok(())
}

/// A row, at any depth, that has the name of a sibling.
pub(super) fn repeated(rows: &[Row]) -> Option<&Row> {
    let mut sorted = Vec::from_iter(rows);
    sorted.order_by(|a, b| a.key().cmp(&b.key()));
    let twice = sorted.windows(2).find(|pair| pair[0].key() == pair[1].key());
    twice.map(|pair| pair[0]).or_else(|| rows.iter().find_map(|row| repeated(&row.children)))
}

/// The row, unless it contradicts itself.
fn read(saved: SavedRow<Figures>, tree: &TreeReader) -> Checked<Row> {
    let mut own = saved.figures;
    if saved.kind != RowKind::Pass && !saved.name.is_empty() {
        return Err("has a name, which only passes have");
    }
    if own.growth.classes.iter().any(|class| class.units == 0) {
        return Err("has a size class with no units");
    }
    if sum(own.types.iter().map(|(_, tally)| tally.allocated)) > own.regions.self_allocated {
        return Err("has more bytes in its types than self_allocated");
    }
    own.per_call.check()?;
    own.by_kind.values_mut().try_for_each(|spread| spread.per_call.check())?;
    for word in saved.marks.iter().cloned() {
        match MARKS.iter().find(|mark| mark.2 == word && !word.is_empty()) {
            Some(mark) => own.marks.insert(mark.0),
            None => _ = own.unknown_marks.insert(word),
        }
    }
    own.sites = tree.sites(&saved.sites)?;
    for (unit, stacks) in saved.unit_sites.iter() {
        *own.unit_sites.entry(unit.clone()) = tree.sites(stacks)?;
    }
    Ok(row(saved.kind, saved.name, saved.order, own, Vec::new()))
}
