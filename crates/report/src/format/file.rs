//! Writing files whole.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// Replaces a file atomically. A link is followed, and a pipe or device is written in place.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return fs::write(path, bytes),
        Ok(_) => AtomicWriteFile::open(fs::canonicalize(path)?)?,
        Err(_) => AtomicWriteFile::open(path)?,
    };
    file.write_all(bytes)?;
    file.commit()
}
