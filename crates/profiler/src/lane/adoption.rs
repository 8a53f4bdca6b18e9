//! Giving the work of a thread that has no context to the pass that it is most likely for.
//!
//! One thread *leads*: the one that started the profile if it has opened a pass, or else the first to
//! open one while the leader had none. Any other thread that is in no pass and no context is a
//! *guest*. It asks the leader where it is, and keeps that view until the leader moves and *cuts* it.
//! A guest that opens a pass of its own may itself be handing out work, so while that lasts it answers
//! for the leader, as its *deputy*.
//!
//! What a guest does is recorded under an adopted node, with the evidence from which a report settles
//! where it belongs. The choices here only follow the evidence so far.

use std::mem;
use std::sync::Arc;

use regionscope_tally::Tally;

use super::Lane;
use super::frame::ScopeFrame;
use crate::recording::{Call, Evidence, NodeKind, Place, RowNode, ScopeKind, lock};

#[derive(Default)]
pub(super) struct Adoption {
    /// The threads that have a view of this one.
    guests: Vec<&'static Tally>,
    /// Whether that view is out of date.
    pub(super) has_moved: bool,
    deputy: Option<&'static Tally>,
    /// This thread's own view of the leader, and how often it has been cut.
    view: Option<LeaderView>,
    cuts: u64,
    /// Whether it has just opened a pass for which it should be the deputy.
    wants_to_deputise: bool,
    /// Whether it has run a pass that the leader runs too.
    is_in_pool: bool,
}

impl Adoption {
    /// Whether any other thread must hear of this one's moves.
    #[inline(always)]
    pub(super) fn has_hearers(&self) -> bool {
        !self.guests.is_empty() || self.deputy.is_some()
    }
}

/// Where the leader is.
#[derive(Default)]
pub(crate) struct LeaderView {
    /// `None` if it is in no pass that others could join.
    call: Option<Arc<Call>>,
    is_of_deputy: bool,
    /// Whether the guest has run an unrelated pass meanwhile, and so has other business.
    keeps_apart: bool,
}

impl LeaderView {
    pub(crate) fn new(call: Option<Arc<Call>>, is_of_deputy: bool) -> Self {
        Self { call, is_of_deputy, keeps_apart: false }
    }
}

/// A question for the leader. It is asked with no lock held, so that no thread waits for two.
#[derive(Clone, Copy)]
pub(crate) struct Errand {
    /// Whether the thread would lead if the leader is in no pass, and whether it would anyway.
    pub(crate) would_lead: bool,
    pub(crate) is_starter: bool,
    pub(crate) leader: &'static Tally,
    /// The answer is good only if the thread has not been cut again by then.
    pub(crate) cuts: u64,
}

/// The leader's side.
impl Lane {
    /// Whether guests see this frame. Only the starter's units are shared: another thread is likely to
    /// be one of the pool, and its unit its own.
    #[inline(always)]
    pub(super) fn is_heard_of(&self, frame: &ScopeFrame) -> bool {
        let is_unit = matches!(frame.scope.kind, ScopeKind::Unit { .. });
        !frame.is_in_job && (!is_unit || self.thread == self.recording.starter)
    }

    /// Whether this thread leads, and is under no host from before that.
    #[inline(always)]
    pub(super) fn leads_from_outside(&self) -> bool {
        self.recording.is_led_by(self.tally) && self.stack[0].call.is_none()
    }

    #[inline(always)]
    pub(super) fn first_placed(&self) -> Option<usize> {
        self.stack.iter().position(|frame| frame.is_placed)
    }

    /// The innermost call here that other threads may join.
    pub(crate) fn call_to_join(&mut self) -> Option<Arc<Call>> {
        let index = self.stack.iter().rposition(|it| it.is_placed && self.is_heard_of(it))?;
        self.share(index + 1)?;
        self.publish_to_call();
        self.stack[index].call.clone()
    }

    /// The same, if this thread is a deputy that is still in the pass that made it one.
    pub(crate) fn call_of_deputy(&mut self) -> Option<Arc<Call>> {
        self.stack[0].call.is_some().then(|| self.call_to_join())?
    }

    pub(crate) fn deputy(&self) -> Option<&'static Tally> {
        self.adoption.deputy
    }

    pub(crate) fn add_guest(&mut self, guest: &'static Tally) -> Option<()> {
        let guests = &mut self.adoption.guests;
        let is_known = guests.iter().any(|&known| std::ptr::eq(known, guest));
        if is_known { Some(()) } else { self.recording.room.push(guests, guest) }
    }

    /// Gives up the lead, or with a `deputy` shares it. The caller must cut the guests that it returns.
    pub(crate) fn step_aside(&mut self, deputy: Option<&'static Tally>) -> Vec<&'static Tally> {
        self.adoption.deputy = deputy;
        self.tally.stop_at_once();
        mem::take(&mut self.adoption.guests)
    }

    /// Says whether this thread has moved and has guests, which the caller must then take and cut.
    #[inline(always)]
    pub(crate) fn settle_move(&mut self) -> bool {
        let adoption = &mut self.adoption;
        if adoption.has_moved {
            // A deputy that outlasts the leader's last pass may still be handing out work.
            adoption.deputy.take_if(|_| self.stack.last().is_some_and(|top| top.is_placed));
            adoption.has_moved = !adoption.guests.is_empty();
        }
        adoption.has_moved
    }

    pub(crate) fn take_stale_guests(&mut self) -> Option<Vec<&'static Tally>> {
        mem::take(&mut self.adoption.has_moved).then(|| mem::take(&mut self.adoption.guests))
    }
}

