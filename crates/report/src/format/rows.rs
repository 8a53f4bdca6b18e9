//! The tree of rows, to and from the saved list.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::Peekable;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::{Checked, contradiction};
use crate::model::macros::is_default;
use crate::model::{
    Blocks, Figures, Frame, Growth, MARKS, MAX_DEPTH, Order, Row, RowKind, SiteFigures, Sites,
    label, row, sum,
};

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
    marks: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sites: Vec<SavedStack>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unit_sites: BTreeMap<String, Vec<SavedStack>>,
}

#[derive(Serialize, Deserialize)]
struct SavedStack {
    /// Indices into the report's frames.
    stack: Vec<usize>,
    #[serde(flatten)]
    figures: SiteFigures,
    /// Formats 2 and 3 have these in place of `allocated`.
    #[serde(default, skip_serializing)]
    bytes: u64,
    #[serde(default, skip_serializing)]
    requests: u64,
}

/// The distinct frames of a report, in the order first met.
#[derive(Default)]
pub(super) struct FrameList<'a> {
    pub(super) list: Vec<&'a Frame>,
    /// Stacks share their frames, so most are found by address, and only one of each by its text.
    by_address: HashMap<*const Frame, usize, foldhash::fast::FixedState>,
    by_text: HashMap<&'a Frame, usize, foldhash::fast::FixedState>,
}

impl<'a> FrameList<'a> {
    fn index(&mut self, frame: &'a Frame) -> usize {
        *self.by_address.entry(frame).or_insert_with(|| {
            let at = *self.by_text.entry(frame).or_insert(self.list.len());
            self.list.resize(self.list.len().max(at + 1), frame);
            at
        })
    }

    pub(super) fn save(&mut self, (depth, row): (usize, &'a Row)) -> SavedRow<&'a Figures> {
        let mut stacks = |sites: &'a Sites| {
            Vec::from_iter(sites.iter().map(|(stack, &figures)| {
                let stack = stack.iter().map(|frame| self.index(frame)).collect();
                SavedStack { stack, figures, bytes: 0, requests: 0 }
            }))
        };
        let &Row { ref name, kind, order, ref figures, .. } = row;
        let marks = figures.marks.iter().map(|mark| MARKS[mark as usize].2.into());
        let marks = marks.chain(figures.unknown_marks.iter().cloned()).collect();
        let (sites, mut unit_sites) = (stacks(&figures.sites), BTreeMap::new());
        unit_sites.extend(figures.unit_sites.iter().map(|(unit, of)| (unit.clone(), stacks(of))));
        SavedRow { depth, name: name.clone(), kind, order, figures, marks, sites, unit_sites }
    }
}

impl Serialize for Growth {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.classes.iter().map(|class| (class.bits, class)))
    }
}

/// The rows at `depth` that come next in the list, checked and in order. Each is parsed only when
/// its turn comes, so that a large report is not held twice.
pub(super) fn siblings(
    list: &mut Peekable<impl Iterator<Item = SavedRow<Figures>>>,
    depth: usize,
    frames: &[Arc<Frame>],
) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    while let Some(saved) = list.next_if(|saved| saved.depth >= depth) {
        let label = saved.kind.label(&saved.name);
        if saved.depth >= MAX_DEPTH + usize::from(saved.kind != RowKind::Pass) {
            return Err(format!("passes nest deeper than the limit of {MAX_DEPTH}"));
        }
        let fault = |fault: &str| contradiction(&format!("the row {label} {fault}"));
        if saved.depth > depth {
            return Err(fault(&format!("is at depth {} but has no parent", saved.depth)));
        }
        let children = siblings(list, depth + 1, frames)?;
        // Many rows have one child, and a vector would make room for four.
        rows.reserve_exact(usize::from(rows.is_empty()));
        rows.push(read(saved, children, frames).map_err(fault)?);
    }
    rows.order_by(|a, b| a.key().cmp(&b.key()));
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
        let label = label(&pair[0]);
        return Err(contradiction(&format!("the row {label} is listed twice under one parent")));
    }
    Ok(rows)
}

/// The row, unless it contradicts itself.
fn read(saved: SavedRow<Figures>, children: Vec<Row>, frames: &[Arc<Frame>]) -> Checked<Row> {
    let mut own = saved.figures;
    if saved.kind != RowKind::Pass && !saved.name.is_empty() {
        return Err("has a name, which only passes have");
    }
    if own.growth.classes.iter().any(|class| class.units == 0) {
        return Err("has a size class with no units");
    }
    if sum(own.types.values().map(|tally| tally.allocated)) > own.regions.self_allocated {
        return Err("has more bytes in its types than self_allocated");
    }
    own.per_call.check()?;
    own.by_kind.values_mut().try_for_each(|spread| spread.per_call.check())?;
    for word in saved.marks {
        match MARKS.iter().find(|mark| mark.2 == word && !word.is_empty()) {
            Some(mark) => own.marks.insert(mark.0),
            None => _ = own.unknown_marks.insert(word),
        }
    }
    own.sites = sites(saved.sites, frames)?;
    for (unit, stacks) in saved.unit_sites {
        own.unit_sites.insert(unit, sites(stacks, frames)?);
    }
    Ok(row(saved.kind, saved.name, saved.order, own, children))
}

fn sites(saved: Vec<SavedStack>, frames: &[Arc<Frame>]) -> Checked<Sites> {
    let mut sites = Sites::default();
    for SavedStack { stack, mut figures, bytes, requests } in saved {
        if figures.allocated == Blocks::default() {
            figures.allocated = Blocks { bytes, count: requests };
        }
        let stack: Option<_> = stack.iter().map(|&at| frames.get(at).cloned()).collect();
        sites.add(stack.ok_or("refers to a frame that is not listed")?, figures);
    }
    Ok(sites)
}
