//! The `regionscope` command: profile a program, and show, diff, merge and export saved reports.

#![deny(unsafe_code)]

mod args;
mod diff;
mod export;
mod files;
mod markdown;
#[allow(unsafe_code, reason = "it is the global allocator")]
mod memory;
mod page;
mod run;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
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
        Command::Run(run) => return run.run(),
        Command::Show { file, view } => {
            let view = view.parse()?;
            let report = files::read(&file)?;
            files::print(io::stdout(), || report_tables(&report, &view))?;
        }
        Command::Diff { old, new, args } => {
            files::check_inputs([&old, &new])?;
            let (old, new) = (files::read(&old)?, files::read(&new)?);
            if let Some(verdict) = diff::run(&old, &new, &args)? {
                verdict.iter().for_each(|line| say(line));
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Merge { files: inputs, output } => {
            files::check_inputs(&inputs)?;
            let merged = files::merge(&inputs)?;
            warn(&merged);
            files::write(&output, merged.to_json().as_bytes())?;
        }
        Command::Export(export) => export.run()?,
    }
    Ok(ExitCode::SUCCESS)
}
