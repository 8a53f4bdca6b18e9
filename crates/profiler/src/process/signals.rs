//! Gets a report out when a signal comes, and then lets the signal do what it would have done.
//!
//! The handler only asks the keeper and waits. All that it calls is async-signal-safe.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::time::Duration;
use std::{mem, process, ptr, thread};

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGABRT, sighandler_t, siginfo_t};

use regionscope_tally::lock::holds_a_lock;

use super::job::{Job, PATIENCE};
use super::keeper;

/// A signal, and what the program had it do before the profile started.
struct Caught {
    number: c_int,
    name: &'static str,
    handler: AtomicUsize,
    takes_info: AtomicBool,
    /// Whether our handler is installed, or is still called by one that was installed over it.
    is_in_chain: AtomicBool,
}

static CAUGHT: [Caught; 4] = [
    Caught::new(libc::SIGINT, "SIGINT"),
    Caught::new(libc::SIGTERM, "SIGTERM"),
    Caught::new(libc::SIGHUP, "SIGHUP"),
    Caught::new(SIGABRT, "SIGABRT"),
];

/// The signal that is going to end the process, or 0.
static FATAL: AtomicI32 = AtomicI32::new(0);

fn ours() -> sighandler_t {
    on_signal as *const () as sighandler_t
}

fn action(number: c_int) -> libc::sigaction {
    // SAFETY: all zeros are a valid action, and the call only writes to it.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(number, ptr::null(), &mut action);
        action
    }
}

impl Caught {
    const fn new(number: c_int, name: &'static str) -> Self {
        let (handler, is_in_chain) = (AtomicUsize::new(SIG_DFL), AtomicBool::new(false));
        Self { number, name, handler, takes_info: AtomicBool::new(false), is_in_chain }
    }

    fn install(&self) {
        let mut action = action(self.number);
        let is_default = action.sa_sigaction == SIG_DFL;
        // The first process of a container ignores the signals that it has no handler for.
        let is_ignored = action.sa_sigaction == SIG_IGN
            || is_default && process::id() == 1 && self.number != SIGABRT;
        // A second place in one chain would make it a loop.
        if is_ignored || self.is_in_chain.swap(true, SeqCst) && !is_default {
            return;
        }
        self.handler.store(action.sa_sigaction, SeqCst);
        self.takes_info.store(action.sa_flags & SA_SIGINFO != 0, SeqCst);
        // The program's handler keeps its own mask and flags.
        if is_default {
            action.sa_flags = libc::SA_RESTART;
        }
        (action.sa_sigaction, action.sa_flags) = (ours(), action.sa_flags | SA_SIGINFO);
        // SAFETY: the handler has the signature that the flags promise, and may run at any time.
        unsafe { libc::sigaction(self.number, &action, ptr::null_mut()) };
    }

    fn restore(&self) {
        let mut action = action(self.number);
        if action.sa_sigaction == ours() {
            action.sa_sigaction = self.handler.load(SeqCst);
            if !self.takes_info.load(SeqCst) {
                action.sa_flags &= !SA_SIGINFO;
            }
            // SAFETY: this is the handler that the program had, with its own flag.
            unsafe { libc::sigaction(self.number, &action, ptr::null_mut()) };
            self.is_in_chain.store(false, SeqCst);
        }
    }
}

pub(super) fn install() {
    CAUGHT.iter().for_each(Caught::install);
}

/// Takes our handlers away. If a signal was waiting for the report, it ends the process now.
pub(super) fn restore() {
    CAUGHT.iter().for_each(Caught::restore);
    if let number @ 1.. = FATAL.load(SeqCst)
        && keeper::is_running()
    {
        die_of(number);
    }
}

pub(super) fn name(number: u8) -> &'static str {
    CAUGHT
        .iter()
        .find(|caught| caught.number == c_int::from(number))
        .map_or("", |caught| caught.name)
}

extern "C" fn on_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(caught) = CAUGHT.iter().find(|caught| caught.number == number) else { return };
    let (errno, handler) = (errno::errno(), caught.handler.load(SeqCst));
    // A handler that was installed later may call this one, and the signal is then its to decide.
    if handler == SIG_DFL && action(number).sa_sigaction == ours() {
        end_process(number);
        return errno::set_errno(errno);
    }
    // This thread cannot wait for a report that needs its own lock.
    let patience = if holds_a_lock() { Duration::ZERO } else { PATIENCE };
    ask(Job::Handled(number as u8), patience);
    errno::set_errno(errno);
    if handler != SIG_DFL {
        // SAFETY: the program installed this function for this signal, with this signature.
        unsafe {
            if caught.takes_info.load(SeqCst) {
                let handler: extern "C" fn(c_int, *mut siginfo_t, *mut c_void) =
                    mem::transmute(handler);
                handler(number, info, context);
            } else {
                mem::transmute::<sighandler_t, extern "C" fn(c_int)>(handler)(number);
            }
        }
        if number != SIGABRT && is_raised_again(number) {
            ask(Job::Fatal(number as u8), patience);
        }
    }
}

fn ask(job: Job, patience: Duration) {
    if keeper::is_running() {
        keeper::ask(job, patience);
    }
}

/// Whether the program's handler has cleaned up, and has asked for the default action after all.
fn is_raised_again(number: c_int) -> bool {
    // SAFETY: all zeros are a valid set.
    let is_pending = unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, number) == 1
    };
    is_pending && action(number).sa_sigaction == SIG_DFL
}

/// Has the report made and ends the process, unless the signal is put off for a moment.
fn end_process(number: c_int) {
    if keeper::is_running() {
        FATAL.store(number, SeqCst);
        if !holds_a_lock() {
            let is_panic = number == SIGABRT && thread::panicking();
            keeper::ask(if is_panic { Job::Panic } else { Job::Fatal(number as u8) }, PATIENCE);
        }
    }
    die_of(number);
}

fn die_of(number: c_int) {
    // SAFETY: all zeros are a valid set, and the default action runs none of the program's code.
    unsafe {
        let mut only = mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, number);
        libc::signal(number, SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
        libc::raise(number);
    }
}
