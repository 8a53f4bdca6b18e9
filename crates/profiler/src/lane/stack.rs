//! Changing the stack of open scopes: closing them, sharing them, and taking them to other threads.

use std::sync::Arc;
use std::{mem, thread};

use regionscope_report::internal::{Mark, Marks};
use regionscope_tally::Flow;

use super::Lane;
use super::frame::{Position, ScopeFrame};
use crate::meter::ForeignLevel;
use crate::recording::{Call, Evidence, NodeKind, Place, Scope, ScopeKind};

/// With this many scopes open, the innermost is closed early to make way for the next.
pub(super) const MAX_FRAMES: usize = 1024;

/// A ticket is its thread's number, followed by this many bits that count the thread's scopes.
pub(crate) const TICKET_BITS: u32 = 40;

/// What the log line of a pass needs.
pub(crate) struct Closed {
    pub(crate) name: String,
    pub(crate) allocated: Allocated,
    /// If the call was shared, this has its bytes.
    pub(crate) call: Option<Arc<Call>>,
    pub(crate) counts_heap: bool,
}

/// The bytes that a call was handed of each kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allocated {
    pub(crate) regions: i64,
    pub(crate) segments: i64,
    pub(crate) heap: i64,
}

impl From<&Flow> for Allocated {
    fn from(Flow { heap, regions, segments, .. }: &Flow) -> Self {
        Self { regions: regions.allocated, segments: segments.allocated, heap: heap.allocated }
    }
}

impl Lane {
    fn push(&mut self, frame: ScopeFrame) -> Option<()> {
        self.make_way()?;
        self.stack.push(frame);
        self.note_pushed();
        Some(())
    }

    /// Makes room for one more frame.
    #[inline(always)]
    pub(super) fn make_way(&mut self) -> Option<()> {
        #[cold]
        fn close_innermost(lane: &mut Lane) {
            if lane.top().scope.kind != ScopeKind::Visit {
                lane.remove(lane.stack.len() - 1, None);
            }
        }
        if self.stack.len() >= MAX_FRAMES {
            close_innermost(self);
        }
        self.recording.room.note(self.stack.try_reserve(1))
    }

    /// Must follow each new frame.
    #[inline(always)]
    pub(super) fn note_pushed(&mut self) {
        self.adoption.has_moved |= self.is_heard_of(self.top());
        self.is_met |= !self.top().is_away;
    }

    /// Goes to `position` in place of wherever the thread is. With `None` it goes to the top level,
    /// or if the profile is a plain one, out of its sight.
    pub(crate) fn enter(&mut self, ticket: u64, position: Option<Position>) -> Option<()> {
        self.publish_to_call();
        let is_away = position.is_none() && !self.recording.is_process;
        let mut frame = match position {
            Some(position) => ScopeFrame::visit(ticket, position),
            None => ScopeFrame::ground(Place::new(&self.recording.outside)),
        };
        (frame.scope.ticket, frame.is_placed, frame.is_away) = (ticket, true, is_away);
        frame.is_in_job = frame.scope.place.row.lineage().any(|row| row.has(Evidence::IsJob));
        self.push(frame)
    }

    /// Where the thread is, unless that is nowhere that another could go.
    pub(crate) fn position(&mut self) -> Option<Position> {
        self.share(self.stack.len())?;
        // Another thread is about to go on from here, and so must find the levels as they are.
        self.publish_to_call();
        self.publish_to_whole();
        let top = self.top();
        (!top.is_away && (top.call.is_some() || top.is_placed)).then(|| top.position())
    }

