//! Every workload, what runs it, and the targets that it is held to.

use regionscope::{BudgetProvider, BumpProvider, PoolProvider, Region, SystemProvider};

use crate::arena::Node;
use crate::peers::{Blink, BumpScope, Stump};
use crate::scale::{Down, Heap, UpAligning, UpWord};
use crate::workload::Against::{Added, Bytes, Instructions, Memory, Time};
use crate::workload::Target::{AtLeast, AtMost};
use crate::workload::{Against, Comparison, Entry, Input, Target, Workload, row};
use crate::workloads::{
    chain, collections, counting, nodes, optimiser, replay, scopes, scratch, statistics, tree,
};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

const NO_SLOWER: Target = AtMost(1.03);
const PEERS: Against =
    Time(&["bumpalo", "bumpalo-8", "bump-scope", "bump-scope-8", "blink-alloc", "oxc", "stumpalo"]);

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
            ("stumpalo", $file::$run::<Stump $(, $size)?>),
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

/// The allocator's workloads, and then the profiler's, each with its table's title.
pub fn catalogue() -> [(&'static str, Vec<Workload>); 2] {
    let allocator = [real(), allocating(), parts()].into_iter().flatten().collect();
    [("The allocator", allocator), ("The profiler", recording())]
}

/// `Region` beside its peers.
fn allocating() -> Vec<Workload> {
    let fastest = row("region", PEERS, NO_SLOWER);
    let pooled = [
        Comparison { on_mimalloc: Target::None, ..row("region", Time(&["bumpalo"]), AtMost(0.25)) },
        Comparison { on_system: Target::None, ..fastest },
    ];
    let resident = |bytes| row("region", Bytes(bytes), AtMost(1.05));
    let linear = row("region", Time(&["region-200MB"]), AtMost(1.25));
    // Page faults are nearly all of this, so the aligned variants are not worth their seconds.
    let unaligned = Time(&["bumpalo", "bump-scope", "blink-alloc", "oxc", "stumpalo"]);
    let mut cold_2gb = Workload::new(
        "cold-2GB",
        arenas!(nodes::cold<{ 2048 * MB }>, "region-200MB" => nodes::cold::<Region, { 200 * MB }>),
        &[row("region", unaligned, NO_SLOWER), linear, resident(2048 * MB)],
    );
    cold_2gb.arenas.retain(|(name, _)| !name.ends_with("-8"));
    let scratches: Vec<Entry> = arenas!(
        scratch::scratch<32>,
        "scoped" => scratch::scoped::<1, 32>,
        "scoped-8" => scratch::scoped::<8, 32>,
    );
    let tiny = [row("region", Time(&["bumpalo"]), NO_SLOWER), fastest];
    vec![
        Workload::new("tiny-reset", arenas!(scratch::reset<10>), &tiny),
        Workload::new("tiny-child", arenas!(scratch::scratch<10>), &tiny),
        Workload::new("hot-loop", with_scale!(refill, 480 * KB), &[fastest]),
        Workload::new("reset-24kB", with_scale!(refill, 24 * KB), &[row("region", PEERS, Target::None)]),
        Workload::new("tree", arenas!(tree::tree<4000>), &[fastest]),
        Workload::new("tree-large", arenas!(tree::tree<200_000>), &[fastest]),
        Workload::new("life-1.5kB", with_scale!(life, 1536), &[fastest]),
        Workload::new("life-400kB", with_scale!(life, 400 * KB), &pooled),
        Workload::new("life-13MB", with_scale!(life, 13 * MB), &pooled),
        Workload {
            is_timed_whole: true,
            ..Workload::new("process-13MB", arenas!(nodes::lives<{ 13 * MB }>), &[fastest]).uncountable(31)
        },
        Workload::new(
            "cold-200MB",
            arenas!(nodes::cold<{ 200 * MB }>, "small-pages" => nodes::cold_on_small_pages::<{ 200 * MB }>),
            &[row("region", PEERS, AtMost(1.1)), resident(200 * MB)],
        )
        .uncountable(11),
        cold_2gb.uncountable(3),
        Workload::new("many-100B", arenas!(nodes::many), &[row("region", Memory("bumpalo"), AtMost(1.5))]).uncountable(3),
        Workload::new(
            "vectors",
            arenas!(collections::vectors<1>, "heap" => collections::heap_vectors::<1>),
            &[fastest],
        ),
        Workload::new(
            "vectors-3",
            arenas!(collections::vectors<3>, "heap" => collections::heap_vectors::<3>),
            &[fastest],
        ),
        Workload::new("map", arenas!(collections::map, "heap" => collections::heap_map), &[fastest]),
        Workload::new(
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
            ..Workload::new("chain", chains, &[row("20000", Time(&["2000"]), AtMost(1.5))])
        },
        Workload::new("cursors", cursors.clone(), &each(&cursors, Time(&["stores"]))),
        Workload::new("providers", providers.clone(), &each(&providers, Time(&["default"]))),
        Workload::new("threads", threads, &scaling).uncountable(11),
    ]
}

/// What profiling and counting cost.
fn recording() -> Vec<Workload> {
    let (puffin, atomic) = (Time(&["puffin"]), Time(&["atomic"]));
    macro_rules! optimising {
        ($name:literal, $module:literal, $rounds:literal) => {{
            let arenas: Vec<Entry> = vec![
                ("profile-on", |clock| optimiser::optimise(clock, $module, "on")),
                ("profile-off", |clock| optimiser::optimise(clock, $module, "off")),
            ];
            let cost = row("profile-on", Time(&["profile-off"]), Target::None);
            let workload = Workload::new($name, arenas, &[cost]);
            Workload { input: Input::Module($module), rounds: $rounds, ..workload }
        }};
    }
    let workloads = [
        Workload::new(
            "request",
            vec![
                ("counted", counting::requests::<true>),
                ("uncounted", counting::requests::<false>),
            ],
            &[row("counted", Added("uncounted"), AtMost(15.0))],
        ),
        heap(),
        heap_on_two_threads(),
        Workload::new(
            "stack",
            vec![("taken", counting::stack::<true>), ("not-taken", counting::stack::<false>)],
            &[row("taken", Added("not-taken"), AtMost(5000.0))],
        ),
        mago_profiled(),
        optimising!("opt-sqlite", "sqlite.wasm", 21),
        optimising!("opt-esbuild", "esbuild.wasm", 5),
        crowd(),
        Workload::new(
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
                row("literal", puffin, NO_SLOWER),
                row("formatted", puffin, NO_SLOWER),
                row("allocating", puffin, NO_SLOWER),
                row("10000-children", Time(&["literal"]), AtMost(2.0)),
            ],
        ),
        Workload::new(
            "statistics",
            vec![
                ("atomic", statistics::atomic),
                ("hit", statistics::counter::<true>),
                ("hit-off", statistics::counter::<false>),
            ],
            &[row("hit", atomic, AtMost(1.2)), row("hit-off", atomic, Target::None)],
        ),
    ];
    workloads.map(Workload::on_system_only).into()
}

