//! One run of the command: its input, the wait for it, and how it ended.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::{self, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use super::signals;

/// How often the command is looked at.
const TICK: Duration = Duration::from_millis(10);
/// After a signal, how long the command's own children get to save once it has ended.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Status(i32),
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has signals"))]
    Signal(i32),
    /// The status that a shell gives for this, and the cause.
    NotStarted(i32, String),
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signal(signal);
        }
        Self::Status(status.code().unwrap_or(1))
    }

    /// Ends this process likewise.
    pub(super) fn pass_on(&self) -> ! {
        process::exit(match *self {
            Self::Status(status) | Self::NotStarted(status, _) => status,
            Self::Signal(signal) => {
                signals::raise_if_caught(signal);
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

/// Our standard input. For repeats, what has been read of it is kept, so that each gets the same.
pub(super) struct Input(Option<Arc<Mutex<Vec<u8>>>>);

impl Input {
    pub(super) fn new(repeats: bool) -> Self {
        Self((repeats && !io::stdin().is_terminal()).then(Arc::default))
    }
}

/// Gives a child the input so far, and then the rest as it comes. Reading it all first would hang on a
/// pipe that stays open, though the command may not want any.
fn feed(mut child: ChildStdin, so_far: &Mutex<Vec<u8>>) -> io::Result<()> {
    let mut so_far = so_far.lock().unwrap_or_else(PoisonError::into_inner);
    child.write_all(&so_far)?;
    let mut block = vec![0; 1 << 16];
    while let count @ 1.. = io::stdin().read(&mut block)? {
        so_far.extend(&block[..count]);
        child.write_all(&block[..count])?;
    }
    Ok(())
}

/// Runs the command to its end. Its processes save their reports in `folder`, and `meanwhile` is
/// called every few milliseconds.
pub(super) fn run(
    mut command: Command,
    input: &Input,
    folder: &Path,
    mut meanwhile: impl FnMut(),
) -> io::Result<Ending> {
    if input.0.is_some() {
        command.stdin(Stdio::piped());
    }
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            return Ok(Ending::NotStarted(status, error.to_string()));
        }
    };
    if let Some((stdin, so_far)) = child.stdin.take().zip(input.0.clone()) {
        thread::spawn(move || feed(stdin, &so_far));
    }
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None => signals::forward(&child),
        }
        meanwhile();
        thread::sleep(TICK);
    };
    // A process has a lock file beside its report until its last save.
    let is_lock = |file: fs::DirEntry| file.path().extension().is_some_and(|it| it == "lock");
    let is_saving = || fs::read_dir(folder).is_ok_and(|files| files.flatten().any(is_lock));
    let ended = Instant::now();
    while signals::caught().is_some() && is_saving() && ended.elapsed() < GRACE {
        thread::sleep(TICK);
    }
    Ok(Ending::of(status))
}
