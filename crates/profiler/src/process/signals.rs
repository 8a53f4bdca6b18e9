//! Gets a report out when a signal comes, and then lets the signal do what it would have done.
//!
//! A signal from outside may stop a thread inside any lock, so the handler only tells the keeper and
//! returns. The keeper reports, and raises the signal again. The handler waits for it only where the
//! program must not go on: after `abort` or `raise`, and before a handler of the program's own.
//!
//! After a stack overflow this runs on what two signal frames have left of 8 kB, so its frames are small.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::{mem, process, ptr, thread};

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGABRT, sighandler_t, siginfo_t};
use regionscope_tally::is_known_thread;
use regionscope_tally::lock::holds_a_lock;

use super::watch::{IS_PANIC, WAS_FULL};
use super::{PATIENCE, keeper, spare};

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// A handler that the program installs over ours may call ours for good. If a later profile put the same
/// function on top, the chain would be a loop. So each place in a chain has a function of its own.
static ENTRIES: [Handler; PLACES] = [entry::<0>, entry::<1>, entry::<2>, entry::<3>, entry::<4>];
const PLACES: usize = 5;

struct Caught {
    number: c_int,
    name: &'static str,
    /// The place of the running profile's handler, or of the next one's. Those before it are buried.
    place: AtomicUsize,
    /// For each place, the handler that it replaced, and whether that takes three arguments.
    replaced: [(AtomicUsize, AtomicBool); PLACES],
}

static CAUGHT: [Caught; 6] = [
    Caught::new(SIGABRT, "SIGABRT"),
    Caught::new(libc::SIGINT, "SIGINT"),
    Caught::new(libc::SIGTERM, "SIGTERM"),
    Caught::new(libc::SIGHUP, "SIGHUP"),
    Caught::new(libc::SIGQUIT, "SIGQUIT"),
    Caught::new(libc::SIGXCPU, "SIGXCPU"),
];

/// The signal that is going to end the process, and one that the program's handler is about to get, or 0.
static FATAL: AtomicI32 = AtomicI32::new(0);
static HANDLED: AtomicI32 = AtomicI32::new(0);

fn action(number: c_int) -> libc::sigaction {
    // SAFETY: all zeros are a valid action, and the call only writes to it.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(number, ptr::null(), &mut action);
        action
    }
}

/// The place whose function is the signal's handler now.
#[inline(never)]
fn place_on_top(number: c_int) -> Option<usize> {
    let handler = action(number).sa_sigaction;
    ENTRIES.iter().position(|&entry| entry as sighandler_t == handler)
}

impl Caught {
    const fn new(number: c_int, name: &'static str) -> Self {
        let replaced = [const { (AtomicUsize::new(SIG_DFL), AtomicBool::new(false)) }; PLACES];
        Self { number, name, place: AtomicUsize::new(0), replaced }
    }

    fn of(number: c_int) -> Option<&'static Self> {
        CAUGHT.iter().find(|caught| caught.number == number)
    }

    fn install(&self) {
        let (mut action, on_top) = (action(self.number), place_on_top(self.number));
        let is_default = action.sa_sigaction == SIG_DFL;
        // The first process of a container ignores the signals that it has no handler for.
        let is_ignored = action.sa_sigaction == SIG_IGN
            || is_default && process::id() == 1 && self.number != SIGABRT;
        let place = on_top.unwrap_or(if is_default { 0 } else { self.place.load(SeqCst) });
        self.place.store(place, SeqCst);
        if is_ignored || on_top.is_some() || place >= PLACES {
            return;
        }
        self.replaced[place].0.store(action.sa_sigaction, SeqCst);
        self.replaced[place].1.store(action.sa_flags & SA_SIGINFO != 0, SeqCst);
        // The program's handler keeps its own mask and flags.
        action.sa_flags = SA_SIGINFO | if is_default { libc::SA_RESTART } else { action.sa_flags };
        action.sa_sigaction = ENTRIES[place] as sighandler_t;
        // SAFETY: the handler has the signature that the flags promise, and may run at any time.
        unsafe { libc::sigaction(self.number, &action, ptr::null_mut()) };
    }

    fn restore(&self) {
        let mut action = action(self.number);
        if let Some(place) = place_on_top(self.number) {
            action.sa_sigaction = self.replaced[place].0.load(SeqCst);
            if !self.replaced[place].1.load(SeqCst) {
                action.sa_flags &= !SA_SIGINFO;
            }
            // SAFETY: this is the handler that the program had, with its own flag.
            unsafe { libc::sigaction(self.number, &action, ptr::null_mut()) };
            self.place.store(place, SeqCst);
        } else if action.sa_sigaction != SIG_IGN {
            self.place.fetch_add(1, SeqCst);
        }
    }
}

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

