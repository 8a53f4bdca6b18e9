//! What is saved and printed while the process's profile runs, and when it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use memmap2::MmapMut;
use regionscope_report::Report;
use regionscope_report::internal::{Cause, Notice, OpenPass, RowPath};
use regionscope_tally::threads_and_level;

use super::cgroup::cgroup;
use super::output::Output;
use super::{spare, trail};
use crate::shared::{HAS_CLOCK, Recording};
use crate::snapshot::{self, Snapshot};
use crate::thread::alarm::{LIMIT, MARK, NEVER};
use crate::thread::stop_all;

/// The level of the first save after the one at the start.
const FIRST_SAVE: i64 = 1 << 20;
/// The counted bytes from which a save that threads may wait for is worth the time that reading symbols takes.
const LINES_FROM: i64 = 32 << 20;
/// The level of the trail's first line.
const FIRST_LINE: i64 = 128 << 20;
/// The file is out of date once the level has moved by this much.
const NOTABLE_MOVE: u64 = 128 << 10;
/// While resident memory is within this of the counted bytes, those are followed, since they repeat.
const NEAR: i64 = 16 << 20;
/// Resident memory is likely to rise again in this many rounds after a rise.
const ALERT_ROUNDS: u32 = 100;
/// The file is compared with the profile this long after the last look, or so many times that one's work.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const WAIT_PER_WORK: u32 = 50;
/// With `sites`, the first look reads symbols. That takes tens of milliseconds, and is waited for likewise.
const WAIT_FOR_LINES: Duration = Duration::from_secs(2);

/// The level above which threads wait for the watch. Between [`MARK`] and this they only wake it.
pub(super) static HOLD: AtomicI64 = AtomicI64::new(NEVER);

/// Whether the profile was dropped or the process is in `exit`, and whether a panic is the reason.
pub(super) static IS_OVER: AtomicBool = AtomicBool::new(false);
pub(super) static IS_PANIC: AtomicBool = AtomicBool::new(false);
/// Whether the process could map little more at the moment when it aborted.
pub(super) static WAS_FULL: AtomicBool = AtomicBool::new(false);
/// The size of the request that passed the limit, or 0.
pub(super) static OVER_LIMIT: AtomicUsize = AtomicUsize::new(0);
/// Stands for that size if resident memory passed the limit.
const NO_REQUEST: usize = usize::MAX;

pub(super) fn is_over_limit() -> bool {
    OVER_LIMIT.load(SeqCst) != 0
}

/// The size of the last request that the heap refused, and the [`second`] in which it did.
static REFUSED: AtomicUsize = AtomicUsize::new(0);
static REFUSED_AT: AtomicUsize = AtomicUsize::new(0);

fn second() -> usize {
    HAS_CLOCK.then(|| UNIX_EPOCH.elapsed().ok()).flatten().unwrap_or_default().as_secs() as usize
}

