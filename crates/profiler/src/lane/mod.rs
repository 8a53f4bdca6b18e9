//! One thread's part of one profile: its open scopes, and what it has not yet told the others.
//!
//! Each opening and closing of a scope, and each stop, brings a reading of the thread's tally. That
//! is charged to the innermost open scope, or else to the outside row. So every byte is charged once,
//! and the tree adds up. A lane is used only under its thread's lock.

mod adoption;
mod foreign;
mod frame;
mod known_rows;
mod leaf;
mod opening;
mod regions;
mod sampling;
mod stack;
mod timeline;
#[cfg(feature = "tracing")]
mod traced;

use std::mem;
use std::sync::Arc;

use regionscope_report::internal::Mark;
use regionscope_tally::{Flow, Movement, Tally};

use self::adoption::Adoption;
pub(crate) use self::adoption::{Errand, LeaderView};
use self::foreign::Watch;
pub(crate) use self::frame::{Position, ScopeFrame};
use self::known_rows::KnownRows;
pub(crate) use self::leaf::Leaf;
pub(crate) use self::regions::{RegionBooks, RegionSlot};
pub(crate) use self::sampling::Weight;
pub(crate) use self::stack::{Allocated, Closed, TICKET_BITS};
use self::timeline::Timeline;
use crate::recording::{Peaks, Place, Recording, STEP, ScopeKind, Unit, lock};

pub(crate) struct Lane {
    /// The outer `Arc` is this lane's own, for its samples to hold.
    #[expect(clippy::redundant_allocation, reason = "threads must not share a reference count")]
    pub(crate) recording: Arc<Arc<Recording>>,
    tally: &'static Tally,
    /// The number of the thread that has the tally now.
    thread: u64,
    /// The open scopes, outermost first. The first is the *ground*, which is always there: a visit to
    /// the outside row, or to the pass that has adopted the thread.
    stack: Vec<ScopeFrame>,
    /// What has not yet been published to the whole profile, and to the innermost shared call.
    for_whole: Flow,
    for_call: Flow,
    /// The highest peaks of the stretches between passes.
    outside_peaks: Peaks,
    known_rows: KnownRows,
    /// The bytes that have gone to overflow rows since a pass last got a row of its own for them.
    overflow_bytes: i64,
    spare_unit: Option<Arc<Unit>>,
    /// Whether the profile has seen the present thread. It then has the thread's regions counted.
    pub(crate) is_met: bool,
    /// Whether a pass on this thread has allocated.
    pub(crate) has_worked: bool,
    /// Whether the registry of `tracing` has been made ready for the thread.
    #[cfg(feature = "tracing")]
    pub(crate) has_met_spans: bool,
    adoption: Adoption,
    watches: Vec<Watch>,
    pub(crate) regions: RegionBooks,
    pub(crate) timeline: Option<Timeline>,
}

impl Lane {
    pub(crate) fn new(
        recording: &Arc<Recording>,
        tally: &'static Tally,
        thread: u64,
    ) -> Option<Self> {
        let (room, mut stack) = (&recording.room, Vec::new());
        room.push(&mut stack, ScopeFrame::ground(Place::new(&recording.outside)))?;
        Some(Self {
            recording: room.share(Arc::clone(recording))?,
            tally,
            thread,
            stack,
            for_whole: Flow::default(),
            for_call: Flow::default(),
            outside_peaks: Peaks::default(),
            known_rows: KnownRows::default(),
            overflow_bytes: 0,
            spare_unit: None,
            is_met: recording.is_process,
            has_worked: false,
            #[cfg(feature = "tracing")]
            has_met_spans: false,
            adoption: Adoption::default(),
            watches: Vec::new(),
            regions: RegionBooks::default(),
            timeline: Timeline::new(recording.options.spans),
        })
    }

    #[inline(always)]
    fn top(&self) -> &ScopeFrame {
        &self.stack[self.stack.len() - 1]
    }

    #[inline(always)]
    fn top_mut(&mut self) -> &mut ScopeFrame {
        let last = self.stack.len() - 1;
        &mut self.stack[last]
    }

    /// Whether the thread is in a scope or a context of this profile.
    #[inline]
    pub(crate) fn is_in_scope(&self) -> bool {
        self.stack.len() > 1 && !self.top().is_away
    }

    /// Whether the thread is in no scope and no context at all.
    #[inline]
    pub(crate) fn is_on_ground(&self) -> bool {
        self.stack.len() == 1
    }

    /// Whether it is charged now, if the plain profile with the id `between` has the bytes between scopes.
    #[inline(always)]
    pub(crate) fn follows(&self, between: u64) -> bool {
        self.recording.is_process
            || self.is_in_scope()
            || (self.is_on_ground() && self.recording.id == between)
    }

