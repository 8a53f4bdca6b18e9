//! Which tally the calling thread has.

#![forbid(unsafe_code)]

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use core::{iter, ptr};
use std::vec::Vec;

use crate::exit;
use crate::local::{is_counting, pause_counting, with_thread};
use crate::lock::{Lock, holds_a_lock};
use crate::observer::observer;
use crate::tally::{Tally, is_malloc_counted};
use crate::uncounted;

/// The starts of two lists that run through the tallies.
struct Tallies {
    newest: Option<&'static Tally>,
    spare: Option<&'static Tally>,
}

static TALLIES: Lock<Tallies> = Lock::new(Tallies { newest: None, spare: None });

std::thread_local! {
    /// The C library frees a few blocks after a thread's last destructor. Where `malloc` is counted, a
    /// tally that it took for those would never be handed on.
    pub(crate) static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
}

/// The tallies of all threads so far, running or not, newest first.
pub fn all_tallies() -> impl Iterator<Item = &'static Tally> {
    let newest = TALLIES.lock().newest;
    iter::successors(newest, |tally| tally.older.get())
}

/// How many threads have a tally, and the bytes that are live in all tallies together.
pub fn threads_and_level() -> (usize, i64) {
    all_tallies().fold((0, 0), |(threads, level), tally| {
        (threads + usize::from(tally.is_owned.load(Relaxed)), level.wrapping_add(tally.live()))
    })
}

/// The calling thread's tally, or `None` if it has none yet and cannot have one now.
#[inline(always)]
pub fn current_tally() -> Option<&'static Tally> {
    with_thread(|thread| thread.tally.get()).or_else(attach)
}

/// The tally that should count a request now, if any should.
#[inline(always)]
pub(crate) fn counting_tally() -> Option<&'static Tally> {
    let tally = if is_counting() { current_tally() } else { None }?;
    with_thread(|thread| thread.set_counting(true));
    Some(tally)
}

#[cold]
fn attach() -> Option<&'static Tally> {
    let _resume = pause_counting();
    // The thread may still own a tally, though its thread-locals were reset.
    let tally = exit::own_tally().or_else(take_tally)?;
    with_thread(|thread| thread.tally.set(Some(tally)));
    Some(tally)
}

fn take_tally() -> Option<&'static Tally> {
    if holds_a_lock() {
        return None;
    }
    // The allocator sets itself up at its first request, and its fork handlers must be older than those
    // that the lock below installs.
    let mut room = Vec::new();
    room.try_reserve_exact(1).ok()?;
    let mut tallies = TALLIES.lock();
    let tally = if let Some(spare) = tallies.spare {
        tallies.spare = spare.next_spare.lock().take();
        spare.is_owned.store(true, Relaxed);
        spare
    } else {
        room.push(Tally::new());
        let new = &room.leak()[0];
        if let Some(older) = tallies.newest.replace(new) {
            _ = new.older.set(older);
        }
        new
    };
    drop(tallies);
    exit::call_at_thread_exit(detach, tally);
    Some(tally)
}

/// Leaves the calling thread's tally to a later thread. If this one allocates again, as a late
/// destructor may, it takes a tally again.
fn detach(tally: &'static Tally) {
    // On Windows the tally may be that of a fiber which another thread is deleting.
    let is_own = |own: &Tally| ptr::eq(own, tally);
    if cfg!(windows) && !with_thread(|thread| thread.tally.get()).is_some_and(is_own) {
        return;
    }
    uncounted(|| (observer().thread_ends)(tally));
    if is_malloc_counted() {
        HAS_ENDED.set(true);
    }
    with_thread(|thread| {
        thread.tally.set(None);
        thread.set_counting(thread.is_counting());
    });
    let mut tallies = TALLIES.lock();
    tally.is_owned.store(false, Relaxed);
    *tally.next_spare.lock() = tallies.spare.replace(tally);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_whose_thread_locals_are_reset_keeps_its_tally_and_hands_it_on() {
        let reset = || with_thread(|thread| thread.tally.set(None));
        let work = move || {
            let tally = current_tally().unwrap();
            reset();
            assert!(ptr::eq(tally, current_tally().unwrap()));
            reset();
            tally
        };
        assert!(!std::thread::spawn(work).join().unwrap().is_owned.load(Relaxed));
    }
}
