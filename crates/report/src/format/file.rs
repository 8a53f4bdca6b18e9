//! Writing files whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces a file atomically, and keeps its permissions. A link is followed, even to a file that
/// does not exist yet. A pipe, a device or an open descriptor is written in place.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(mut stream) = standard_stream(path) {
        return stream.write_all(bytes);
    }
    let Some(target) = replaceable(path)? else {
        return File::options().append(true).open(path)?.write_all(bytes);
    };
    // A file that tempfile opens itself is private, whatever the user's mask says.
    let (folder, create) = (target.parent().unwrap_or(&target), |new: &Path| File::create_new(new));
    let new = tempfile::Builder::new().prefix(".regionscope-").make_in(folder, create)?;
    fill(new.as_file(), &target, bytes)?;
    new.as_file().sync_all()?;
    Ok(new.persist(&target).map(drop)?)
}

/// The regular file, or the name with no file yet, at the end of `path`'s links. It is `None` for
/// what can only be written in place: a pipe, a device or an open descriptor.
pub fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let is_special = fs::metadata(path).is_ok_and(|file| !file.is_file());
    if is_special || standard_stream(path).is_some() { Ok(None) } else { follow_links(path) }
}

/// Replaces a [`replaceable`] file by way of `temporary`, without waiting for the disk. A process
/// that saves often, and may be killed, then leaves at most that one file behind.
pub fn swap_in(target: &Path, temporary: &Path, bytes: &[u8]) -> io::Result<()> {
    let written = fill(&File::create(temporary)?, target, bytes);
    let swapped = written.and_then(|()| fs::rename(temporary, target));
    swapped.inspect_err(|_| _ = fs::remove_file(temporary))
}

/// Standard output or error, if it leads to the same file as `path`. Opening the file anew would not move the position
/// that this process shares with the script around it, so the script would write over the report.
/// It is a copy of the descriptor, since the thread that waits for the report may hold the standard library's lock.
#[cfg(unix)]
fn standard_stream(path: &Path) -> Option<File> {
    use std::os::{fd::AsFd, unix::fs::MetadataExt};

    let file = fs::metadata(path).ok()?;
    let is_same = |it: fs::Metadata| (it.dev(), it.ino()) == (file.dev(), file.ino());
    let streams = [io::stdout().as_fd(), io::stderr().as_fd()].map(|it| it.try_clone_to_owned());
    streams.into_iter().flatten().map(File::from).find(|it| it.metadata().is_ok_and(is_same))
}

#[cfg(not(unix))]
fn standard_stream(_: &Path) -> Option<File> {
    None
}

/// The name at the end of `path`'s links, or `None` if they lead through an open descriptor.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        let folder = path.parent().unwrap_or(&path);
        let lists_descriptors = |folder: PathBuf| {
            folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd")
        };
        if fs::canonicalize(folder).is_ok_and(lists_descriptors) {
            return Ok(None);
        }
        let Ok(target) = fs::read_link(&path) else { return Ok(Some(path)) };
        path = folder.join(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Writes the file that is to replace `target`, with the owner and permissions of the old one.
fn fill(mut new: &File, target: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Ok(old) = fs::metadata(target) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only a privileged user may give a file away. Anyone else becomes its owner.
            _ = fchown(new, Some(old.uid()), Some(old.gid()));
        }
        new.set_permissions(old.permissions())?;
    }
    new.write_all(bytes)
}
