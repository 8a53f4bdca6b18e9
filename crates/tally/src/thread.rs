//! Which tally the calling thread has.

#![forbid(unsafe_code)]

use core::cell::Cell;
use core::iter;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::OnceLock;
use std::vec::Vec;

use crate::tally::add_uncharged;
use crate::{Tally, exit, uncounted};

/// What becomes of a thread's requests.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Counted,
    /// regionscope's own code is running, which frees what it allocates in this mode too.
    Uncounted,
    /// The program's code is running on regionscope's behalf, and may free its blocks at any time.
    Uncharged,
}

pub(crate) struct Thread {
    pub(crate) tally: Cell<Option<&'static Tally>>,
    mode: Cell<Mode>,
    /// `None`, or the tally while requests are counted. A request then needs only this one field.
    ready: Cell<Option<&'static Tally>>,
}

std::thread_local! {
    /// It has a constant initialiser and no destructor, so an allocator can use it at any time.
    pub(crate) static THREAD: Thread = const {
        Thread { tally: Cell::new(None), mode: Cell::new(Mode::Counted), ready: Cell::new(None) }
    };
}

/// Sets the calling thread's mode, and returns the old one.
#[inline(always)]
pub(crate) fn replace_mode(mode: Mode) -> Mode {
    THREAD.with(|thread| {
        thread.ready.set(thread.tally.get().filter(|_| mode == Mode::Counted));
        thread.mode.replace(mode)
    })
}

fn mode() -> Mode {
    THREAD.with(|thread| thread.mode.get())
}

fn set_tally(tally: Option<&'static Tally>) {
    THREAD.with(|thread| thread.tally.set(tally));
    replace_mode(mode());
}

/// The start of the list of all tallies, which only grows.
static FIRST: OnceLock<&'static Tally> = OnceLock::new();

static IS_HEAP_COUNTED: AtomicBool = AtomicBool::new(false);

/// Whether `Heap` is the global allocator. It is known once anything has been allocated inside
/// [`uncounted`], as happens when a profile is made.
pub fn is_heap_counted() -> bool {
    IS_HEAP_COUNTED.load(Relaxed)
}

/// The tallies of all threads, running or not.
pub fn all_tallies() -> impl Iterator<Item = &'static Tally> {
    iter::successors(FIRST.get().copied(), |tally| tally.next.get().copied())
}

/// The calling thread's tally, or `None` if it has none yet and there is no memory for one.
#[inline(always)]
pub fn current_tally() -> Option<&'static Tally> {
    THREAD.with(|thread| thread.tally.get()).or_else(attach)
}

/// The tally that should count a request now, if any should.
#[inline(always)]
pub(crate) fn counting_tally() -> Option<&'static Tally> {
    tally_if_ready().or_else(attach_if_counted)
}

/// Like [`counting_tally`], but `None` if the thread has no tally yet.
#[inline(always)]
pub(crate) fn tally_if_ready() -> Option<&'static Tally> {
    THREAD.with(|thread| thread.ready.get())
}

#[cold]
fn attach_if_counted() -> Option<&'static Tally> {
    if mode() == Mode::Counted { current_tally() } else { None }
}

/// Calls `count` with the tally that should count a block going from `old` bytes to `new`, if any
/// should.
#[inline(always)]
pub(crate) fn count_heap(old: usize, new: usize, count: impl FnOnce(&'static Tally)) {
    match counting_tally() {
        Some(tally) => count(tally),
        None => note_without_tally(old, new),
    }
}

#[cold]
fn note_without_tally(old: usize, new: usize) {
    if !is_heap_counted() {
        IS_HEAP_COUNTED.store(true, Relaxed);
    }
    if mode() == Mode::Uncharged {
        add_uncharged(new as i64 - old as i64);
    }
}

#[cold]
fn attach() -> Option<&'static Tally> {
    let tally = exit::tally_awaiting_exit().or_else(|| uncounted(take_tally))?;
    set_tally(Some(tally));
    Some(tally)
}

fn take_tally() -> Option<&'static Tally> {
    let mut unowned = all_tallies().filter(|tally| !tally.is_owned.load(Relaxed));
    let tally = unowned.find(|tally| !tally.is_owned.swap(true, Acquire)).or_else(new_tally)?;
    exit::call_detach_at_thread_exit(tally);
    Some(tally)
}

fn new_tally() -> Option<&'static Tally> {
    let mut room = Vec::new();
    room.try_reserve_exact(1).ok()?;
    room.push(Tally::default());
    let tally = &room.leak()[0];
    tally.is_owned.store(true, Relaxed);
    let mut link = &FIRST;
    while link.set(tally).is_err() {
        link = &link.get()?.next;
    }
    Some(tally)
}

/// Leaves the calling thread's tally to a later thread. If this one allocates again, as a late
/// destructor may, it takes a tally again.
#[cfg_attr(not(any(unix, windows)), expect(dead_code, reason = "no exit is reported here"))]
pub(crate) fn detach(tally: &'static Tally) {
    set_tally(None);
    tally.share_level();
    tally.generation.add(1);
    tally.is_owned.store(false, Release);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_whose_thread_locals_are_reset_keeps_its_tally_and_hands_it_on() {
        let work = || {
            let tally = current_tally().unwrap();
            set_tally(None);
            assert!(core::ptr::eq(tally, current_tally().unwrap()));
            set_tally(None);
            (tally, tally.generation())
        };
        let (tally, generation) = std::thread::spawn(work).join().unwrap();
        assert_eq!(tally.generation(), generation + 1);
    }
}
