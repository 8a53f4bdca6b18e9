//! The state of a thread as it nearly always is, for the few events that are frequent.
//!
//! The thread records for one profile, and nothing has asked it to look at anything. One flag stands for all
//! that. The code that takes a [`Usual`] runs with counting on, so a callee that allocates must pause it. It calls
//! next to nothing, so it saves few registers. It gives up by returning `None`. All is consistent then, and the
//! general code goes on from there.

use regionscope_tally::{Tally, TallyReader};

use super::{ThreadState, add_heap};
use crate::flow::Flow;
use crate::shared::{ProfileId, RowId};
use crate::thread::record::Record;
use crate::thread::regions::Accounts;
use crate::thread::stack::Stack;
use crate::thread::units::LargeBlock;

/// The parts of a [`ThreadState`] that those events need. All are references, so that none is loaded before its use.
pub(crate) struct Usual<'a> {
    pub(crate) tally: &'a &'static Tally,
    pub(crate) reader: &'a mut TallyReader,
    pub(crate) number: &'a u64,
    pub(crate) last_ticket: &'a mut u64,
    pub(crate) pending: &'a mut Flow,
    pub(crate) has_pending: &'a mut bool,
    pub(crate) stack: &'a mut Stack,
    pub(crate) record: &'a mut Record,
    pub(crate) process: &'a ProfileId,
    pub(crate) accounts: &'a mut Accounts,
    pub(crate) has_errands: &'a mut bool,
    pub(crate) has_moved: &'a mut bool,
    pub(crate) request: &'a mut usize,
    pub(crate) last_large: &'a Option<LargeBlock>,
}

impl ThreadState {
    #[inline(always)]
    pub(crate) fn usual(&mut self) -> Option<Usual<'_>> {
        Some(Usual {
            record: self.records.current.as_mut().filter(|_| self.is_usual)?,
            tally: &self.tally,
            reader: &mut self.reader,
            number: &self.number,
            last_ticket: &mut self.last_ticket,
            pending: &mut self.pending,
            has_pending: &mut self.has_pending,
            stack: &mut self.stack,
            process: &self.process,
            accounts: &mut self.accounts,
            has_errands: &mut self.has_errands,
            has_moved: &mut self.has_moved,
            request: &mut self.request,
            last_large: &self.last_large,
        })
    }
}

/// Gives up unless `condition` holds.
#[inline(always)]
pub(crate) fn need(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Usual<'_> {
    /// The row that holds what the thread asks for, if that is simply the innermost frame's.
    #[inline(always)]
    pub(crate) fn row(&self) -> Option<RowId> {
        let [.., frame] = &self.stack.frames[..] else { return None };
        frame.rare.is_none().then_some(frame.row)
    }

    /// Reads the tally, and gives up if the level must then be published.
    #[inline(always)]
    pub(crate) fn read_heap(&mut self) -> Option<()> {
        if self.reader.is_current(self.tally) {
            return Some(());
        }
        let change = self.reader.read(self.tally);
        self.reader.restart(self.tally);
        add_heap(self.pending, &change);
        *self.has_pending = true;
        self.record.move_heap(change.peak, change.retained);
        need(!self.record.has_level_moved_far())
    }

    /// Adds to what is pending all that the thread has done so far.
    #[inline(always)]
    pub(crate) fn read_all(&mut self) -> Option<()> {
        self.read_heap()?;
        while self.accounts.has_leases() {
            self.end_first_lease()?;
        }
        Some(())
    }
}
