//! The tree of rows, and finding a row by its parent and name.

use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex};
use std::{iter, mem};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::MAX_DEPTH;

use super::room::Room;
use super::totals::Totals;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeKind {
    Outside,
    Pass,
    /// The passes under its parent that came past the cap on rows or on depth.
    Overflow,
    /// What threads with no context did while its parent was open on the leading thread. A report
    /// has no such row: it settles where the node's bytes and children belong.
    Adopted,
}

/// A fact about a row, from which a report settles whether adopted work belongs where it is.
#[derive(Clone, Copy)]
pub(crate) enum Evidence {
    /// Several threads run this pass side by side, so it is one job of many, not a phase.
    IsJob,
    /// An unrelated pass ran beside this top-level one.
    IsContested,
    /// The thread that started the profile was leading.
    LedByStarter,
    /// More than one thread has opened it.
    OnManyThreads,
    /// It is a pool's work: more than one thread opened it under one call of the leader's, or a
    /// thread did that also runs the leader's own passes.
    IsInPool,
}

/// One row, which every thread records into.
pub(crate) struct RowNode {
    /// A parent's is lower than its children's.
    pub(crate) id: u64,
    pub(crate) parent: Option<Arc<RowNode>>,
    pub(crate) kind: NodeKind,
    pub(crate) name: String,
    /// How many passes lead down to it, itself included.
    pub(crate) depth: usize,
    /// The number of the thread that first opened it.
    first_thread: AtomicU64,
    /// The ticket of the call that last adopted it, and the thread that it adopted it from.
    last_host: AtomicU64,
    last_guest: AtomicU64,
    evidence: AtomicU8,
    pub(crate) room: Arc<Room>,
    pub(crate) totals: Mutex<Totals>,
}

impl RowNode {
    pub(super) fn outside(room: &Arc<Room>) -> Arc<Self> {
        Arc::new(Self::new(0, None, NodeKind::Outside, String::new(), room))
    }

    fn new(
        id: u64,
        parent: Option<&Arc<Self>>,
        kind: NodeKind,
        name: String,
        room: &Arc<Room>,
    ) -> Self {
        let depth = parent.map_or(0, |parent| parent.depth + usize::from(kind == NodeKind::Pass));
        let (first_thread, last_host, last_guest, evidence, totals) = Default::default();
        let (parent, room) = (parent.cloned(), Arc::clone(room));
        Self {
            id,
            parent,
            kind,
            name,
            depth,
            first_thread,
            last_host,
            last_guest,
            evidence,
            room,
            totals,
        }
    }

    /// This row and those around it, innermost first, without the outside row or adopted nodes.
    pub(crate) fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        let nodes = iter::successors(Some(self), |node| node.parent.as_ref());
        nodes.filter(|node| matches!(node.kind, NodeKind::Pass | NodeKind::Overflow))
    }

    #[inline]
    pub(crate) fn is_pass(&self, name: &str) -> bool {
        self.kind == NodeKind::Pass && self.name == name
    }

    #[inline]
    pub(crate) fn has(&self, evidence: Evidence) -> bool {
        self.evidence.load(Relaxed) & (1 << evidence as u8) != 0
    }

    /// Only the first call writes, so that threads do not fight over the row.
    #[inline]
    pub(crate) fn note(&self, evidence: Evidence) {
        if !self.has(evidence) {
            self.evidence.fetch_or(1 << evidence as u8, Relaxed);
        }
    }

    pub(crate) fn first_thread(&self) -> u64 {
        self.first_thread.load(Relaxed)
    }

    /// Notes that the thread with this number has opened it.
    pub(crate) fn note_thread(&self, thread: u64) {
        if self
            .first_thread
            .compare_exchange(0, thread, Relaxed, Relaxed)
            .is_err_and(|it| it != thread)
        {
            self.note(Evidence::OnManyThreads);
        }
    }

    /// Notes that the call with the ticket `host` has adopted a call of this pass on a `thread`.
    pub(crate) fn note_guest(&self, host: u64, thread: u64) {
        if !self.has(Evidence::IsInPool) {
            let earlier = self.last_guest.swap(thread, Relaxed);
            if self.last_host.swap(host, Relaxed) == host && earlier != thread {
                self.note(Evidence::IsInPool);
            }
        }
    }

    /// The row around this one that a call of `name` goes back to, if the pass is calling itself.
    ///
    /// That is so if it is this row's own name, or if the step from this row's name to `name` is on
    /// the way here already. A pass that only comes up again somewhere below itself gets a new row.
    pub(crate) fn recursion_target<'a>(self: &'a Arc<Self>, name: &str) -> Option<&'a Arc<Self>> {
        if self.kind != NodeKind::Pass || self.name == name {
            return Some(self).filter(|row| row.is_pass(name));
        }
        let mut steps = self.lineage().zip(self.lineage().skip(1));
        steps.find(|(row, parent)| row.is_pass(name) && parent.is_pass(&self.name)).map(|it| it.0)
    }

    #[inline(always)]
    pub(crate) fn hash_of(parent: u64, name: &str) -> u64 {
        let mut hasher = FixedState::with_seed(parent).build_hasher();
        hasher.write(name.as_bytes());
        hasher.finish()
    }

    fn hash(self: &Arc<Self>) -> u64 {
        Self::hash_of(self.parent.as_ref().map_or(0, |parent| parent.id), &self.name)
    }
}

