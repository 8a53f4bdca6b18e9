//! An enabled [`Profile`](crate::Profile).
//!
//! Names, meters and loggers are users' code, which may use the profile itself. So they are called
//! here, and never while the state is borrowed.

mod open;
mod state;

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use regionscope_region::Region;
use regionscope_report::Report;
use regionscope_tally::uncounted;

use self::open::DroppedScopes;
pub use self::open::OpenScope;
pub(crate) use self::state::State;
use crate::meter::{Arena, Level};
use crate::recorder::{Closed, Ticket};
use crate::{Meter, Name, ProfileOptions, Reading, lock, logging};

pub(crate) struct Session {
    state: Owner,
    dropped: Arc<DroppedScopes>,
    /// Handles for [`OpenScope`]s, reused so that a scope changes no reference count.
    spare_handles: RefCell<Vec<Arc<DroppedScopes>>>,
    pub(crate) options: ProfileOptions,
}

#[expect(clippy::large_enum_variant, reason = "the session is boxed")]
enum Owner {
    Profile(RefCell<State>),
    /// A worker's, which [`Profiles`](crate::Profiles) can read while the worker is out.
    Lender(Arc<Mutex<State>>),
}

impl Session {
    pub(crate) fn new(options: ProfileOptions) -> Self {
        let state = State::new(&options);
        Self::with_owner(Arc::clone(&state.dropped), Owner::Profile(state.into()), options)
    }

    /// A session whose state the caller can read from any thread.
    pub(crate) fn lent(options: &ProfileOptions) -> (Self, Arc<Mutex<State>>) {
        let state = State::new(options);
        let (dropped, state) = (Arc::clone(&state.dropped), Arc::new(Mutex::new(state)));
        (Self::with_owner(dropped, Owner::Lender(Arc::clone(&state)), options.clone()), state)
    }

    fn with_owner(dropped: Arc<DroppedScopes>, state: Owner, options: ProfileOptions) -> Self {
        Self { state, dropped, spare_handles: RefCell::default(), options }
    }

    #[inline(always)]
    fn with_state<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        #[inline(never)]
        fn locked<R>(state: &Mutex<State>, work: impl FnOnce(&mut State) -> R) -> R {
            work(&mut lock(state))
        }
        uncounted(|| match &self.state {
            Owner::Profile(state) => work(state.borrow_mut().leave_short_route()),
            Owner::Lender(state) => locked(state, work),
        })
    }

    #[inline(always)]
    pub(crate) fn open(&self, meter: &(impl Meter + ?Sized), name: impl Name) -> Ticket {
        name.__read(|name| match meter.reading().0 {
            Arena::Family(region) => self.open_family(region, name),
            Arena::Foreign(level) => self.open_foreign(level, name),
        })
    }

    /// A worker's state is behind a lock, and never takes the short route.
    #[inline(always)]
    fn quickly<R>(&self, work: impl FnOnce(&mut State) -> Option<R>) -> Option<R> {
        let Owner::Profile(state) = &self.state else { return None };
        work(&mut state.borrow_mut())
    }

    fn open_family(&self, region: &Region, name: &str) -> Ticket {
        let ticket = self.quickly(|state| state.open_quickly(region, name));
        ticket.unwrap_or_else(|| self.open_with_frame(region, name))
    }

    #[inline(never)]
    fn open_with_frame(&self, region: &Region, name: &str) -> Ticket {
        self.with_state(
            #[inline(always)]
            |state| state.open(region, name),
        )
    }

    fn open_foreign(&self, level: Level, name: &str) -> Ticket {
        self.with_state(|state| state.open_foreign(level, name))
    }

    #[inline(always)]
    pub(crate) fn close(&self, ticket: Ticket, reading: Reading<'_>) {
        match reading.0 {
            Arena::Family(region) => self.close_family(ticket, region),
            Arena::Foreign(level) => self.close_foreign(ticket, level),
        }
    }

    fn close_family(&self, ticket: Ticket, region: &Region) {
        let is_deferred = self.quickly(|state| state.is_deferred(ticket).then_some(())).is_some();
        if is_deferred && !logging::may_log() {
            self.close_without_frame(ticket, region);
        } else {
            self.close_with_frame(ticket, region);
        }
    }

    #[inline(never)]
    fn close_without_frame(&self, ticket: Ticket, region: &Region) {
        if self.quickly(|state| state.close_quickly(region)).is_none() {
            self.close_with_frame(ticket, region);
        }
    }

    #[inline(never)]
    fn close_with_frame(&self, ticket: Ticket, region: &Region) {
        self.log(self.with_state(
            #[inline(always)]
            |state| state.close(ticket, region),
        ));
    }

    fn close_foreign(&self, ticket: Ticket, level: Level) {
        self.log(self.with_state(|state| state.close_foreign(ticket, level)));
    }

    #[inline(always)]
    fn log(&self, closed: Option<Closed>) {
        if logging::may_log()
            && let Some(closed) = closed
        {
            logging::log(closed, |read| self.with_state(|state| read(&mut state.recorder)));
        }
    }

    pub(crate) fn set_unit(&self, unit: Option<(&str, Option<u64>)>) {
        self.with_state(|state| state.set_unit(unit));
    }

    /// With `restart`, the next report begins where this one ends.
    pub(crate) fn report(&self, restart: bool) -> Report {
        self.with_state(|state| {
            state.record(&self.options, restart, &mut Default::default()).finish()
        })
    }

    pub(crate) fn handle(&self) -> Arc<DroppedScopes> {
        self.spare_handles.borrow_mut().pop().unwrap_or_else(|| Arc::clone(&self.dropped))
    }

    /// A scope of another profile is dropped here, which tells that profile.
    pub(crate) fn exit(&self, mut open: OpenScope, reading: Reading<'_>) {
        let is_own = |(_, handle): &mut (Ticket, _)| Arc::ptr_eq(handle, &self.dropped);
        let Some((ticket, handle)) = open.0.take_if(is_own) else { return };
        uncounted(|| {
            let mut spare = self.spare_handles.borrow_mut();
            if spare.try_reserve(1).is_ok() {
                spare.push(handle);
            }
        });
        self.close(ticket, reading);
    }
}
