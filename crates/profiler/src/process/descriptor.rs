//! Open files of the profile's. The program may close descriptors that it did not open, standard error
//! included, and get their numbers for files of its own. So each is checked before it is used or closed.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
#[cfg(unix)]
use std::os::fd::FromRawFd;

use regionscope_segment::process::write_stderr;

pub(super) struct OwnFile {
    file: Option<File>,
    /// The device and the inode that it had when it was opened.
    identity: Option<(u64, u64)>,
}

fn identity(_file: &File) -> Option<(u64, u64)> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    #[cfg(unix)]
    return _file.metadata().ok().map(|file| (file.dev(), file.ino()));
    #[cfg(not(unix))]
    None
}

/// `None` if it is closed, or is a file that the program opened for itself and so would not pass on.
fn identity_of_stderr() -> Option<(u64, u64)> {
    #[cfg(unix)]
    // SAFETY: the descriptor is open if it has flags. It is only looked at, and never closed.
    return unsafe {
        (libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) == 0).then_some(())?;
        identity(&ManuallyDrop::new(File::from_raw_fd(libc::STDERR_FILENO)))
    };
    #[cfg(not(unix))]
    None
}

impl OwnFile {
    pub(super) fn new(file: Option<File>) -> Self {
        Self { identity: file.as_ref().and_then(identity), file }
    }

    /// A copy of standard error. A file that later takes its number may be the program's output, and
    /// nothing tells that from a redirection. So reports go where standard error went at the start.
    pub(super) fn stderr() -> Self {
        let (identity, file) = (identity_of_stderr(), None);
        #[cfg(unix)]
        // SAFETY: the new descriptor is no one else's. Its number is one that the program is unlikely to get.
        let file = file.or_else(|| unsafe {
            let copy = identity
                .map_or(-1, |_| libc::fcntl(libc::STDERR_FILENO, libc::F_DUPFD_CLOEXEC, 60));
            (copy >= 0).then(|| File::from_raw_fd(copy))
        });
        Self { file, identity }
    }

    /// Writes to this copy of standard error. If there is none, the original serves while it is the same.
    pub(super) fn print(&self, text: &str) {
        match self.file.as_ref().filter(|file| identity(file) == self.identity) {
            Some(mut file) => _ = file.write_all(text.as_bytes()),
            None if cfg!(unix) && self.identity.is_none() => {}
            None if identity_of_stderr() == self.identity => write_stderr(text),
            None => {}
        }
    }

    pub(super) fn close(&mut self) {
        let _not_ours =
            self.file.take_if(|file| identity(file) != self.identity).map(ManuallyDrop::new);
        self.file = None;
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        self.close();
    }
}
