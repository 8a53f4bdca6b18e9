//! Takes samples, each in a process of its own, and prints one Markdown table of ratios.

mod programs;
mod rows;

use anyhow::{Result, ensure};
use benches::{Input, Sample, Sampler, Workload, catalogue};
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
    /// Samples of each arena [default: 31, for most workloads]
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    samples: Option<u16>,
    /// Count instructions with valgrind, instead of timing
    #[arg(short, long)]
    count: bool,
    /// List the workloads and their arenas
    #[arg(long)]
    list: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A global allocator, in the order of `Row::targets`.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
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
        println!("{}", if args.count { rows::COUNTS_HEADER } else { rows::HEADER });
        for workload in workloads.iter().filter(|workload| workload.is_countable || !args.count) {
            match programs::prepare(workload)? {
                Some(missing) => eprintln!("skipped {}: {missing}", workload.name),
                None => measure(workload, &args)?,
            }
        }
    }
    Ok(())
}

/// Prints a workload's rows, on each global allocator that was asked for.
fn measure(workload: &Workload, args: &Args) -> Result<()> {
    let mut arenas = workload.arenas.clone();
    arenas.retain(|(arena, _)| args.arenas.is_empty() || args.arenas.iter().any(|a| a == arena));
    for &global in Global::value_variants() {
        let is_built = global == Global::System || !matches!(workload.input, Input::Php);
        if !is_built || args.global.is_some_and(|chosen| chosen != global) {
            continue;
        }
        if args.count {
            let count = |&entry: &(&'static str, Sampler)| {
                let command = programs::command(workload, entry, global);
                Ok((entry.0, programs::count_instructions(&command)?))
            };
            let counts = arenas.iter().map(count).collect::<Result<Vec<_>>>()?;
            rows::print_counts(workload, global, &counts);
        } else {
            let rounds = args.samples.unwrap_or(workload.rounds);
            rows::print(workload, global, &sample(workload, global, &arenas, rounds.into())?);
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

/// Samples each arena once a round. Each round starts one arena further on.
fn sample(
    workload: &Workload,
    global: Global,
    arenas: &[(&'static str, Sampler)],
    rounds: usize,
) -> Result<Vec<Series>> {
    let mut all =
        Vec::from_iter(arenas.iter().map(|&(arena, _)| Series { arena, samples: vec![] }));
    let mut digest = None;
    for round in 0..rounds {
        for turn in 0..arenas.len() {
            let index = (round + turn) % arenas.len();
            let line = programs::run(&mut programs::command(workload, arenas[index], global))?;
            let sample: Sample = line.parse()?;
            let agrees = *digest.get_or_insert(sample.digest) == sample.digest;
            ensure!(agrees, "{} gave other output on {}", workload.name, all[index].arena);
            all[index].samples.push(sample);
        }
    }
    Ok(all)
}