    /// Moves the scopes before `end` into shared calls, back to the nearest boundary.
    pub(super) fn share(&mut self, end: usize) -> Option<()> {
        let start = self.stack[..end].iter().rposition(ScopeFrame::is_boundary)? + 1;
        if start == end {
            return Some(());
        }
        self.recording.room.probe((end - start) * size_of::<(usize, usize, Call)>())?;
        self.publish_to_call();
        // The scopes further in hand nothing on from now, so what they have so far is handed on here.
        let (shared, inside) = self.stack.split_at_mut(end);
        for frame in inside.iter().take_while(|frame| !frame.is_boundary()) {
            shared[end - 1].scope.flow.extend(&frame.scope.flow);
        }
        for index in (start + 1..end).rev() {
            let inner = self.stack[index].scope.flow;
            self.stack[index - 1].scope.flow.extend(&inner);
        }
        let is_on_starter = self.thread == self.recording.starter;
        for index in start..end {
            let [.., parent, frame] = &mut self.stack[..=index] else { break };
            let Scope { kind, ticket, ref place, .. } = frame.scope;
            let shell = Scope::new(kind, ticket, place.clone());
            let scope = mem::replace(&mut frame.scope, shell);
            let call = Call::new(scope, parent.call.as_ref(), parent.is_adopted, is_on_starter);
            self.recording.list_call(frame.call.insert(Arc::new(call)));
        }
        let sharing =
            self.stack[start..].iter_mut().take_while(|it| it.scope.kind != ScopeKind::Visit);
        sharing.for_each(|frame| frame.is_under_call = true);
        Some(())
    }

    /// The index of a scope's frame.
    #[inline(always)]
    pub(crate) fn find(&self, ticket: u64) -> Option<usize> {
        for (index, frame) in self.stack.iter().enumerate().rev() {
            let own = frame.scope.ticket;
            if own == ticket {
                return Some(index);
            }
            // A scope that was never shared has not moved, so any newer one of its thread is above it.
            if own < ticket && own >> TICKET_BITS == ticket >> TICKET_BITS && !frame.is_boundary() {
                break;
            }
        }
        None
    }

    /// Closes the scope at `index`, whose foreign arena, if it has one, is now at `level`.
    ///
    /// Passes that are still open inside a pass or a visit are cut short. A unit may end under them.
    #[inline]
    pub(crate) fn close(
        &mut self,
        index: usize,
        mark: Option<Mark>,
        level: Option<ForeignLevel>,
        logs: bool,
    ) -> Option<Closed> {
        let kind = self.stack[index].scope.kind;
        if index + 1 < self.stack.len() && !matches!(kind, ScopeKind::Unit { .. }) {
            self.cut_short_inside(index);
        }
        if let Some(level) = level {
            self.close_watch(index, level);
        }
        let frame = &self.stack[index];
        let closed = if logs && kind == ScopeKind::Pass { self.describe(frame) } else { None };
        let is_unwound = kind == ScopeKind::Pass && thread::panicking() && !frame.began_unwinding;
        self.remove(index, mark.or(is_unwound.then_some(Mark::Unwound)));
        self.return_to_ground();
        closed
    }

    #[cold]
    fn describe(&self, frame: &ScopeFrame) -> Option<Closed> {
        let name = frame.overflow_name.as_ref().unwrap_or(&frame.scope.place.row.name);
        Some(Closed {
            name: self.recording.room.copy(name)?,
            allocated: (&frame.scope.flow).into(),
            call: frame.call.clone(),
            counts_heap: self.recording.counts_heap,
        })
    }

    /// A visit further in replaces the thread's context, so it and its scopes can stay.
    #[cold]
    fn cut_short_inside(&mut self, index: usize) {
        let inside =
            self.stack[index + 1..].iter().take_while(|it| it.scope.kind != ScopeKind::Visit);
        for inner in (index + 1..=index + inside.count()).rev() {
            self.remove(inner, Some(Mark::OutOfOrder));
        }
    }