    /// Whether a reading that shows this `movement` cannot wait for the next scope. It can as long as
    /// it would not be published, and so could not be a new peak.
    #[inline(always)]
    pub(crate) fn is_urgent(&self, movement: Movement) -> bool {
        let pending = self.for_whole.retained();
        let whole = &self.recording.whole;
        (pending + movement.retained).abs() > STEP
            || movement.peak > STEP
            || whole.level() + pending + movement.peak > whole.peak()
            || self.needs_every_reading()
    }

    /// Charges a stretch of the thread's work to the innermost scope.
    #[inline]
    pub(crate) fn charge(&mut self, flow: &Flow) {
        if self.top().overflow_name.is_some() {
            self.note_overflow(flow.allocated());
        }
        self.charge_scope(flow);
        self.charge_whole(flow);
    }

    #[inline(always)]
    fn charge_scope(&mut self, flow: &Flow) {
        let top = self.top_mut();
        top.own.add(flow);
        top.scope.flow.extend(flow);
        self.charge_call(flow);
        if let Some(timeline) = &mut self.timeline {
            timeline.charge(flow);
        }
    }

    /// Tells the innermost shared call, if there is one.
    #[inline(always)]
    fn charge_call(&mut self, flow: &Flow) {
        if self.top().is_under_call {
            self.for_call.extend(flow);
            if self.for_call.retained().abs() > STEP || self.for_call.peak > STEP {
                self.publish_to_call();
            }
        }
    }

    /// Moves the profile's level, but no row's figures.
    #[inline(always)]
    pub(crate) fn charge_whole(&mut self, flow: &Flow) {
        self.for_whole.extend(flow);
        if self.recording.wants(&self.for_whole) {
            self.publish_to_whole();
        }
    }

    /// Charges bytes that came at some earlier time to the outside row.
    fn charge_outside(&mut self, flow: &Flow) {
        lock(&self.recording.outside.totals).own.add(flow);
        self.outside_peaks.raise(flow.into());
    }

    #[inline(never)]
    fn publish_to_whole(&mut self) {
        let flow = mem::take(&mut self.for_whole);
        let Place { row, unit, .. } = &self.top().scope.place;
        self.recording.whole.publish(&flow, row, unit.as_deref());
    }

    /// Must come before every change in which shared call is the innermost.
    fn publish_to_call(&mut self) {
        if !self.for_call.is_still() {
            let flow = mem::take(&mut self.for_call);
            let frame = self.stack.iter().rfind(|frame| frame.is_boundary());
            if let Some(ScopeFrame { call: Some(call), is_adopted, .. }) = frame {
                call.publish(&flow, *is_adopted);
            }
        }
    }

    /// Marks the innermost scope's row.
    pub(crate) fn mark(&self, mark: Mark) {
        lock(&self.top().scope.place.row.totals).marks.insert(mark);
    }

    /// Moves all that the lane has into the rows and the shared calls, where a report finds it.
    pub(crate) fn flush(&mut self) {
        self.publish_to_call();
        self.publish_to_whole();
        self.known_rows.flush();
        self.note_if_outlasting();
        self.end_outside_stretch();
        for end in 1..=self.stack.len() {
            if self.stack.get(end).is_none_or(|frame| frame.scope.kind == ScopeKind::Visit) {
                self.share(end);
            }
            self.has_worked |= self.stack[end - 1].has_worked();
            self.stack[end - 1].commit_own();
        }
        lock(&self.recording.outside.totals)
            .of_calls
            .peaks
            .raise(mem::take(&mut self.outside_peaks));
    }

    #[inline]
    fn end_outside_stretch(&mut self) {
        let ground = &mut self.stack[0];
        if ground.scope.flow.allocated() != 0 || ground.scope.flow.retained() != 0 {
            let flow = mem::take(&mut ground.scope.flow);
            if ground.call.is_none() {
                self.outside_peaks.raise((&flow).into());
            }
        }
    }

    /// Lets go of the rows that it only remembers, so that a report can start afresh without them.
    pub(crate) fn forget_rows(&mut self) {
        self.known_rows.clear();
    }

    /// Closes what an ending thread has left open, and readies the lane for the thread `next`.
    pub(crate) fn pass_on(&mut self, next: u64) {
        while self.stack.len() > 1 {
            self.remove(self.stack.len() - 1, Some(Mark::NeverClosed));
        }
        self.leave_host();
        self.publish_to_whole();
        self.watches.clear();
        self.forget_rows();
        (self.thread, self.is_met) = (next, self.recording.is_process);
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let timeline = self.timeline.as_ref().map_or(0, Timeline::heap_bytes);
        let stack = self.stack.capacity() * size_of::<ScopeFrame>();
        size_of::<Self>() + stack + self.known_rows.heap_bytes() + timeline
    }
}
