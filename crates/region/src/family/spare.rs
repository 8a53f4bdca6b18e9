//! The nodes that no child is using.

#![forbid(unsafe_code)]

use core::cell::Cell;

use super::node::{Link, Node};
use crate::raw::unlikely;

/// How many spare nodes, beside the newest, may keep a segment for the next child.
const RECENT: usize = 7;

#[derive(Default)]
pub(super) struct SpareNodes {
    /// Most children end before the next one starts, and so need only this.
    newest: Link,
    /// A stack of `recent_len` more nodes, which may have kept segments.
    recent: [Link; RECENT],
    recent_len: Cell<usize>,
    /// The first of a list of the others, which have none.
    older: Link,
}

impl SpareNodes {
    #[inline(always)]
    pub(super) fn add(&self, node: &Node) {
        if let Some(earlier) = self.newest.get() {
            unlikely();
            self.add_recent(earlier);
        }
        self.newest.set(Some(node));
    }

    #[inline]
    fn add_recent(&self, node: &Node) {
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
        node.region.settle_kept_segment();
        node.next.set(self.older.get());
        self.older.set(Some(node));
    }

    #[inline(always)]
    pub(super) fn take_recent(&self) -> Option<&Node> {
        if let Some(node) = self.newest.get() {
            self.newest.set(None);
            return Some(node);
        }
        unlikely();
        let top = self.recent_len.get().wrapping_sub(1);
        let link = self.recent.get(top)?;
        self.recent_len.set(top);
        link.get()
    }

    pub(super) fn take_older(&self) -> Option<&Node> {
        let node = self.older.get()?;
        self.older.set(node.next.get());
        node.next.set(None);
        Some(node)
    }
}