/// `Heap` beside the system allocator and other allocators that count.
fn heap() -> Workload {
    let programs = [
        ("profile", "compilers/churn/churn_heap 1 10000 on"),
        ("idle", "compilers/churn/churn_heap 1 10000 off"),
        ("system", "compilers/churn/churn_system 1 10000"),
        ("hotpath", "compilers/churn/churn_hotpath 1 10000"),
        ("stats_alloc", "compilers/churn/churn_stats_alloc 1 10000"),
        ("dhat", "compilers/churn/churn_dhat 1 100"),
    ];
    let added = |subject, target| row(subject, Added("system"), target);
    let others = ["idle", "hotpath", "stats_alloc", "dhat"].map(|name| added(name, Target::None));
    let rows = [&[added("profile", AtMost(30.0))], &others[..]].concat();
    Workload::of_programs("heap", "peers", &programs, &rows)
}

fn heap_on_two_threads() -> Workload {
    let programs = [
        ("profile", "compilers/churn/churn_heap 2 10000 on"),
        ("system", "compilers/churn/churn_system 2 10000"),
        ("hotpath", "compilers/churn/churn_hotpath 2 10000"),
        ("stats_alloc", "compilers/churn/churn_stats_alloc 2 10000"),
    ];
    let rows = [row("profile", Time(&["hotpath"]), NO_SLOWER)];
    Workload::of_programs("heap-2-threads", "peers", &programs, &rows)
}

/// Ten times the rows in use may take ten times the memory, and ten times as long to report.
fn crowd() -> Workload {
    let arenas: Vec<Entry> = vec![
        ("64x300", counting::crowd::<64, 300>),
        ("640x300", counting::crowd::<640, 300>),
        ("64x3000", counting::crowd::<64, 3000>),
        ("640x3000", counting::crowd::<640, 3000>),
    ];
    let mut rows = vec![row("64x300", Bytes(40 * MB), AtMost(1.0))];
    for (subject, times) in [("640x300", 10.0), ("64x3000", 10.0), ("640x3000", 100.0)] {
        let figures = [Memory("64x300"), Time(&["64x300"])];
        rows.extend(figures.map(|against| row(subject, against, AtMost(times))));
    }
    Workload::new("crowd", arenas, &rows).uncountable(3)
}

fn mago_profiled() -> Workload {
    let programs = [
        ("process", "compilers/mago-on-patch/mago_with_heap corpus/php process"),
        ("tied", "compilers/mago-on-patch/mago_with_heap corpus/php tied"),
        ("neither", "compilers/mago-on-patch/mago corpus/php none"),
        ("profile", "compilers/mago-on-patch/mago corpus/php on"),
        ("census", "compilers/mago-on-patch/mago corpus/php types"),
    ];
    let cost = |subject, target| row(subject, Instructions("neither"), target);
    let rows = [
        cost("process", AtMost(1.02)),
        cost("tied", Target::None),
        cost("profile", Target::None),
        cost("census", Target::None),
    ];
    Workload::of_programs("mago-profiled", "peers", &programs, &rows)
}

/// A real program, and the recording of one.
fn real() -> Vec<Workload> {
    let programs = [
        ("patch", "compilers/mago-on-patch/mago corpus/php none"),
        ("bumpalo", "compilers/mago/mago corpus/php none"),
    ];
    let mago = [
        row("patch", Instructions("bumpalo"), AtMost(0.9)),
        row("patch", Memory("bumpalo"), NO_SLOWER),
    ];
    let rows = [row("region", PEERS, NO_SLOWER), row("region", Memory("bumpalo"), AtMost(1.1))];
    vec![
        Workload::of_programs("mago", "peers", &programs, &mago),
        Workload { input: Input::Trace, ..Workload::new("replay", arenas!(replay::replay), &rows) },
    ]
}
