//! Scopes on arenas that have no ledger.
//!
//! Such an arena shows only its level, may rewind unseen, and cannot always be told from another.
//! Every doubt is settled towards fewer bytes, so that the figures stay lower bounds.

use std::mem;

use regionscope_report::internal::Mark;

use super::frame::{Bytes, Frame, Levels, Source};
use super::tree::OUTSIDE;
use super::{Closed, Recorder, Ticket};
use crate::meter::Level;

/// How many arenas' levels are remembered between scopes.
const REMEMBERED: usize = 8;

/// What an open scope knows of its foreign arena, beside its frame.
#[derive(Clone, Copy)]
pub(super) struct Foreign {
    ticket: Ticket,
    entry: Level,
    /// The bytes in use that the frame's levels are measured from. `take_report` moves it.
    base: u64,
    /// The bytes of nested scopes that may have watched the same arena.
    claimed: Bytes,
}

impl From<Level> for Source {
    fn from(level: Level) -> Self {
        level.address.map_or(Self::Unknown, Self::Addressed)
    }
}

/// The levels at which scopes left arenas with an address, oldest first.
#[derive(Clone, Default)]
pub(super) struct LastSeen {
    levels: [Option<Level>; REMEMBERED],
    has_seen_any: bool,
}

impl LastSeen {
    /// The arena's earlier level. An unknown one may be a known one that has moved, so only the
    /// first that a profile sees is taken to have started empty.
    fn take(&mut self, level: Level) -> Option<Level> {
        let is_first = !mem::replace(&mut self.has_seen_any, true);
        if level.address.is_none() {
            self.levels = Default::default();
            return None;
        }
        let is_same = |seen: &mut Level| seen.address == level.address;
        let known = self.levels.iter_mut().find_map(|seen| seen.take_if(is_same));
        known.or(is_first.then_some(Level { used: 0, reserved: 0, ..level }))
    }

    fn put(&mut self, level: Level) {
        self.take(level);
        let oldest = self.levels.iter().position(Option::is_none).unwrap_or(0);
        self.levels[oldest] = level.address.map(|_| level);
        self.levels[oldest..].rotate_left(1);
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

impl Foreign {
    /// Notes that the arena of this scope's `frame` has `used` bytes in use.
    fn reach(&self, frame: &mut Frame, used: u64) {
        let now = Levels::between(self.base, used, used);
        frame.levels = Levels { peak: now.peak.max(frame.levels.peak), ..now };
        frame.is_eventful = true;
    }

    /// Measures the scope's levels from where it was last seen, since those so far are reported.
    pub(super) fn resume(&mut self, ticket: Ticket, retained: i64) {
        if self.ticket == ticket {
            self.base = self.base.saturating_add_signed(retained);
        }
    }
}

impl Recorder {
    /// Opens a scope, and charges what its arena did between scopes, where that can be known.
    pub(crate) fn open_foreign(&mut self, name: &str, level: Level) -> Ticket {
        let stack = &self.stack;
        self.foreign.retain(|open| stack.iter().any(|frame| frame.ticket == open.ticket));
        let watched = !self.foreign.is_empty();
        if let Some(before) =
            self.last_seen.take(level).filter(|before| !watched && before.used != level.used)
        {
            let outside = &mut self.tree[OUTSIDE];
            outside.add_self_bytes(rise(before, level));
            let figures = &mut outside.figures;
            Levels::between(before.used, level.used, level.used)
                .add_to(&mut figures.retained, &mut figures.peak);
            figures.marks.insert(Mark::LowerBound);
            self.offer_peak(level.used, OUTSIDE, None);
        }
        // The new scope's levels will be added to those of the nearest scope on the same arena.
        if let Some(around) = self.stack.iter_mut().rfind(|frame| frame.source.is(level.into()))
            && let Some(foreign) = self.foreign.iter().rfind(|open| open.ticket == around.ticket)
        {
            foreign.reach(around, level.used);
        }
        let ticket = self.open(name, level.into(), level.used);
        if self.room.for_one_more(&mut self.foreign).is_some() {
            let claimed = Bytes::default();
            self.foreign.push(Foreign { ticket, entry: level, base: level.used, claimed });
        }
        ticket
    }

    /// Closes a scope, and charges it for its arena's rise.
    pub(crate) fn close_foreign(&mut self, ticket: Ticket, level: Level) -> Option<Closed> {
        self.uncover_for_exit(ticket)?;
        self.last_seen.put(level);
        let frame = self.stack.last_mut()?;
        let Some(&foreign) = self.foreign.iter().rfind(|open| open.ticket == ticket) else {
            frame.mark(Mark::WrongRegion);
            return self.pop();
        };
        // If the arena has moved, any nested scope may have watched it.
        let claimed =
            if level.address == foreign.entry.address { foreign.claimed } else { frame.bytes };
        let own = rise(foreign.entry, level).less(claimed);
        frame.add_bytes(own);
        foreign.reach(frame, level.used);
        frame.mark(Mark::LowerBound);
        for around in &mut self.foreign {
            if frame.source.may_be(around.entry.into()) {
                around.claimed += own;
            }
        }
        let (row, unit_changes) = (frame.row, frame.unit_changes);
        self.tree[row].add_self_bytes(own);
        self.offer_peak(level.used, row, Some(unit_changes));
        self.pop()
    }
}
