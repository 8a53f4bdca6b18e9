//! One open scope on one thread.

use std::mem;
use std::sync::Arc;

use regionscope_tally::Flow;

use crate::recording::{Call, Place, Scope, ScopeKind, lock};

/// A place in one profile that another thread or task can go to.
#[derive(Clone)]
pub(crate) struct Position {
    pub(crate) place: Place,
    /// The call that the work there is a part of. There is none at the top level.
    pub(crate) call: Option<Arc<Call>>,
    /// Whether that call only adopted the work.
    pub(super) is_adopted: bool,
}

pub(crate) struct ScopeFrame {
    /// Once the scope is shared, only its kind, ticket and place are read here.
    pub(super) scope: Scope,
    /// The call that it has moved into, or for a visit, the call that is visited.
    pub(super) call: Option<Arc<Call>>,
    /// What has been charged to it and not yet added to its row, without nested scopes.
    pub(super) own: Flow,
    /// The pass's name, while it is in an overflow row.
    pub(super) overflow_name: Option<String>,
    /// Whether a shared call, its own or one around it, must hear of its bytes.
    pub(super) is_under_call: bool,
    /// Whether the program has said where the thread is, by a pass or a context.
    pub(super) is_placed: bool,
    /// Whether this is a visit to a call that only adopted the work.
    pub(super) is_adopted: bool,
    /// Whether this is a visit to a context that the profile has no part in.
    pub(super) is_away: bool,
    /// Whether this is an outermost unit that has run a top-level pass, and so is adopted by none.
    pub(super) is_apart: bool,
    /// Whether it is in one job of many. Other threads never join those, and need not hear of them.
    pub(super) is_in_job: bool,
    /// Whether it or a scope around it went back to a row that was open already.
    pub(super) is_in_recursion: bool,
    /// A scope that a destructor opens during a panic is not cut short by it.
    pub(super) began_unwinding: bool,
    /// The number of the `tracing` span that it stands for, or 0.
    #[cfg(feature = "tracing")]
    pub(super) traced_span: u64,
}

impl ScopeFrame {
    pub(super) fn ground(place: Place) -> Self {
        Self {
            is_placed: false,
            ..Self::visit(0, Position { place, call: None, is_adopted: false })
        }
    }

    pub(super) fn visit(ticket: u64, Position { place, call, is_adopted }: Position) -> Self {
        Self {
            scope: Scope::new(ScopeKind::Visit, ticket, place),
            is_under_call: call.is_some(),
            call,
            own: Flow::default(),
            overflow_name: None,
            is_placed: true,
            is_adopted,
            is_away: false,
            is_apart: false,
            is_in_job: false,
            is_in_recursion: false,
            began_unwinding: false,
            #[cfg(feature = "tracing")]
            traced_span: 0,
        }
    }

    /// A frame for a pass or a unit that opens inside this one.
    #[inline(always)]
    pub(super) fn nested(&self, scope: Scope) -> Self {
        Self {
            is_placed: self.is_placed || scope.kind == ScopeKind::Pass,
            scope,
            call: None,
            own: Flow::default(),
            overflow_name: None,
            is_adopted: false,
            is_away: false,
            began_unwinding: std::thread::panicking(),
            #[cfg(feature = "tracing")]
            traced_span: 0,
            ..*self
        }
    }

    /// Whether the scopes inside it publish their bytes, instead of handing them on when they close.
    #[inline]
    pub(super) fn is_boundary(&self) -> bool {
        self.call.is_some() || self.scope.kind == ScopeKind::Visit
    }

    /// Its position, if it is a boundary.
    pub(super) fn position(&self) -> Position {
        let (place, call) = (self.scope.place.clone(), self.call.clone());
        Position { place, call, is_adopted: self.is_adopted }
    }

    /// Changes its scope, wherever that is.
    pub(super) fn change_scope(&mut self, change: impl Fn(&mut Scope)) {
        change(&mut self.scope);
        self.call.as_ref().inspect(|call| call.with_scope(change));
    }

    #[inline]
    pub(super) fn has_worked(&self) -> bool {
        self.own.allocated() > 0 && (self.is_placed || self.is_adopted)
    }

    pub(super) fn commit_own(&mut self) {
        if !self.own.is_still() {
            lock(&self.scope.place.row.totals).own.add(&mem::take(&mut self.own));
        }
    }
}
