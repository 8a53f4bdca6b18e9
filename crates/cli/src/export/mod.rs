//! Reports in other tools' formats.

mod csv;
mod folded;
mod trace;

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use regionscope_report::Report;

pub(crate) use self::csv::Table;
use crate::page;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// One page that works offline
    Html,
    /// Passes, lines, types, units, statistics and more, for spreadsheets and scripts
    Csv,
    /// Stacks with their self bytes, for flame-graph tools
    Folded,
    /// The timeline as Chrome trace events, for Perfetto
    Trace,
}

impl Format {
    pub(crate) fn export(
        self,
        report: &Report,
        file: &Path,
        table: Option<Table>,
        sites: bool,
        baseline: Option<(&Report, &Path)>,
    ) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Html => page::html(report, file, baseline).into(),
            Self::Csv => csv::csv(report, table)?,
            Self::Folded => folded::folded(report, sites)?.into(),
            Self::Trace => trace::trace(report)?.into(),
        })
    }
}
