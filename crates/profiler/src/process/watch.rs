//! What is saved and printed on each occasion, while the process's profile runs and when it ends.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use regionscope_report::Report;
use regionscope_report::internal::{Cause, OpenPass, RowPath};
use regionscope_segment::process::write_stderr;
use regionscope_tally::threads_and_level;

use super::cgroup::cgroup;
use super::job::Job;
use super::output::Output;
use super::trail;
use crate::shared::{HAS_CLOCK, Recording};
use crate::snapshot::{self, Snapshot};
use crate::thread::alarm::{LIMIT, MARK, NEVER};

/// The level of the first save after the one at the start.
const FIRST_SAVE: i64 = 1 << 20;
/// The level from which a save on the way is worth the time that reading symbols takes.
const LINES_FROM: i64 = 32 << 20;
/// The level of the trail's first line.
const FIRST_LINE: i64 = 128 << 20;

const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After a look that only time has called for, the next waits this many times as long as that took.
const WAIT_PER_WORK: u32 = 200;

/// The size of the request that passed the limit, or 0.
pub(super) static OVER_LIMIT: AtomicUsize = AtomicUsize::new(0);

/// The size of the last request that the heap refused, and the [`second`] in which it did.
static REFUSED: AtomicUsize = AtomicUsize::new(0);
static REFUSED_AT: AtomicUsize = AtomicUsize::new(0);

fn second() -> usize {
    let now = HAS_CLOCK.then(|| std::time::UNIX_EPOCH.elapsed().ok()).flatten();
    now.unwrap_or_default().as_secs() as usize
}

pub(super) fn note_refusal(size: usize) {
    REFUSED_AT.store(second(), SeqCst);
    REFUSED.store(size, SeqCst);
}

/// The program may survive a refusal, so only a recent one explains an abort. The standard library
/// may print a backtrace between the two, which can take seconds.
#[cfg(unix)]
fn cause_of(signal: u8) -> Cause {
    let is_recent = second().abs_diff(REFUSED_AT.load(SeqCst)) <= 5;
    match super::signals::name(signal) {
        "SIGABRT" if is_recent => Cause::Refused { size: REFUSED.load(SeqCst) as u64 },
        "SIGABRT" => Cause::Abort,
        name => Cause::Signal { name: name.into() },
    }
}

/// A pool's workers often end in the background, and the last of them frees what they shared. That
/// would be held at the end in some runs and not in others. So this waits, for a fifth of a second
/// at most, while other threads go on ending or freeing.
fn let_threads_wind_down() {
    // On Unix, one thread has asked for the report and the keeper makes it.
    let own = if cfg!(unix) { 2 } else { 1 };
    for _ in 0..10 {
        let (threads, level) = threads_and_level();
        if threads <= own {
            break;
        }
        thread::sleep(Duration::from_millis(20));
        let (threads_now, level_now) = threads_and_level();
        if threads_now >= threads && level_now >= level {
            break;
        }
    }
}

pub(super) struct ProcessWatch {
    recording: Arc<Recording>,
    output: Output,
    /// The levels above which the file is saved again, and the trail gets another line.
    next_save: i64,
    next_line: i64,
    /// When the profile started, and when the file is next compared with it.
    clock: Option<(Instant, Instant)>,
    /// The open passes and units that the file has, or `None` if it tells of a signal.
    saved_places: Option<Vec<(RowPath, Option<String>)>>,
    has_ended: bool,
}

impl ProcessWatch {
    pub(super) fn new(recording: &Arc<Recording>, output: Output) -> Self {
        let now = output.keeps_file().then(Instant::now);
        Self {
            recording: Arc::clone(recording),
            output,
            next_save: FIRST_SAVE,
            next_line: FIRST_LINE,
            clock: now.map(|now| (now, now + SHORTEST_WAIT)),
            saved_places: Some(Vec::new()),
            has_ended: false,
        }
    }

