//! The program behind `on-system` and `on-mimalloc`.

use anyhow::{Context, Result, bail};
use clap::Parser;

use crate::catalogue::catalogue;
use crate::sample::Clock;
use crate::workload::Sampler;

/// Takes one sample. Prints nanoseconds per step, the bytes by which resident memory rose, and the
/// number of steps. With COUNTING set, it warms up and runs one iteration in `measured`, for callgrind.
#[derive(Parser)]
struct Args {
    workload: String,
    arena: String,
}

/// Takes the sample that the command line names.
pub fn main() -> Result<()> {
    let Args { workload, arena } = Args::parse();
    let workloads = Vec::from_iter(catalogue().into_iter().flat_map(|(_, workloads)| workloads));
    let workload = find(&workloads, |workload| workload.name, &workload)?;
    let (_, Sampler::Function(run)) = find(&workload.arenas, |&(name, _)| name, &arena)? else {
        bail!("{} is a program of its own", workload.name);
    };
    println!("{}", run(Clock { is_counting: std::env::var_os("COUNTING").is_some() }));
    Ok(())
}

fn find<'a, T>(items: &'a [T], name: fn(&T) -> &str, wanted: &str) -> Result<&'a T> {
    items.iter().find(|item| name(item) == wanted).with_context(|| {
        format!("{wanted:?} is not one of {:?}", items.iter().map(name).collect::<Vec<_>>())
    })
}
