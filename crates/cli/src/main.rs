//! The `regionscope` command: show, diff, merge and export saved reports.

#![forbid(unsafe_code)]

mod args;
mod diff;
mod export;
mod files;
mod markdown;
mod page;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use regionscope_report::Report;
use regionscope_report::internal::{notices, prose, report_tables};

use args::Command;

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        say(&format!("{error:#}"));
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Show { file, view } => {
            let view = view.parse()?;
            let report = files::read(&file)?;
            files::print(|| report_tables(&report, &view))?;
        }
        Command::Diff { old, new, limits, markdown } => {
            files::check_inputs([&old, &new])?;
            let (old, new) = (files::read(&old)?, files::read(&new)?);
            if !diff::run(&old, &new, &limits, markdown)? {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Merge { files, output } => merge(&files, &output)?,
        Command::Export { file, format, table, sites, baseline, output } => {
            ensure!(table.is_none() || format == export::Format::Csv, "--table needs --format csv");
            ensure!(
                baseline.is_none() || format == export::Format::Html,
                "--baseline needs --format html"
            );
            ensure!(!sites || format == export::Format::Folded, "--sites needs --format folded");
            let inputs = || [&file].into_iter().chain(&baseline);
            files::check_inputs(inputs())?;
            if let Some(input) = inputs().find(|input| files::same(input, &output)) {
                bail!("{}: would overwrite the report", files::name(input));
            }
            let report = files::read(&file)?;
            let old = baseline.as_deref().map(files::read).transpose()?;
            let baseline = old.as_ref().zip(baseline.as_deref());
            let bytes = format
                .export(&report, &file, table, sites, baseline)
                .with_context(|| files::name(&file))?;
            warn(&report);
            files::write(&output, &bytes)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn merge(inputs: &[PathBuf], output: &Path) -> Result<()> {
    files::check_inputs(inputs)?;
    let mut merged = Report::default();
    for input in inputs {
        merged.merge(&files::read(input)?);
    }
    warn(&merged);
    files::write(output, merged.to_json().as_bytes())
}

/// Gives a report's notices on standard error, for outputs that no person reads.
fn warn(report: &Report) {
    notices(report).iter().for_each(|notice| say(&format!("warning: {notice}")));
}

/// One line on standard error, which may be closed.
fn say(message: &str) {
    let _ = writeln!(io::stderr(), "regionscope: {}", prose(message));
}
