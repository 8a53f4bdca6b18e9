//! From every thread's figures at one moment to one report.

use regionscope_report::Report;
use regionscope_report::internal::{Process, Record};
use regionscope_segment::process::Resident;

use crate::ProfileOptions;
use crate::recorder::Recorder;
use crate::sites::Symbols;

pub(super) struct Snapshot {
    pub(super) recorders: Vec<Recorder>,
    /// The process's live bytes.
    pub(super) live: u64,
    pub(super) resident: Option<Resident>,
    pub(super) options: ProfileOptions,
}

impl Snapshot {
    /// No lock may be held here. Naming sites is slow, and takes a lock that the program can hold
    /// while it allocates.
    pub(super) fn into_report(self) -> Report {
        let (mut report, mut symbols) = (Report::default(), Symbols::default());
        let mut highest = Process::default();
        for recorder in self.recorders {
            let mut record = recorder.into_record(&self.options, &mut symbols);
            if let Some(process) = record.process.take().filter(|it| it.peak > highest.peak) {
                highest = process;
            }
            report.merge(&record.finish());
        }
        let process = Process {
            live: self.live,
            peak: highest.peak.max(self.live),
            resident: self.resident.map(|resident| resident.current),
            peak_resident: self.resident.map(|resident| resident.peak),
            ..highest
        };
        report.merge(&Record { process: Some(process), ..Record::default() }.finish());
        report
    }
}
