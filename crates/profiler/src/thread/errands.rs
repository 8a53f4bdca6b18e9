//! The steps of adoption that need another thread's lock. They are taken with no lock held.

use regionscope_tally::{Tally, uncounted};

use super::ProfiledThread;
use super::state::ThreadState;
use crate::lane::{Errand, Lane, LeaderView};

/// Threads whose view of the profile with this id is out of date.
type StaleGuests = (u64, Vec<&'static Tally>);

impl ThreadState {
    /// What a lane must ask before it opens the pass `name`, or with `None`, before it is charged.
    #[inline(always)]
    pub(super) fn errand(&self, lane: usize, name: Option<&str>) -> Option<(u64, Errand)> {
        let lane = &self.lanes[lane];
        Some((lane.recording.id, lane.errand(name)?))
    }

    fn take_stale_guests(&mut self) -> Option<StaleGuests> {
        self.lanes.iter_mut().find_map(|lane| Some((lane.recording.id, lane.take_stale_guests()?)))
    }
}

/// Runs `work` on another thread's lane.
fn visit_lane<R>(tally: &'static Tally, id: u64, work: impl FnOnce(&mut Lane) -> R) -> Option<R> {
    ProfiledThread::of(tally)?.visit_lane(id, work)
}

/// Visiting a guest charges its bytes so far to where it thought that the leader was.
fn cut((id, guests): StaleGuests) {
    uncounted(|| guests.into_iter().for_each(|guest| _ = visit_lane(guest, id, Lane::cut)));
}

impl ProfiledThread {
    /// Like [`visit`](Self::visit), for `work` that opens or closes scopes. Before it returns, and so
    /// before the program can hand out more work, the threads that follow this one have heard of it.
    #[inline]
    pub(crate) fn change<R>(&'static self, work: impl FnOnce(&mut ThreadState) -> R) -> R {
        let mut has_stale_guests = false;
        let result = self.visit(|state| {
            let result = work(state);
            state.lanes.iter_mut().for_each(|lane| has_stale_guests |= lane.settle_move());
            result
        });
        if has_stale_guests {
            self.cut_stale_guests();
        }
        result
    }

    #[cold]
    fn cut_stale_guests(&'static self) {
        while let Some(guests) = self.visit_unread(ThreadState::take_stale_guests) {
            cut(guests);
        }
    }

    /// A visit at a stop, once the thread knows where its next bytes go. It may leave the tally unread.
    #[inline]
    pub(super) fn visit_as_guest<R>(
        &'static self,
        mut work: impl FnMut(&mut ThreadState) -> R,
    ) -> R {
        loop {
            let outcome = self.visit_unread(|state| {
                state.read_if_urgent();
                let errand = state.lane_index(None).and_then(|lane| state.errand(lane, None));
                errand.map_or_else(|| Ok(work(state)), Err)
            });
            match outcome {
                Ok(result) => return result,
                Err((id, errand)) => self.run_errand(id, errand),
            }
        }
    }

    /// Like [`change`](Self::change), for `work` that opens a scope or else returns the errand that must
    /// come first. It is then tried again.
    #[inline]
    pub(super) fn open_as_guest<R>(
        &'static self,
        mut work: impl FnMut(&mut ThreadState) -> Result<R, (u64, Errand)>,
    ) -> R {
        let wish = |lane: &mut Lane| {
            lane.take_wish_to_deputise().then(|| (lane.recording.id, lane.recording.leader()))
        };
        loop {
            let (outcome, deputy_of) =
                self.change(|state| (work(state), state.lanes.iter_mut().find_map(wish)));
            if let Some((id, leader)) = deputy_of {
                self.deputise(id, leader);
            }
            match outcome {
                Ok(result) => return result,
                Err((id, errand)) => self.run_errand(id, errand),
            }
        }
    }

    /// Asks the leader where it is, or takes the lead. If the lead has passed on meanwhile, this does
    /// nothing, and the caller finds that it has the errand still.
    #[cold]
    fn run_errand(&'static self, id: u64, errand: Errand) {
        let Some(recording) =
            self.visit_unread(|it| it.lane(id).map(|lane| lane.recording.clone()))
        else {
            return;
        };
        let (mut stale, mut deputy) = (Vec::new(), None);
        let ask = |state: &mut ThreadState| {
            if !recording.is_led_by(errand.leader) {
                return None;
            }
            let index = state.lane_index(Some(&recording));
            let Some(lane) = index.map(|index| &mut state.lanes[index]) else {
                return Some(Some(LeaderView::default()));
            };
            let call = lane.call_to_join();
            if errand.would_lead && (errand.is_starter || call.is_none()) {
                recording.hand_lead_to(self.tally);
                stale = lane.step_aside(None);
                return Some(None);
            }
            deputy = lane.deputy().filter(|&deputy| !std::ptr::eq(deputy, self.tally));
            Some(Some(LeaderView::new(lane.add_guest(self.tally).and(call), false)))
        };
        let mut answer = ProfiledThread::of(errand.leader).and_then(|leader| leader.visit(ask));
        let ask_deputy = |lane: &mut Lane| {
            let call = lane.call_of_deputy()?;
            lane.add_guest(self.tally)?;
            answer = Some(Some(LeaderView::new(Some(call), true)));
            Some(())
        };
        deputy.map(|deputy| visit_lane(deputy, id, ask_deputy));
        cut((id, stale));
        self.visit(move |state| {
            if let Some((lane, view)) = state.lane(id).zip(answer) {
                lane.answer(errand, view);
            }
            drop(recording);
        });
    }

    /// Has the leader send its guests to this thread, while its pass lasts.
    #[cold]
    fn deputise(&'static self, id: u64, leader: &'static Tally) {
        let guests = visit_lane(leader, id, |lane| lane.step_aside(Some(self.tally)));
        cut((id, guests.unwrap_or_default()));
    }
}