/// Every row but the outside one.
pub(crate) struct RowTree {
    rows: HashTable<Arc<RowNode>>,
    max_rows: usize,
    passes: usize,
    last_id: u64,
}

impl RowTree {
    pub(super) fn new(max_rows: usize) -> Self {
        Self { rows: HashTable::new(), max_rows, passes: 0, last_id: 0 }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<RowNode>> {
        self.rows.iter()
    }

    /// Nodes that are not passes have the empty name.
    pub(crate) fn find(
        &self,
        parent: &RowNode,
        kind: NodeKind,
        name: &str,
    ) -> Option<&Arc<RowNode>> {
        self.rows.find(RowNode::hash_of(parent.id, name), |row| {
            let is_child = row.parent.as_ref().is_some_and(|own| own.id == parent.id);
            is_child && row.kind == kind && row.name == name
        })
    }

    /// The row of a pass, or if it is new and past a cap, its parent's overflow row.
    pub(crate) fn pass_within_caps(
        &mut self,
        parent: &Arc<RowNode>,
        name: &str,
    ) -> Option<Arc<RowNode>> {
        let has_room = self.passes < self.max_rows && parent.depth < MAX_DEPTH;
        match self.find(parent, NodeKind::Pass, name) {
            Some(row) => Some(Arc::clone(row)),
            None if has_room => self.child(parent, NodeKind::Pass, name),
            None => self.child(parent, NodeKind::Overflow, ""),
        }
    }

    /// Finds or adds a node, whatever the caps.
    pub(crate) fn child(
        &mut self,
        parent: &Arc<RowNode>,
        kind: NodeKind,
        name: &str,
    ) -> Option<Arc<RowNode>> {
        if let Some(row) = self.find(parent, kind, name) {
            return Some(Arc::clone(row));
        }
        let room = &parent.room;
        self.last_id += 1;
        let row =
            room.share(RowNode::new(self.last_id, Some(parent), kind, room.copy(name)?, room))?;
        room.insert(&mut self.rows, Arc::clone(&row), RowNode::hash)?;
        self.passes += usize::from(kind == NodeKind::Pass);
        Some(row)
    }

    /// Drops the rows that nothing else refers to, and that `is_blank` agrees to.
    pub(crate) fn prune(&mut self, is_blank: impl Fn(&RowNode) -> bool) {
        let mut rows = Vec::from_iter(mem::take(&mut self.rows));
        // A row refers to its parent, so children go first.
        rows.sort_unstable_by_key(|row| row.id);
        for row in rows.into_iter().rev() {
            if Arc::strong_count(&row) > 1 || !is_blank(&row) {
                self.rows.insert_unique(row.hash(), row, RowNode::hash);
            } else {
                self.passes -= usize::from(row.kind == NodeKind::Pass);
            }
        }
    }
}
