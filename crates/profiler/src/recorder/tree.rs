//! The rows, and finding one by its parent and name.

use std::hash::BuildHasher;
use std::iter;
use std::ops::{Index, IndexMut};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::{Figures, MAX_DEPTH, RowKind};

use super::calls::Calls;
use super::census::Types;
use super::frame::Bytes;
use super::room::Room;

/// An index into the tree. A row's parent comes before it.
pub(super) type RowId = usize;

/// The kind and name of a row and of those around it, from the top down.
pub(super) type Path = Vec<(RowKind, String)>;

/// The row for bytes that no scope watched.
pub(super) const OUTSIDE: RowId = 0;
/// The parent of the top-level rows. The outside row has no children, so its index can serve.
pub(super) const TOP: RowId = OUTSIDE;

#[derive(Clone)]
pub(super) struct Tree {
    rows: Vec<Row>,
    by_key: HashTable<RowId>,
    /// How many more passes may have rows. Each row can have one overflow row beyond that.
    rows_left: usize,
    /// The row that was entered last.
    latest: RowId,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) parent: RowId,
    pub(super) kind: RowKind,
    pub(super) name: Box<str>,
    /// The row that was entered after this one last time. Compilers repeat themselves, so it is
    /// tried first.
    successor: RowId,
    pub(super) figures: Figures,
    /// Of region bytes, and of heap bytes.
    pub(super) calls: [Calls; 2],
    pub(super) types: Types,
    /// Where this row was last put in a unit's list of bytes.
    pub(super) place_in_unit: usize,
}

impl Row {
    fn new((parent, kind, name): Key<'_>, counts_heap: bool) -> Self {
        let figures = Figures { heap: counts_heap.then(Box::default), ..Figures::default() };
        Self { parent, kind, name: name.into(), figures, ..Self::default() }
    }

    #[inline]
    fn key(&self) -> Key<'_> {
        (self.parent, self.kind, &self.name)
    }

    #[inline]
    pub(super) fn add_self_bytes(&mut self, bytes: Bytes) {
        let figures = &mut self.figures;
        figures.self_allocated = figures.self_allocated.saturating_add(bytes.allocated);
        figures.self_segment_bytes = figures.self_segment_bytes.saturating_add(bytes.segments);
    }

    /// Counts a call that allocated these region bytes and these heap bytes.
    #[inline(always)]
    pub(super) fn note_call(&mut self, bytes: [u64; 2], unit: Option<&str>, room: &mut Room) {
        self.figures.calls += 1;
        self.calls[0].note(bytes[0], unit, room);
        if self.figures.heap.is_some() {
            self.calls[1].note(bytes[1], unit, room);
        }
    }
}

type Key<'a> = (RowId, RowKind, &'a str);

fn hash((parent, _, name): Key<'_>) -> u64 {
    FixedState::default().hash_one((parent, name))
}

impl Tree {
    pub(super) fn new(max_rows: usize, counts_heap: bool) -> Self {
        let rows = vec![Row::new((TOP, RowKind::Outside, ""), counts_heap)];
        Self { rows, by_key: HashTable::new(), rows_left: max_rows, latest: OUTSIDE }
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.rows
    }

    #[inline]
    pub(super) fn counts_heap(&self) -> bool {
        self[OUTSIDE].figures.heap.is_some()
    }

    pub(super) fn path(&self, row: RowId) -> Path {
        let rows =
            iter::successors(Some(row), |&row| Some(self[row].parent).filter(|&up| up != TOP));
        let mut path: Vec<_> =
            rows.map(|row| (self[row].kind, self[row].name.to_string())).collect();
        path.reverse();
        path
    }

    /// The row for a scope called `name`, if it is the one that came next last time.
    #[inline(always)]
    pub(super) fn expected_child(&mut self, parent: RowId, name: &str) -> Option<RowId> {
        let row = self[self.latest].successor;
        (self[row].key() == (parent, RowKind::Pass, name)).then(|| {
            self.latest = row;
            row
        })
    }

    /// The row for a scope called `name` inside `depth` others, or the parent's overflow row.
    pub(super) fn child(
        &mut self,
        parent: RowId,
        name: &str,
        depth: usize,
        room: &mut Room,
    ) -> Option<RowId> {
        let (key, overflow) = ((parent, RowKind::Pass, name), (parent, RowKind::Overflow, ""));
        let row = match self.find(key) {
            Some(row) => row,
            None if self.rows_left > 0 && depth < MAX_DEPTH => self.add(key, room)?,
            None => self.find(overflow).or_else(|| self.add(overflow, room))?,
        };
        let latest = std::mem::replace(&mut self.latest, row);
        self[latest].successor = row;
        Some(row)
    }

    #[inline]
    fn find(&self, key: Key<'_>) -> Option<RowId> {
        self.by_key.find(hash(key), |&row| self[row].key() == key).copied()
    }

    #[cold]
    fn add(&mut self, key: Key<'_>, room: &mut Room) -> Option<RowId> {
        let row = self.rows.len();
        room.for_one_more(&mut self.rows)?;
        let table = if self.by_key.len() < self.by_key.capacity() { 0 } else { row * 32 };
        room.for_bytes(key.2.len() + table)?;
        self.rows_left -= usize::from(key.1 == RowKind::Pass);
        self.rows.push(Row::new(key, self.counts_heap()));
        self.by_key.insert_unique(hash(key), row, |&row| hash(self.rows[row].key()));
        Some(row)
    }
}

impl Index<RowId> for Tree {
    type Output = Row;

    #[inline(always)]
    fn index(&self, row: RowId) -> &Row {
        &self.rows[row]
    }
}

impl IndexMut<RowId> for Tree {
    #[inline(always)]
    fn index_mut(&mut self, row: RowId) -> &mut Row {
        &mut self.rows[row]
    }
}