/// The guest's side.
impl Lane {
    /// What the thread must ask before it opens the pass `name`, or with `None`, before it opens a unit
    /// or is charged for work in no pass.
    #[inline(always)]
    pub(crate) fn errand(&self, name: Option<&str>) -> Option<Errand> {
        if self.top().is_placed || self.recording.is_led_by(self.tally) {
            return None;
        }
        self.errand_of_guest(name)
    }

    fn errand_of_guest(&self, name: Option<&str>) -> Option<Errand> {
        let (is_starter, view) = (self.thread == self.recording.starter, &self.adoption.view);
        // Nothing joins a job, so leading for one would only take turns at the lead for nothing.
        let row = name.and_then(|name| self.known_rows.find(0, NodeKind::Pass, name));
        let would_lead = name.is_some() && row.is_none_or(|row| !row.has(Evidence::IsJob));
        let must_ask = match view {
            // Without memory the answer may never be a better one.
            Some(_) if self.recording.room.has_run_out() => false,
            _ if is_starter => would_lead,
            None => true,
            Some(view) => would_lead && view.call.is_none(),
        };
        let cuts = self.adoption.cuts;
        must_ask.then(|| Errand { would_lead, is_starter, leader: self.recording.leader(), cuts })
    }

    /// Takes the answer to an errand: a view, or `None` if the thread leads now.
    pub(crate) fn answer(&mut self, errand: Errand, view: Option<LeaderView>) {
        if view.is_none() || errand.cuts == self.adoption.cuts {
            self.adoption.view = view;
            self.choose_host(None, self.is_on_ground());
        }
    }

    /// Forgets its view of the leader, and has the thread ask again before its next request.
    pub(crate) fn cut(&mut self) {
        self.adoption.cuts += 1;
        self.adoption.view = None;
        if !self.top().is_placed {
            self.choose_host(None, self.is_on_ground());
        }
    }

    pub(super) fn leave_host(&mut self) {
        self.adoption.is_in_pool = false;
        self.cut();
    }

    /// Whether the caller must now ask the leader to make this thread its deputy.
    #[inline(always)]
    pub(crate) fn take_wish_to_deputise(&mut self) -> bool {
        mem::take(&mut self.adoption.wants_to_deputise)
    }

    /// Puts the ground under the call that a pass called `name` should join, or with `None`, under
    /// the one that should have the bytes in no pass. A guest that names its own unit `takes_units` of
    /// the leader's no more.
    #[inline(always)]
    pub(super) fn choose_host(&mut self, name: Option<&str>, takes_units: bool) {
        if !self.leads_from_outside() {
            self.choose_host_as_guest(name, takes_units);
        }
    }

    fn choose_host_as_guest(&mut self, name: Option<&str>, takes_units: bool) {
        let host = match (&self.adoption.view, name) {
            _ if self.stack.get(1).is_some_and(|unit| unit.is_apart) => None,
            (None, _) => {
                if self.recording.is_process && self.thread != self.recording.starter {
                    self.tally.stop_at_once();
                }
                // A unit stays with its host for as long as that is open.
                self.stack[0].call.clone().filter(|host| !takes_units && !host.is_closed())
            }
            (Some(LeaderView { call: Some(call), .. }), Some(name)) => {
                let call = Arc::clone(call);
                self.host_for_pass(&call, name).cloned()
            }
            (Some(LeaderView { call: Some(call), keeps_apart: false, .. }), None) => {
                // A plain profile adopts only what is in its scopes.
                above_jobs(call).filter(|_| self.recording.is_process || !takes_units).cloned()
            }
            _ => None,
        };
        let host = host.as_ref().and_then(|host| {
            host.lineage()
                .find(|it| it.kind == ScopeKind::Pass || (takes_units && it.is_on_starter))
        });
        self.set_host(host.filter(|host| host.place.row.depth > 0));
    }

