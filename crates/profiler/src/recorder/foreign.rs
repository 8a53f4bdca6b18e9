//! Scopes on arenas that have no ledger.
//!
//! Such an arena shows only its level, may rewind unseen, and cannot always be told from another.
//! Every doubt is settled towards fewer bytes, so that the figures stay lower bounds.

use regionscope_report::internal::Mark;

use super::frame::{Bytes, Source};
use super::tree::OUTSIDE;
use super::{Books, Ticket};
use crate::meter::Level;

/// How many arenas' levels are remembered between scopes.
const REMEMBERED: usize = 8;

/// What an open scope knows of its foreign arena, beside its frame.
#[derive(Clone, Copy)]
pub(super) struct Foreign {
    ticket: Ticket,
    entry: Level,
    /// The bytes of nested scopes that may have watched the same arena.
    claimed: Bytes,
}

impl From<Level> for Source {
    fn from(level: Level) -> Self {
        level.address.map_or(Self::Unknown, Self::Addressed)
    }
}

/// The levels at which scopes left arenas with an address, oldest first; `None` before any scope.
#[derive(Clone, Default)]
pub(super) struct LastSeen(Option<Vec<Level>>);

impl LastSeen {
    /// The arena's earlier level. An unknown one may be a known one that has moved, so only the
    /// first that a profile sees is taken to have started empty.
    fn take(&mut self, level: Level) -> Option<Level> {
        let is_first = self.0.is_none();
        let levels = self.0.get_or_insert_default();
        if level.address.is_none() {
            levels.clear();
            return None;
        }
        let known = levels.iter().position(|seen| seen.address == level.address);
        let empty = is_first.then_some(Level { used: 0, reserved: 0, ..level });
        known.map(|index| levels.remove(index)).or(empty)
    }

    fn put(&mut self, level: Level) {
        self.take(level);
        let levels = self.0.get_or_insert_default();
        if levels.len() == REMEMBERED {
            levels.remove(0);
        }
        levels.extend(level.address.map(|_| level));
    }
}

fn rise(from: Level, to: Level) -> Bytes {
    Bytes { allocated: to.used, segments: to.reserved }
        .less(Bytes { allocated: from.used, segments: from.reserved })
}

impl Bytes {
    fn less(self, other: Self) -> Self {
        Self {
            allocated: self.allocated.saturating_sub(other.allocated),
            segments: self.segments.saturating_sub(other.segments),
        }
    }
}

impl Books {
    /// Opens a scope, and charges what its arena did between scopes, where that can be known.
    pub(super) fn enter_foreign(&mut self, ticket: Ticket, name: &str, level: Level) {
        let stack = &self.stack;
        self.foreign.retain(|open| stack.iter().any(|frame| frame.ticket == open.ticket));
        let watched = !self.foreign.is_empty();
        if let Some(before) =
            self.last_seen.take(level).filter(|before| !watched && before.used != level.used)
        {
            let outside = &mut self.tree[OUTSIDE];
            outside.own += rise(before, level);
            outside.note_levels(before.used, level.used, before.used.max(level.used));
            outside.marks.insert(Mark::LowerBound);
            self.peak.offer(level.used, OUTSIDE, None);
        }
        self.foreign.push(Foreign { ticket, entry: level, claimed: Bytes::default() });
        self.push(ticket, name, level.into(), level.used);
    }

    /// Charges the innermost scope, which is foreign, for its arena's rise.
    pub(super) fn exit_foreign(&mut self, level: Level) {
        self.last_seen.put(level);
        let Some(frame) = self.stack.last_mut() else { return };
        let Some(&foreign) = self.foreign.iter().rfind(|open| open.ticket == frame.ticket) else {
            return frame.marks.insert(Mark::WrongRegion);
        };
        // If the arena has moved, any nested scope may have watched it.
        let claimed =
            if level.address == foreign.entry.address { foreign.claimed } else { frame.bytes };
        let own = rise(foreign.entry, level).less(claimed);
        frame.bytes += own;
        frame.reach(level.used, level.used);
        frame.marks.insert(Mark::LowerBound);
        self.tree[frame.row].own += own;
        self.peak.offer(level.used, frame.row, self.unit.since(frame.unit_changes));
        for around in &mut self.foreign {
            if frame.source.may_be(around.entry.into()) {
                around.claimed += own;
            }
        }
    }
}
