//! One call of a pass, or one unit, from when it opens until it is added to its row.
//!
//! A scope starts out as a plain value on its thread's stack. Once another thread or task may work
//! for it, it moves into a shared [`Call`].

use std::iter;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use regionscope_report::internal::{Mark, Marks};
use regionscope_tally::Flow;

use super::lock;
use super::rows::{Evidence, RowNode};
use super::totals::{Taken, Totals};
use super::unit::Unit;

/// The most calls around one call that hear of its bytes. Only a task that spawns its successor from
/// inside a pass gets that far, and this keeps it from holding on to every predecessor.
const MAX_CHAIN: usize = 256;

/// Whether a pass has freed much and allocated next to nothing. A compiler hands such a *cleanup* to
/// another thread and goes on, so it is no part of the pass that happens to run meanwhile.
pub(crate) fn only_frees(flow: &Flow) -> bool {
    -flow.retained() >= (64 << 10).max(16 * flow.allocated())
}

/// Where a thread's bytes go.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) row: Arc<RowNode>,
    pub(crate) unit: Option<Arc<Unit>>,
    /// The depth of the row in which that unit began.
    pub(crate) unit_depth: usize,
    /// Dangles once the innermost pass has closed. Only a profile with sites has it.
    pub(crate) pass_is_open: Option<Weak<()>>,
}

