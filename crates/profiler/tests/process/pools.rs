//! Work in rayon's pools, by adoption and through the adaptor.

use std::alloc::Layout;
use std::sync::mpsc;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use regionscope_profiler::rayon::{ParallelIteratorExt, join, scope, spawn};
use regionscope_profiler::{Profile, pass, phase, unit};
use regionscope_region::Region;

use crate::adoption::{assert_allocated, tree};
use crate::{block, row, start};

/// Starts eight workers, and lets each make its first allocations.
fn start_pool() {
    ThreadPoolBuilder::new().num_threads(8).build_global().unwrap();
    rayon::broadcast(|_| rayon::join(|| (), || ()));
}

/// rayon's own queues are on the heap, so exact figures are checked on regions. Yielding lets the
/// other workers steal.
fn fill(bytes: u64) {
    Region::new().alloc_layout(Layout::array::<u8>(bytes as usize).unwrap());
    std::thread::yield_now();
}

#[test]
fn a_pass_around_an_unedited_parallel_iterator_has_all_its_bytes() {
    alone!();
    start_pool();
    for _ in 0..10 {
        let profile = start("on");
        {
            let _pass = pass("build");
            (0..1000).into_par_iter().for_each(|_| drop(block(36_200)));
        }
        assert_allocated(&profile.report(), &["build"], 36_200_000);
    }
}

#[test]
fn a_pass_inside_an_unedited_parallel_iterator_has_one_row() {
    alone!();
    start_pool();
    for run in 0..20 {
        let profile = start("on");
        let build = || {
            let _pass = if run % 2 == 0 { pass("build") } else { phase("build") };
            (0..200).into_par_iter().for_each(|_| drop((pass("work"), fill(800))));
        };
        // On a worker, the thread that leads takes jobs too.
        if run % 2 == 0 {
            build()
        } else {
            rayon::scope(|_| build())
        }
        let report = profile.report();
        assert_eq!(tree(&report), ["build 1", "build/work 200"], "run {run}");
        let work = row(&report, &["build", "work"]).regions();
        assert_eq!((work.allocated(), work.peak()), (160_000, 800));
    }
}

#[test]
fn jobs_that_free_each_others_blocks_give_their_pass_no_more_than_the_process_had() {
    alone!();
    ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let profile = start("on");
    let job = |_| {
        let tree = (pass("parse"), block(200_000)).1;
        let _pass = pass("index");
        drop(tree);
        block(1000)
    };
    let _entries: Vec<_> = (pass("build"), (0..900).into_par_iter().map(job).collect()).1;
    let report = profile.report();
    assert_eq!(tree(&report), ["build 1", "build/index 900", "build/parse 900"]);
    assert!((1_050_000..1_200_000).contains(&row(&report, &["build"]).peak()), "{report}");
}

/// Fills `bytes` in each of `2^depth` leaves, which open the pass `leaf`.
fn halve(depth: u32, bytes: u64, is_carried: bool) {
    let half = || halve(depth - 1, bytes, is_carried);
    match depth {
        0 => drop((pass("leaf"), fill(bytes))),
        _ if is_carried => _ = join(half, half),
        _ => _ = rayon::join(half, half),
    }
}

#[test]
fn stolen_jobs_keep_their_pass_and_their_unit() {
    alone!();
    start_pool();
    for _ in 0..20 {
        let profile = start("on");
        {
            let _pass = pass("build");
            (1..=16u64).into_par_iter().in_context().for_each(|size| {
                let _unit = unit(format_args!("f{size}"), size);
                let _pass = pass("function");
                halve(4, 8000 * size * size, true);
            });
        }
        let report = profile.report();
        assert_eq!(tree(&report), ["build 1", "build/function 16", "build/function/leaf 256"]);
        let function = row(&report, &["build", "function"]);
        for ((name, bytes), size) in function.worst_units().into_iter().zip([16, 15, 14]) {
            assert_eq!(name, format!("f{size}"));
            // A unit also has whatever rayon takes from the heap while it waits there.
            let of_rayon = bytes.checked_sub(16 * 8000 * size * size).unwrap();
            assert!(of_rayon <= function.heap().unwrap().allocated(), "{of_rayon}");
        }
        assert_eq!((function.regions().allocated(), function.adopted()), (16 * 8000 * 1496, 0));
        assert!((1.99..2.01).contains(&function.growth().unwrap()), "{report}");
    }
}

#[test]
fn unedited_joins_that_steal_give_the_same_tree_on_every_run() {
    alone!();
    start_pool();
    for run in 0..20 {
        let profile = start("on");
        let build = || {
            let _pass = if run % 2 == 0 { pass("build") } else { phase("build") };
            halve(8, 800, false);
        };
        if run % 2 == 0 {
            build()
        } else {
            rayon::scope(|_| build())
        }
        let report = profile.report();
        assert_eq!(tree(&report), ["build 1", "build/leaf 256"], "run {run}");
        assert_eq!(row(&report, &["build"]).regions().allocated(), 256 * 800);
    }
}

/// A plain profile adopts no work that is outside its scopes, so it has only what was carried to it.
#[test]
fn the_adaptor_covers_every_stage_and_every_way_to_start_a_job() {
    alone!();
    start_pool();
    let items = || (0..100).into_par_iter().with_max_len(1);
    let work = |item: i32| (fill(8), item).1;
    let cases: [(&str, u64, &dyn Fn()); 8] = [
        ("both sides", 200, &|| _ = items().map(work).in_context().map(work).sum::<i32>()),
        ("unindexed", 100, &|| _ = items().filter(|&it| work(it) > 5).in_context().count()),
        ("reduce", 99, &|| _ = items().in_context().reduce_with(|one, _| work(one))),
        ("indexed", 200, &|| {
            let pairs = items().map(work).in_context().zip(items()).map(|(it, _)| work(it));
            assert!(pairs.rev().collect::<Vec<_>>().into_iter().eq((0..100).rev()));
        }),
        ("flat_map", 10_100, &|| {
            let all = items().in_context().flat_map(|it| (work(it), items().map(work)).1);
            assert_eq!(all.in_context().count(), 10_000);
        }),
        ("join", 2, &|| assert_eq!(join(|| work(1), || work(2)), (1, 2))),
        ("scope", 101, &|| {
            scope(|jobs| {
                fill(8);
                (0..50).for_each(|_| jobs.spawn(|jobs| (fill(8), jobs.spawn(|_| fill(8))).1));
            });
        }),
        ("spawn", 1, &|| {
            let (sender, receiver) = mpsc::channel();
            spawn(move || sender.send(work(7)).unwrap());
            assert_eq!(receiver.recv(), Ok(7));
        }),
    ];
    for (name, requests, case) in cases {
        let profile = Profile::new();
        drop((profile.pass(name), case()));
        assert_eq!(row(&profile.report(), &[name]).regions().allocated(), 8 * requests, "{name}");
    }
}
