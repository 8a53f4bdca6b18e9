//! Prints the resident memory of regions beside bumpalo's: `cargo bench -p regionscope-benches --bench resident`.
//!
//! Each cell is a process of its own, and is how far its anonymous resident memory (Linux's
//! `RssAnon`) rose, in kB. Every byte that is allocated is written.

use std::hint::black_box;
use std::process::Command;
use std::sync::Barrier;
use std::{env, fs, thread};

use bumpalo::Bump;
use regionscope::{PoolProvider, Region};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

trait Arena: Default {
    fn reserving(bytes: usize) -> Self;
    fn block(&self, bytes: usize);
    /// Gives the system whatever the arena's library keeps for reuse.
    fn trim() {}

    fn holding(blocks: usize, bytes: usize) -> Self {
        let arena = Self::default();
        (0..blocks).for_each(|_| arena.block(bytes));
        arena
    }
}

impl Arena for Region {
    fn reserving(bytes: usize) -> Self {
        Self::with_capacity(bytes)
    }

    fn block(&self, bytes: usize) {
        black_box(self.alloc_slice_fill_copy(bytes, 1_u8));
    }

    fn trim() {
        PoolProvider.trim();
    }
}

impl Arena for Bump {
    fn reserving(bytes: usize) -> Self {
        Self::with_capacity(bytes)
    }

    fn block(&self, bytes: usize) {
        black_box(self.alloc_slice_fill_copy(bytes, 1_u8));
    }
}

fn resident_kb() -> u64 {
    let status = fs::read_to_string("/proc/self/status").expect("this benchmark needs Linux");
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    field.trim_end_matches("kB").trim().parse().unwrap()
}

/// Reads resident memory while `_alive` is.
fn with<T>(_alive: T) -> u64 {
    resident_kb()
}

fn many<A>(count: usize, make: impl Fn() -> A) -> Vec<A> {
    (0..count).map(|_| make()).collect()
}

/// A name, and work that ends by reading resident memory.
type Row = (&'static str, fn() -> u64);

fn rows<A: Arena>() -> [Row; 7] {
    [
        ("63 blocks of 1 MiB + 8 kB", || with(A::holding(63, MB + 8 * KB))),
        ("200 MiB in blocks of 64 bytes", || with(A::holding(200 * MB / 64, 64))),
        ("50 arenas of 2.1 MiB", || with(many(50, || A::holding(2150 * KB / 64, 64)))),
        ("100 arenas with room for 4 MiB that hold 100 kB", || {
            let arenas = many(100, || A::reserving(4 * MB));
            arenas.iter().for_each(|arena| (0..100).for_each(|_| arena.block(KB)));
            with(arenas)
        }),
        ("100,000 arenas of 3,000 bytes", || with(many(100_000, || A::holding(1, 3000)))),
        ("the same, after all but 1,000 are dropped in scattered order", || {
            let mut arenas = many(100_000, || A::holding(1, 3000));
            fastrand::Rng::with_seed(1).shuffle(&mut arenas);
            arenas.truncate(1000);
            arenas.shrink_to_fit();
            with(arenas)
        }),
        ("four threads drop 15 MiB each and wait; another trims", || {
            let barrier = Barrier::new(5);
            let work = || {
                drop(A::holding(15 * KB, KB));
                barrier.wait();
                barrier.wait();
            };
            thread::scope(|scope| {
                (0..4).for_each(|_| drop(scope.spawn(work)));
                barrier.wait();
                A::trim();
                let resident = resident_kb();
                barrier.wait();
                resident
            })
        }),
    ]
}

fn main() {
    if let [_, flag, arena, row] = &Vec::from_iter(env::args())[..]
        && flag == "--cell"
    {
        let rows = if arena == "region" { rows::<Region>() } else { rows::<Bump>() };
        let before = resident_kb();
        return print!("{}", rows[row.parse::<usize>().unwrap()].1().saturating_sub(before));
    }
    println!("| work | region, kB | bumpalo, kB | ratio |\n|---|---|---|---|");
    for (row, (name, _)) in rows::<Region>().iter().enumerate() {
        let [region, bumpalo] = ["region", "bumpalo"].map(|arena| {
            let mut cell = Command::new(env::current_exe().unwrap());
            let output = cell.args(["--cell", arena, &row.to_string()]).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8_lossy(&output.stdout).parse::<f64>().unwrap()
        });
        println!("| {name} | {region} | {bumpalo} | {:.2} |", region / bumpalo);
    }
}
