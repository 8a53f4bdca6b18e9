//! Instructions for each request to an arena that four threads fill together. It needs valgrind.
//!
//! Each case runs twice, the second time with twice the requests, so that starting the process and
//! its threads cancels out. An instruction count does not show what an atomic operation costs when
//! threads contend for it, so it flatters the peers in the second table.

use std::alloc::Layout;
use std::hint::black_box;
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use blink_alloc::SyncBlinkAlloc;
use bumpalo_herd::Herd;
use regionscope::{Region, SharedRegion};

const THREADS: u64 = 4;
const REQUESTS: u64 = 100_000;

type Node = [u64; 3];
/// An arena's name, and a function that makes so many requests on each thread.
type Case = (&'static str, fn(u64));

const KEPT: [Case; 4] = [
    ("SharedRegion", |requests| {
        let shared = SharedRegion::new();
        on_threads(|| {
            let local = shared.local();
            repeat(requests, |node| local.alloc(node));
        });
    }),
    ("a Region for each thread", |requests| {
        on_threads(|| {
            let region = Region::new();
            let region = black_box(&region);
            repeat(requests, |node| region.alloc(node));
        });
    }),
    ("bumpalo-herd", |requests| {
        let herd = Herd::new();
        on_threads(|| {
            let member = herd.get();
            repeat(requests, |node| member.alloc(node));
        });
    }),
    ("blink-alloc", |requests| {
        let shared = SyncBlinkAlloc::new();
        on_threads(|| {
            let local = shared.local();
            repeat(requests, |node| place(local.allocate(Layout::new::<Node>()).unwrap(), node));
        });
    }),
];

const LOOKED_UP: [Case; 3] = [
    ("SharedRegion", |requests| {
        let shared = SharedRegion::new();
        on_threads(|| repeat(requests, |node| black_box(&shared).local().alloc(node)));
    }),
    ("bumpalo-herd", |requests| {
        let herd = Herd::new();
        on_threads(|| repeat(requests, |node| black_box(&herd).get().alloc(node)));
    }),
    ("blink-alloc", |requests| {
        let shared = SyncBlinkAlloc::new();
        let allocate = || black_box(&shared).allocate(Layout::new::<Node>()).unwrap();
        on_threads(|| repeat(requests, |node| place(allocate(), node)));
    }),
];

const TABLES: [(&str, &[Case]); 2] =
    [("each thread keeps its handle", &KEPT), ("each request starts from the arena", &LOOKED_UP)];

fn on_threads(work: impl Fn() + Sync) {
    thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(&work)));
}

#[inline(always)]
fn repeat<T>(requests: u64, allocate: impl Fn(Node) -> T) {
    (0..requests).for_each(|number| _ = black_box(allocate([number; 3])));
}

#[inline(always)]
fn place(block: std::ptr::NonNull<[u8]>, node: Node) -> *mut Node {
    let start = block.cast::<Node>().as_ptr();
    // SAFETY: each caller has just allocated the block with a node's layout.
    unsafe { start.write(node) };
    start
}

fn instructions(table: usize, case: usize, requests: u64) -> Result<f64> {
    let output = Command::new("valgrind")
        .args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"])
        .arg(env::current_exe()?)
        .args([table, case, requests as usize].map(|number| number.to_string()))
        .output()
        .context("cannot run valgrind")?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{log}");
    let count = log.split("refs:").nth(1).and_then(|rest| rest.split_whitespace().next());
    Ok(count.context("valgrind gave no count")?.replace(',', "").parse()?)
}

fn main() -> Result<()> {
    if let [_, table, case, requests] = &Vec::from_iter(env::args())[..] {
        let (_, run) = TABLES[table.parse::<usize>()?].1[case.parse::<usize>()?];
        run(requests.parse()?);
        return Ok(());
    }
    for (table, (title, cases)) in TABLES.into_iter().enumerate() {
        println!("\n{title:36}instructions  to SharedRegion");
        let mut ours = None;
        for (case, (name, _)) in cases.iter().enumerate() {
            let more =
                instructions(table, case, 2 * REQUESTS)? - instructions(table, case, REQUESTS)?;
            let each = more / (THREADS * REQUESTS) as f64;
            println!("{name:36}{each:12.1}{:17.2}", each / *ours.get_or_insert(each));
        }
    }
    Ok(())
}