    pub(super) fn perform(&mut self, job: Job) {
        let is_over_limit = OVER_LIMIT.load(SeqCst) != 0;
        match job {
            _ if self.has_ended => {}
            Job::Look => self.look(),
            // A thread that has passed the limit ends the process, whichever job comes first.
            Job::End | Job::Exit if !is_over_limit => self.end(None),
            Job::Panic if !is_over_limit => self.end(Some(Cause::Panic)),
            Job::Limit | Job::End | Job::Exit | Job::Panic => {
                let limit = self.recording.options.limit.unwrap_or_default();
                self.end(Some(Cause::Limit { limit, request: OVER_LIMIT.load(SeqCst) as u64 }));
            }
            #[cfg(unix)]
            Job::Fatal(signal) => self.end(Some(cause_of(signal))),
            #[cfg(unix)]
            Job::Handled(signal) => self.before_handler(cause_of(signal)),
        }
        self.set_mark();
    }

    pub(super) fn set_mark(&self) {
        let marks =
            [(self.output.keeps_file(), self.next_save), (self.output.prints(), self.next_line)];
        let marks = marks.into_iter().filter(|&(is_wanted, _)| is_wanted && !self.has_ended);
        MARK.store(marks.map(|(_, mark)| mark).min().unwrap_or(NEVER), SeqCst);
    }

    fn snapshot(&self, cut_short: Option<Cause>) -> Snapshot {
        let mut snapshot = snapshot::take(&self.recording, false);
        (snapshot.run.cut_short, snapshot.run.footprint.cgroup) = (cut_short, cgroup());
        snapshot
    }

    fn look(&mut self) {
        let level = self.recording.level.now.get();
        let has_risen = self.output.keeps_file() && level > self.next_save;
        let has_doubled = self.output.prints() && level > self.next_line;
        let clock =
            self.clock.filter(|&(_, due)| self.output.keeps_file() && Instant::now() >= due);
        if !(has_risen || has_doubled || clock.is_some()) {
            return;
        }
        let began = clock.map(|(start, _)| (start, Instant::now()));
        let snapshot = self.snapshot(Some(Cause::Running));
        let place = |open: &OpenPass| (open.path.clone(), open.unit.clone());
        let mut places = Vec::from_iter(snapshot.run.open.iter().map(place));
        places.sort();
        if has_risen || has_doubled || self.saved_places.as_ref() != Some(&places) {
            let report = if level < LINES_FROM { snapshot } else { snapshot.with_lines() }.finish();
            // If saving fails, the file still says that it is cut short, and the end will try again.
            _ = self.output.update_file(&report);
            self.saved_places = Some(places);
            self.next_save = self.next_save.max(level.saturating_add(level / 2));
            if has_doubled {
                self.leave_trail("", &report);
                self.next_line = (1_i64 << level.ilog2()).saturating_mul(2);
            }
        }
        if let Some((start, began)) = began {
            let wait = (start.elapsed() / 2).clamp(SHORTEST_WAIT, LONGEST_WAIT);
            self.clock = Some((start, Instant::now() + wait.max(began.elapsed() * WAIT_PER_WORK)));
        }
    }

    fn leave_trail(&self, occasion: &str, report: &Report) {
        write_stderr(&trail::line(occasion, report, self.recording.options.view()));
    }

    /// The program's handler may end the process with no further word, or may let it go on.
    #[cfg(unix)]
    fn before_handler(&mut self, cause: Cause) {
        let report = self.snapshot(Some(cause.clone())).with_lines().finish();
        _ = self.output.update_file(&report);
        self.saved_places = None;
        match cause {
            _ if !self.output.prints() => {}
            Cause::Signal { name } => self.leave_trail(&format!("{name} with "), &report),
            // No handler stops `abort` from ending the process.
            _ => write_stderr(&format!("{}\n", report.display(self.recording.options.view()))),
        }
    }

    fn end(&mut self, cause: Option<Cause>) {
        self.has_ended = true;
        let must_print = matches!(cause, Some(Cause::Limit { .. }));
        if !must_print {
            // No report would be left to say why the process was stopped.
            LIMIT.store(NEVER, SeqCst);
        }
        if must_print || self.output.wants_last_report() {
            if cause.is_none() {
                let_threads_wind_down();
            }
            let report = self.snapshot(cause).with_lines().finish();
            self.output.finish(&report, self.recording.options.view(), must_print);
        }
    }
}
