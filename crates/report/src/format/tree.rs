//! The saved list of rows to a tree. Each row is parsed only when its turn comes, so that a large
//! report is not held twice.

use std::iter::Peekable;
use std::sync::Arc;

use super::row::{self, SavedRow};
use crate::model::row::{MAX_DEPTH, label};
use crate::model::stacks::Frame;
use crate::{Row, RowKind};

/// The rows at `depth` that come next in the list, checked and in order.
pub(super) fn siblings(
    list: &mut Peekable<impl Iterator<Item = SavedRow>>,
    depth: usize,
    frames: &[Arc<Frame>],
) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    while let Some(saved) = list.next_if(|saved| saved.depth >= depth) {
        let label = saved.kind.label(&saved.name);
        if saved.depth >= MAX_DEPTH + usize::from(saved.kind != RowKind::Pass) {
            return Err(format!("passes nest deeper than the limit of {MAX_DEPTH}"));
        }
        let fault = |fault: String| contradiction(&format!("the row {label} {fault}"));
        if saved.depth > depth {
            return Err(fault(format!("is at depth {} but has no parent", saved.depth)));
        }
        let children = siblings(list, depth + 1, frames)?;
        // Many rows have one child, and a vector would make room for four.
        rows.reserve_exact(usize::from(rows.is_empty()));
        rows.push(row::read(saved, children, frames).map_err(fault)?);
    }
    rows.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
        let label = label(&pair[0]);
        return Err(contradiction(&format!("the row {label} is listed twice under one parent")));
    }
    rows.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
    Ok(rows)
}

pub(super) fn contradiction(fault: &str) -> String {
    format!("the report contradicts itself: {fault}")
}
