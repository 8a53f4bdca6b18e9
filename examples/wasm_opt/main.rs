//! The optimiser's command line.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use regionscope::report::internal::replace_file;
use regionscope::{BumpProvider, ProcessProfile, Profile, ProfileOptions, SystemProvider, stats};
use wasm_opt::{ALGORITHMS, Options};

#[cfg(feature = "heap")]
#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

/// Optimises a WebAssembly module, and prints the memory that each pass took.
#[derive(Parser)]
#[command(name = "wasm_opt")]
struct Args {
    /// A .wasm or .wat file [default: an embedded module of algorithms]
    input: Option<PathBuf>,
    /// Write the optimised module here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Where regions get their segments
    #[arg(long, value_enum, default_value = "pool")]
    provider: Provider,
    /// How many threads to use
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZero<usize>,
    /// What to record and show, such as `sites,growth,sort=peak`, or `off` [default: $REGIONSCOPE]
    #[arg(long, value_name = "OPTIONS")]
    profile: Option<ProfileOptions>,
    /// Save the report here, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print statistics at exit: all, or those named [default: $REGIONSCOPE_STATS]
    #[arg(long, value_name = "NAMES", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    stats: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Provider {
    Pool,
    System,
    Bump,
    #[cfg(unix)]
    Guarded,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let _stats = stats::PrintAtExit::from_env();
    match run(args).and_then(print) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("wasm_opt: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Does the work, and returns the text to print.
fn run(args: Args) -> Result<String> {
    if let Some(mask) = &args.stats {
        stats::set_mask(mask);
    }
    // The input is read first, so that the profile is of the optimiser alone.
    let input = match &args.input {
        Some(path) => std::fs::read(path).with_context(|| format!("cannot read {path:?}"))?,
        None => ALGORITHMS.into(),
    };
    let refusal =
        || format!("cannot optimise {:?}", args.input.clone().unwrap_or("the sample".into()));
    let module = assemble(&input).with_context(refusal)?;

    // The variable, which `regionscope run` sets too, asks for a profile of the whole process.
    let from_env = if args.profile.is_none() { ProfileOptions::from_env()? } else { None };
    let process = from_env.clone().map(ProcessProfile::start).transpose()?;
    let profile_options = args.profile.or(from_env).unwrap_or_default();
    let profile = match &process {
        Some(process) => &**process,
        None => &Profile::with_options(profile_options.clone()),
    };
    let options = Options {
        jobs: args.jobs.get(),
        provider: match args.provider {
            Provider::Pool => None,
            Provider::System => Some(Arc::new(SystemProvider::new())),
            Provider::Bump => Some(Arc::new(BumpProvider::new())),
            #[cfg(unix)]
            Provider::Guarded => Some(Arc::new(regionscope::GuardedProvider::new())),
        },
    };

    let optimised = wasm_opt::optimise(&module, &options, profile).with_context(refusal)?;
    if let Some(path) = &args.output {
        replace_file(path, &optimised.wasm).with_context(|| format!("cannot write {path:?}"))?;
    }

    let mut report = profile.report();
    let text = format!("{optimised}\n\n{}", report.display(profile_options.view()));
    if let Some(path) = &args.report {
        report.attach(stats::snapshot());
        report.save(path).with_context(|| format!("cannot write {path:?}"))?;
    }
    Ok(text)
}

/// Turns the text format into the binary one, which it leaves as it is.
fn assemble(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if bytes.starts_with(b"\0asm") {
        return Ok(bytes.into());
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "not WebAssembly: neither a binary module nor {} text", encoding.name());
    wat::parse_str(text).map(Cow::Owned).map_err(|error| {
        // The first two lines have the cause and the place; the rest quote the source.
        let message = error.to_string();
        let words: Vec<_> = message.lines().take(2).map(str::trim).collect();
        anyhow!(
            "not WebAssembly, binary or text: {}",
            words.join(" ").replace("--> <anon>:", "at ")
        )
    })
}

fn print(text: String) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
#[path = "tests/command.rs"]
mod tests;
