//! A short route for calls that find nothing to do, as many calls of a pass do.
//!
//! A scope that opens in the expected row gets no frame at first. If it closes before anything else
//! happens, it only adds a call to its row. Neither step uses the heap or the clock.

use std::thread;

use super::tree::{RowId, TOP};
use super::{Recorder, Source, Ticket};

/// The innermost scope, while it has no frame.
#[derive(Clone, Copy)]
pub(crate) struct Deferred {
    pub(crate) ticket: Ticket,
    pub(crate) family: usize,
    row: RowId,
}

impl Recorder {
    /// Opens a scope without a frame, if it can. Before any other use of the recorder, the caller
    /// must close that scope or give it its frame.
    #[inline(always)]
    pub(crate) fn defer(&mut self, name: &str, family: usize) -> Option<Deferred> {
        let parent = match self.stack.last() {
            None => TOP,
            Some(top) if top.source == Source::Family(family) => top.row,
            Some(_) => return None,
        };
        if self.clock.is_some() || thread::panicking() {
            return None;
        }
        // An overflow row has no children, so no scope inside one is deferred.
        let row = self.tree.expected_child(parent, name)?;
        Some(Deferred { ticket: self.new_ticket(), family, row })
    }

    /// Closes a scope during which nothing happened, if the last call of its row was like that too.
    #[inline(always)]
    pub(crate) fn close_deferred(&mut self, scope: Deferred) -> bool {
        let row = &mut self.tree[scope.row];
        let is_noted = !thread::panicking() && row.calls[0].was_empty();
        if is_noted {
            row.note_call([0, 0], None, &mut self.room);
        }
        is_noted
    }

    /// Gives a scope its frame at once, and says so, if the last call of its row allocated. This
    /// one will probably allocate too.
    #[inline(always)]
    pub(crate) fn give_frame_if_busy(&mut self, scope: Deferred) -> bool {
        let is_busy = !self.tree[scope.row].calls[0].was_empty();
        let is_given = is_busy && self.stack.len() < self.stack.capacity();
        if is_given {
            self.push_deferred(scope);
        }
        is_given
    }

    pub(crate) fn give_frame(&mut self, scope: Deferred) {
        if self.room.for_one_more(&mut self.stack).is_some() {
            self.push_deferred(scope);
        }
    }

    #[inline(always)]
    fn push_deferred(&mut self, scope: Deferred) {
        let source = Source::Family(scope.family);
        self.push_frame(scope.ticket, scope.row, source, !self.is_idle(), false);
    }
}
