//! Stores the syntax tree of a JavaScript file, and an SSA graph made from it, in each kind of arena.
//!
//! `ir-bench FILE` prints resident memory, instructions and time, to build and to walk. It needs Linux
//! and valgrind. With `--time` or `--count` after the file, it leaves the other out.
//! `ir-bench FILE WORKLOAD STORAGE` takes one sample.

mod graph;
mod lexer;
mod lower;
mod parser;
mod storage;
mod tables;
mod tree;

use std::hint::black_box;
use std::process::{self, Command};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::graph::Graph;
use crate::lower::Lowering;
use crate::storage::{Bumpalo, Compact, Copied, Exact, Indexed, Oxc, Plain, Storage, Tuned};
use crate::tree::{Kind, Span, Visitor, Walk};

const ROUNDS: usize = 21;

type Sampler = fn(workload: &str, source: &'static str) -> Result<()>;

const STORAGES: [(&str, Sampler); 8] = [
    ("bumpalo", sample::<Bumpalo>),
    ("bumpalo-tuned", sample::<Tuned>),
    ("oxc", sample::<Oxc>),
    ("indices", sample::<Indexed>),
    ("region", sample::<Plain>),
    ("region-lists", sample::<Exact>),
    ("compact-copied", sample::<Copied>),
    ("compact", sample::<Compact>),
];

/// Each workload's storages. The last is compared with each of the others.
const WORKLOADS: [(&str, &[&str]); 2] = [
    (
        "tree",
        &[
            "bumpalo",
            "bumpalo-tuned",
            "oxc",
            "indices",
            "region",
            "region-lists",
            "compact-copied",
            "compact",
        ],
    ),
    ("graph", &["bumpalo-tuned", "oxc", "indices", "region-lists", "compact"]),
];

/// Reads every field of a tree, and the first byte of every name.
struct Checksum(u64);

impl Visitor for Checksum {
    fn enter(&mut self, kind: Kind, span: Span) {
        self.bits(kind as u64 + u64::from(span.end - span.start));
    }

    fn name(&mut self, text: &str) {
        self.bits(text.len() as u64 + text.bytes().next().map_or(0, u64::from));
    }

    fn bits(&mut self, bits: u64) {
        self.0 = self.0.rotate_left(1) ^ bits;
    }
}

/// The seconds that `work` takes. valgrind counts the instructions of each call.
#[inline(never)]
fn measured(work: &mut dyn FnMut()) -> f64 {
    let start = Instant::now();
    black_box(work)();
    start.elapsed().as_secs_f64()
}

fn resident_kb() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    Ok(field.context("no RssAnon")?.trim_end_matches("kB").trim().parse()?)
}

fn sample<S: Storage>(workload: &str, source: &'static str) -> Result<()> {
    if workload == "tree" {
        return build_and_walk::<S, _>(
            |storage| parser::parse(source, storage),
            |tree, storage| {
                let mut checksum = Checksum(0);
                tree.walk(storage, &mut checksum);
                checksum.0
            },
        );
    }
    let (mut storage, mut lowering) = (Tuned::new(), Lowering::default());
    parser::parse(source, &mut storage).walk(&storage, &mut lowering);
    let functions = lowering.finish();
    build_and_walk::<S, _>(|storage| Graph::build(&functions, storage), Graph::walk)
}

/// Prints a checksum, the rise in resident memory, and the seconds to build and to walk.
fn build_and_walk<S: Storage, T>(
    build: impl Fn(&mut S) -> T,
    walk: impl Fn(&T, &S) -> u64,
) -> Result<()> {
    let (before, mut storage, mut built, mut checksum) = (resident_kb()?, S::new(), None, 0);
    let to_build = measured(&mut || built = Some(build(&mut storage)));
    let (kb, built) = (resident_kb()? - before, built.context("nothing was built")?);
    let to_walk = measured(&mut || checksum = walk(&built, &storage));
    println!("{checksum} {kb} {to_build} {to_walk}");
    process::exit(0)
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The millions of instructions to build and to walk.
fn instructions(arguments: [&str; 3]) -> Result<Vec<f64>> {
    let dumps = env::temp_dir().join(format!("ir-bench-{}", process::id()));
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--toggle-collect=ir_bench::measured"]);
    valgrind.args(["--dump-after=ir_bench::measured", "--combine-dumps=yes"]);
    valgrind.arg(format!("--callgrind-out-file={}", dumps.display()));
    output_of(valgrind.arg(env::current_exe()?).args(arguments))?;
    let text = fs::read_to_string(&dumps)?;
    fs::remove_file(dumps)?;
    let totals = text.lines().filter_map(|line| line.strip_prefix("totals: ")).take(2);
    totals.map(|total| Ok(total.parse::<f64>()? / 1e6)).collect()
}

/// The median megabytes, and milliseconds to build and to walk, of each storage. They take turns.
fn medians(file: &str, workload: &str, storages: &[&str], rounds: usize) -> Result<Vec<Vec<f64>>> {
    let (mut samples, mut expected) = (vec![[const { Vec::new() }; 3]; storages.len()], None);
    for _ in 0..rounds {
        for (storage, samples) in storages.iter().zip(&mut samples) {
            let line =
                output_of(Command::new(env::current_exe()?).args([file, workload, storage]))?;
            let (checksum, figures) = line.trim().split_once(' ').context("no figures")?;
            ensure!(expected.get_or_insert(checksum.to_owned()) == checksum, "{storage} differs");
            for ((figure, unit), samples) in
                figures.split(' ').zip([1024e-6, 1e3, 1e3]).zip(samples)
            {
                samples.push(figure.parse::<f64>()? * unit);
            }
        }
    }
    let median =
        |mut samples: Vec<f64>| *samples.select_nth_unstable_by(rounds / 2, f64::total_cmp).1;
    Ok(samples.into_iter().map(|figures| figures.map(median).to_vec()).collect())
}

fn print_tables(file: &str, is_timed: bool, is_counted: bool) -> Result<()> {
    for (workload, storages) in WORKLOADS {
        let mut columns = vec!["MB"];
        let mut rows = medians(file, workload, storages, if is_timed { ROUNDS } else { 1 })?;
        if is_timed {
            columns.extend(["build, ms", "walk, ms"]);
        }
        for (row, storage) in rows.iter_mut().zip(storages) {
            row.truncate(columns.len());
            if is_counted {
                row.extend(instructions([file, workload, storage])?);
            }
        }
        if is_counted {
            columns.extend(["build, M instructions", "walk, M instructions"]);
        }
        println!("\n| {workload} (compact over it) | {} |", columns.join(" | "));
        println!("|---|{}", "--:|".repeat(columns.len()));
        for (row, storage) in rows.iter().zip(storages) {
            let pairs = row.iter().zip(&rows[rows.len() - 1]);
            let cells =
                pairs.map(|(figure, compact)| format!("{figure:.2} ({:.2})", compact / figure));
            println!("| {storage} | {} |", Vec::from_iter(cells).join(" | "));
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [file] => print_tables(file, true, true),
        [file, only @ ("--time" | "--count")] => {
            print_tables(file, only == "--time", only == "--count")
        }
        [file, workload @ ("tree" | "graph"), storage] => {
            let source = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
            let found = STORAGES.iter().find(|(name, _)| *name == storage);
            found.with_context(|| format!("no storage is called {storage}"))?.1(
                workload,
                source.leak(),
            )
        }
        _ => bail!("usage: ir-bench FILE [--time | --count | WORKLOAD STORAGE]"),
    }
}
