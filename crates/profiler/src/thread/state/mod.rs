//! One thread's state, and charging what the thread has done to its innermost scope.

mod usual;

use std::sync::Arc;
use std::{iter, mem};

use regionscope_tally::{HeapChange, Tally, TallyReader};

pub(crate) use self::usual::{Usual, need};
use super::record::Record;
use super::records::Records;
use super::regions::Accounts;
use super::stack::Stack;
use super::units::LargeBlock;
use super::{TICKET_BITS, alarm};
use crate::flow::Flow;
use crate::shared::{ProfileId, Recording, STEP};

pub(crate) struct ThreadState {
    pub(crate) tally: &'static Tally,
    pub(crate) reader: TallyReader,
    /// No other state has the same.
    pub(crate) number: u64,
    pub(super) last_ticket: u64,
    /// What has been read, but not yet charged to a scope.
    pub(crate) pending: Flow,
    pub(super) has_pending: bool,
    /// The scopes that bytes go to, and under them the stacks that contexts have replaced, oldest first.
    pub(crate) stack: Stack,
    pub(super) hidden: Vec<Stack>,
    /// An empty stack for the next context.
    pub(super) spare_stack: Stack,
    pub(crate) records: Records,
    /// The process's profile, or 0. Its level has all that the thread does, in any profile's scope.
    pub(crate) process: ProfileId,
    /// Whether it is [`Usual`]. Then no other profile has a frame on its stack, or its bytes in a level.
    pub(super) is_usual: bool,
    pub(crate) accounts: Accounts,
    /// See [`aside`](super::aside).
    pub(crate) is_aside: bool,
    /// Whether something has changed, so that it must call `look_again` first.
    pub(super) must_look: bool,
    /// Whether another thread has the lock.
    pub(super) is_visited: bool,
    /// Whether followers must be told that it has moved, the alarm that the level has, or a batch is full.
    pub(super) has_errands: bool,
    pub(super) has_moved: bool,
    /// The size of the latest request that left the short path.
    pub(super) request: usize,
    pub(super) last_large: Option<LargeBlock>,
}

/// Adds what the heap has done to a flow.
#[inline(always)]
pub(crate) fn add_heap(flow: &mut Flow, change: &HeapChange) {
    flow.move_heap(change.peak, change.retained);
    flow.sums.heap += change.allocated;
    flow.sums.heap_requests += change.requests;
}

impl ThreadState {
    pub(super) fn new(tally: &'static Tally, number: u64) -> Self {
        Self {
            tally,
            reader: TallyReader::default(),
            number,
            last_ticket: number << TICKET_BITS,
            pending: Flow::default(),
            has_pending: false,
            stack: Stack::default(),
            hidden: Vec::new(),
            spare_stack: Stack::default(),
            records: Records::new(number),
            process: 0,
            is_usual: false,
            accounts: Accounts::new(),
            is_aside: false,
            must_look: false,
            is_visited: false,
            has_errands: false,
            has_moved: false,
            request: 0,
            last_large: None,
        }
    }

