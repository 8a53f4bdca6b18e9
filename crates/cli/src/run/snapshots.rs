//! Keeps copies of the reports that running processes save, for `diff` to find a leak in.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use crate::files;

pub(super) struct Snapshots {
    folder: PathBuf,
    every: Duration,
    last: Instant,
    /// By the file that a process saves in: how many copies it has, and the text of the last.
    processes: IndexMap<String, (u32, Vec<u8>)>,
}

impl Snapshots {
    pub(super) fn new(folder: &Path, every: Duration) -> Result<Self> {
        let files = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
        let name = folder.display();
        let is_empty =
            files.with_context(|| format!("cannot make the folder {name}"))?.count() == 0;
        ensure!(is_empty, "{name} is not empty, and snapshots must not mix with another run's");
        Ok(Self { folder: folder.into(), every, last: Instant::now(), processes: IndexMap::new() })
    }

    /// If it is time, copies each report in `saved` that has changed and whose process is running.
    /// Processes stay apart, since `diff` says most about two reports of one run.
    pub(super) fn take_if_due(&mut self, saved: &Path) -> Result<()> {
        if self.last.elapsed() < self.every {
            return Ok(());
        }
        self.last = Instant::now();
        for file in fs::read_dir(saved)?.flatten() {
            // A process has a hidden lock file beside its report until its last save.
            let name = file.file_name().into_string().unwrap_or_default();
            if let Some(report) = name.strip_prefix('.').and_then(|it| it.strip_suffix(".lock"))
                && let Ok(text) = fs::read(saved.join(report))
            {
                let entry = self.processes.entry(report.into());
                let prefix = match entry.index() {
                    0 => String::new(),
                    others => format!("process-{}-", others + 1),
                };
                let (copies, last) = entry.or_default();
                if text != *last {
                    *copies += 1;
                    files::write(&self.folder.join(format!("{prefix}{copies:04}.json")), &text)?;
                    *last = text;
                }
            }
        }
        Ok(())
    }
}
