//! The `regionscope` command: show, diff, merge and export saved reports.

#![forbid(unsafe_code)]

mod args;
mod diff;
mod export;
mod files;
mod markdown;
mod page;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use regionscope_report::Report;
use regionscope_report::internal::report_tables;

use args::Command;
use files::{say, warn};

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
        Command::Diff { old, new, args } => {
            files::check_inputs([&old, &new])?;
            let (old, new) = (files::read(&old)?, files::read(&new)?);
            if let Some(verdict) = diff::run(&old, &new, &args)? {
                verdict.iter().for_each(|line| say(line));
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Merge { files, output } => merge(&files, &output)?,
        Command::Export(export) => export.run()?,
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
