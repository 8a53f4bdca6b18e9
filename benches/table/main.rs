//! Takes samples, each in a process of its own, and prints one Markdown table of ratios.

mod rows;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use benches::trace::{RECORDED, TRACE, corpus};
use benches::{Sample, Workload, catalogue};
use clap::{Parser, ValueEnum};

/// Times regionscope beside other arenas.
#[derive(Parser)]
#[command(name = "cargo bench --", bin_name = "cargo bench --")]
struct Args {
    /// Run only the workloads whose names start with one of these
    workloads: Vec<String>,
    /// Run only these arenas
    #[arg(short, long, value_delimiter = ',')]
    arenas: Vec<String>,
    /// Use only this global allocator
    #[arg(short, long)]
    global: Option<Global>,
    /// Samples of each arena [default: 9, for most workloads]
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    samples: Option<u16>,
    /// List the workloads and their arenas
    #[arg(long)]
    list: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A global allocator, in the order of `Row::targets`.
#[derive(Clone, Copy, ValueEnum)]
enum Global {
    System,
    Mimalloc,
}

impl Global {
    fn name(self) -> &'static str {
        ["system", "mimalloc"][self as usize]
    }

    fn program(self) -> &'static str {
        [env!("CARGO_BIN_EXE_on-system"), env!("CARGO_BIN_EXE_on-mimalloc")][self as usize]
    }
}

/// An arena's samples, in the order of the rounds that they were taken in.
struct Series {
    arena: &'static str,
    samples: Vec<Sample>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let workloads = select(&args)?;
    if args.list {
        for Workload { name, arenas, .. } in &workloads {
            let arenas: Vec<_> = arenas.iter().map(|&(arena, _)| arena).collect();
            println!("{name}: {}", arenas.join(", "));
        }
    } else if args.bench {
        if !cfg!(aligned) {
            println!("Code is not aligned: run cargo in benches/, with RUSTFLAGS unset.\n");
        }
        println!("{}", rows::HEADER);
        let globals = args.global.map_or(Global::value_variants().to_vec(), |global| vec![global]);
        for workload in &workloads {
            if let Some(missing) = prepare(workload)? {
                rows::print_skipped(workload, missing);
                continue;
            }
            for &global in &globals {
                let rounds = args.samples.unwrap_or(workload.rounds);
                let series = sample(workload, global, &args.arenas, rounds.into())?;
                rows::print(workload, global, &series);
            }
        }
    }
    Ok(())
}

/// The workloads that were asked for. A name that matches nothing is an error.
fn select(args: &Args) -> Result<Vec<Workload>> {
    let mut workloads = catalogue();
    for prefix in &args.workloads {
        let known = workloads.iter().any(|workload| workload.name.starts_with(prefix));
        ensure!(known, "no workload starts with {prefix:?}: see --list");
    }
    if !args.workloads.is_empty() {
        workloads.retain(|workload| args.workloads.iter().any(|p| workload.name.starts_with(p)));
    }
    for arena in &args.arenas {
        let known = workloads.iter().flat_map(|w| &w.arenas).any(|(name, _)| name == arena);
        ensure!(known, "no chosen workload runs on {arena:?}: see --list");
    }
    Ok(workloads)
}

/// Makes a workload's input ready, or names the module of the corpus that is missing.
fn prepare(workload: &Workload) -> Result<Option<&'static str>> {
    let Some(input) = workload.input else { return Ok(None) };
    let module = if input == TRACE { RECORDED } else { input };
    if !corpus(module).exists() {
        return Ok(Some(module));
    }
    if input == TRACE {
        // Recorded every time, so that it is always of today's optimiser.
        let record = ["run", "--quiet", "--profile=bench", "--example=record"];
        run(Command::new(env!("CARGO")).args(record))?;
    }
    Ok(None)
}

/// Samples each arena once a round. Each round starts one arena further on.
fn sample(
    workload: &Workload,
    global: Global,
    only: &[String],
    rounds: usize,
) -> Result<Vec<Series>> {
    let arenas = workload.arenas.iter().map(|&(arena, _)| arena);
    let chosen = arenas.filter(|arena| only.is_empty() || only.iter().any(|name| name == arena));
    let mut all: Vec<_> = chosen.map(|arena| Series { arena, samples: Vec::new() }).collect();
    let count = all.len();
    for round in 0..rounds {
        for turn in 0..count {
            let series = &mut all[(round + turn) % count];
            let line = run(Command::new(global.program()).args([workload.name, series.arena]))?;
            series.samples.push(line.parse()?);
        }
    }
    Ok(all)
}

/// Runs a command, and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