pub(super) fn install() {
    FATAL.store(0, SeqCst);
    IS_INSTALLED.store(true, SeqCst);
    CAUGHT.iter().for_each(Caught::install);
}

pub(super) fn restore() {
    if IS_INSTALLED.swap(false, SeqCst) {
        CAUGHT.iter().for_each(Caught::restore);
    }
}

/// The names of the signal that will end the process, and of one that was handled since the last call.
pub(super) fn take_news() -> (Option<&'static str>, Option<&'static str>) {
    let name = |number| Caught::of(number).map(|caught| caught.name);
    (name(FATAL.load(SeqCst)), name(HANDLED.swap(0, SeqCst)))
}

extern "C" fn entry<const PLACE: usize>(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(caught) = Caught::of(number) else { return };
    let (errno, handler) = (errno::errno(), caught.replaced[PLACE].0.load(SeqCst));
    // The keeper may be in a round, and free much before it looks. An overflow needs no other cause.
    if number == SIGABRT && !is_on_signal_stack() {
        WAS_FULL.store(spare::is_address_space_full(), SeqCst);
    }
    // A handler that was installed later may call this one, and the signal is then its to decide.
    if handler == SIG_DFL && place_on_top(number) == Some(PLACE) {
        // SAFETY: the system called this function, so it gave the signal's details.
        let is_from_within = !info.is_null() && unsafe { (*info).si_pid() } as u32 == process::id();
        end_process(number, is_from_within || number == SIGABRT);
        return errno::set_errno(errno);
    }
    let reports = caught.place.load(SeqCst) == PLACE && keeper::is_running();
    if reports {
        HANDLED.store(number, SeqCst);
        keeper::ask(PATIENCE, &|| !can_wait());
    }
    errno::set_errno(errno);
    if handler != SIG_DFL {
        // SAFETY: the program installed this function for this signal, with this signature.
        unsafe {
            if caught.replaced[PLACE].1.load(SeqCst) {
                mem::transmute::<sighandler_t, Handler>(handler)(number, info, context);
            } else {
                mem::transmute::<sighandler_t, extern "C" fn(c_int)>(handler)(number);
            }
        }
        if reports && number != SIGABRT && is_raised_again(number) {
            end_process(number, true);
        }
    }
}

/// A thread cannot wait for a report that needs its own lock.
fn can_wait() -> bool {
    !(is_known_thread() && holds_a_lock())
}

/// Whether the program's handler has cleaned up, and has asked for the default action after all.
#[inline(never)]
fn is_raised_again(number: c_int) -> bool {
    // SAFETY: all zeros are a valid set.
    let is_pending = unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, number) == 1
    };
    is_pending && action(number).sa_sigaction == SIG_DFL
}

/// Has the keeper report and end the process. If the thread `should_stop`, it waits for that.
fn end_process(number: c_int, should_stop: bool) {
    extern "C" fn give_up(_: c_int) {
        die_if_due();
    }
    if number == SIGABRT && is_known_thread() && thread::panicking() {
        IS_PANIC.store(true, SeqCst);
    }
    // This comes before the look at the keeper, so that a profile which is just ending cannot miss it.
    let is_first = FATAL.compare_exchange(0, number, SeqCst, SeqCst).is_ok();
    if !keeper::is_running() {
        die_of(number);
    } else if number == SIGABRT || should_stop && can_wait() {
        keeper::ask_at_the_end(PATIENCE);
        die_if_due();
    } else if is_first {
        // The keeper may get stuck on its output. But for us the process would be gone by now, so it
        // has no further use for its own alarm.
        // SAFETY: the handler may run at any time.
        unsafe {
            libc::signal(libc::SIGALRM, give_up as *const () as sighandler_t);
            libc::alarm(PATIENCE);
        }
        keeper::wake();
    }
}

/// Ends the process if a signal has been waiting for the report.
pub(super) fn die_if_due() {
    if let number @ 1.. = FATAL.load(SeqCst) {
        die_of(number);
    }
}

#[inline(never)]
fn die_of(number: c_int) {
    // SAFETY: all zeros are a valid set, and the default action runs none of the program's code.
    unsafe {
        let mut only = mem::zeroed();
        libc::sigaddset(&mut only, number);
        libc::signal(number, SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
        libc::raise(number);
    }
}

#[inline(never)]
pub(super) fn is_on_signal_stack() -> bool {
    // SAFETY: all zeros are a valid description of a stack, and the call only writes to it.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
    }
}
