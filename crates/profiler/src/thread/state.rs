//! A thread's lanes, and which of them are charged for what it does.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use regionscope_tally::lock::Lock;
use regionscope_tally::{Flow, Tally, TallyReader};

use super::sampler::Sampler;
use crate::ENABLED;
use crate::lane::{Lane, Leaf, TICKET_BITS};
use crate::recording::{Recording, Room};

/// The profile that every thread joins. No thread's lock is taken while this one is held.
static PROCESS: Lock<Option<Arc<Recording>>> = Lock::new(None);

/// Its id, or 0 if there is none.
static PROCESS_ID: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub(crate) fn is_process_profiled() -> bool {
    ENABLED && PROCESS_ID.load(Relaxed) != 0
}

/// Sets the profile that threads join from now on. The caller must be inside `uncounted`.
pub(crate) fn set_process_recording(recording: Option<&Arc<Recording>>) {
    *PROCESS.lock() = recording.cloned();
    PROCESS_ID.store(recording.map_or(0, |recording| recording.id), Release);
}

pub(crate) struct ThreadState {
    pub(super) tally: &'static Tally,
    /// No other thread has had the same, not even one with this tally.
    pub(crate) number: u64,
    last_ticket: u64,
    reader: TallyReader,
    pub(crate) lanes: Vec<Lane>,
    /// The innermost pass of the only lane, while that has no frame.
    leaf: Option<Leaf>,
    /// The id of the last process profile that it joined.
    joined_process: u64,
    /// The plain profile that last opened an outermost scope here. It has the bytes between scopes.
    pub(super) last_plain: u64,
    /// The tickets of the contexts that it is in. A lane that is added meanwhile enters them too.
    contexts: Vec<u64>,
    pub(super) is_aside: bool,
    pub(super) sampler: Sampler,
}

fn next_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

impl ThreadState {
    pub(super) fn new(tally: &'static Tally) -> Self {
        let number = next_number();
        Self {
            tally,
            number,
            last_ticket: number << TICKET_BITS,
            reader: TallyReader::default(),
            lanes: Vec::new(),
            leaf: None,
            joined_process: 0,
            last_plain: 0,
            contexts: Vec::new(),
            is_aside: false,
            sampler: Sampler::new(number),
        }
    }

    #[inline]
    pub(crate) fn next_ticket(&mut self) -> u64 {
        self.last_ticket = self.last_ticket.wrapping_add(1);
        self.last_ticket
    }

    /// Opens a pass as a leaf and returns its ticket, if it can be one.
    #[inline(always)]
    pub(super) fn open_leaf(&mut self, recording: Option<&Recording>, name: &str) -> Option<u64> {
        let ticket = self.next_ticket();
        let [lane] = &mut self.lanes[..] else { return None };
        let is_own = recording.map_or(lane.recording.is_process, |it| it.id == lane.recording.id);
        if !is_own || self.is_aside || !lane.follows(self.last_plain) {
            return None;
        }
        self.leaf = Some(lane.open_leaf(ticket, name)?);
        Some(ticket)
    }

    /// Closes the pass with this ticket, if it is still a leaf.
    #[inline(always)]
    pub(super) fn close_leaf(&mut self, ticket: u64) -> Option<()> {
        let leaf = self.leaf.take_if(|leaf| leaf.ticket == ticket)?;
        self.lanes.first_mut()?.close_leaf(leaf, self.reader.read(self.tally).as_ref());
        Some(())
    }

    #[inline(always)]
    pub(super) fn unfold_leaf(&mut self) {
        if let Some(leaf) = self.leaf {
            self.leaf = None;
            self.lanes[0].unfold(leaf);
        }
    }

    /// Notes that every lane has entered the context with this ticket.
    pub(crate) fn note_entered(&mut self, ticket: u64) {
        Room::default().push(&mut self.contexts, ticket);
        self.note_other_context();
    }

    /// Notes that every lane has left it.
    pub(crate) fn note_left(&mut self, ticket: u64) {
        self.contexts.retain(|&entered| entered != ticket);
        self.note_other_context();
    }

    fn note_other_context(&self) {
        if self.lanes.iter().any(|lane| !lane.recording.is_process) {
            self.note_new_followers();
        }
    }

    /// Returns whether it was aside before.
    pub(super) fn set_aside(&mut self, is_aside: bool) -> bool {
        mem::replace(&mut self.is_aside, is_aside)
    }

    /// The lanes that are charged for what the thread does now.
    ///
    /// A plain profile sees the thread in its own scopes and contexts. It also has the bytes between
    /// them, for as long as no other plain profile uses the thread.
    #[inline(always)]
    pub(super) fn following(&mut self) -> impl Iterator<Item = &mut Lane> {
        let is_plain_in_scope = |lane: &Lane| !lane.recording.is_process && lane.is_in_scope();
        let is_taken = self.lanes.len() > 1 && self.lanes.iter().any(is_plain_in_scope);
        let between = if is_taken { 0 } else { self.last_plain };
        self.lanes.iter_mut().filter(move |lane| lane.follows(between))
    }

