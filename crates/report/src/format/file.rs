//! Writing files whole.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces a file atomically, and keeps its permissions. A link is followed, even to a file that
/// does not exist yet. A pipe, a device or an open descriptor is written in place.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if let Some(mut stream) = old.as_ref().and_then(standard_stream) {
        return stream.write_all(bytes).and_then(|()| stream.flush());
    }
    match follow_links(path)? {
        Some(target) if old.as_ref().is_none_or(Metadata::is_file) => swap_in(&target, old, bytes),
        _ => File::options().append(true).open(path)?.write_all(bytes),
    }
}

/// Standard output or error, if it leads to `file`. Opening the file anew would not move the position
/// that this process shares with the script around it, so the script would write over the report.
#[cfg(unix)]
fn standard_stream(file: &Metadata) -> Option<Box<dyn Write>> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::fs::MetadataExt;

    let is_file = |stream: BorrowedFd<'_>| {
        let stream = stream.try_clone_to_owned().and_then(|stream| File::from(stream).metadata());
        stream.is_ok_and(|stream| (stream.dev(), stream.ino()) == (file.dev(), file.ino()))
    };
    if is_file(io::stdout().as_fd()) {
        return Some(Box::new(io::stdout()));
    }
    is_file(io::stderr().as_fd()).then(|| Box::new(io::stderr()) as _)
}

#[cfg(not(unix))]
fn standard_stream(_: &Metadata) -> Option<Box<dyn Write>> {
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

/// Writes a new file beside `target`, and renames it to that.
fn swap_in(target: &Path, old: Option<Metadata>, bytes: &[u8]) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    // A file that tempfile opens itself is private, whatever the user's mask says.
    let create = |path: &Path| File::create_new(path);
    let mut new = tempfile::Builder::new().prefix(".regionscope-").make_in(folder, create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only a privileged user may give a file away. Anyone else becomes its owner.
            _ = fchown(&new, Some(old.uid()), Some(old.gid()));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(target)?;
    Ok(())
}
