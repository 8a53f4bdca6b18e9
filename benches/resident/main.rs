//! Compares the resident memory of regions with bumpalo's: `cargo bench --bench resident`.
//!
//! It prints a table of fixed cases, and then searches seeded mixes for the worst one. Each figure
//! is how far a process's resident memory rose, without its code.

mod arena;
mod cases;
mod mix;
mod process;
mod search;

use bumpalo::Bump;
use clap::Parser;
use regionscope::Region;

use crate::arena::Arena;
use crate::cases::cases;
use crate::process::{HEAPS, compare, resident};

/// Compares the resident memory of regions with bumpalo's.
#[derive(Parser)]
struct Args {
    /// How many mixes to try. With this option the table is left out.
    #[arg(long)]
    mixes: Option<u64>,
    /// The seed of the first mix.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many of the worst mixes to show.
    #[arg(long, default_value_t = 3)]
    show: usize,
    /// The global allocators to run on.
    #[arg(short, long, value_delimiter = ',', value_parser = HEAPS, default_values = HEAPS)]
    global: Vec<String>,
    /// An arena, and then `case NUMBER` or `mix SEED STEP...`, to run in this process.
    #[arg(long, hide = true, num_args = 3..)]
    job: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn run_job<A: Arena>(kind: &str, numbers: &[usize]) -> usize {
    let before = resident().0;
    let after = if kind == "case" {
        cases::<A>()[numbers[0]].1()
    } else {
        let (steps, mut program) = (mix::draw(numbers[0] as u64), mix::Program::<A>::default());
        numbers[1..].iter().for_each(|&step| program.run(&steps[step]));
        resident().1
    };
    after.saturating_sub(before)
}

fn main() {
    let args = Args::parse();
    if let [arena, kind, numbers @ ..] = &args.job[..] {
        let numbers = Vec::from_iter(numbers.iter().map(|number| number.parse().unwrap()));
        let run = if arena == "region" { run_job::<Region> } else { run_job::<Bump> };
        return print!("{}", run(kind, &numbers));
    }
    for heap in &args.global {
        if args.mixes.is_none() {
            println!("\n| on {heap} | region, MB | bumpalo, MB | ratio |\n|---|--:|--:|--:|");
            for (number, (name, _)) in cases::<Region>().iter().enumerate() {
                let [region, bumpalo] = compare(heap, &["case".to_owned(), number.to_string()]);
                println!("| {name} | {region:.1} | {bumpalo:.1} | {:.2} |", region / bumpalo);
            }
        }
        search::search(heap, args.seed..args.seed + args.mixes.unwrap_or(500).max(1), args.show);
    }
}
