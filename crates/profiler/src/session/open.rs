//! The scope that borrows nothing, and how its profile learns that it was dropped.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use regionscope_report::Mark;
use regionscope_tally::uncounted;

use crate::recorder::{Recorder, Ticket};
use crate::{ENABLED, lock};

/// A scope opened by [`Profile::enter`](crate::Profile::enter), to be given to
/// [`Profile::exit`](crate::Profile::exit).
///
/// If it is dropped instead, as by `?` or a panic, the profile closes the scope at the next scope
/// boundary, and marks its row.
#[derive(Debug)]
#[must_use = "give this to `Profile::exit`"]
pub struct OpenScope(pub(crate) Option<(Ticket, Arc<DroppedScopes>)>);

impl Drop for OpenScope {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some((ticket, dropped)) = self.0.take() {
            DroppedScopes::add(dropped, ticket);
        }
    }
}

/// The scopes of one profile that were dropped without an exit.
#[derive(Debug)]
pub(crate) struct DroppedScopes {
    is_any: AtomicBool,
    scopes: Mutex<Vec<(Ticket, Mark)>>,
}

impl DroppedScopes {
    /// A scope may be dropped because memory has run out, so there is room for some from the start.
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { is_any: AtomicBool::new(false), scopes: Vec::with_capacity(16).into() })
    }

    /// If there is no room to note the scope, it stays open until one around it closes.
    #[cold]
    fn add(this: Arc<Self>, ticket: Ticket) {
        let mark = if thread::panicking() { Mark::Unwound } else { Mark::NeverClosed };
        uncounted(move || {
            let this = this;
            let mut scopes = lock(&this.scopes);
            if scopes.try_reserve(1).is_ok() {
                scopes.push((ticket, mark));
                this.is_any.store(true, Relaxed);
            }
        });
    }

    #[inline]
    pub(super) fn is_any(&self) -> bool {
        self.is_any.load(Relaxed)
    }

    /// Closes them in `recorder`, innermost first, and with `forget` removes them from this list.
    #[cold]
    pub(super) fn close_in(&self, recorder: &mut Recorder, forget: bool) {
        let mut scopes = lock(&self.scopes);
        scopes.sort_unstable();
        scopes.iter().rev().for_each(|&(ticket, mark)| recorder.abandon(ticket, mark));
        if forget {
            scopes.clear();
            self.is_any.store(false, Relaxed);
        }
    }
}
