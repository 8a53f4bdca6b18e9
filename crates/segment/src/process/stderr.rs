//! Standard error, without the lock that the standard library keeps around it.

use std::io::Write;

/// Writes `text` to standard error. A failure is ignored, as there is nowhere left to report it.
///
/// It takes no lock. When a process exits, another thread may hold the standard library's
/// lock for good, and in a forked child that thread no longer exists.
pub fn write_stderr(text: &str) {
    #[cfg(unix)]
    {
        use std::{fs::File, mem::ManuallyDrop, os::fd::FromRawFd};

        // A standard stream is inherited across `exec`, and `dup2` keeps that so. A descriptor that is
        // not inherited is a file that the program opened after it had closed standard error.
        // SAFETY: the call only reads the descriptor's flags.
        if unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } & libc::FD_CLOEXEC != 0 {
            return;
        }
        // SAFETY: any code may write to this descriptor, and the file is never dropped to close it.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        _ = file.write_all(text.as_bytes());
    }
    #[cfg(windows)]
    {
        use std::os::windows::io::{AsRawHandle, FromRawHandle};
        use std::{fs::File, mem::ManuallyDrop};

        let handle = std::io::stderr().as_raw_handle();
        // SAFETY: any code may write to this handle, and the file is never dropped to close it.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_handle(handle) });
        _ = file.write_all(text.as_bytes());
    }
    #[cfg(not(any(unix, windows)))]
    let _ = std::io::stderr().write_all(text.as_bytes());
}
