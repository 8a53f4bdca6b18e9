//! The one process profile that can run at a time, and how each occasion for a report reaches it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use regionscope_segment::process::at_exit;
use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::job::{Job, PATIENCE};
use super::output::Output;
use super::watch::{self, OVER_LIMIT, ProcessWatch};
#[cfg(unix)]
use super::{keeper, signals};
use crate::shared::Recording;
use crate::thread::alarm::{ALARM, Alarm, LIMIT, MARK, NEVER};
use crate::thread::{end_profile, start_process};

/// The status of a process that its limit has stopped.
const LIMIT_STATUS: i32 = 1;

/// How long `exit` waits for the report. A pager may be slow to take it.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(60);

/// This is locked before any thread's lock. It is held while a report is made, so `fork` waits for
/// that, and its child inherits none of the locks that the standard library takes meanwhile.
static WATCH: Lock<Option<ProcessWatch>> = Lock::new(None);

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
    let has_output = output.wants_last_report();
    start_process(recording);
    _ = ALARM.set(&Alarm { passed_mark, passed_limit, refused: watch::note_refusal });
    LIMIT.store(recording.options.limit.and_then(|it| it.try_into().ok()).unwrap_or(NEVER), SeqCst);
    watch.insert(ProcessWatch::new(recording, output)).set_mark();
    drop(watch);
    if has_output && !HAS_EXIT_HOOK.swap(true, SeqCst) {
        at_exit(on_exit);
    }
    #[cfg(unix)]
    if has_output && keeper::start(perform) {
        // The keeper is ready before the program goes on, and so before its heap can be in trouble.
        keeper::ask(Job::Look, PATIENCE);
        signals::install();
    }
    Ok(())
}

/// Prints and saves the last report, and leaves nothing of the profile in the process.
pub(super) fn finish(recording: &Recording) {
    uncounted(|| {
        conclude(if std::thread::panicking() { Job::Panic } else { Job::End }, Duration::MAX);
        let mut watch = WATCH.lock();
        LIMIT.store(NEVER, SeqCst);
        end_profile(recording.id);
        *watch = None;
    });
}

/// This frees nothing, since a signal handler may have called `exit` from inside the allocator.
extern "C" fn on_exit() {
    uncounted(|| conclude(Job::Exit, PATIENCE_AT_EXIT));
}

fn conclude(job: Job, patience: Duration) {
    submit(job, patience);
    // Another thread may be waiting for this report, and its reason to end the process came first.
    if OVER_LIMIT.load(SeqCst) != 0 {
        exit_at_once();
    }
    #[cfg(unix)]
    {
        signals::restore();
        keeper::stop(if job == Job::Exit { PATIENCE / 10 } else { patience });
    }
}

/// Has a job done, and says whether that happened in time. With no keeper, this thread does it.
fn submit(job: Job, _patience: Duration) -> bool {
    #[cfg(unix)]
    if keeper::is_running() {
        return keeper::ask(job, _patience);
    }
    perform(job);
    true
}

fn perform(job: Job) {
    WATCH.lock().iter_mut().for_each(|watch| watch.perform(job));
}

fn passed_mark() {
    if !submit(Job::Look, PATIENCE) {
        // The keeper is stuck on its output. It sets the mark again if it ever gets through.
        MARK.store(NEVER, SeqCst);
    }
}

fn passed_limit(request: usize) {
    _ = OVER_LIMIT.compare_exchange(0, request.max(1), SeqCst, SeqCst);
    submit(Job::Limit, PATIENCE);
    exit_at_once();
}

/// The thread is inside the allocator, where the program's destructors and exit hooks cannot run.
fn exit_at_once() -> ! {
    #[cfg(unix)]
    // SAFETY: the call has no preconditions.
    unsafe {
        libc::_exit(LIMIT_STATUS)
    }
    #[cfg(not(unix))]
    std::process::exit(LIMIT_STATUS)
}