    #[inline(always)]
    pub(super) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    /// Runs `work` for another thread, which may read the tally but not restart its peak. So the
    /// thread is made to do that before it counts anything more.
    pub(crate) fn as_visitor<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.is_visited = true;
        self.look_soon();
        self.publish_if_due();
        self.finish_interrupted_leases();
        let result = work(self);
        self.is_visited = false;
        self.look_soon();
        result
    }

    /// The process's profile, if the thread has joined one.
    pub(super) fn process(&self) -> Option<&Arc<Recording>> {
        self.records.get(self.process).map(|record| &record.recording)
    }

    /// Must follow any change of the stack's frames, but for the usual ones.
    pub(super) fn find_current(&mut self) {
        let frames = &self.stack.frames;
        let profile = frames.last().map_or(0, |frame| frame.profile);
        let is_alone = !self.records.has_others() || frames.iter().all(|it| it.profile == profile);
        if self.records.current_id() != profile {
            self.records.make_current(profile);
            // Each profile samples at its own pace, and the new record may not know the thread's name.
            self.look_soon();
        }
        self.is_usual =
            is_alone && [0, profile].contains(&self.process) && !self.must_look && !self.is_aside;
    }

    /// Has the thread call `look_again` before it counts anything more.
    pub(super) fn look_soon(&mut self) {
        (self.must_look, self.is_usual) = (true, false);
        self.tally.stop_at_once();
    }

    /// The thread's own stack, and those of the contexts that it is in.
    pub(crate) fn stacks(&self) -> impl DoubleEndedIterator<Item = &Stack> {
        self.hidden.iter().chain(iter::once(&self.stack))
    }

    pub(crate) fn stacks_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Stack> {
        self.hidden.iter_mut().chain(iter::once(&mut self.stack))
    }

    /// Charges everything that the thread has done so far. It comes before each change of scope.
    pub(crate) fn settle(&mut self) {
        if self.usual().and_then(|mut usual| usual.settle()).is_none() {
            self.publish_if_due();
            self.read_all();
            if self.has_pending {
                self.charge_pending();
            }
            if let Some(record) = self.records.get(self.process).filter(|it| it.is_starter)
                && let Some(frame) = self.stack.innermost_mut(self.process)
            {
                record.recording.level.read_into(&mut frame.level);
            }
        }
        if !self.stack.units.is_empty() {
            self.settle_units();
        }
    }

    /// Adds to what is pending all that the thread has done so far.
    pub(super) fn read_all(&mut self) {
        self.read_heap();
        while self.accounts.has_leases() {
            self.end_first_lease();
        }
    }

    /// Reads the tally. This may find a new peak, so it comes before any change in who holds what.
    #[inline(always)]
    pub(super) fn read_heap(&mut self) {
        if !self.reader.is_current(self.tally) {
            self.add_heap_change();
        }
    }

    #[inline(never)]
    pub(super) fn add_heap_change(&mut self) {
        let change = &if self.is_visited {
            self.reader.read_running(self.tally)
        } else {
            let change = self.reader.read(self.tally);
            self.reader.restart(self.tally);
            change
        };
        add_heap(&mut self.pending, change);
        self.has_pending = true;
        let (peak, live) = (change.peak, change.retained);
        self.move_levels(self.records.current_id(), move |record| record.move_heap(peak, live));
    }

    /// Whether the thread's heap counts in the level of this profile.
    pub(crate) fn feeds(&self, profile: ProfileId) -> bool {
        profile == self.records.current_id() || profile == self.process
    }

    /// Makes a `change` to the level of a profile, and publishes that if it has gone far enough.
    #[inline(always)]
    pub(super) fn move_level(&mut self, profile: ProfileId, change: impl FnOnce(&mut Record)) {
        if let Some(record) = self.records.of(profile) {
            change(record);
            if record.must_publish() {
                self.publish(profile);
            }
        }
    }

    /// The same, and for the process's profile too.
    #[inline(always)]
    pub(super) fn move_levels(&mut self, profile: ProfileId, change: impl Fn(&mut Record) + Copy) {
        self.move_level(profile, change);
        self.lend_to_process(profile, change);
    }

    /// Makes a `change` to the process's level, for bytes that another profile is the `holder` of.
    #[inline(always)]
    pub(super) fn lend_to_process(&mut self, holder: ProfileId, change: impl FnOnce(&mut Record)) {
        #[cold]
        fn lend(state: &mut ThreadState, change: impl FnOnce(&mut Record)) {
            state.move_level(state.process, |record| {
                record.has_lent = true;
                change(record);
            });
        }
        if self.process != 0 && self.process != holder {
            lend(self, change);
        }
    }

    /// The usual code leaves publishing to the general code.
    #[inline(always)]
    pub(super) fn publish_if_due(&mut self) {
        self.move_level(self.records.current_id(), |_| ());
    }

    /// Adds the thread's part to the level of a profile, and to those of shared calls. That may make a new
    /// peak, so the holders must be up to date first.
    #[inline(never)]
    pub(crate) fn publish(&mut self, profile: ProfileId) {
        self.accounts.post(&mut self.records);
        let Some(record) = self.records.of(profile) else { return };
        let level = record.publish(self.stack.place(profile));
        self.has_errands |= profile == self.process && alarm::is_due(level);
        if !self.stack.calls.is_empty() {
            self.charge_pending();
            for open in &mut self.stack.calls {
                if open.unpublished.sums.live().abs() > STEP {
                    open.publish(self.number);
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn charge_pending(&mut self) {
        if let Some(record) = self.records.current.as_mut().filter(|_| !self.is_aside) {
            self.stack.charge(record, &self.pending);
            if self.records.has_others() {
                self.charge_outer_profiles();
            }
        }
        (self.pending, self.has_pending) = (Flow::default(), false);
    }

    /// A scope has all that its thread does, even inside a scope of another profile.
    #[cold]
    fn charge_outer_profiles(&mut self) {
        for record in self.records.iter_mut().skip(1) {
            if self.stack.charge(record, &self.pending).is_some() {
                record.has_lent = true;
                record.lent.add(&self.pending.sums);
            }
        }
    }

    /// Has the followers told, once the lock is free, that this thread leads from another row.
    #[inline(always)]
    pub(super) fn tell_followers(&mut self) {
        (self.has_moved, self.has_errands) = (true, true);
    }

    /// The followers that must look for the leader again, and the level and request for the alarm.
    pub(super) fn take_errands(&mut self) -> (Vec<&'static Tally>, Option<(i64, usize)>) {
        let (has_moved, has_errands) =
            (mem::take(&mut self.has_moved), mem::take(&mut self.has_errands));
        self.records.iter_mut().for_each(|it| it.batch.flush_if_full(&it.recording));
        let Some(process) = self.process().filter(|_| has_errands) else {
            return Default::default();
        };
        let followers = if has_moved { process.lead.take_followers() } else { Vec::new() };
        (followers, Some((process.level.now.get(), self.request)))
    }

    /// Drops all that the thread has of a profile that has ended.
    pub(super) fn forget_profile(&mut self, profile: ProfileId) {
        if self.records.get(profile).is_some() {
            self.settle();
            self.stacks_mut().for_each(|stack| stack.retain(|other| other != profile));
            self.records.remove(profile);
            self.process = if self.process == profile { 0 } else { self.process };
            if !self.records.has_others() {
                self.accounts.lists.most_leased = 0;
            }
            self.find_current();
        }
    }
}
