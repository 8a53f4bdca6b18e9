//! Keeps processes that were given one path from saving over each other.
//!
//! Child processes inherit `save=`. The first to start takes the path, and each other saves beside
//! it. A process holds its path by locking a hidden file next to it, since the report itself is
//! replaced at every save. The system lets go of that lock however the process ends.
//!
//! A process may replace the very path that it was given. It never removes or replaces another report.

#![cfg_attr(not(feature = "json"), expect(dead_code, reason = "nothing can be saved"))]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::descriptor::OwnFile;

/// A regular file that no other process saves to.
pub(super) struct Claim {
    pub(super) path: PathBuf,
    lock: Option<OwnFile>,
}

impl Claim {
    /// Takes `path`, or if that is in use, a path such as `report.pid1234.json` for `report.json`.
    pub(super) fn take(path: &Path, pid: u32) -> io::Result<Self> {
        // Under `make -j`, the first process may end long before the last one starts.
        let is_in_use = |(file, pid): &(PathBuf, u32)| is_in_this_job(*pid) && Self::is_taken(file);
        if !files_beside(path).iter().any(is_in_use)
            && let Some(claim) = Self::try_take(path)?
        {
            return Ok(claim);
        }
        // Ids are used again, and processes in different containers can have the same.
        let (before, after) = around_tag(path);
        for number in u64::from(pid).. {
            let mut name = before.clone();
            name.extend([number.to_string().as_ref(), &*after]);
            match Self::try_take(&path.with_file_name(name))? {
                Some(mut claim) if claim.path.exists() => claim.release(),
                Some(claim) => return Ok(claim),
                None => {}
            }
        }
        unreachable!("a folder cannot hold that many files")
    }

    fn is_taken(path: &Path) -> bool {
        Self::try_take(path).is_ok_and(|claim| claim.map(|mut claim| claim.release()).is_none())
    }

    fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let lock = lock(&hidden(path, ".lock"))?;
        Ok(lock.is_some().then(|| Self { path: path.into(), lock: Some(OwnFile::new(lock)) }))
    }

    /// Where the next version of the file is written, before it takes the file's place.
    pub(super) fn temporary(&self) -> PathBuf {
        hidden(&self.path, ".tmp")
    }

    /// Leaves the path to other processes. Dropping a claim does not, since a forked child may do that.
    pub(super) fn release(&mut self) {
        if let Some(_lock) = self.lock.take() {
            // A process that was killed may have left the first of these.
            _ = fs::remove_file(self.temporary());
            _ = fs::remove_file(hidden(&self.path, ".lock"));
        }
    }
}

fn hidden(path: &Path, ending: &str) -> PathBuf {
    let name = [".".as_ref(), path.file_name().unwrap_or_default(), ending.as_ref()];
    path.with_file_name(OsString::from_iter(name))
}

/// What comes before and after the process's id, in the name of a file beside `path`.
fn around_tag(path: &Path) -> (OsString, OsString) {
    let before = [path.file_stem().unwrap_or_default(), ".pid".as_ref()];
    let after = path.extension().map(|ending| OsString::from_iter([".".as_ref(), ending]));
    (OsString::from_iter(before), after.unwrap_or_default())
}

/// The files that other processes have saved beside `path`, each with the id in its name.
fn files_beside(path: &Path) -> Vec<(PathBuf, u32)> {
    let (before, after) = around_tag(path);
    let with_id = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let rest = name.as_encoded_bytes().strip_prefix(before.as_encoded_bytes())?;
        let id = str::from_utf8(rest.strip_suffix(after.as_encoded_bytes())?).ok()?;
        Some((entry.path(), id.parse().ok()?))
    };
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok());
    entries.into_iter().flatten().flatten().filter_map(with_id).collect()
}

/// Whether a process may belong to the same command as this one. A server that an earlier command
/// left running does not.
#[cfg(unix)]
fn is_in_this_job(pid: u32) -> bool {
    // A script's commands share a group, but one that has ended leaves its children to another session.
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
    let pid = pid.cast_signed();
    // SAFETY: none of these calls has preconditions.
    unsafe {
        let is_left_behind = parent.is_some_and(|parent| libc::getsid(parent) != libc::getsid(0));
        pid == libc::getppid() || libc::getpgid(pid) == libc::getpgrp() && !is_left_behind
    }
}

#[cfg(not(unix))]
fn is_in_this_job(_: u32) -> bool {
    true
}

/// Opens and locks a file, or returns `None` if another process has locked it.
#[cfg(unix)]
fn lock(path: &Path) -> io::Result<Option<File>> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    loop {
        let file = File::options().append(true).create(true).open(path)?;
        // A file system that has no locks gives another error, and the path then counts as free.
        // SAFETY: the descriptor is open.
        if unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0
            && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
        {
            return Ok(None);
        }
        // The last holder may have removed the file after it was opened here.
        if file.metadata()?.nlink() > 0 {
            return Ok(Some(file));
        }
    }
}

#[cfg(not(unix))]
fn lock(path: &Path) -> io::Result<Option<File>> {
    const SHARING_VIOLATION: i32 = 32;
    let mut options = File::options();
    // Other processes may delete the file, but not open it.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 4);
    match options.append(true).create(true).open(path) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => Ok(None),
        file => file.map(Some),
    }
}
