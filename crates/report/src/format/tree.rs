//! The saved list of rows to a tree. Each row takes its place as soon as it is parsed, so that a
//! large report is not held twice.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, mem};

use serde::de::{Deserialize, Deserializer, SeqAccess, Visitor};

use super::read::contradiction;
use super::row::{self, SavedRow, SavedStack};
use crate::model::row::{MAX_DEPTH, label};
use crate::model::sites::{Frame, Stack};
use crate::{Row, RowKind};

#[derive(Default)]
pub(super) struct Rows {
    top: Vec<Row>,
    count: usize,
    /// By the position of their row in the file. They wait for the frames, which may come later.
    sites: BTreeMap<usize, Vec<SavedStack>>,
    fault: Option<String>,
}

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(saved) = list.next_element()? {
            if self.fault.is_none() {
                self.fault = self.add(saved).err();
            }
        }
        Ok(self)
    }
}

impl Rows {
    fn add(&mut self, mut saved: SavedRow) -> Result<(), String> {
        let (depth, label) = (saved.depth, saved.kind.label(&saved.name));
        if depth >= MAX_DEPTH + usize::from(saved.kind != RowKind::Pass) {
            return Err(format!("passes nest deeper than the limit of {MAX_DEPTH}"));
        }
        let fault = |fault: &str| contradiction(&format!("the row {label} {fault}"));
        let siblings =
            (0..depth).try_fold(&mut self.top, |rows, _| Some(&mut rows.last_mut()?.children));
        let siblings =
            siblings.ok_or_else(|| fault(&format!("is at depth {depth} but has no parent")))?;
        if !saved.sites.is_empty() {
            self.sites.insert(self.count, mem::take(&mut saved.sites));
        }
        self.count += 1;
        // Many rows have one child, and a vector would make room for four.
        siblings.reserve_exact(usize::from(siblings.is_empty()));
        siblings.push(row::read(saved).map_err(fault)?);
        Ok(())
    }

    /// The top-level rows, checked and in order.
    pub(super) fn finish(mut self, frames: &[Arc<Frame>]) -> Result<Vec<Row>, String> {
        self.fault.take().map_or(Ok(()), Err)?;
        let mut rows = mem::take(&mut self.top);
        self.count = 0;
        self.check(&mut rows, frames).map_err(|fault| contradiction(&fault))?;
        Ok(rows)
    }

    fn check(&mut self, rows: &mut [Row], frames: &[Arc<Frame>]) -> Result<(), String> {
        for row in &mut *rows {
            for SavedStack { stack, bytes } in self.sites.remove(&self.count).unwrap_or_default() {
                let stack: Option<Stack> =
                    stack.iter().map(|&at| frames.get(at).cloned()).collect();
                let fault =
                    || format!("the row {} refers to a frame that is not listed", label(row));
                let stack = stack.ok_or_else(fault)?;
                row.figures.detail.sites.add(stack, bytes);
            }
            self.count += 1;
            self.check(&mut row.children, frames)?;
            let stated = row.sums;
            row.add_up();
            for (field, stated, added) in [
                ("allocated", stated.allocated, row.sums.allocated),
                ("segment_bytes", stated.segment_bytes, row.sums.segment_bytes),
                ("heap allocated", stated.heap_allocated, row.sums.heap_allocated),
                ("heap calls", stated.heap_calls, row.sums.heap_calls),
            ] {
                if stated != added {
                    let fault =
                        format!("{field} {stated}, but self and nested rows add up to {added}");
                    return Err(format!("the row {} has {fault}", label(row)));
                }
            }
        }
        rows.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
            return Err(format!("the row {} is listed twice under one parent", label(&pair[0])));
        }
        rows.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        Ok(())
    }
}
