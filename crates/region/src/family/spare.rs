//! The nodes that no child is using.

#![forbid(unsafe_code)]

use core::cell::Cell;

use super::node::{Link, Node};

/// How many spare nodes may keep a segment for the next child.
const RECENT: usize = 8;

#[derive(Default)]
pub(super) struct SpareNodes {
    /// A stack of `recent_len` nodes, which may have kept segments.
    recent: [Link; RECENT],
    recent_len: Cell<usize>,
    /// The first of a list of the others, which have none.
    older: Link,
}

impl SpareNodes {
    #[inline(always)]
    pub(super) fn add(&self, node: &Node) {
        match self.recent.get(self.recent_len.get()) {
            Some(link) => {
                self.recent_len.update(|len| len + 1);
                link.set(Some(node));
            }
            None => self.add_older(node),
        }
    }

    #[cold]
    fn add_older(&self, node: &Node) {
        node.region.stop_keeping();
        node.next_sibling.set(self.older.get());
        self.older.set(Some(node));
    }

    #[inline(always)]
    pub(super) fn take_recent(&self) -> Option<&Node> {
        let top = self.recent_len.get().wrapping_sub(1);
        let link = self.recent.get(top)?;
        self.recent_len.set(top);
        link.get()
    }

    pub(super) fn take_older(&self) -> Option<&Node> {
        self.older.get().inspect(|node| self.older.set(node.next_sibling.get()))
    }
}
