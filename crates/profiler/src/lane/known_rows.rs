//! The rows that a thread has entered before, and so can enter without the tree's lock.

use std::cell::Cell;
use std::sync::Arc;

use hashbrown::HashTable;

use crate::recording::{NodeKind, RowNode};

/// A row's *bucket* is its place in here, until the next row is added.
#[derive(Default)]
pub(super) struct KnownRows {
    rows: HashTable<KnownRow>,
    /// The bucket of the latest pass that was looked up.
    latest: Cell<usize>,
}

struct KnownRow {
    /// The id of the row that it was entered from.
    parent: u64,
    row: Arc<RowNode>,
    /// The bucket of the pass that came next the last time. It is only a guess.
    next: Cell<usize>,
    /// The calls in which nothing happened, and which the row has not heard of yet.
    still_calls: Cell<u64>,
}

impl KnownRow {
    #[inline(always)]
    fn is(&self, parent: u64, kind: NodeKind, name: &str) -> bool {
        self.parent == parent && self.row.kind == kind && self.row.name == name
    }
}

impl KnownRows {
    /// Passes mostly come in the same order again, and then need no hashing.
    #[inline(always)]
    pub(super) fn bucket_of_pass(&self, parent: u64, name: &str) -> Option<usize> {
        let latest = self.rows.get_bucket(self.latest.get());
        let mut bucket = latest.map_or(0, |known| known.next.get());
        if !self.rows.get_bucket(bucket).is_some_and(|it| it.is(parent, NodeKind::Pass, name)) {
            bucket = self.bucket(parent, NodeKind::Pass, name)?;
            latest.inspect(|known| known.next.set(bucket));
        }
        self.latest.set(bucket);
        Some(bucket)
    }

    fn bucket(&self, parent: u64, kind: NodeKind, name: &str) -> Option<usize> {
        self.rows.find_bucket_index(RowNode::hash_of(parent, name), |it| it.is(parent, kind, name))
    }

    #[inline(always)]
    fn at(&self, bucket: usize) -> &KnownRow {
        self.rows.get_bucket(bucket).expect("no row has been added since")
    }

    #[inline(always)]
    pub(super) fn row(&self, bucket: usize) -> &Arc<RowNode> {
        &self.at(bucket).row
    }

    #[inline]
    pub(super) fn find(&self, parent: u64, kind: NodeKind, name: &str) -> Option<&Arc<RowNode>> {
        self.bucket(parent, kind, name).map(|bucket| self.row(bucket))
    }

    pub(super) fn insert(&mut self, parent: u64, row: &Arc<RowNode>) {
        let known = KnownRow {
            parent,
            row: Arc::clone(row),
            next: Cell::new(0),
            still_calls: Cell::new(0),
        };
        row.room.insert(&mut self.rows, known, |it| RowNode::hash_of(it.parent, &it.row.name));
    }

    /// Many calls of many passes are still. Counting them here writes nothing shared.
    #[inline(always)]
    pub(super) fn count_still_call(&self, bucket: usize) {
        self.at(bucket).still_calls.update(|calls| calls + 1);
    }

    /// Adds the still calls to their rows.
    pub(super) fn flush(&self) {
        for known in self.rows.iter().filter(|known| known.still_calls.get() > 0) {
            known.row.add_still_calls(known.still_calls.take());
        }
    }

    pub(super) fn clear(&mut self) {
        self.flush();
        self.rows.clear();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.rows.allocation_size()
    }
}
