//! Which tally the calling thread has, and counting in it.

#![forbid(unsafe_code)]

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::{iter, ptr};
use std::vec::Vec;

use once_cell::race::OnceRef;

use crate::event::{Origin, Request};
use crate::exit;
use crate::local::with_thread;
use crate::observer::{Observer, observer, observer_at_stop};
use crate::tally::Tally;

/// Stops the counting until the result is dropped.
#[inline(always)]
pub fn pause_counting() -> impl Drop {
    let was_counting = with_thread(|thread| thread.set_counting(false));
    scopeguard::guard(was_counting, |was| _ = with_thread(|thread| thread.set_counting(was)))
}

fn set_tally(tally: Option<&'static Tally>) {
    with_thread(|thread| {
        thread.tally.set(tally);
        thread.set_counting(thread.is_counting.get());
    });
}

/// The start of the list of all tallies, which only grows.
static FIRST: OnceRef<'static, Tally> = OnceRef::new();

/// The tallies of all threads, running or not.
pub fn all_tallies() -> impl Iterator<Item = &'static Tally> {
    iter::successors(FIRST.get(), |tally| tally.next.get())
}

/// How many threads have a tally, and the bytes that are live in all tallies together.
pub fn threads_and_level() -> (usize, i64) {
    all_tallies().fold((0, 0), |(threads, level), tally| {
        let live = tally.heap.live().wrapping_add(tally.regions.live());
        (threads + usize::from(tally.is_owned.load(Relaxed)), level.wrapping_add(live))
    })
}

/// The calling thread's tally, or `None` if it has none yet and there is no memory for one.
#[inline(always)]
pub fn current_tally() -> Option<&'static Tally> {
    with_thread(|thread| thread.tally.get()).or_else(attach)
}

/// The tally that should count a request now, if any should.
#[inline]
pub(crate) fn counting_tally() -> Option<&'static Tally> {
    with_thread(|thread| thread.is_counting.get()).then(current_tally)?
}

/// Counts a heap request that has left the short path. The ABI turns a panic in the profiler into an
/// abort, since an allocator must not unwind.
pub(crate) extern "C" fn count_at_stop(request: &Request) {
    let Some(tally) = counting_tally() else { return };
    let _resume = pause_counting();
    match observer_at_stop(tally) {
        Some(observer) => (observer.heap_request)(tally, request),
        None => tally.count(request),
    }
}

/// The same for a free. It has the block's `address` if that may have been sampled.
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
pub(crate) extern "C" fn count_free_at_stop(origin: Origin, size: usize, address: Option<usize>) {
    let Some(tally) = counting_tally() else { return };
    let _resume = pause_counting();
    match observer_at_stop(tally) {
        Some(observer) => (observer.free)(tally, origin, size, address),
        None => tally.count_free(origin, size),
    }
}

/// Tells the profiler of something, unless regionscope's own code is running. Nothing may unwind.
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
pub(crate) extern "C" fn tell_observer(tell: &dyn Fn(&Observer, &'static Tally)) {
    if let Some((tally, observer)) = counting_tally().zip(observer()) {
        let _resume = pause_counting();
        tell(observer, tally);
    }
}

#[cold]
fn attach() -> Option<&'static Tally> {
    let _resume = pause_counting();
    #[cfg(unix)]
    crate::lock::fork::install_handlers();
    // The thread may still own a tally, though its thread-locals were reset.
    let tally = tally_at(exit::own_address()).or_else(take_tally)?;
    set_tally(Some(tally));
    Some(tally)
}

fn tally_at(address: usize) -> Option<&'static Tally> {
    all_tallies().find(|&tally| ptr::from_ref(tally).addr() == address)
}

fn take_tally() -> Option<&'static Tally> {
    let mut unowned = all_tallies().filter(|tally| !tally.is_owned.load(Relaxed));
    let tally = unowned.find(|tally| !tally.is_owned.swap(true, Acquire)).or_else(new_tally)?;
    exit::call_at_thread_exit(detach, ptr::from_ref(tally).addr());
    Some(tally)
}

fn new_tally() -> Option<&'static Tally> {
    let mut room = Vec::new();
    room.try_reserve_exact(1).ok()?;
    room.push(Tally::new());
    let tally = &room.leak()[0];
    let mut link = &FIRST;
    while link.set(tally).is_err() {
        link = &link.get()?.next;
    }
    Some(tally)
}

/// Leaves the calling thread's tally to a later thread. If this one allocates again, as a late
/// destructor may, it takes a tally again.
fn detach(address: usize) {
    // On Windows the address may be from a fiber that another thread is deleting.
    let own =
        if cfg!(windows) { with_thread(|thread| thread.tally.get()) } else { tally_at(address) };
    let Some(tally) = own else { return };
    if let Some(observer) = observer() {
        let _resume = pause_counting();
        (observer.thread_ends)(tally);
    }
    set_tally(None);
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
            tally
        };
        assert!(!std::thread::spawn(work).join().unwrap().is_owned.load(Relaxed));
    }
}
