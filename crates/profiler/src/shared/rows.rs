//! The tree of rows, and finding a row by its parent and name.

use std::hash::{BuildHasher, Hasher};
use std::ops::{Index, IndexMut};
use std::{iter, mem};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::MAX_DEPTH;

use super::details::Details;
use super::room::Room;
use super::sort_by_key;

/// A row's index in its profile's tree.
pub(crate) type RowId = u32;

/// The row for bytes in no pass. It also stands for the top of the tree.
pub(crate) const OUTSIDE: RowId = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum NodeKind {
    #[default]
    Outside,
    Pass,
    /// The passes under its parent that came past the cap on rows or on depth.
    Overflow,
    /// What other threads did in no pass of their own while the leader was in its parent. A report has
    /// no such row: it settles where these bytes belong.
    Meanwhile,
}

#[derive(Clone, Default)]
pub(crate) struct Node {
    pub(crate) parent: RowId,
    pub(crate) kind: NodeKind,
    /// Only a pass has one.
    pub(crate) name: String,
    /// How many rows of a report lead down to it, itself included.
    pub(crate) depth: u16,
    /// A later node has a higher one, though it may reuse an earlier id. A free id has 0.
    pub(crate) serial: u64,
    pub(crate) details: Details,
}

#[derive(Clone)]
pub(crate) struct Rows {
    nodes: Vec<Node>,
    /// Every node but the outside one.
    by_name: HashTable<RowId>,
    free: Vec<RowId>,
    /// How many more passes may have a row, whatever their size.
    passes_left: usize,
    last_serial: u64,
}

impl Rows {
    pub(super) fn new(max_rows: usize) -> Self {
        let (nodes, by_name) = (vec![Node { serial: 1, ..Node::default() }], HashTable::new());
        Self { nodes, by_name, free: Vec::new(), passes_left: max_rows, last_serial: 1 }
    }

    fn hash(parent: RowId, name: &str) -> u64 {
        let mut hasher = FixedState::with_seed(parent.into()).build_hasher();
        hasher.write(name.as_bytes());
        hasher.finish()
    }

    /// One more than the highest id.
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Every row, with parents before their children.
    pub(crate) fn in_order(&self) -> Vec<RowId> {
        let mut ids = Vec::from_iter(self.by_name.iter().copied().chain([OUTSIDE]));
        sort_by_key(&mut ids, |&id| self[id].serial);
        ids
    }

    /// A row and those around it, innermost first, without the outside row.
    pub(crate) fn lineage(&self, row: RowId) -> impl Iterator<Item = RowId> {
        iter::successors(Some(row), |&row| Some(self[row].parent)).take_while(|&row| row != OUTSIDE)
    }

    /// The row for a call of `name` in the row `around`. Past a cap, that is an overflow row.
    pub(crate) fn pass_in(&mut self, around: RowId, name: &str, room: &Room) -> Option<RowId> {
        let parent = match self[around].kind {
            NodeKind::Overflow => return Some(around),
            NodeKind::Meanwhile => self[around].parent,
            _ => match self.recursion_target(around, name) {
                Some(row) => return Some(row),
                None => around,
            },
        };
        // Only a large pass is deeper than the cap, and what it calls goes beside it.
        let is_too_deep = usize::from(self[parent].depth) >= MAX_DEPTH;
        if let Some(row) = self.find(parent, NodeKind::Pass, name) {
            Some(row)
        } else if self.passes_left > 0 && !is_too_deep {
            self.child(parent, NodeKind::Pass, name, room)
        } else {
            self.child(self.within_depth(parent), NodeKind::Overflow, "", room)
        }
    }

    /// `row`, or the nearest row around it that may have children.
    pub(crate) fn within_depth(&self, row: RowId) -> RowId {
        let is_fit = |&row: &RowId| {
            self[row].kind == NodeKind::Pass && usize::from(self[row].depth) <= MAX_DEPTH
        };
        self.lineage(row).find(is_fit).unwrap_or(OUTSIDE)
    }

    /// The row around `row` that a call of `name` goes back to, if the pass is calling itself.
    ///
    /// That is so if it is the row's own name, or if the step from the row's name to `name` is on the
    /// way here already. A pass that only comes up again somewhere below itself gets a new row.
    fn recursion_target(&self, row: RowId, name: &str) -> Option<RowId> {
        let is_pass =
            |row: RowId, name: &str| self[row].kind == NodeKind::Pass && self[row].name == name;
        let is_step = |&to: &RowId| is_pass(to, name) && is_pass(self[to].parent, &self[row].name);
        if is_pass(row, name) { Some(row) } else { self.lineage(row).find(is_step) }
    }

    fn find(&self, parent: RowId, kind: NodeKind, name: &str) -> Option<RowId> {
        let is_same = |node: &Node| node.parent == parent && node.kind == kind && node.name == name;
        self.by_name.find(Self::hash(parent, name), |&row| is_same(&self[row])).copied()
    }

    /// Finds or adds a node, whatever the caps.
    pub(crate) fn child(
        &mut self,
        parent: RowId,
        kind: NodeKind,
        name: &str,
        room: &Room,
    ) -> Option<RowId> {
        if let Some(row) = self.find(parent, kind, name) {
            return Some(row);
        }
        let (name, details) = (room.copy(name)?, Details::default());
        let Self { nodes, by_name, free, .. } = self;
        let hash = |nodes: &[Node], row: RowId| {
            Self::hash(nodes[row as usize].parent, &nodes[row as usize].name)
        };
        room.note(by_name.try_reserve(1, |&row| hash(nodes, row)))?;
        let row = free
            .pop()
            .or_else(|| room.push(nodes, Node::default()).map(|()| nodes.len() as RowId - 1))?;
        self.last_serial += 1;
        let depth = nodes[parent as usize].depth + u16::from(kind != NodeKind::Meanwhile);
        nodes[row as usize] = Node { parent, kind, name, depth, serial: self.last_serial, details };
        by_name.insert_unique(hash(nodes, row), row, |&row| hash(nodes, row));
        self.passes_left = self.passes_left.saturating_sub(usize::from(kind == NodeKind::Pass));
        Some(row)
    }

    /// Forgets all details, and all rows but those `in_use` and the rows around them.
    pub(crate) fn restart(&mut self, in_use: &[RowId], max_rows: usize) {
        let mut is_kept = vec![false; self.len()];
        in_use
            .iter()
            .flat_map(|&row| self.lineage(row))
            .for_each(|row| is_kept[row as usize] = true);
        self.by_name.retain(|&mut row| is_kept[row as usize]);
        (self.passes_left, self.nodes[0].details) = (max_rows, Details::default());
        self.free.clear();
        for (row, node) in self.nodes.iter_mut().enumerate().skip(1) {
            node.details = Details::default();
            if !is_kept[row] {
                drop(mem::take(node));
                self.free.push(row as RowId);
            } else if node.kind == NodeKind::Pass {
                self.passes_left = self.passes_left.saturating_sub(1);
            }
        }
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let of_node = |node: &Node| size_of::<Node>() + node.name.len() + node.details.heap_bytes();
        self.nodes.iter().map(of_node).sum()
    }
}

impl Index<RowId> for Rows {
    type Output = Node;

    #[inline(always)]
    fn index(&self, row: RowId) -> &Node {
        &self.nodes[row as usize]
    }
}

impl IndexMut<RowId> for Rows {
    #[inline(always)]
    fn index_mut(&mut self, row: RowId) -> &mut Node {
        &mut self.nodes[row as usize]
    }
}
