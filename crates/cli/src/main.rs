//! The `regionscope` command: show, diff, merge and export saved reports.

#![forbid(unsafe_code)]

mod args;
mod diff;
mod export;
mod files;
mod page;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use regionscope_report::Report;
use regionscope_report::internal::{diff_tables, prose, report_tables};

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
        Command::Diff { old, new, fail_above, markdown } => {
            files::check_inputs([&old, &new])?;
            let (old, new) = (files::read(&old)?, files::read(&new)?);
            let diff = old.diff(&new);
            let gate = diff::Gate::new(&diff, &fail_above);
            if markdown {
                files::write("-".as_ref(), diff::markdown(&diff, &gate).as_bytes())?;
            } else {
                files::print(|| diff_tables(&diff))?;
            }
            if gate.fails() {
                gate.complaints().iter().for_each(|line| say(line));
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Merge { files, output } => merge(&files, &output)?,
        Command::Export { file, format, table, baseline, output } => {
            ensure!(table.is_none() || format == export::Format::Csv, "--table needs --format csv");
            ensure!(
                baseline.is_none() || format == export::Format::Html,
                "--baseline needs --format html"
            );
            let inputs = || [&file].into_iter().chain(&baseline);
            files::check_inputs(inputs())?;
            if let Some(input) = inputs().find(|input| files::same(input, &output)) {
                bail!("{}: would overwrite the report", files::name(input));
            }
            let report = files::read(&file)?;
            let old = baseline.as_deref().map(files::read).transpose()?;
            let baseline = old.as_ref().zip(baseline.as_deref());
            let bytes = format
                .export(&report, &file, table, baseline)
                .with_context(|| files::name(&file))?;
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
    files::write(output, merged.to_json().as_bytes())
}

/// One line on standard error, which may be closed.
fn say(message: &str) {
    let _ = writeln!(io::stderr(), "regionscope: {}", prose(message));
}
