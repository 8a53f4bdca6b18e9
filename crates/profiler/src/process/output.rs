//! Where the process's report goes when its profile ends.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use regionscope_report::{Report, View};

use crate::options::{ProfileOptions, StartError};

/// In the path to save to, this stands for the process's id.
const PID: &str = "{pid}";

#[derive(Clone)]
pub(super) struct Output {
    prints: bool,
    /// It is absolute, since the program may change its directory.
    save: Option<PathBuf>,
    /// The process that started the profile.
    pid: u32,
}

/// The standard library panics when WebAssembly asks for it.
fn pid() -> u32 {
    if cfg!(target_family = "wasm") { 0 } else { std::process::id() }
}

fn with_pid(path: &Path) -> PathBuf {
    path.to_str().map_or(path.into(), |path| path.replace(PID, &pid().to_string()).into())
}

impl Output {
    /// A report that could never be saved is refused now, and not after the run.
    pub(super) fn new(options: &ProfileOptions, prints: bool) -> Result<Self, StartError> {
        let check = |path: &PathBuf| {
            let refuse =
                |cause| StartError::new(format!("cannot save a report to {path:?}: {cause}"));
            let absolute = path::absolute(path).map_err(|error| refuse(error.to_string()))?;
            match with_pid(&absolute).parent() {
                _ if absolute.is_dir() => Err(refuse("it is a folder".into())),
                Some(folder) if !folder.is_dir() => Err(refuse("its folder does not exist".into())),
                _ => Ok(absolute),
            }
        };
        Ok(Self { prints, save: options.save.as_ref().map(check).transpose()?, pid: pid() })
    }

    /// A forked child has a copy of its parent's figures, so it writes only a file of its own.
    pub(super) fn is_wanted(&self) -> bool {
        match &self.save {
            _ if pid() == self.pid => self.prints || self.save.is_some(),
            Some(path) => with_pid(path) != *path,
            None => false,
        }
    }

    /// If the report cannot be saved it is printed, so that the run is not lost.
    pub(super) fn write(&self, report: &Report, view: &View) {
        let failure = self.save.as_deref().and_then(|path| save(report, &with_pid(path)).err());
        if failure.is_some() || (self.prints && pid() == self.pid) {
            let failure =
                failure.map(|error| format!("regionscope: {error}\n")).unwrap_or_default();
            // One write keeps the text together. If it fails, there is nowhere left to say so.
            _ = io::stderr().write_all(format!("{}\n{failure}", report.display(view)).as_bytes());
        }
    }
}

fn save(_report: &Report, path: &Path) -> Result<(), String> {
    #[cfg(feature = "json")]
    return _report.save(path).map_err(|error| format!("cannot save {path:?}: {error}"));
    #[cfg(not(feature = "json"))]
    Err(format!("cannot save {path:?} without the feature `json`"))
}