/// The thread's processor time where that is known, since a busy machine must not space the saves out.
fn time_worked() -> Duration {
    #[cfg(unix)]
    let (seconds, nanos) = super::keeper::clock(libc::CLOCK_THREAD_CPUTIME_ID);
    #[cfg(unix)]
    return Duration::new(seconds, nanos);
    #[cfg(not(unix))]
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(super) fn note_refusal(size: usize) {
    REFUSED_AT.store(second(), SeqCst);
    REFUSED.store(size, SeqCst);
}

/// The program may survive a refusal, so only a recent one explains an abort. The standard library
/// may print a backtrace between the two, which can take seconds.
fn cause_of(signal: &str) -> Cause {
    let is_recent = second().abs_diff(REFUSED_AT.load(SeqCst)) <= 5;
    match signal {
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
    pub(super) output: Output,
    spare: Option<MmapMut>,
    /// The resident peak without mapped files, as of the last time that it was far above the counted bytes.
    resident: i64,
    /// The last resident peak that was seen, and for how many more rounds that counts as a recent rise.
    seen_peak: u64,
    alert_rounds: u32,
    /// The counted and the resident bytes above which the file is saved again. They are apart because
    /// reading symbols raises resident memory, which must not put off the save of a counted rise.
    next_save: i64,
    next_resident_save: i64,
    /// The level above which the trail gets another line.
    next_line: i64,
    /// When the file is next compared with the profile.
    next_look: Option<Instant>,
    /// The sum of the two levels that the file has, and its open passes and units unless it tells of a signal.
    saved_level: i64,
    saved_places: Option<Vec<(RowPath, Option<String>)>>,
    /// Whether saves have source lines. Once one has, all do, since a copy of any may be compared.
    has_lines: bool,
    is_in_allocator: bool,
    has_ended: bool,
}

impl ProcessWatch {
    pub(super) fn new(recording: &Arc<Recording>, output: Output) -> Self {
        IS_OVER.store(false, SeqCst);
        IS_PANIC.store(false, SeqCst);
        let wait = if recording.options.sites.is_some() { WAIT_FOR_LINES } else { SHORTEST_WAIT };
        let watch = Self {
            recording: Arc::clone(recording),
            spare: None,
            resident: 0,
            seen_peak: 0,
            alert_rounds: 0,
            next_save: FIRST_SAVE,
            next_resident_save: FIRST_SAVE,
            next_line: FIRST_LINE,
            next_look: output.keeps_file().then(|| Instant::now() + wait),
            saved_level: 0,
            saved_places: Some(Vec::new()),
            has_lines: false,
            is_in_allocator: false,
            has_ended: false,
            output,
        };
        watch.set_marks();
        watch
    }

    /// Whether resident memory should be looked at often. Nothing tells of its rise.
    pub(super) fn is_alert(&self) -> bool {
        self.alert_rounds > 0 || self.recording.options.limit.is_some()
    }

    /// Does whatever is due, and says whether the last report has been made. It is given the names of a
    /// signal that will end the process, and of one that the program's handler is about to get.
    pub(super) fn serve(
        &mut self,
        fatal: Option<&str>,
        handled: Option<&str>,
        is_in_allocator: bool,
    ) -> bool {
        self.is_in_allocator = is_in_allocator;
        if self.has_ended {
            return true;
        }
        let is_ending = || fatal.is_some() || IS_OVER.load(SeqCst) || IS_PANIC.load(SeqCst);
        if !is_ending() {
            self.follow_resident();
        }
        if is_ending() || is_over_limit() {
            self.end(fatal);
        } else if let Some(signal) = handled {
            self.before_handler(signal);
        } else {
            self.look();
        }
        if self.spare.is_none() && !self.has_ended {
            self.spare = spare::take();
        }
        self.set_marks();
        self.has_ended
    }

    /// Gives back the spare address space, until the end of the round.
    fn make_room(&mut self) {
        self.spare = None;
    }

    /// Takes a reading if the peak may have risen. That gives a long call its rise while it still runs.
    fn follow_resident(&mut self) {
        let recording = Arc::clone(&self.recording);
        let Some(log) = &recording.resident else { return };
        if log.lock().may_have_risen() {
            self.make_room();
            stop_all().read_resident(&recording);
        }
        let highest = log.lock().highest;
        self.alert_rounds = self.alert_rounds.saturating_sub(1);
        // Until a rise has been read, the peak may be one from before the profile.
        if highest.peak > self.seen_peak.max(log.lock().first.peak) {
            (self.seen_peak, self.alert_rounds) = (highest.peak, ALERT_ROUNDS);
            let bytes = highest.peak.saturating_sub(highest.mapped).cast_signed();
            if bytes > recording.level.state.lock().all.flow.peaks.both + NEAR {
                self.resident = bytes;
            }
        }
        if self.resident > LIMIT.load(SeqCst) {
            _ = OVER_LIMIT.compare_exchange(0, NO_REQUEST, SeqCst, SeqCst);
        }
    }

    /// A save starts at one and a half times the last one's level, so threads wait from twice that level.
    fn set_marks(&self) {
        let marks =
            [(self.output.keeps_file(), self.next_save), (self.output.prints(), self.next_line)];
        let marks = marks.into_iter().filter(|&(is_wanted, _)| is_wanted && !self.has_ended);
        let mark = marks.map(|(_, mark)| mark).min().unwrap_or(NEVER);
        HOLD.store(mark.saturating_add(mark / 3), SeqCst);
        MARK.store(mark, SeqCst);
    }

    fn snapshot(&self, cut_short: Option<Cause>) -> Snapshot {
        let with_stacks = self.has_lines || cut_short != Some(Cause::Running);
        let mut snapshot = snapshot::take(&self.recording, false, with_stacks);
        // `Heap` does not hear how most small requests end.
        if cut_short == Some(Cause::Abort) && WAS_FULL.load(SeqCst) {
            let text =
                "The process had almost no address space left, so a request probably failed.";
            snapshot.run.notices.insert(Notice::Text(text.into()));
        }
        (snapshot.run.cut_short, snapshot.run.footprint.cgroup) = (cut_short, cgroup());
        snapshot
    }

    fn report(&self, snapshot: Snapshot) -> Report {
        snapshot.with_lines_from(self.is_in_allocator).finish()
    }

    fn look(&mut self) {
        let counted = self.recording.level.now.get();
        let level = counted.max(self.resident);
        let has_risen = self.output.keeps_file()
            && (counted > self.next_save || self.resident > self.next_resident_save);
        let has_doubled = self.output.prints() && level > self.next_line;
        let is_due = self.output.keeps_file() && Some(Instant::now()) >= self.next_look;
        if !(has_risen || has_doubled || is_due) {
            return;
        }
        let before = self.output.keeps_file().then(time_worked);
        let lacked_lines = !self.has_lines && self.recording.options.sites.is_some();
        self.has_lines |= is_due || counted >= LINES_FROM;
        self.make_room();
        let snapshot = self.snapshot(Some(Cause::Running));
        let place = |open: &OpenPass| (open.path.clone(), open.unit.clone());
        let places = Some(Vec::from_iter(snapshot.run.open.iter().map(place)));
        let both = self.recording.level.now.get() + self.resident;
        let is_stale = both.abs_diff(self.saved_level) > NOTABLE_MOVE
            || places != self.saved_places
            || lacked_lines;
        if has_risen || has_doubled || is_stale {
            let report = self.report(snapshot);
            // If saving fails, the file still says that it is cut short, and the end will try again.
            _ = self.output.update_file(&report);
            (self.saved_level, self.saved_places) = (both, places);
            self.next_save = self.next_save.max(counted.saturating_add(counted / 2));
            self.next_resident_save = self.next_resident_save.max(level.saturating_add(level / 2));
            if has_doubled {
                self.leave_trail("", &report);
                self.next_line = (1_i64 << level.ilog2()).saturating_mul(2);
            }
        }
        if let Some(before) = before {
            let wait = time_worked().saturating_sub(before) * WAIT_PER_WORK;
            self.next_look = Some(Instant::now() + wait.max(SHORTEST_WAIT));
        }
    }

    fn leave_trail(&self, occasion: &str, report: &Report) {
        self.output.stderr.print(&trail::line(occasion, report, self.recording.options.view()));
    }

    /// The program's handler may end the process with no further word, or may let it go on.
    fn before_handler(&mut self, signal: &str) {
        self.make_room();
        let report = self.report(self.snapshot(Some(cause_of(signal))));
        _ = self.output.update_file(&report);
        self.saved_places = None;
        let view = self.recording.options.view();
        match signal {
            _ if !self.output.prints() => {}
            // No handler stops `abort` from ending the process.
            "SIGABRT" => self.output.stderr.print(&format!("{}\n", report.display(view))),
            _ => self.leave_trail(&format!("{signal} with "), &report),
        }
    }

    fn end(&mut self, signal: Option<&str>) {
        self.has_ended = true;
        self.make_room();
        let cause = match (self.recording.options.limit, OVER_LIMIT.load(SeqCst)) {
            (Some(limit), NO_REQUEST) => Some(Cause::Limit { limit, request: 0 }),
            (Some(limit), request @ 1..) => Some(Cause::Limit { limit, request: request as u64 }),
            _ if IS_PANIC.load(SeqCst) => Some(Cause::Panic),
            _ => signal.map(cause_of),
        };
        let must_print = matches!(cause, Some(Cause::Limit { .. }));
        if !must_print {
            // No report would be left to say why the process was stopped.
            LIMIT.store(NEVER, SeqCst);
        }
        if must_print || self.output.wants_last_report() {
            if cause.is_none() {
                let_threads_wind_down();
            }
            let report = self.report(self.snapshot(cause));
            self.output.finish(&report, self.recording.options.view(), must_print);
        }
    }
}