    fn host_for_pass<'a>(&mut self, innermost: &'a Arc<Call>, name: &str) -> Option<&'a Arc<Call>> {
        let passes = || innermost.lineage().filter(|call| call.kind == ScopeKind::Pass);
        let rows = lock(&self.recording.rows);
        let child = |row: &RowNode, kind, name| rows.find(row, kind, name);
        let host = if let Some(same) = passes().filter(|call| call.place.row.is_pass(name)).last() {
            // The leader is in a pass of this name, so the guest's goes beside it.
            same.place.row.note(Evidence::IsJob);
            self.adoption.is_in_pool |= same.place.row.depth > 1;
            same.parent.as_ref()
        } else if let Some((call, row)) =
            passes().find_map(|call| Some((call, child(&call.place.row, NodeKind::Pass, name)?)))
        {
            // The leader has run this pass itself, under that call.
            row.note(Evidence::IsJob);
            self.adoption.is_in_pool = true;
            innermost.lineage().find(|inner| inner.place.row.id == call.place.row.id)
        } else if child(&self.recording.outside, NodeKind::Pass, name).is_some() {
            // The name has been seen at the top level.
            passes().last().inspect(|top| top.place.row.note(Evidence::IsContested));
            None
        } else {
            // It joins the outermost call that has adopted it before, or else the innermost.
            let has_adopted = |call: &&Arc<Call>| {
                let adopted = child(&call.place.row, NodeKind::Adopted, "");
                adopted.is_some_and(|adopted| child(adopted, NodeKind::Pass, name).is_some())
            };
            let start = above_jobs(innermost)?;
            let row = start.lineage().filter(has_adopted).last().unwrap_or(start).place.row.id;
            start.lineage().find(|call| call.place.row.id == row)
        };
        if let Some(view) = &mut self.adoption.view {
            view.keeps_apart |= host.is_none_or(|host| host.place.row.depth == 0);
        }
        host
    }

    fn set_host(&mut self, host: Option<&Arc<Call>>) -> Option<()> {
        if host.map(Arc::as_ptr) == self.stack[0].call.as_ref().map(Arc::as_ptr) {
            return Some(());
        }
        let place = match host {
            Some(host) => Place { row: self.adopted_node(host)?, ..host.place.clone() },
            None => Place::new(&self.recording.outside),
        };
        self.publish_to_call();
        self.end_outside_stretch();
        self.has_worked |= self.stack[0].has_worked();
        // Only units can be open here, and they move with the ground.
        for frame in &mut self.stack {
            frame.commit_own();
            frame.is_under_call = host.is_some() || frame.call.is_some();
        }
        if let Some(unit) = self.stack.get_mut(1) {
            unit.change_scope(|it| it.kind = ScopeKind::Unit { below_depth: place.unit_depth });
            unit.call.as_ref().inspect(|call| call.move_under(host));
        }
        for unit in &mut self.stack[1..] {
            unit.change_scope(|scope| {
                (scope.place.row, scope.place.unit_depth) = (place.row.clone(), place.row.depth);
            });
        }
        let ground = &mut self.stack[0];
        (ground.scope.place, ground.call, ground.is_adopted) =
            (place, host.cloned(), host.is_some());
        Some(())
    }

    fn adopted_node(&mut self, host: &Call) -> Option<Arc<RowNode>> {
        let row = &host.place.row;
        let node = match self.known_rows.find(row.id, NodeKind::Adopted, "") {
            _ if row.kind == NodeKind::Adopted => Arc::clone(row),
            Some(node) => Arc::clone(node),
            None => {
                let node = lock(&self.recording.rows).child(row, NodeKind::Adopted, "")?;
                self.known_rows.insert(row.id, &node);
                node
            }
        };
        if host.is_on_starter {
            node.note(Evidence::LedByStarter);
        }
        Some(node)
    }

    /// Notes the evidence about an outermost pass that has just opened.
    #[inline(always)]
    pub(super) fn note_adopted_pass(&mut self) {
        if let Some((host, view)) = self.stack[0].call.as_ref().zip(self.adoption.view.as_ref()) {
            let top = &self.stack[self.stack.len() - 1];
            top.scope.place.row.note_guest(host.ticket, self.thread);
            if self.adoption.is_in_pool {
                top.scope.place.row.note(Evidence::IsInPool);
            }
            self.adoption.wants_to_deputise = !top.is_in_job && !view.is_of_deputy;
            if !top.is_in_job {
                // It may be a cleanup, and only a shared call can keep its bytes from its host.
                self.share(self.stack.len());
            }
        }
    }

    /// A pass that outlasts the call that adopted it was not a part of that call. It gets an empty row
    /// under the nearest call that is still open, which a report takes as evidence.
    #[inline]
    pub(super) fn note_if_outlasting(&self) -> Option<()> {
        let host = self.stack[0].call.as_ref()?;
        let mut passes = host.lineage().filter(|call| call.kind == ScopeKind::Pass).peekable();
        passes.peek().filter(|innermost| innermost.is_closed())?;
        let pass = &self.stack[self.first_placed()?].scope;
        let name = Some(&pass.place.row.name).filter(|_| pass.kind == ScopeKind::Pass)?;
        let mut rows = lock(&self.recording.rows);
        let parent = match passes.find(|call| !call.is_closed()) {
            Some(call) => rows.child(&call.place.row, NodeKind::Adopted, "")?,
            None => Arc::clone(&self.recording.outside),
        };
        rows.child(&parent, NodeKind::Pass, name).map(|row| row.note_thread(self.thread))
    }
}

/// The innermost of these calls that is not in a job.
fn above_jobs(innermost: &Arc<Call>) -> Option<&Arc<Call>> {
    let is_job = |it: &&Arc<Call>| it.kind == ScopeKind::Pass && it.place.row.has(Evidence::IsJob);
    innermost.lineage().filter(is_job).last().map_or(Some(innermost), |job| job.parent.as_ref())
}
