//! The parts that the tests' programs are made of.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, mem, thread};

use regionscope_profiler::{ProcessProfile, pass, unit};

pub(crate) const MB: usize = 1 << 20;

/// The system's allocator, with a lock that a program can leave shut, as a signal does when it stops
/// a thread inside `malloc`.
pub(crate) struct Lockable;

pub(crate) static IS_HEAP_LOCKED: AtomicBool = AtomicBool::new(false);
static LOCKS_AT_NEXT_ROUND: AtomicBool = AtomicBool::new(false);
/// The size of the request with which the keeper starts each round.
const TRIAL: usize = 40_000;

/// Whether each call takes long, and mostly not on a processor, as on a very busy machine.
pub(crate) static IS_HEAP_SLOW: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The thread gets SIGTERM in its call of the heap with this number, counting from 1.
    pub(crate) static INTERRUPTED_CALL: Cell<u32> = const { Cell::new(0) };
}

fn wait_for_heap() {
    if INTERRUPTED_CALL.replace(INTERRUPTED_CALL.get().saturating_sub(1)) == 1 {
        // SAFETY: the call has no preconditions.
        unsafe { libc::raise(libc::SIGTERM) };
    }
    if IS_HEAP_SLOW.load(SeqCst) {
        (0..2_000_000).for_each(|step| _ = black_box(step));
        thread::sleep(Duration::from_millis(20));
    }
    while IS_HEAP_LOCKED.load(SeqCst) {
        thread::sleep(Duration::from_millis(10));
    }
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Lockable {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() == TRIAL && LOCKS_AT_NEXT_ROUND.load(SeqCst) {
            IS_HEAP_LOCKED.store(true, SeqCst);
        }
        wait_for_heap();
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        wait_for_heap();
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Locks the heap for good, at the start of one of the keeper's rounds. In the middle of a save, that would
/// leave only the save before.
pub(crate) fn lock_heap_between_saves() {
    mem::forget(black_box(Vec::<u8>::with_capacity(100 * MB)));
    LOCKS_AT_NEXT_ROUND.store(true, SeqCst);
    while !IS_HEAP_LOCKED.load(SeqCst) {
        thread::sleep(Duration::from_millis(1));
    }
}

pub(crate) fn profile() -> ProcessProfile {
    ProcessProfile::from_env().unwrap()
}

/// Takes `bytes` for good, in blocks of 16 kB.
pub(crate) fn hold(bytes: usize) {
    (0..bytes >> 14).for_each(|_| mem::forget(black_box(Vec::<u8>::with_capacity(1 << 14))));
}

/// The line of [`hold`] that allocates.
pub(crate) const HOLDING_LINE: u32 = line!() - 4;

/// Runs `rest` in the pass `optimise > inline`, on the unit `huge_function`, which has taken 8 MB by
/// then. An earlier pass has allocated more, and holds less.
pub(crate) fn growing(rest: impl FnOnce()) {
    {
        let _pass = pass("parse");
        (0..100).for_each(|_| drop(black_box(Vec::<u8>::with_capacity(MB / 4))));
        hold(MB / 4);
    }
    let _unit = unit("huge_function", 100);
    let _outer = pass("optimise");
    let _inner = pass("inline");
    hold(8 * MB);
    rest();
}

/// Tells the test how far the program is. A signal handler may call this.
pub(crate) fn say(word: &str) {
    for text in [word, "\n"] {
        // SAFETY: the bytes are readable.
        unsafe { libc::write(libc::STDOUT_FILENO, text.as_ptr().cast(), text.len()) };
    }
}

/// Says `ready`, and waits until the test resumes the program.
pub(crate) fn pause() {
    let mut input = io::stdin();
    say("ready");
    _ = io::Read::read(&mut input, &mut [0]);
}

pub(crate) fn set_limit(resource: libc::__rlimit_resource_t, limit: usize) {
    let limit = libc::rlimit { rlim_cur: limit as u64, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is readable.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// Returns the handler that was there before.
pub(crate) fn set_handler(number: i32, handler: extern "C" fn(i32)) -> libc::sighandler_t {
    // SAFETY: the function has a handler's signature.
    unsafe { libc::signal(number, handler as *const () as libc::sighandler_t) }
}
