//! The `regionscope` command: profile a program, and show, diff, merge and export saved reports.

#![deny(unsafe_code)]

mod diff;
mod export;
mod files;
#[allow(unsafe_code, reason = "it is the global allocator")]
mod memory;
mod page;
mod run;

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, Parser};
use regionscope_report::internal::{report_tables, section_words, set_view_option};
use regionscope_report::{Sort, Threshold, View};

/// Profiles the memory of a program that uses regionscope, and reads the reports.
///
/// A file named `-` is standard input or output. The exit status is 0 on success, 1 when
/// a limit of `diff` is passed, and 2 on any error. `run` passes on its command's status.
#[derive(Debug, Parser)]
#[command(name = "regionscope", version)]
enum Command {
    /// Run a command with the profile on, and print a summary of all its processes
    Run(run::Run),
    /// Print a report as tables
    Show(Show),
    /// List the passes that grew, shrank, appeared and went, largest first
    Diff(diff::Compare),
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
    Export(export::Export),
}

#[derive(Debug, Args)]
struct Show {
    /// A saved report, or `-` for standard input
    file: PathBuf,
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

impl Show {
    fn run(self) -> Result<()> {
        let mut view = if self.view.is_empty() { View::new() } else { View::new().sections([]) };
        self.view.iter().try_for_each(|section| set_view_option(&mut view, section).map(drop))?;
        let view = self.filter.into_iter().fold(view, View::filter);
        let view = self.look_through.into_iter().fold(view, View::look_through);
        let view = self.cutoff.into_iter().fold(view, View::cutoff).sort(self.sort);
        let report = files::read(&self.file)?;
        files::print(io::stdout(), report_tables(&report, &view))
    }
}

fn merge(inputs: &[PathBuf], output: PathBuf) -> Result<()> {
    files::check_inputs(inputs)?;
    let merged = files::merge(inputs)?;
    files::warn(&merged);
    files::write(&output, merged.to_json().as_bytes())
}

fn main() -> ExitCode {
    let success = |()| ExitCode::SUCCESS;
    let status = match Command::parse() {
        Command::Run(run) => run.run(),
        Command::Show(show) => show.run().map(success),
        Command::Diff(diff) => diff.run(),
        Command::Merge { files, output } => merge(&files, output).map(success),
        Command::Export(export) => export.run().map(success),
    };
    status.inspect_err(|error| files::say(&format!("{error:#}"))).unwrap_or(ExitCode::from(2))
}
