//! The steps down the tree that a thread has taken before, and so can take without the tree's lock.

use std::sync::Arc;

use hashbrown::HashTable;

use crate::recording::{NodeKind, RowNode};

/// Each row comes with the id of the row that the step was from.
#[derive(Default)]
pub(super) struct KnownRows(HashTable<(u64, Arc<RowNode>)>);

impl KnownRows {
    /// Where a row is, until the next change.
    #[inline(always)]
    pub(super) fn bucket(&self, parent: u64, kind: NodeKind, name: &str) -> Option<usize> {
        self.0.find_bucket_index(
            RowNode::hash_of(parent, name),
            #[inline(always)]
            |(from, row)| *from == parent && row.kind == kind && row.name == name,
        )
    }

    #[inline(always)]
    pub(super) fn row(&self, bucket: usize) -> &Arc<RowNode> {
        &self.0.get_bucket(bucket).expect("the rows have not changed").1
    }

    #[inline]
    pub(super) fn find(&self, parent: u64, kind: NodeKind, name: &str) -> Option<&Arc<RowNode>> {
        self.bucket(parent, kind, name).map(|bucket| self.row(bucket))
    }

    pub(super) fn insert(&mut self, parent: u64, row: &Arc<RowNode>) {
        let hash = |(from, row): &(u64, Arc<RowNode>)| RowNode::hash_of(*from, &row.name);
        row.room.insert(&mut self.0, (parent, Arc::clone(row)), hash);
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.0.allocation_size()
    }
}
