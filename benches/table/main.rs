//! Takes samples, each in a process of its own, and prints two Markdown tables.

mod programs;
mod rows;

use std::time::Instant;

use anyhow::{Result, ensure};
use benches::{Sample, Sampler, Workload, catalogue};
use clap::{Parser, ValueEnum};

use self::programs::Global;
use self::rows::Series;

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
    /// Give every arena's instructions, and no times
    #[arg(short, long)]
    count: bool,
    /// Give no instructions, which need valgrind
    #[arg(short, long, conflicts_with = "count")]
    time: bool,
    /// List the workloads and their arenas
    #[arg(long)]
    list: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if args.bench && !args.list && !cfg!(aligned) {
        println!("Code is not aligned: run cargo in benches/, with RUSTFLAGS unset.\n");
    }
    for (title, workloads) in select(&args)? {
        if args.list {
            for Workload { name, arenas, .. } in &workloads {
                let arenas: Vec<_> = arenas.iter().map(|&(arena, _)| arena).collect();
                println!("{name}: {}", arenas.join(", "));
            }
        } else if args.bench && !workloads.is_empty() {
            println!(
                "## {title}\n\n{}",
                if args.count { rows::COUNTS_HEADER } else { rows::HEADER }
            );
            for workload in workloads.iter().filter(|w| w.is_countable || !args.count) {
                match programs::prepare(workload)? {
                    Some(missing) => eprintln!("skipped {}: {missing}", workload.name),
                    None => measure(workload, &args)?,
                }
            }
            println!();
        }
    }
    Ok(())
}

/// Prints a workload's rows, on each global allocator that was asked for.
fn measure(workload: &Workload, args: &Args) -> Result<()> {
    let mut arenas = workload.arenas.clone();
    arenas.retain(|(arena, _)| args.arenas.is_empty() || args.arenas.iter().any(|a| a == arena));
    for &global in Global::value_variants() {
        let is_built = global == Global::System || workload.runs_on_mimalloc;
        if !is_built || args.global.is_some_and(|chosen| chosen != global) {
            continue;
        }
        let count = |&entry: &(&'static str, Sampler)| {
            programs::count_instructions(&programs::command(workload, entry, global))
        };
        if args.count {
            let counts = arenas.iter().map(|entry| Ok((entry.0, count(entry)?)));
            rows::print_counts(workload, global, &counts.collect::<Result<Vec<_>>>()?);
            continue;
        }
        let rounds = args.samples.unwrap_or(workload.rounds);
        let mut all = sample(workload, global, &arenas, rounds.into())?;
        let compared = rows::compared(workload, &all);
        for (series, entry) in all.iter_mut().zip(&arenas) {
            if workload.is_countable && !args.time && compared.contains(&series.arena) {
                series.instructions = Some(count(entry)?);
            }
        }
        rows::print(workload, global, &all);
    }
    Ok(())
}

/// The workloads that were asked for, by table. A name that matches nothing is an error.
fn select(args: &Args) -> Result<[(&'static str, Vec<Workload>); 2]> {
    let mut tables = catalogue();
    for (_, workloads) in tables.iter_mut().filter(|_| !args.workloads.is_empty()) {
        workloads.retain(|workload| args.workloads.iter().any(|p| workload.name.starts_with(p)));
    }
    let chosen = || tables.iter().flat_map(|(_, workloads)| workloads);
    for prefix in &args.workloads {
        let known = chosen().any(|workload| workload.name.starts_with(prefix));
        ensure!(known, "no workload starts with {prefix:?}: see --list");
    }
    for arena in &args.arenas {
        let known = chosen().flat_map(|w| &w.arenas).any(|(name, _)| name == arena);
        ensure!(known, "no chosen workload runs on {arena:?}: see --list");
    }
    Ok(tables)
}

/// Samples each arena once a round. Each round starts one arena further on.
fn sample(
    workload: &Workload,
    global: Global,
    arenas: &[(&'static str, Sampler)],
    rounds: usize,
) -> Result<Vec<Series>> {
    let mut all = Vec::from_iter(arenas.iter().map(|&(arena, _)| Series {
        arena,
        samples: vec![],
        instructions: None,
    }));
    let mut digest = None;
    for round in 0..rounds {
        for turn in 0..arenas.len() {
            let index = (round + turn) % arenas.len();
            let (mut command, start) =
                (programs::command(workload, arenas[index], global), Instant::now());
            let mut sample: Sample = programs::run(&mut command)?.parse()?;
            if workload.is_timed_whole {
                sample.nanos = start.elapsed().as_nanos() as f64 / sample.steps as f64;
            }
            let agrees = *digest.get_or_insert(sample.digest) == sample.digest;
            ensure!(agrees, "{} gave other output on {}", workload.name, all[index].arena);
            all[index].samples.push(sample);
        }
    }
    Ok(all)
}
