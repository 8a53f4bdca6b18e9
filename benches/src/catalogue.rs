//! Every workload, what runs it, and the targets that it is held to.

use regionscope::{BudgetProvider, BumpProvider, PoolProvider, Region, SystemProvider};

use crate::arena::Node;
use crate::peers::{Blink, BumpScope};
use crate::sample::{Clock, Sample};
use crate::scale::{Down, Heap, UpAligning, UpWord};
use crate::workloads::{
    chain, collections, nodes, optimiser, replay, scopes, scratch, statistics, tree,
};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

/// A name, and how to take a sample under it.
type Entry = (&'static str, fn(Clock) -> Sample);

/// What takes a sample.
#[derive(Clone, Copy)]
pub enum Sampler {
    /// A function in `on-system` and `on-mimalloc`.
    Function(fn(Clock) -> Sample),
    /// The program in benches/mago, which always runs on the system allocator.
    Mago {
        /// The name that its build script gives the build.
        build: &'static str,
        /// The profile to take.
        profile: &'static str,
    },
}

/// What a workload reads.
#[derive(Clone, Copy)]
pub enum Input {
    /// Nothing.
    None,
    /// A module of the corpus.
    Module(&'static str),
    /// The recording of `wasm_opt`'s allocations.
    Trace,
    /// The PHP files that Mago formats.
    Php,
}

/// One job, done in several ways.
pub struct Workload {
    /// What the command lines call it.
    pub name: &'static str,
    /// The arenas, or other ways, that do it.
    pub arenas: Vec<(&'static str, Sampler)>,
    /// The comparisons to print.
    pub rows: Vec<Row>,
    /// How many samples of each arena to take by default.
    pub rounds: u16,
    /// What it reads.
    pub input: Input,
    /// Whether instructions say anything about it. They do not if page faults or threads decide.
    pub is_countable: bool,
}

/// One comparison: the subject's figure over another.
#[derive(Clone, Copy)]
pub struct Row {
    /// The arena that is judged.
    pub subject: &'static str,
    /// What it is judged against.
    pub against: Against,
    /// The target on the system allocator, and on mimalloc.
    pub targets: [Target; 2],
}

/// What a row divides by.
#[derive(Clone, Copy)]
pub enum Against {
    /// The time of the fastest of these.
    Time(&'static [&'static str]),
    /// The resident memory of the smallest of these.
    Memory(&'static [&'static str]),
    /// These bytes allocated, which resident memory is divided by.
    Allocated(usize),
}

/// What a ratio should be.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

use Against::{Allocated, Memory, Time};
use Target::{AtLeast, AtMost};

const NO_SLOWER: Target = AtMost(1.03);
const PEERS: Against =
    Time(&["bumpalo", "bumpalo-8", "bump-scope", "bump-scope-8", "blink-alloc", "oxc"]);

/// A generic workload on `Region` and on each peer, and then any other entries.
macro_rules! arenas {
    ($file:ident::$run:ident $(<$size:tt>)? $(, $name:literal => $other:expr)* $(,)?) => {
        vec![
            ("region", $file::$run::<Region $(, $size)?>),
            ("bumpalo", $file::$run::<bumpalo::Bump $(, $size)?>),
            ("bumpalo-8", $file::$run::<bumpalo::Bump<8> $(, $size)?>),
            ("bump-scope", $file::$run::<BumpScope<1> $(, $size)?>),
            ("bump-scope-8", $file::$run::<BumpScope<8> $(, $size)?>),
            ("blink-alloc", $file::$run::<Blink $(, $size)?>),
            ("oxc", $file::$run::<oxc_allocator::Allocator $(, $size)?>),
            $(($name, $other)),*
        ]
    };
}

/// A workload of nodes on every arena, and on the stand-ins.
macro_rules! with_scale {
    ($run:ident, $bytes:expr) => {
        arenas!(
            nodes::$run<{ $bytes }>,
            "typed-arena" => nodes::$run::<typed_arena::Arena<Node>, { $bytes }>,
            "heap" => nodes::$run::<Heap, { $bytes }>,
            "stores" => nodes::stores::<{ $bytes }>,
        )
    };
}

fn workload(name: &'static str, arenas: Vec<Entry>, rows: &[Row]) -> Workload {
    let arenas = arenas.into_iter().map(|(name, run)| (name, Sampler::Function(run))).collect();
    Workload {
        name,
        arenas,
        rows: rows.to_vec(),
        rounds: 31,
        input: Input::None,
        is_countable: true,
    }
}

/// A workload of long samples, whose time goes to the kernel.
fn uncountable(rounds: u16, workload: Workload) -> Workload {
    Workload { rounds, is_countable: false, ..workload }
}

fn row(subject: &'static str, against: Against, target: Target) -> Row {
    Row { subject, against, targets: [target; 2] }
}

/// Every workload, in the table's order.
pub fn catalogue() -> Vec<Workload> {
    [real(), allocating(), parts(), recording()].into_iter().flatten().collect()
}

/// `Region` beside its peers.
fn allocating() -> Vec<Workload> {
    let fastest = row("region", PEERS, NO_SLOWER);
    let pooled = [
        Row {
            targets: [AtMost(0.25), Target::None],
            ..row("region", Time(&["bumpalo"]), NO_SLOWER)
        },
        Row { targets: [Target::None, NO_SLOWER], ..fastest },
    ];
    let resident = |bytes| row("region", Allocated(bytes), AtMost(1.05));
    let linear = row("region", Time(&["region-200MB"]), AtMost(1.25));
    // Page faults are nearly all of this, so the aligned variants are not worth their seconds.
    let four = Time(&["bumpalo", "bump-scope", "blink-alloc", "oxc"]);
    let mut cold_2gb = workload(
        "cold-2GB",
        arenas!(nodes::cold<{ 2048 * MB }>, "region-200MB" => nodes::cold::<Region, { 200 * MB }>),
        &[row("region", four, NO_SLOWER), linear, resident(2048 * MB)],
    );
    cold_2gb.arenas.retain(|(name, _)| !name.ends_with("-8"));
    let scratches: Vec<Entry> = arenas!(
        scratch::scratch<32>,
        "scoped" => scratch::scoped::<1, 32>,
        "scoped-8" => scratch::scoped::<8, 32>,
    );
    let tiny = [row("region", Time(&["bumpalo"]), NO_SLOWER), fastest];
    vec![
        workload("tiny-reset", arenas!(scratch::reset<10>), &tiny),
        workload("tiny-child", arenas!(scratch::scratch<10>), &tiny),
        workload("hot-loop", with_scale!(refill, 480 * KB), &[fastest]),
        workload("reset-24kB", with_scale!(refill, 24 * KB), &[row("region", PEERS, Target::None)]),
        workload("tree", arenas!(tree::tree<4000>), &[fastest]),
        workload("tree-large", arenas!(tree::tree<200_000>), &[fastest]),
        workload("life-1.5kB", with_scale!(life, 1536), &[fastest]),
        workload("life-400kB", with_scale!(life, 400 * KB), &pooled),
        workload("life-13MB", with_scale!(life, 13 * MB), &pooled),
        uncountable(
            11,
            workload(
                "cold-200MB",
                arenas!(nodes::cold<{ 200 * MB }>, "small-pages" => nodes::cold_on_small_pages::<{ 200 * MB }>),
                &[fastest, resident(200 * MB)],
            ),
        ),
        uncountable(3, cold_2gb),
        workload(
            "vectors",
            arenas!(collections::vectors<1>, "heap" => collections::heap_vectors::<1>),
            &[row("region", PEERS, AtMost(1.05))],
        ),
        workload(
            "vectors-3",
            arenas!(collections::vectors<3>, "heap" => collections::heap_vectors::<3>),
            &[fastest],
        ),
        workload("map", arenas!(collections::map, "heap" => collections::heap_map), &[fastest]),
        workload(
            "scratch",
            scratches,
            &[row("region", Time(&["scoped", "scoped-8"]), AtMost(1.1))],
        ),
    ]
}

/// Deep children, the cursor, the providers and the pool, each by itself.
fn parts() -> Vec<Workload> {
    const HOT: usize = 480 * KB;
    const LIFE: usize = 400 * KB;
    let each = |arenas: &[Entry], against| -> Vec<_> {
        arenas[1..].iter().map(|&(name, _)| row(name, against, Target::None)).collect()
    };
    let cursors: Vec<Entry> = vec![
        ("stores", nodes::stores::<HOT>),
        ("up-word", nodes::refill::<UpWord, HOT>),
        ("up-aligning", nodes::refill::<UpAligning, HOT>),
        ("down", nodes::refill::<Down, HOT>),
    ];
    let providers: Vec<Entry> = vec![
        ("default", nodes::life::<Region, LIFE>),
        ("pool", |clock| nodes::life_on::<LIFE>(clock, PoolProvider)),
        ("system", |clock| nodes::life_on::<LIFE>(clock, SystemProvider::new())),
        ("bump", |clock| nodes::life_on::<LIFE>(clock, BumpProvider::new())),
        ("budget", |clock| nodes::life_on::<LIFE>(clock, BudgetProvider::new(PoolProvider, MB))),
        #[cfg(unix)]
        ("guarded", |clock| nodes::life_on::<LIFE>(clock, regionscope::GuardedProvider::new())),
    ];
    let threads: Vec<Entry> = vec![
        ("1-thread", nodes::threads::<1, LIFE>),
        ("2-threads", nodes::threads::<2, LIFE>),
        ("1-storing", nodes::threads_storing::<1, LIFE>),
        ("2-storing", nodes::threads_storing::<2, LIFE>),
    ];
    let chains: Vec<Entry> =
        vec![("20000", chain::chain::<20_000>), ("2000", chain::chain::<2000>)];
    let scaling = [
        row("1-thread", Time(&["2-threads"]), AtLeast(1.8)),
        row("1-storing", Time(&["2-storing"]), Target::None),
    ];
    vec![
        Workload {
            rounds: 5,
            ..workload("chain", chains, &[row("20000", Time(&["2000"]), AtMost(1.5))])
        },
        workload("cursors", cursors.clone(), &each(&cursors, Time(&["stores"]))),
        workload("providers", providers.clone(), &each(&providers, Time(&["default"]))),
        uncountable(11, workload("threads", threads, &scaling)),
    ]
}

/// What profiling and counting cost.
fn recording() -> Vec<Workload> {
    let (puffin, atomic) = (Time(&["puffin"]), Time(&["atomic"]));
    vec![
        workload(
            "scope",
            vec![
                ("puffin", scopes::puffin),
                ("disabled", scopes::literal::<false, 0>),
                ("literal", scopes::literal::<true, 0>),
                ("formatted", scopes::formatted),
                ("allocating", scopes::allocating),
                ("10000-children", scopes::literal::<true, 10_000>),
            ],
            &[
                row("disabled", puffin, AtMost(0.03)),
                row("literal", puffin, AtMost(0.25)),
                row("formatted", puffin, AtMost(0.45)),
                row("allocating", puffin, Target::None),
                row("10000-children", Time(&["literal"]), AtMost(2.0)),
            ],
        ),
        workload(
            "statistics",
            vec![
                ("atomic", statistics::atomic),
                ("hit", statistics::counter::<true>),
                ("hit-off", statistics::counter::<false>),
            ],
            &[row("hit", atomic, AtMost(1.2)), row("hit-off", atomic, Target::None)],
        ),
    ]
}

/// Mago on bumpalo, and on the patch with each kind of profile.
fn mago() -> Workload {
    let mago = |build, profile| Sampler::Mago { build, profile };
    let rows = [
        row("patch", Time(&["bumpalo"]), AtMost(0.75)),
        row("patch", Memory(&["bumpalo"]), NO_SLOWER),
        row("profile", Time(&["patch"]), Target::None),
        row("process", Time(&["patch"]), Target::None),
        row("census", Time(&["patch"]), Target::None),
    ];
    let arenas = vec![
        ("patch", mago("on-patch", "none")),
        ("bumpalo", mago("on-bumpalo", "none")),
        ("profile", mago("on-patch", "on")),
        ("process", mago("on-patch-with-heap", "process")),
        ("census", mago("on-patch", "types")),
    ];
    Workload { arenas, input: Input::Php, ..workload("mago", Vec::new(), &rows) }
}

/// Real programs, and the recording of one.
fn real() -> Vec<Workload> {
    macro_rules! profiled {
        ($name:literal, $module:literal) => {{
            let arenas: Vec<Entry> = vec![
                ("profile-on", |clock| optimiser::optimise(clock, $module, "on")),
                ("profile-off", |clock| optimiser::optimise(clock, $module, "off")),
            ];
            let cost = row("profile-on", Time(&["profile-off"]), AtMost(1.02));
            Workload { input: Input::Module($module), ..workload($name, arenas, &[cost]) }
        }};
    }
    let rows = [row("region", PEERS, NO_SLOWER), row("region", Memory(&["bumpalo"]), AtMost(1.1))];
    vec![
        mago(),
        Workload { rounds: 21, ..profiled!("opt-sqlite", "sqlite.wasm") },
        Workload { rounds: 5, ..profiled!("opt-esbuild", "esbuild.wasm") },
        Workload { input: Input::Trace, ..workload("replay", arenas!(replay::replay), &rows) },
    ]
}