    /// Charges what the thread has done since the last reading.
    #[inline]
    pub(super) fn read(&mut self) {
        if let Some(flow) = self.reader.read(self.tally) {
            self.charge(&flow);
        }
    }

    /// The same, but only if some profile has to know at once. Most stops are for a sample at a level
    /// that has hardly moved.
    #[inline(always)]
    pub(super) fn read_if_urgent(&mut self) {
        let movement = self.reader.peek(self.tally);
        if self.lanes.iter().any(|lane| lane.is_urgent(movement)) {
            self.read();
        }
    }

    #[inline(never)]
    fn charge(&mut self, flow: &Flow) {
        let is_aside = self.is_aside;
        if let [only] = &mut self.lanes[..]
            && !is_aside
            && only.is_in_scope()
        {
            return only.charge(flow);
        }
        for lane in self.following() {
            if is_aside { lane.charge_whole(flow) } else { lane.charge(flow) }
        }
    }

    /// The lane of the profile with this id.
    #[inline]
    pub(super) fn lane(&mut self, id: u64) -> Option<&mut Lane> {
        self.lanes.iter_mut().find(|lane| lane.recording.id == id)
    }

    /// The index of the lane of a profile, or with `None`, of the process's.
    #[inline]
    pub(crate) fn lane_index(&mut self, recording: Option<&Arc<Recording>>) -> Option<usize> {
        match recording {
            None => self.lanes.iter().position(|lane| lane.recording.is_process),
            Some(recording) => {
                let known = self.lanes.iter().position(|lane| lane.recording.id == recording.id);
                known.or_else(|| self.add_lane(recording))
            }
        }
    }

    #[cold]
    fn add_lane(&mut self, recording: &Arc<Recording>) -> Option<usize> {
        let recording = Some(recording).filter(|recording| !recording.has_ended.load(Relaxed))?;
        if self.lanes.is_empty() {
            // The same work on the thread that makes a profile then gives the same estimates.
            self.sampler =
                Sampler::new(if recording.starter == self.number { 0 } else { self.number });
        }
        let mut lane = Lane::new(recording, self.tally, self.number)?;
        self.contexts.iter().try_for_each(|&ticket| lane.enter(ticket, None))?;
        recording.room.push(&mut self.lanes, lane)?;
        self.note_new_followers();
        Some(self.lanes.len() - 1)
    }

    pub(super) fn remove_lane(&mut self, id: u64) {
        if let Some(index) = self.lanes.iter().position(|lane| lane.recording.id == id) {
            // Another profile may have the thread's bytes from here on, but must not get earlier ones.
            self.read();
            self.lanes.remove(index);
            self.note_new_followers();
        }
    }

    /// Must follow each change in which lanes are charged.
    pub(super) fn note_new_followers(&self) {
        // The regions of the thread that made a profile are counted before it opens a scope, so that
        // its first pass misses none of them. They have a lower stamp until then, and so show the
        // profile what they hold.
        let stamp = |lane: &Lane| match lane.is_met {
            true => Some(lane.recording.id),
            false => (lane.recording.starter == self.number).then(|| lane.recording.id - 1),
        };
        let mut counted = self.lanes.iter().filter(|lane| stamp(lane).is_some());
        let has_census = counted.any(|lane| lane.recording.options.census);
        self.tally.count_regions_for(self.lanes.iter().filter_map(stamp).max(), has_census);
        self.tally.stop_at_once();
    }

    /// Joins a process profile that is starting, and returns the heap bytes that were live before it.
    pub(crate) fn join_process(&mut self, recording: &Arc<Recording>, seed: u64) -> i64 {
        if self.lane_index(Some(recording)).is_some() {
            self.joined_process = recording.id;
        }
        self.sampler = Sampler::new(seed);
        self.reader.live_on_heap()
    }

    /// A thread that the running profile has not met is younger than it, so all its bytes count.
    #[inline(always)]
    pub(super) fn join_running_process(&mut self) {
        #[cold]
        fn join(state: &mut ThreadState) {
            let recording = PROCESS.lock().clone();
            recording.map(|recording| state.join_process(&recording, state.number));
        }
        if PROCESS_ID.load(Acquire) > self.joined_process {
            join(self);
        }
    }

    /// Closes what the ending thread has left open, so that the next one starts afresh.
    pub(super) fn pass_on(&mut self) {
        self.number = next_number();
        self.last_ticket = self.number << TICKET_BITS;
        self.lanes.iter_mut().for_each(|lane| lane.pass_on(self.number));
        self.contexts.clear();
        (self.last_plain, self.is_aside) = (0, false);
        self.note_new_followers();
    }
}
