//! The occasions for a report, in a form that a signal handler can pass on.

use std::time::Duration;

/// How long a thread waits for a report before it goes on without it.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Job {
    /// Memory has risen or time has passed, so the file or the trail may be out of date.
    Look,
    /// The profile was dropped.
    End,
    /// The same, or an abort, during a panic.
    Panic,
    /// The process is in `exit`.
    Exit,
    /// A request would pass the limit.
    Limit,
    /// This signal is about to end the process.
    #[cfg(unix)]
    Fatal(u8),
    /// This signal has come, and the program's own handler will decide what follows.
    #[cfg(unix)]
    Handled(u8),
}

#[cfg(unix)]
impl Job {
    /// It is never 0.
    pub(super) fn code(self) -> u16 {
        u16::from_le_bytes(match self {
            Self::Look => [1, 0],
            Self::End => [2, 0],
            Self::Panic => [3, 0],
            Self::Exit => [4, 0],
            Self::Limit => [5, 0],
            Self::Fatal(signal) => [6, signal],
            Self::Handled(signal) => [7, signal],
        })
    }

    pub(super) fn from_code(code: u16) -> Option<Self> {
        let [_, signal] = code.to_le_bytes();
        let plain = [Self::Look, Self::End, Self::Panic, Self::Exit, Self::Limit];
        let mut jobs = plain.into_iter().chain([Self::Fatal(signal), Self::Handled(signal)]);
        jobs.find(|job| job.code() == code)
    }
}
