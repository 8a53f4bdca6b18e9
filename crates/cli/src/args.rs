//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser};
use regionscope_report::internal::{section_words, set_view_option};
use regionscope_report::{ParseError, Sort, Threshold, View};

use crate::diff::DiffArgs;
use crate::export::Export;
use crate::run::Run;

/// Profiles the memory of a program that uses regionscope, and reads the reports.
///
/// A file named `-` is standard input or output. The exit status is 0 on success, 1 when
/// a limit of `diff` is passed, and 2 on any error. `run` passes on its command's status.
#[derive(Debug, Parser)]
#[command(name = "regionscope", version)]
pub(crate) enum Command {
    /// Run a command with the profile on, and print a summary of all its processes
    Run(Run),
    /// Print a report as tables
    Show {
        /// A saved report, or `-` for standard input
        file: PathBuf,
        #[command(flatten)]
        view: ViewArgs,
    },
    /// List the passes that grew, shrank, appeared and went, largest first
    Diff {
        /// The baseline
        old: PathBuf,
        /// The report to compare with it
        new: PathBuf,
        #[command(flatten)]
        args: DiffArgs,
    },
    /// Join reports from many processes into one
    Merge {
        /// Saved reports
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Where to write the result. It may be one of the inputs
        #[arg(short, long, value_name = "OUT", default_value = "-")]
        output: PathBuf,
    },
    /// Convert a report for a browser, a spreadsheet or another tool
    Export(Export),
}

#[derive(Debug, Args)]
pub(crate) struct ViewArgs {
    /// The sections to print [default: the summary, the largest passes, and any timeline and statistics]
    #[arg(short, long, value_name = "SECTION,...", value_delimiter = ',')]
    #[arg(value_parser = Vec::from_iter(section_words()), ignore_case = true)]
    view: Vec<String>,
    /// Keep the passes whose name matches, such as 'opt/*', or the end of whose path does, such as
    /// 'opt > cfg'. May be repeated
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
    /// Sort passes and lines by order, by name, or by a figure such as held-at-peak, self or time
    #[arg(long, value_name = "COLUMN", default_value = "order")]
    sort: Sort,
    /// Fold passes, types and lines below a share or a size, such as 1% or 64kB, into a remainder
    #[arg(long, value_name = "SIZE")]
    cutoff: Option<Threshold>,
    /// Give the bytes of a dependency's lines to the lines that called them. '*' leaves only the
    /// workspace, and '!hashbrown' shows the lines of a container
    #[arg(long, value_name = "CRATE", value_delimiter = ',')]
    look_through: Vec<String>,
}

impl ViewArgs {
    pub(crate) fn parse(self) -> Result<View, ParseError> {
        let mut view = if self.view.is_empty() { View::new() } else { View::new().sections([]) };
        for section in &self.view {
            set_view_option(&mut view, section)?;
        }
        let view = self.filter.into_iter().fold(view, View::filter);
        let view = self.look_through.into_iter().fold(view, View::look_through);
        Ok(self.cutoff.into_iter().fold(view, View::cutoff).sort(self.sort))
    }
}
