//! Where the leader is, for the threads that follow it.

use std::mem;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use regionscope_tally::Tally;
use regionscope_tally::lock::InnerLock;

use super::room::Room;
use super::rows::{OUTSIDE, RowId};

/// A leader stores its row and then looks for followers. A follower lists itself and then loads the
/// row. So either the follower sees the new row, or the leader sees the follower and makes it look again.
///
/// The leader writes here at each scope, so this shares no cache line with what other threads read.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Lead {
    /// The innermost pass of the thread that started the profile.
    pass: AtomicU32,
    /// The phase that opened last of those that are open, and whether any has ever opened.
    phase: AtomicU32,
    has_phases: AtomicBool,
    has_followers: AtomicBool,
    /// Each open phase's ticket and row, oldest first.
    phases: InnerLock<Vec<(u64, RowId)>>,
    followers: InnerLock<Vec<&'static Tally>>,
}

impl Lead {
    /// The row that other threads' work goes under.
    #[inline]
    pub(crate) fn row(&self) -> RowId {
        if self.has_phases.load(SeqCst) { self.phase.load(SeqCst) } else { self.pass.load(SeqCst) }
    }

    /// The row of the newest open phase, or the outside row if none is open.
    pub(crate) fn phase(&self) -> RowId {
        self.phase.load(SeqCst)
    }

    /// The row that another thread's outermost phase goes under. Unlike [`row`](Self::row), it is the
    /// same for the first phase of a run and for the next.
    pub(crate) fn row_around_phase(&self) -> RowId {
        Some(self.phase.load(SeqCst))
            .filter(|&row| row != OUTSIDE)
            .unwrap_or(self.pass.load(SeqCst))
    }

    /// The thread that started the profile is now in `row`. Says whether followers must be told.
    #[inline(always)]
    pub(crate) fn set_pass(&self, row: RowId) -> bool {
        self.pass.store(row, SeqCst);
        self.has_followers.load(SeqCst) && !self.has_phases.load(SeqCst)
    }

    /// Opens the phase with this ticket in a `row`, or with `None` closes it. Followers must be told.
    pub(crate) fn set_phase(&self, ticket: u64, row: Option<RowId>, room: &Room) {
        let mut phases = self.phases.lock();
        phases.retain(|phase| phase.0 != ticket);
        if let Some(row) = row {
            room.push(&mut phases, (ticket, row));
        }
        self.phase.store(phases.last().map_or(OUTSIDE, |phase| phase.1), SeqCst);
        self.has_phases.store(true, SeqCst);
    }

    /// Has the thread with this tally told when the leader next moves. Says whether there was room.
    pub(crate) fn add_follower(&self, tally: &'static Tally, room: &Room) -> bool {
        let mut followers = self.followers.lock();
        self.has_followers.store(true, SeqCst);
        room.push(&mut followers, tally).is_some()
    }

    pub(crate) fn take_followers(&self) -> Vec<&'static Tally> {
        let mut followers = self.followers.lock();
        self.has_followers.store(false, SeqCst);
        mem::take(&mut followers)
    }
}
