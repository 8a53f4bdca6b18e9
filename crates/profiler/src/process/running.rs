//! The one process profile that can run at a time, and how each occasion for a report reaches it.

#![cfg_attr(not(unix), allow(unused, reason = "there is no keeper to wait for"))]

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use regionscope_segment::process::at_exit;
use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::PATIENCE;
use super::output::Output;
use super::watch::{
    HOLD, IS_OVER, IS_PANIC, OVER_LIMIT, ProcessWatch, is_over_limit, note_refusal,
};
#[cfg(unix)]
use super::{keeper, signals};
use crate::shared::Recording;
use crate::thread::alarm::{ALARM, Alarm, LIMIT, MARK, NEVER};
use crate::thread::{end_profile, start_process};

/// The status of a process that its limit has stopped.
const LIMIT_STATUS: i32 = 1;

/// The same as [`PATIENCE`], in `exit`. A pager may be slow to take the report.
const PATIENCE_AT_EXIT: u32 = 60;

/// This is locked before any thread's lock. It is held while a report is made, so `fork` waits for
/// that, and its child inherits none of the locks that the standard library takes meanwhile.
static WATCH: Lock<Option<ProcessWatch>> = Lock::with_child_hook(None, |watch| {
    // A daemon must not keep its parent's pipe open.
    watch.iter_mut().for_each(|watch| watch.output.stderr.close());
});

/// Makes `recording` the process's. The caller must be inside `uncounted`.
pub(super) fn start(recording: &Arc<Recording>, prints: bool) -> Result<(), String> {
    static HAS_EXIT_HOOK: AtomicBool = AtomicBool::new(false);
    let mut watch = WATCH.lock();
    if watch.is_some() {
        let message =
            "a ProcessProfile is already running, and a process can have only one at a time";
        return Err(message.into());
    }
    let output = Output::new(&recording.options, prints)?;
    let has_output = output.wants_last_report() || recording.options.limit.is_some();
    start_process(recording);
    _ = ALARM.set(&Alarm { passed_mark, passed_limit, refused: note_refusal, reports_overflow });
    LIMIT.store(recording.options.limit.and_then(|it| it.try_into().ok()).unwrap_or(NEVER), SeqCst);
    *watch = Some(ProcessWatch::new(recording, output));
    drop(watch);
    if has_output && !HAS_EXIT_HOOK.swap(true, SeqCst) {
        at_exit!(on_exit);
    }
    #[cfg(unix)]
    if has_output && keeper::start(serve) {
        // The keeper is ready before the program goes on, and so before its heap can be in trouble.
        keeper::ask(PATIENCE, &|| false);
        signals::install();
    }
    Ok(())
}

/// Prints and saves the last report, and leaves nothing of the profile in the process.
pub(super) fn finish(recording: &Recording) {
    uncounted(|| {
        IS_PANIC.fetch_or(std::thread::panicking(), SeqCst);
        conclude(false);
        let mut watch = WATCH.lock();
        LIMIT.store(NEVER, SeqCst);
        end_profile(recording.id);
        *watch = None;
    });
}

/// This frees nothing, since a signal handler may have called `exit` from inside the allocator.
fn on_exit() {
    uncounted(|| conclude(true));
}

fn conclude(is_exit: bool) {
    IS_OVER.store(true, SeqCst);
    #[cfg(unix)]
    if keeper::is_running() {
        if is_exit {
            keeper::ask_at_the_end(PATIENCE_AT_EXIT);
        }
        // A thread that drops the profile has been stopped in no lock, so it need never give up.
        while !is_exit && !keeper::ask(PATIENCE, &|| false) {}
        signals::restore();
        keeper::stop(is_exit);
        // Another reason to end the process may have come meanwhile.
        return end_process_if_due();
    }
    serve(false);
    #[cfg(unix)]
    signals::restore();
}

/// Has the watch do what is due, and says whether it should be called again soon. The keeper does this.
/// Where there is none, the thread that wants a report does.
fn serve(is_in_allocator: bool) -> bool {
    #[cfg(unix)]
    let (fatal, handled) = if keeper::is_running() { signals::take_news() } else { (None, None) };
    #[cfg(not(unix))]
    let (fatal, handled) = (None, None);
    let mut watch = WATCH.lock();
    let Some(watch) = &mut *watch else { return false };
    // A forked child may have inherited a signal that was its parent's.
    if watch.serve(fatal, handled, is_in_allocator) && (fatal.is_some() || is_over_limit()) {
        end_process_if_due();
    }
    watch.is_alert()
}

fn passed_mark(level: i64) {
    #[cfg(unix)]
    if keeper::is_running() {
        let is_covered = || level <= HOLD.load(SeqCst);
        if is_covered() {
            MARK.store(HOLD.load(SeqCst), SeqCst);
            keeper::wake();
        } else if !keeper::ask(PATIENCE, &is_covered) {
            // The keeper is stuck. It sets the mark again if it ever gets through.
            MARK.store(NEVER, SeqCst);
        }
        return;
    }
    serve(true);
}

fn passed_limit(request: usize) {
    _ = OVER_LIMIT.compare_exchange(0, request.max(1), SeqCst, SeqCst);
    #[cfg(unix)]
    if keeper::is_running() {
        // If this thread has what the keeper waits for, it goes on, and the keeper ends the process.
        if keeper::ask(PATIENCE, &|| false) || !keeper::is_waiting_for_program() {
            exit_at_once();
        }
        return;
    }
    serve(true);
    exit_at_once();
}

fn reports_overflow() -> bool {
    #[cfg(unix)]
    return keeper::is_running() && !signals::is_on_signal_stack();
    #[cfg(not(unix))]
    false
}

fn end_process_if_due() {
    #[cfg(unix)]
    signals::die_if_due();
    if is_over_limit() {
        exit_at_once();
    }
}

/// A thread is inside the allocator, where the program's destructors and exit hooks cannot run.
fn exit_at_once() -> ! {
    #[cfg(unix)]
    // SAFETY: the call has no preconditions.
    unsafe {
        libc::_exit(LIMIT_STATUS)
    }
    #[cfg(not(unix))]
    std::process::exit(LIMIT_STATUS)
}
