//! The rows, and finding one by its parent and name.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::{self, MAX_DEPTH, Marks, RowKind};

use super::census::Types;
use super::frame::Bytes;
use super::unit::WorstUnits;

/// An index into the tree. A row's parent comes before it.
pub(super) type RowId = usize;

/// The row for bytes that no scope watched.
pub(super) const OUTSIDE: RowId = 0;
/// The parent of the top-level rows. The outside row has no children, so its index can serve.
pub(super) const TOP: RowId = OUTSIDE;

#[derive(Clone)]
pub(super) struct Tree {
    rows: Vec<Row>,
    by_key: HashTable<RowId>,
    /// How many more passes may have rows. Each row can have one overflow row beyond that.
    room: usize,
    /// The row that was entered last.
    latest: RowId,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) parent: RowId,
    pub(super) kind: RowKind,
    pub(super) name: Box<str>,
    /// The row that was entered after this one last time. Compilers repeat themselves.
    successor: RowId,
    pub(super) marks: Marks,
    pub(super) calls: u64,
    /// Without nested scopes.
    pub(super) own: Bytes,
    pub(super) retained: i64,
    pub(super) peak: u64,
    pub(super) nanos: Option<u64>,
    pub(super) per_call: internal::Recorder,
    pub(super) worst_units: WorstUnits,
    pub(super) types: Types,
}

impl Row {
    #[inline]
    fn key(&self) -> Key<'_> {
        (self.parent, self.kind, &self.name)
    }

    #[inline]
    pub(super) fn note_levels(&mut self, at_entry: u64, at_exit: u64, most: u64) {
        self.retained = self.retained.saturating_add(at_exit.wrapping_sub(at_entry).cast_signed());
        self.peak = self.peak.max(most.saturating_sub(at_entry));
    }

    #[inline]
    pub(super) fn note_call(&mut self, allocated: u64, unit: Option<&str>) {
        self.calls += 1;
        self.per_call.record(allocated);
        if let Some(unit) = unit {
            self.worst_units.offer(unit, allocated);
        }
    }
}

type Key<'a> = (RowId, RowKind, &'a str);

fn hash((parent, _, name): Key<'_>) -> u64 {
    FixedState::default().hash_one((parent, name))
}

impl Tree {
    pub(super) fn new(max_rows: usize) -> Self {
        let outside = Row { kind: RowKind::Outside, ..Row::default() };
        Self { rows: vec![outside], by_key: HashTable::new(), room: max_rows, latest: OUTSIDE }
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row for a scope called `name` inside `depth` others, or the parent's overflow row.
    #[inline(always)]
    pub(super) fn child(&mut self, parent: RowId, name: &str, depth: usize) -> RowId {
        let mut row = self[self.latest].successor;
        if self[row].key() != (parent, RowKind::Pass, name) {
            row = self.look_up(parent, name, depth);
            let latest = self.latest;
            self[latest].successor = row;
        }
        self.latest = row;
        row
    }

    fn look_up(&mut self, parent: RowId, name: &str, depth: usize) -> RowId {
        let key = (parent, RowKind::Pass, name);
        self.find(key).unwrap_or_else(|| {
            if self.room == 0 || depth >= MAX_DEPTH {
                return self.overflow(parent);
            }
            self.room -= 1;
            self.add(key)
        })
    }

    pub(super) fn overflow(&mut self, parent: RowId) -> RowId {
        let key = (parent, RowKind::Overflow, "");
        self.find(key).unwrap_or_else(|| self.add(key))
    }

    #[inline]
    fn find(&self, key: Key<'_>) -> Option<RowId> {
        self.by_key.find(hash(key), |&row| self[row].key() == key).copied()
    }

    #[cold]
    fn add(&mut self, key: Key<'_>) -> RowId {
        let (row, (parent, kind, name)) = (self.rows.len(), key);
        self.rows.push(Row { parent, kind, name: name.into(), ..Row::default() });
        self.by_key.insert_unique(hash(key), row, |&row| hash(self.rows[row].key()));
        row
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
