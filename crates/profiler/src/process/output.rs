//! Where the process's report goes.

use std::io;
use std::path::{self, Path, PathBuf};

use regionscope_report::internal::{Cause, Record, Run};
use regionscope_report::{Report, View};

use super::claim::Claim;
use super::descriptor::OwnFile;
use crate::options::ProfileOptions;

/// In the path to save to, this stands for the process's id.
const PID: &str = "{pid}";

pub(super) struct Output {
    prints: bool,
    pub(super) stderr: OwnFile,
    /// It is absolute, since the program may change its directory.
    save: Option<PathBuf>,
    /// The file that is kept current. A pipe or a device is written only once, and has none.
    claim: Option<Claim>,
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
    /// Saves an empty report at once. An older run's file is then gone, and a path that cannot be
    /// written is refused now and not after the run.
    pub(super) fn new(options: &ProfileOptions, prints: bool) -> Result<Self, String> {
        let may_print = prints || options.save.is_some() || options.limit.is_some();
        let stderr = if may_print { OwnFile::stderr() } else { OwnFile::new(None) };
        let mut output = Self { prints, stderr, save: None, claim: None, pid: pid() };
        if let Some(path) = &options.save {
            output.open(path).map_err(|why| format!("cannot save a report to {path:?}: {why}"))?;
        }
        Ok(output)
    }

    fn open(&mut self, path: &Path) -> io::Result<()> {
        let path = with_pid(self.save.insert(path::absolute(path)?));
        if path.is_dir() {
            return Err(io::Error::other("it is a folder"));
        } else if !path.parent().is_some_and(Path::is_dir) {
            return Err(io::Error::other("its folder does not exist"));
        }
        #[cfg(feature = "json")]
        if let Some(file) = regionscope_report::internal::replaceable(&path)? {
            self.claim = Some(Claim::take(&file, self.pid)?);
        }
        let run = Run { cut_short: Some(Cause::Running), ..Run::default() };
        self.update_file(&Record { run, ..Record::default() }.finish())
    }

    /// A forked child has a copy of its parent's figures, so it writes only a file of its own.
    fn is_forked(&self) -> bool {
        pid() != self.pid
    }

    pub(super) fn prints(&self) -> bool {
        self.prints && !self.is_forked()
    }

    pub(super) fn keeps_file(&self) -> bool {
        self.claim.is_some() && !self.is_forked()
    }

    fn last_path(&self) -> Option<PathBuf> {
        let path = self.save.as_deref()?;
        Some(with_pid(path)).filter(|own| !self.is_forked() || own != path)
    }

    pub(super) fn wants_last_report(&self) -> bool {
        self.prints() || self.last_path().is_some()
    }

    /// Replaces the file that is kept current, if there is one.
    pub(super) fn update_file(&self, report: &Report) -> io::Result<()> {
        let claim = self.claim.as_ref().filter(|_| self.keeps_file());
        claim.map_or(Ok(()), |claim| save(report, &claim.path, Some(&claim.temporary())))
    }

    /// Saves and prints the last report. One that cannot be saved is printed, so the run is not lost.
    pub(super) fn finish(&mut self, report: &Report, view: &View, must_print: bool) {
        let failure = self.last_path().and_then(|path| {
            let saved = if self.keeps_file() {
                self.update_file(report)
            } else {
                save(report, &path, None)
            };
            saved.err().map(|error| format!("regionscope: cannot save {path:?}: {error}\n"))
        });
        if self.keeps_file() {
            self.claim.iter_mut().for_each(Claim::release);
        }
        if failure.is_some() || must_print || self.prints() {
            // One write keeps the text together.
            let failure = failure.unwrap_or_default();
            self.stderr.print(&format!("{}\n{failure}", report.display(view)));
        }
    }
}

#[cfg_attr(not(feature = "json"), expect(unused_variables, reason = "nothing can be saved"))]
fn save(report: &Report, path: &Path, temporary: Option<&Path>) -> io::Result<()> {
    #[cfg(feature = "json")]
    return match temporary {
        Some(temporary) => {
            regionscope_report::internal::swap_in(path, temporary, report.to_json().as_bytes())
        }
        None => report.save(path),
    };
    #[cfg(not(feature = "json"))]
    Err(io::Error::other("that needs the feature `json`"))
}
