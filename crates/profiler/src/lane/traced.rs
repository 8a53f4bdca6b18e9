//! A thread's stays in the spans of `tracing`, which begin and end many times for one call.

use std::sync::Arc;
use std::thread;

use regionscope_report::internal::Mark;

use super::Lane;
use super::frame::{Position, ScopeFrame};
use crate::recording::ScopeKind;

impl Lane {
    /// The ticket of the innermost scope, or 0 on the ground.
    pub(crate) fn innermost_ticket(&self) -> u64 {
        self.top().scope.ticket
    }

    /// Notes that the innermost frame is a part of a stay in the span numbered `span`.
    pub(crate) fn claim_top(&mut self, span: u64) {
        let top = self.top_mut();
        (top.traced_span, top.began_unwinding) = (span, thread::panicking());
    }

    /// Goes back into a span's open call, and into the scopes that were `held` open in it.
    pub(crate) fn reenter(
        &mut self,
        ticket: u64,
        span: u64,
        position: &Position,
        held: Vec<ScopeFrame>,
    ) -> Option<()> {
        self.enter(ticket, Some(position.clone()))?;
        self.claim_top(span);
        if held.is_empty() {
            let row = Arc::clone(&position.place.row);
            self.begin_span(ticket, &row.name);
        }
        self.resume(held)
    }

    /// Ends the latest stay in a span, whose call stays open. It returns the program's own scopes that
    /// are still open inside, as a guard is across an `.await`. Other spans and contexts stay entered.
    pub(crate) fn leave(&mut self, span: u64) -> Option<Vec<ScopeFrame>> {
        let last = self.stack.iter().rposition(|frame| frame.traced_span == span)?;
        let is_visit = |frame: &ScopeFrame| frame.scope.kind == ScopeKind::Visit;
        let mut first = last;
        while !is_visit(&self.stack[first]) && self.stack[first - 1].traced_span == span {
            first -= 1;
        }
        if thread::panicking() && !self.stack[last].began_unwinding {
            self.stack[last].change_scope(|scope| scope.marks.insert(Mark::Unwound));
        }
        if self.first_placed().is_some_and(|placed| placed >= first) {
            self.note_if_outlasting();
        }
        let mut inside = self.suspend(first)?;
        inside.drain(..=last - first);
        if let Some(other) = inside.iter().position(|it| it.traced_span != 0 || is_visit(it)) {
            self.resume(inside.split_off(other));
        }
        Some(inside)
    }
}