impl Place {
    pub(crate) fn new(row: &Arc<RowNode>) -> Self {
        Self { row: Arc::clone(row), unit: None, unit_depth: 0, pass_is_open: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ScopeKind {
    Pass,
    /// The passes below this depth that are open around the unit took its bytes for it.
    Unit {
        below_depth: usize,
    },
    /// A stay in a place that was opened elsewhere, or in none. It is no call of anything.
    Visit,
}

pub(crate) struct Scope {
    pub(crate) kind: ScopeKind,
    /// No other scope in the process has the same.
    pub(crate) ticket: u64,
    pub(crate) place: Place,
    /// What it has taken so far, with the nested scopes that have closed.
    pub(crate) flow: Flow,
    pub(crate) marks: Marks,
    /// Whether a call of the same row is open around it, and so has its time and its unit's bytes.
    pub(crate) is_recursive: bool,
    /// Whether units have opened inside it. Those then stand for its bytes, not the one around it.
    pub(crate) has_units: bool,
    pub(crate) started: Option<Instant>,
    /// What `Place::pass_is_open` points to.
    pub(crate) is_open: Option<Arc<()>>,
}

impl Scope {
    #[inline(always)]
    pub(crate) fn new(kind: ScopeKind, ticket: u64, place: Place) -> Self {
        let (flow, marks, is_recursive, has_units, started, is_open) = Default::default();
        Self { kind, ticket, place, flow, marks, is_recursive, has_units, started, is_open }
    }

    /// Closes a scope that was never shared, and adds it to its row, with the row's `own` part of it.
    #[inline]
    pub(crate) fn finish(&self, own: &Flow) {
        let mut totals = lock(&self.place.row.totals);
        totals.own.add(own);
        self.count_call(&mut totals);
        self.add_figures(totals, Taken { flow: &self.flow, without_adopted: None });
    }

    #[inline(always)]
    fn count_call(&self, totals: &mut Totals) {
        totals.marks = totals.marks.union(self.marks);
        if self.kind == ScopeKind::Pass {
            totals.calls += 1;
            if let Some(started) = self.started.filter(|_| !self.is_recursive) {
                totals.nanos += started.elapsed().as_nanos() as u64;
            }
        }
    }

    #[inline(always)]
    fn add_figures(&self, totals: MutexGuard<'_, Totals>, taken: Taken<'_>) {
        let Place { row, unit, .. } = &self.place;
        let unit = unit.as_deref().filter(|_| !self.has_units);
        match (self.kind, unit) {
            (ScopeKind::Pass, _) => row.add_pass_figures(totals, taken, unit, self.is_recursive),
            (ScopeKind::Unit { below_depth }, Some(unit)) => {
                drop(totals);
                for row in row.lineage().take_while(|row| row.depth > below_depth) {
                    let mut totals = lock(&row.totals);
                    totals.bytes_in_units += taken.flow.allocated();
                    totals.has_units_inside = true;
                    totals.change_call_figures(taken, &row.room, |figures, flow| {
                        figures.add(flow, 0, Some(&unit.name), &row.room);
                    });
                    drop(totals);
                    unit.add_bytes(row, taken.flow.allocated());
                }
            }
            _ => {}
        }
    }
}

impl RowNode {
    /// Adds a call that had no scope inside it, and needs no mark and no time.
    #[inline(always)]
    pub(crate) fn add_call(self: &Arc<Self>, flow: &Flow, unit: Option<&Unit>) {
        let mut totals = lock(&self.totals);
        totals.calls += 1;
        totals.own.add(flow);
        self.add_pass_figures(totals, Taken { flow, without_adopted: None }, unit, false);
    }

    /// The same for so many `calls` in which nothing happened.
    pub(crate) fn add_still_calls(&self, calls: u64) {
        let taken = Taken { flow: &Flow::default(), without_adopted: None };
        let mut totals = lock(&self.totals);
        totals.calls += calls;
        totals.change_call_figures(taken, &self.room, |figures, flow| {
            figures.add(flow, calls, None, &self.room)
        });
    }

    #[inline(always)]
    fn add_pass_figures(
        self: &Arc<Self>,
        mut totals: MutexGuard<'_, Totals>,
        taken: Taken<'_>,
        unit: Option<&Unit>,
        is_recursive: bool,
    ) {
        totals.change_call_figures(
            taken,
            &self.room,
            #[inline(always)]
            |figures, flow| {
                figures.peaks.raise(flow.into());
                figures.add(flow, 1, unit.map(|unit| unit.name.as_str()), &self.room);
            },
        );
        if let Some(unit) = unit.filter(|_| !is_recursive) {
            totals.bytes_in_units += taken.flow.allocated();
            drop(totals);
            unit.add_bytes(self, taken.flow.allocated());
        }
    }
}

/// A scope that several threads may work for. It counts as a call when its guard closes it, and its
/// bytes are added to its row when the last thread or context lets go of it.
pub(crate) struct Call {
    pub(crate) parent: Option<Arc<Call>>,
    /// Whether it came under its parent by adoption.
    is_adopted: bool,
    /// Whether the thread that started the profile opened it.
    pub(crate) is_on_starter: bool,
    /// These three are as the scope began, and can be read without its lock.
    pub(crate) ticket: u64,
    pub(crate) kind: ScopeKind,
    pub(crate) place: Place,
    /// How many calls are around it, and how many of those, from the outermost, hear of its bytes.
    chain: usize,
    hearers: AtomicUsize,
    is_closed: AtomicBool,
    state: Mutex<CallState>,
}

struct CallState {
    scope: Scope,
    without_adopted: Option<Flow>,
    /// How many taken reports have found it open.
    reports: i64,
    is_added: bool,
}

impl Call {
    pub(crate) fn new(
        scope: Scope,
        parent: Option<&Arc<Self>>,
        is_adopted: bool,
        is_on_starter: bool,
    ) -> Self {
        let parent = parent.and_then(|it| it.lineage().find(|call| call.chain < MAX_CHAIN));
        let chain = parent.map_or(0, |parent| parent.chain + 1);
        Self {
            parent: parent.cloned(),
            is_adopted,
            is_on_starter,
            ticket: scope.ticket,
            kind: scope.kind,
            place: scope.place.clone(),
            chain,
            hearers: AtomicUsize::new(chain),
            is_closed: AtomicBool::new(false),
            state: Mutex::new(CallState {
                scope,
                without_adopted: None,
                reports: 0,
                is_added: false,
            }),
        }
    }

    /// This call and those around it, innermost first.
    pub(crate) fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        iter::successors(Some(self), |call| call.parent.as_ref())
    }

    pub(crate) fn with_scope<R>(&self, work: impl FnOnce(&mut Scope) -> R) -> R {
        work(&mut lock(&self.state).scope)
    }

    /// Keeps its bytes, from now on, from the calls around it that are not also around `host`.
    pub(crate) fn move_under(&self, host: Option<&Arc<Self>>) {
        let is_kept = |old: &&Arc<Self>| {
            host.into_iter().flat_map(Self::lineage).any(|it| Arc::ptr_eq(it, old))
        };
        let kept = self.parent.iter().flat_map(Self::lineage).find(is_kept);
        self.hearers.store(kept.map_or(0, |call| call.chain + 1), Relaxed);
    }

    /// Adds what one thread has done since it last published, here and in the calls around.
    pub(crate) fn publish(self: &Arc<Self>, flow: &Flow, mut is_adopted: bool) {
        let mut hearers = usize::MAX;
        for call in self.lineage() {
            if call.chain >= hearers {
                continue;
            }
            hearers = call.hearers.load(Relaxed);
            let state = &mut *lock(&call.state);
            match &mut state.without_adopted {
                Some(own) if !is_adopted => own.extend(flow),
                own @ None if is_adopted && !flow.is_still() => *own = Some(state.scope.flow),
                _ => {}
            }
            state.scope.flow.extend(flow);
            // What a cleanup frees would hide the peak of the call that adopted it.
            if call.is_adopted
                && !is_adopted
                && !call.place.row.has(Evidence::IsJob)
                && only_frees(state.without_adopted.as_ref().unwrap_or(&state.scope.flow))
            {
                return;
            }
            is_adopted |= call.is_adopted;
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    /// Only the first call has an effect.
    pub(crate) fn close(&self, marks: Marks) {
        let state = &mut *lock(&self.state);
        if !self.is_closed.swap(true, Relaxed) {
            let scope = &mut state.scope;
            (scope.marks, scope.is_open) = (scope.marks.union(marks), None);
            let row = &scope.place.row;
            let mut totals = lock(&row.totals);
            scope.count_call(&mut totals);
            if state.reports > 0 {
                row.room.push(&mut totals.resumed, (scope.ticket, state.reports));
            }
        }
    }

    /// Shows its row the peaks so far. With `is_final`, a call that has closed is added for good,
    /// though a context still refers to it.
    pub(crate) fn update_row(&self, is_final: bool) {
        let CallState { scope, without_adopted, is_added, .. } = &mut *lock(&self.state);
        let taken = Taken { flow: &scope.flow, without_adopted: without_adopted.as_ref() };
        let mut totals = lock(&scope.place.row.totals);
        if is_final && self.is_closed() && !*is_added {
            *is_added = true;
            scope.add_figures(totals, taken);
        } else if scope.kind == ScopeKind::Pass {
            totals.change_call_figures(taken, &scope.place.row.room, |figures, flow| {
                figures.peaks.raise(flow.into());
            });
        }
    }

    /// Notes that a taken report shows it as open, which a later one will have to cancel.
    pub(crate) fn note_reported(&self) {
        lock(&self.state).reports += 1;
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.close(Marks::from_iter([Mark::NeverClosed]));
        self.update_row(true);
    }
}
