//! The state of one child, and its place in the tree of children.
//!
//! The tree lets a limit find the descendants that it covers. Each of the root's children starts a list,
//! in which every node is followed by its descendants. The root covers all nodes anyway, so its own
//! children, which are the commonest, are not linked to it.

use core::cell::Cell;
use core::iter;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use super::name::ChildName;
use crate::Region;

/// The state of a child, at an address that stays valid if the child is moved or forgotten.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Node {
    pub(crate) region: ManuallyDrop<Region>,
    pub(crate) name: ChildName,
    /// How many ancestors it has, apart from the root.
    depth: Cell<usize>,
    previous: Link,
    /// While the node is spare, this may be the next spare one.
    pub(super) next: Link,
    pub(crate) limit: Limit,
    /// The nearest ancestor, other than the root, whose limit counts its segments. Going by these,
    /// taking a segment costs nothing for the ancestors that have no limit.
    limited_ancestor: Link,
    /// The next in the list of all the family's nodes, which owns them.
    pub(super) made_before: Option<NonNull<Node>>,
}

/// A bound on the segment bytes of one region and its descendants.
#[derive(Default)]
pub(crate) struct Limit {
    pub(crate) allowed: Cell<Option<usize>>,
    /// The bytes under the limit. They are counted only from when one is first set.
    pub(crate) held: Cell<Option<usize>>,
}

/// A pointer from a family, or from one of its nodes, to a node of the same family.
#[derive(Default)]
pub(super) struct Link(Cell<Option<NonNull<Node>>>);

impl Link {
    #[inline(always)]
    pub(super) fn get(&self) -> Option<&Node> {
        // SAFETY: nodes are freed only with their family, and this link is a part of that.
        self.0.get().map(|node| unsafe { node.as_ref() })
    }

    #[inline(always)]
    pub(super) fn set(&self, node: Option<&Node>) {
        self.0.set(node.map(NonNull::from));
    }
}

impl Node {
    #[inline]
    pub(super) fn link_under(&self, parent: &Node) {
        let next = parent.next.get();
        next.inspect(|next| next.previous.set(Some(self)));
        self.next.set(next);
        self.previous.set(Some(parent));
        parent.next.set(Some(self));
        self.depth.set(parent.depth.get() + 1);
        self.limited_ancestor.set(parent.lineage_with_limits().next());
    }

    fn unlink(&self) {
        let Some(previous) = self.previous.get() else { return };
        previous.next.set(self.next.get().inspect(|next| next.previous.set(Some(previous))));
        [&self.previous, &self.next, &self.limited_ancestor].iter().for_each(|link| link.set(None));
        self.depth.set(0);
    }

    /// Every descendant, with those that were forgotten.
    pub(super) fn descendants(&self) -> impl Iterator<Item = &Node> {
        iter::successors(self.next.get(), |node| node.next.get())
            .take_while(|node| node.depth > self.depth)
    }

    /// Those of this node and its ancestors whose limits count its segments, nearest first.
    #[inline]
    pub(crate) fn lineage_with_limits(&self) -> impl Iterator<Item = &Node> {
        let first = self.limit.held.get().map_or(self.limited_ancestor.get(), |_| Some(self));
        iter::successors(first, |node| node.limited_ancestor.get())
    }

    /// Points the descendants that exist already to this node's new limit.
    pub(crate) fn extend_limit_to_descendants(&self) {
        let above = self.limited_ancestor.0.get();
        let without_nearer =
            self.descendants().filter(|node| node.limited_ancestor.0.get() == above);
        without_nearer.for_each(|node| node.limited_ancestor.set(Some(self)));
    }

    /// Frees the child's contents, and leaves this node to the family's next child.
    ///
    /// # Safety
    ///
    /// The child and its descendants, and all that was allocated in them, must not be used again.
    #[inline(always)]
    pub(crate) unsafe fn close(&self) {
        let is_linked = self.previous.get().is_some() | self.next.get().is_some();
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if !is_linked && self.region.can_rewind() {
                self.region.rewind();
                self.make_spare();
            } else {
                self.close_slowly();
            }
        }
    }

    /// # Safety
    ///
    /// As for [`close`](Self::close).
    #[inline(never)]
    unsafe fn close_slowly(&self) {
        scopeguard::defer!({
            if self.descendants().next().is_none() {
                self.unlink();
                self.limit.allowed.set(None);
                self.limit.held.set(None);
                self.make_spare();
            } else {
                // A descendant was forgotten. It counts against the ancestors through this node.
                self.region.settle_kept_segment();
            }
        });
        // SAFETY: the caller's promise is passed on.
        unsafe { self.region.clear() };
    }

    #[inline(always)]
    fn make_spare(&self) {
        if let Some(family) = self.region.membership.family() {
            family.spare.add(self);
        }
    }
}
