//! Opening passes and units, and finding their rows.

use std::sync::Arc;
use std::time::Instant;

use regionscope_report::internal::MAX_DEPTH;

use super::Lane;
use super::frame::ScopeFrame;
use crate::recording::{
    Evidence, HAS_CLOCK, NodeKind, Place, RowNode, Scope, ScopeKind, Unit, lock,
};

/// A pass in an overflow row gets a row of its own each time this part of all bytes has overflowed,
/// or [`LEAST_OVERFLOW`] if that is more.
const PARTS: i64 = 1000;
const LEAST_OVERFLOW: i64 = 64 << 10;

impl Lane {
    #[cold]
    fn find_row(&mut self, name: &str) -> Option<Arc<RowNode>> {
        let parent = &self.stack.last()?.scope.place.row;
        let row = match parent.recursion_target(name) {
            Some(row) => Arc::clone(row),
            None if parent.kind == NodeKind::Overflow => Arc::clone(parent),
            None => lock(&self.recording.rows).pass_within_caps(parent, name)?,
        };
        if row.kind == NodeKind::Pass {
            row.note_thread(self.thread);
            self.known_rows.insert(parent.id, &row);
        }
        Some(row)
    }

    /// Opens a call of a pass inside the innermost scope.
    #[inline]
    pub(crate) fn open_pass(&mut self, ticket: u64, name: &str) -> Option<()> {
        let is_outermost = !self.top().is_placed;
        if is_outermost {
            self.begin_outermost_pass(name);
        }
        let row = match self.known_rows.find(self.top().scope.place.row.id, NodeKind::Pass, name) {
            Some(row) => Arc::clone(row),
            None => self.find_row(name)?,
        };
        self.make_way()?;
        self.push_pass(ticket, row, name);
        self.note_pushed();
        self.begin_span(ticket, name);
        if is_outermost {
            self.note_adopted_pass();
        }
        Some(())
    }

    /// Must come before a pass opens on a thread that is in no pass and no context.
    #[inline]
    pub(super) fn begin_outermost_pass(&mut self, name: &str) {
        self.end_outside_stretch();
        self.choose_host(Some(name), self.is_on_ground());
        if let [ScopeFrame { call: None, .. }, unit, ..] = &mut self.stack[..] {
            unit.is_apart = true;
        }
    }

    /// The stack must have room. Only a pass in an overflow row needs its `name`.
    #[inline(always)]
    pub(super) fn push_pass(&mut self, ticket: u64, row: Arc<RowNode>, name: &str) {
        let (top, options) = (self.top(), &self.recording.options);
        let around = &top.scope.place;
        let is_in_job = top.is_in_job || row.has(Evidence::IsJob);
        let is_unusual = (top.is_in_recursion || row.id <= around.row.id)
            || (row.kind == NodeKind::Overflow || options.sites.is_some() || options.time);
        let place = Place { row, unit: around.unit.clone(), pass_is_open: None, ..*around };
        self.stack.push(top.nested(Scope::new(ScopeKind::Pass, ticket, place)));
        self.top_mut().is_in_job = is_in_job;
        if is_unusual {
            self.fill_in_pass(name);
        }
    }

    /// Gives the pass that has just opened what only some passes need.
    fn fill_in_pass(&mut self, name: &str) {
        let ([around @ .., frame], recording) = (&mut self.stack[..], &**self.recording) else {
            return;
        };
        let (scope, row) = (&mut frame.scope, |frame: &ScopeFrame| frame.scope.place.row.id);
        let own = scope.place.row.id;
        // A row is newer than those around it, so an older one is one that the pass has gone back to.
        let has_gone_back = around.last().is_some_and(|parent| own <= row(parent));
        frame.is_in_recursion |= has_gone_back;
        scope.is_recursive = has_gone_back
            || (frame.is_in_recursion && around.iter().rev().any(|it| row(it) == own));
        if scope.place.row.kind == NodeKind::Overflow {
            frame.overflow_name = recording.room.copy(name);
        }
        scope.is_open = recording.options.sites.and_then(|_| recording.room.share(()));
        scope.place.pass_is_open = scope.is_open.as_ref().map(Arc::downgrade);
        scope.started = (recording.options.time && HAS_CLOCK).then(Instant::now);
    }

    /// Opens a unit inside the innermost scope. A `size` of zero is not known.
    pub(crate) fn open_unit(&mut self, ticket: u64, name: &str, size: u64) -> Option<()> {
        let unit = Unit::new(name, size, self.spare_unit.take(), &self.recording.room)?;
        if self.is_on_ground() {
            self.choose_host(None, false);
        }
        if self.top().scope.place.unit.is_some() {
            let passes =
                self.stack.iter_mut().rev().take_while(|it| it.scope.kind == ScopeKind::Pass);
            passes.for_each(|frame| frame.change_scope(|scope| scope.has_units = true));
        }
        self.make_way()?;
        let around = &self.top().scope.place;
        let kind = ScopeKind::Unit { below_depth: around.unit_depth };
        let place = Place { unit: Some(unit), unit_depth: around.row.depth, ..around.clone() };
        self.stack.push(self.top().nested(Scope::new(kind, ticket, place)));
        self.note_pushed();
        Some(())
    }

    /// Notes bytes that are about to go to an overflow row.
    ///
    /// A pass's chance of a row is in proportion to its bytes. So a large one gets its row after losing
    /// a small part of them, however many calls it has, and the tree grows with only their logarithm.
    #[cold]
    pub(super) fn note_overflow(&mut self, bytes: i64) {
        self.overflow_bytes += bytes;
        let all = self.recording.whole.allocated() + self.for_whole.allocated();
        if self.overflow_bytes >= (all / PARTS).max(LEAST_OVERFLOW) {
            self.overflow_bytes = 0;
            self.give_rows_to_open_passes();
        }
    }

    /// Moves the innermost scopes out of their overflow row. If they nest too deep for a report, the
    /// last one is put under the deepest row that there can be.
    fn give_rows_to_open_passes(&mut self) -> Option<()> {
        let overflow = Arc::clone(&self.top().scope.place.row);
        let first =
            self.stack.iter().rposition(|frame| frame.scope.place.row.id != overflow.id)? + 1;
        let mut parents =
            std::iter::successors(overflow.parent.as_ref(), |row| row.parent.as_ref());
        let mut row = Arc::clone(parents.find(|row| row.depth < MAX_DEPTH)?);
        let (mut rows, last) = (lock(&self.recording.rows), self.stack.len() - 1);
        for (index, frame) in self.stack.iter_mut().enumerate().skip(first) {
            let has_room = row.depth + 1 < MAX_DEPTH || index == last;
            if let Some(name) = frame.overflow_name.take_if(|_| has_room) {
                row = rows.child(&row, NodeKind::Pass, &name)?;
                frame.change_scope(|scope| {
                    (scope.place.row, scope.is_recursive) = (row.clone(), false)
                });
            }
        }
        Some(())
    }
}
