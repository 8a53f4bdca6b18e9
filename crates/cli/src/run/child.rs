//! One run of the command: the wait for it, the snapshots kept meanwhile, and how it ended.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::input::Input;
use super::signals;
use crate::files;

/// How often the command is looked at.
const TICK: Duration = Duration::from_millis(10);
/// After a signal, how long the command's own children get to save once it has ended.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Status(i32),
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has signals"))]
    Signal(i32),
    NotStarted(io::ErrorKind, String),
}

impl Ending {
    /// Ends this process likewise.
    pub(super) fn pass_on(&self) -> ! {
        process::exit(match *self {
            Self::Status(status) => status,
            // A shell gives these too.
            Self::NotStarted(kind, _) => 126 + i32::from(kind == io::ErrorKind::NotFound),
            Self::Signal(signal) => {
                // A shell stops its script after Ctrl-C only if the program that it waited for died of that.
                if signals::caught() == Some(signal) {
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
                128 + signal
            }
        })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "ended with the status {status}"),
            Self::Signal(signal) => write!(f, "was ended by {}", signals::name(*signal)),
            Self::NotStarted(_, cause) => write!(f, "cannot be started: {cause}"),
        }
    }
}

/// Runs the command to its end. Its processes save their reports in `folder`.
pub(super) fn run(
    mut command: Command,
    input: Option<&Arc<Input>>,
    folder: &Path,
    mut snapshots: Option<Snapshots>,
) -> io::Result<Ending> {
    if input.is_some() {
        command.stdin(Stdio::piped());
    }
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(Ending::NotStarted(error.kind(), error.to_string())),
    };
    if let Some((stdin, input)) = child.stdin.take().zip(input.cloned()) {
        thread::spawn(move || input.feed(stdin));
    }
    while child.try_wait()?.is_none() {
        signals::forward(&child);
        if let Some(Err(error)) = snapshots.as_mut().map(|it| it.take_if_due(folder)) {
            files::say(&format!("no more snapshots are kept: {error:#}"));
            snapshots = None;
        }
        thread::sleep(TICK);
    }
    let status = child.wait()?;
    // A process has a lock file beside its report until its last save.
    let is_lock = |file: fs::DirEntry| file.path().extension().is_some_and(|it| it == "lock");
    let is_saving = || fs::read_dir(folder).is_ok_and(|files| files.flatten().any(is_lock));
    let ended = Instant::now();
    while signals::caught().is_some() && is_saving() && ended.elapsed() < GRACE {
        thread::sleep(TICK);
    }
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ok(Ending::Signal(signal));
    }
    Ok(Ending::Status(status.code().unwrap_or(1)))
}

/// Copies of the reports that running processes save, for `diff` to find a leak in.
pub(super) struct Snapshots {
    folder: PathBuf,
    every: Duration,
    last: Instant,
    /// By the file that a process saves in: how many copies it has, and the text of the last.
    processes: IndexMap<String, (u32, Vec<u8>)>,
}

impl Snapshots {
    pub(super) fn new(folder: &Path, every: Duration) -> Result<Self> {
        let files = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
        let name = folder.display();
        let is_empty =
            files.with_context(|| format!("cannot make the folder {name}"))?.count() == 0;
        ensure!(is_empty, "{name} is not empty, and snapshots must not mix with another run's");
        Ok(Self { folder: folder.into(), every, last: Instant::now(), processes: IndexMap::new() })
    }

    /// If it is time, copies each report in `saved` that has changed and whose process is running.
    /// Processes stay apart, since `diff` says most about two reports of one run.
    fn take_if_due(&mut self, saved: &Path) -> Result<()> {
        if self.last.elapsed() < self.every {
            return Ok(());
        }
        self.last = Instant::now();
        for file in fs::read_dir(saved)?.flatten() {
            // A process has a hidden lock file beside its report until its last save.
            let name = file.file_name().into_string().unwrap_or_default();
            if let Some(report) = name.strip_prefix('.').and_then(|it| it.strip_suffix(".lock"))
                && let Ok(text) = fs::read(saved.join(report))
            {
                let entry = self.processes.entry(report.into());
                let prefix = match entry.index() {
                    0 => String::new(),
                    others => format!("process-{}-", others + 1),
                };
                let (copies, last) = entry.or_default();
                if text != *last {
                    *copies += 1;
                    files::write(&self.folder.join(format!("{prefix}{copies:04}.json")), &text)?;
                    *last = text;
                }
            }
        }
        Ok(())
    }
}