    /// Takes out one frame, and closes its scope. Only a pass gets the `mark`.
    #[inline(never)]
    pub(super) fn remove(&mut self, index: usize, mark: Option<Mark>) {
        if self.stack[index].is_boundary() {
            self.publish_to_call();
        }
        if self.stack[0].call.is_some() && Some(index) == self.first_placed() {
            self.note_if_outlasting();
        }
        self.end_span(index);
        self.has_worked |= self.stack[index].has_worked();
        let (around, [frame, inside @ ..]) = self.stack.split_at_mut(index) else { return };
        let marks = Marks::from_iter(mark.filter(|_| frame.scope.kind == ScopeKind::Pass));
        // When a guard is assigned to a variable that has one, the new unit opens inside the old one.
        // It takes over the passes around that.
        if let (kind @ ScopeKind::Unit { .. }, [next, ..]) = (frame.scope.kind, &mut *inside)
            && matches!(next.scope.kind, ScopeKind::Unit { .. })
        {
            next.change_scope(|scope| scope.kind = kind);
        }
        // Only now is it certain which other thread's passes a unit was in.
        if matches!(frame.scope.kind, ScopeKind::Unit { .. }) {
            let below = around.iter().rfind(|it| it.scope.kind != ScopeKind::Pass);
            let visit = below.filter(|it| it.scope.kind == ScopeKind::Visit);
            let calls = visit.into_iter().flat_map(|it| &it.call).flat_map(Call::lineage);
            let passes =
                calls.take_while(|it| it.kind == ScopeKind::Pass && it.place.unit.is_some());
            passes.for_each(|call| call.with_scope(|scope| scope.has_units = true));
        }
        let has_no_passes = frame.scope.flow.allocated() == frame.own.allocated();
        if frame.scope.place.row.kind == NodeKind::Outside && has_no_passes {
            self.outside_peaks.raise((&frame.scope.flow).into());
        }
        if frame.is_boundary() {
            frame.commit_own();
            let owned = frame.call.as_ref().filter(|_| frame.scope.kind != ScopeKind::Visit);
            owned.inspect(|call| call.close(marks));
        } else {
            if let Some(parent) = around.last_mut().filter(|parent| !parent.is_boundary()) {
                parent.scope.flow.extend(&frame.scope.flow);
            }
            // A unit that ends under open passes has what they have so far.
            let is_open_pass =
                |it: &&ScopeFrame| it.scope.kind == ScopeKind::Pass && it.call.is_none();
            for pass in inside.iter().take_while(is_open_pass) {
                frame.scope.flow.extend(&pass.scope.flow);
            }
            frame.scope.marks = frame.scope.marks.union(marks);
            frame.scope.finish(&frame.own);
        }
        let is_unit = matches!(frame.scope.kind, ScopeKind::Unit { .. });
        let unit = frame.scope.place.unit.take_if(|_| is_unit);
        self.adoption.has_moved |= self.is_heard_of(&self.stack[index]);
        if index + 1 == self.stack.len() {
            self.stack.truncate(index);
        } else {
            self.stack.remove(index);
        }
        if let Some(spare) = unit.and_then(|unit| unit.into_spare()) {
            self.spare_unit = Some(spare);
        }
    }

    /// Lets other threads see the level, and joins a leader, if the last pass or visit has ended.
    #[inline(always)]
    pub(super) fn return_to_ground(&mut self) {
        if !self.top().is_placed {
            if self.for_whole.retained() != 0 || self.for_whole.segments.retained != 0 {
                self.publish_to_whole();
            }
            self.choose_host(None, self.is_on_ground());
        }
    }

    /// Takes the scopes from `index` on off this thread, without closing them, if there are any.
    pub(crate) fn suspend(&mut self, index: usize) -> Option<Vec<ScopeFrame>> {
        let mut frames = (index < self.stack.len()).then(Vec::new)?;
        self.recording.room.note(frames.try_reserve_exact(self.stack.len() - index))?;
        // Nested scopes are shared in one step, so that each gets the bytes of those inside it.
        for end in index + 1..=self.stack.len() {
            if self.stack.get(end).is_none_or(ScopeFrame::is_boundary) {
                self.share(end)?;
            }
        }
        self.publish_to_call();
        while self.stack.len() > index {
            self.end_span(self.stack.len() - 1);
            self.has_worked |= self.top().has_worked();
            self.top_mut().commit_own();
            self.adoption.has_moved |= self.is_heard_of(self.top());
            frames.extend(self.stack.pop());
        }
        frames.reverse();
        self.return_to_ground();
        Some(frames)
    }

    /// Puts suspended scopes on this thread, inside a visit to where they were opened.
    pub(crate) fn resume(&mut self, frames: Vec<ScopeFrame>) -> Option<()> {
        self.publish_to_call();
        let first = self.stack.len();
        frames.into_iter().try_for_each(|frame| self.push(frame))?;
        if let Some(pass) =
            self.stack.iter().skip(first).rfind(|frame| frame.scope.kind == ScopeKind::Pass)
        {
            let (ticket, row) = (pass.scope.ticket, Arc::clone(&pass.scope.place.row));
            self.begin_span(ticket, &row.name);
        }
        Some(())
    }
}
