//! The scope that borrows nothing, and how its profile learns that it was dropped.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use regionscope_report::Mark;

use crate::ENABLED;
use crate::recorder::Ticket;

/// A scope opened by [`Profile::enter`](crate::Profile::enter), to be given to
/// [`Profile::exit`](crate::Profile::exit).
///
/// If it is dropped instead, as by `?` or a panic, the profile closes the scope at the next scope
/// boundary, and marks its row.
#[derive(Debug)]
#[must_use = "give this to `Profile::exit`"]
pub struct OpenScope(pub(crate) Option<(Ticket, Arc<Mailbox>)>);

impl Drop for OpenScope {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some((ticket, mailbox)) = &self.0 {
            mailbox.post(*ticket);
        }
    }
}

/// The scopes of one profile that were dropped without an exit.
#[derive(Debug, Default)]
pub(crate) struct Mailbox {
    has_mail: AtomicBool,
    dropped: Mutex<Vec<(Ticket, Mark)>>,
}

impl Mailbox {
    #[cold]
    fn post(&self, ticket: Ticket) {
        let mark = if thread::panicking() { Mark::Unwound } else { Mark::NeverClosed };
        self.dropped().push((ticket, mark));
        self.has_mail.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    pub(crate) fn peek(&self) -> Vec<(Ticket, Mark)> {
        self.dropped().clone()
    }

    fn dropped(&self) -> MutexGuard<'_, Vec<(Ticket, Mark)>> {
        self.dropped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn collect(&self) -> Vec<(Ticket, Mark)> {
        self.has_mail.store(false, Relaxed);
        mem::take(&mut self.dropped())
    }
}
