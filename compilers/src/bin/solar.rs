//! solar's own command line, with a profile around it.

use std::process::ExitCode;

use clap::Parser;
use regionscope::{Heap, PassLayer, ProcessProfile, StartError};
use solar_cli::{CompileOpts, run_compiler_args};
use tracing_subscriber::prelude::*;

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<ExitCode, StartError> {
    let mut options = CompileOpts::parse();
    options.finish().unwrap_or_else(|error| error.exit());
    // solar's driver runs inside its own pool, so other threads can follow only its phases.
    let phases = ["parse", "ast_lowering", "all_ast_passes", "analysis"];
    tracing_subscriber::registry().with(PassLayer::new().with_phases(phases)).init();

    let _profile = ProcessProfile::from_env()?;
    Ok(run_compiler_args(options).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
