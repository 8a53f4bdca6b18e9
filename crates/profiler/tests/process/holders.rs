//! Estimates of who holds the memory.

use std::alloc::Layout;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use fastrand::Rng;
use regionscope_profiler::{Profile, pass};
use regionscope_region::Region;
use regionscope_report::internal::run;
use regionscope_tally::{Uncounted, uncounted};

use crate::{block, row, start};

const PASSES: [&str; 4] = ["a", "b", "c", "d"];

/// Whether each pass's share is within 3 points, when they fill `peak` bytes by turns with blocks of up
/// to `largest` bytes, and free a third of them on the way.
fn shares_are_close(seed: u64, peak: u64, largest: usize) -> bool {
    let (mut rng, mut held) = (Rng::with_seed(seed), [0; 4]);
    let mut blocks = Uncounted::<Vec<(usize, Vec<u8>)>>::default();
    let profile = start("on");
    while held.iter().sum::<u64>() < peak {
        let owner = [0, 0, 0, 0, 1, 1, 2, 3][rng.usize(..8)];
        let _pass = pass(PASSES[owner]);
        for _ in 0..rng.usize(1..20) {
            let new = block(1 + rng.usize(..largest >> owner));
            held[owner] += new.capacity() as u64;
            blocks.change(|blocks| blocks.push((owner, new)));
            if rng.usize(..3) == 0 {
                let (owner, old) = blocks.change(|it| it.swap_remove(rng.usize(..it.len())));
                held[owner] -= old.capacity() as u64;
            }
        }
    }
    while blocks.change(Vec::pop).is_some() {}
    let report = profile.report();
    assert_eq!(report.total().held_at_peak(), report.process_peak());
    let margin = run(&report).margin.at_peak;
    assert!((1..peak * 3 / 100).contains(&margin), "{margin} of {peak}");
    let error = |it: usize| row(&report, &[PASSES[it]]).held_at_peak().unwrap().abs_diff(held[it]);
    (0..4).all(|owner| error(owner) < peak * 3 / 100)
}

#[test]
fn shares_of_the_peak_are_within_three_points_and_add_up() {
    alone!();
    // The blocks are never touched, so the largest peak takes little real memory.
    let largest =
        if cfg!(target_pointer_width = "64") && !cfg!(asan) { 4 << 30 } else { 256 << 20 };
    for (peak, block) in [(8 << 20, 500), (128 << 20, 8000), (largest, 400_000)] {
        let close = (0..20).filter(|&seed| shares_are_close(seed, peak, block)).count();
        assert!(close >= 19, "{close} of 20 at {peak}");
    }
}

#[test]
fn bytes_from_before_the_profile_are_held_by_no_pass() {
    alone!();
    let _earlier = block(100 << 20);
    let profile = start("on");
    let _kept = (pass("pass"), Vec::from_iter((0..10_000).map(|_| block(976)))).1;
    let held = row(&profile.report(), &["pass"]).held_at_end().unwrap();
    assert!(held.abs_diff(10_000_000) < 200_000, "{held}");
}

#[test]
fn the_process_has_the_regions_that_a_plain_profile_filled_before_it_began() {
    alone!();
    let (plain, mut region) = (Profile::new(), Region::new());
    plain.scope(&region, "early", || region.alloc_slice_fill_copy(4 << 20, 0u8).len());
    let process = start("on");
    plain.scope(&region, "late", || region.alloc_slice_fill_copy(2 << 20, 0u8).len());
    let segments = region.segment_bytes() as u64;
    region.reset();
    let report = process.report();
    assert_eq!((run(&report).regions_peak, run(&report).segment_peak), (6 << 20, segments));
    assert!(run(&report).footprint.live < 100_000, "{report}");
    let report = plain.report();
    let held = ["early", "late"].map(|name| row(&report, &[name]).held_at_peak());
    assert_eq!(held, [Some(4 << 20), Some(2 << 20)]);
}

#[test]
fn the_process_retains_a_region_once_whichever_profile_saw_it_first() {
    alone!();
    let (older, newer, first) = (Region::new(), Region::new(), Profile::new());
    uncounted(|| older.alloc_slice_fill_copy(1 << 20, 0u8));
    let (process, second) = (start("on"), Profile::new());
    first.scope(&newer, "fill", || newer.alloc_slice_fill_copy(2 << 20, 0u8).len());
    second.scope(&older, "use", || ());
    drop((first, second));
    process.scope(&older, "later", || newer.alloc(0u64));
    assert_eq!(process.report().total().regions().retained(), (3 << 20) + 8);
    drop((older, newer));
    assert_eq!(process.report().total().regions().retained(), 0);
}

#[test]
fn a_plain_profile_hears_of_frees_on_threads_that_it_does_not_see() {
    alone!();
    let profile = Profile::new();
    for _ in 0..50 {
        let made = (profile.pass("produce"), block(1 << 20), Region::with_capacity(1 << 20));
        made.2.alloc_slice_fill_copy(1 << 20, 0u8);
        drop(made.0);
        thread::spawn(move || drop((made.1, made.2))).join().unwrap();
    }
    let report = profile.report();
    assert!(report.total().peak() < 3 << 20, "{report}");
    assert_eq!(row(&report, &["produce"]).held_at_peak(), Some(2 << 20));
    assert_eq!(row(&report, &["produce"]).held_at_end(), Some(0));
}

#[test]
fn the_samples_take_a_small_part_of_the_heap() {
    alone!();
    let mut blocks = uncounted(|| Vec::with_capacity(2_000_000));
    let profile = start("on");
    blocks.extend((0..2_000_000).map(|_| block(100)));
    assert!(run(&profile.report()).footprint.profiler.unwrap() < 5_000_000);
}

#[test]
fn the_profilers_own_bytes_have_each_regions_census() {
    alone!();
    let own_bytes = |options| {
        let (profile, regions) = (start(options), Vec::from_iter((0..5000).map(|_| Region::new())));
        regions.iter().for_each(|region| _ = region.alloc(0_u64));
        run(&profile.report()).footprint.profiler.unwrap()
    };
    let [without, with] = ["on", "types"].map(own_bytes);
    assert!(with > without + 5000 * 250, "{with} and {without}");
}

#[test]
fn a_small_leak_beside_a_large_heap_is_shared_out_rightly() {
    alone!();
    let profile = start("on");
    let many = |name, count| (pass(name), Vec::from_iter((0..count).map(|_| block(976)))).1;
    let large = many("large", 400_000);
    let _leaks = [many("a", 1000), many("b", 3000)];
    drop(large);
    let report = profile.report();
    for (name, bytes) in [("a", 1_000_000), ("b", 3_000_000)] {
        assert!(row(&report, &[name]).held_at_end().unwrap().abs_diff(bytes) < 100_000, "{report}");
    }
}

#[test]
fn freeing_blocks_that_are_older_than_a_plain_profile_does_not_lower_its_peak() {
    alone!();
    let blocks =
        |bytes: usize, each: usize| Vec::from_iter((0..bytes / each).map(|_| block(each - 24)));
    for (old, new) in [(8 << 20, 1 << 20), (256, 1 << 20), (8 << 20, 256), (256, 256)] {
        let source = blocks(8 << 20, old);
        let profile = Profile::new();
        let ast = (profile.pass("parse"), blocks(10 << 20, new), drop(source)).1;
        let ir = (profile.pass("lower"), blocks(6 << 20, new)).1;
        let report = profile.report();
        assert!(report.peak().unwrap().live().abs_diff(16 << 20) < 1 << 20, "{report}");
        assert!(
            row(&report, &["lower"]).held_at_peak().unwrap().abs_diff(6 << 20) < 1 << 19,
            "{report}"
        );
        drop((ast, ir));
    }
}

#[test]
fn the_taken_reports_of_one_run_hold_a_cache_once_when_they_are_merged() {
    alone!();
    let (profile, mut all) = (start("on"), regionscope_report::Report::default());
    let _cache = (pass("cache"), block(10 << 20)).1;
    for _ in 0..10 {
        drop(pass("jit"));
        all.merge(&profile.take_report());
    }
    assert_eq!(all.total().held_at_end().unwrap() >> 20, 10);
}

#[test]
fn a_block_that_shrinks_keeps_its_holder_and_one_that_grows_does_not() {
    alone!();
    let profile = start("on");
    let [mut cut, mut grown] = (pass("fill"), [block(1 << 20), block(1 << 20)]).1;
    drop((pass("resize"), cut.shrink_to(900_000), grown.reserve_exact(2 << 20)));
    let report = profile.report();
    let held = ["fill", "resize"].map(|name| row(&report, &[name]).held_at_end().unwrap());
    assert_eq!(held, [900_000, 2 << 20]);
}

#[test]
#[cfg(feature = "sites")]
fn the_summary_names_the_holder_first_then_the_leak_and_then_the_churn() {
    alone!();
    let profile = start("summary,sites");
    let many = |count: usize, make: fn() -> Vec<u8>| Vec::from_iter((0..count).map(|_| make()));
    let guard = pass("compile");
    let churn = ((0..2 << 20).for_each(|_| drop(Vec::<u8>::with_capacity(opaque(1024)))), line!());
    let held = (many(30 << 10, || Vec::with_capacity(opaque(1024))), line!());
    drop(held.0);
    // The optimiser would merge two closures that are the same.
    let leak = (many(5 << 10, || Vec::with_capacity(opaque(1032))), line!());
    drop(guard);
    let (text, report) = (profile.to_string(), profile.report());
    let place = |line: u32| text.find(&format!("holders.rs:{line}")).expect(&text);
    assert!(place(held.1) < place(leak.1) && place(leak.1) < place(churn.1), "{text}");
    let sites = report.sites();
    let churned = sites.iter().find(|site| site.line() == Some(churn.1)).unwrap();
    assert!(churned.requests().unwrap().abs_diff(2 << 20) < 20_000);
    assert_eq!(churned.temporary(), Some(churned.bytes()));
    let leaked = sites.iter().find(|site| site.line() == Some(leak.1)).unwrap();
    assert_eq!(leaked.temporary(), Some(0));

    fn opaque(bytes: usize) -> usize {
        std::hint::black_box(bytes)
    }
}

#[test]
fn small_leaks_after_a_high_peak_are_told_apart() {
    alone!();
    let profile = start("on");
    drop(block(1 << 30));
    let leak = |name| (pass(name), Vec::from_iter((0..2000).map(|_| block(101)))).1;
    let _leaks = PASSES.map(leak);
    let report = profile.report();
    for name in PASSES {
        assert!(
            row(&report, &[name]).held_at_end().unwrap().abs_diff(250_000) < 20_000,
            "{report}"
        );
    }
}

/// The worker's last few bytes are unpublished while the other thread makes the peak. They raise it only when the
/// worker next publishes, which it does because it frees most of its large block.
#[test]
fn a_thread_that_frees_much_after_the_peak_has_still_held_it_then() {
    alone!();
    for (is_plain, way) in
        [false, true].into_iter().flat_map(|it| ["free", "shrink", "region"].map(|way| (it, way)))
    {
        let (process, plain) = ((!is_plain).then(|| start("on")), is_plain.then(Profile::new));
        let (profile, turn) = (process.as_deref().or(plain.as_ref()).unwrap(), Barrier::new(2));
        let take = |name, bytes| {
            let (_pass, region) = (profile.pass(name), Region::new());
            let in_region = if way == "region" { bytes } else { 0 };
            region.alloc_slice_fill_copy(in_region, 0u8);
            (block(bytes - in_region), region)
        };
        thread::scope(|threads| {
            threads.spawn(|| {
                let mut large = take("worker", 4 << 20);
                drop(take("scratch", 1 << 20));
                let _small = take("small", 4000);
                turn.wait();
                turn.wait();
                let _pass = profile.pass("free");
                if way == "shrink" {
                    large.0.shrink_to(8);
                }
                drop(large);
            });
            turn.wait();
            let kept = take("main", 8 << 20);
            turn.wait();
            kept
        });
        let report = profile.report();
        assert_eq!(report.peak().unwrap().path().last().unwrap().1, "main", "{way} {is_plain}");
        for (name, bytes) in [("worker", 4 << 20), ("main", 8 << 20)] {
            let (_, row) = report.walk().find(|(_, row)| row.name() == name).unwrap();
            assert_eq!(row.held_at_peak(), Some(bytes), "{name} {way} {is_plain}");
        }
    }
}

/// The peak is made just as the free that ends it is being counted.
#[test]
fn every_byte_of_the_peak_has_a_holder_though_a_free_races_with_it() {
    alone!();
    for round in 0..300 {
        let (profile, turn) = (Profile::new(), Barrier::new(2));
        thread::scope(|threads| {
            threads.spawn(|| {
                let (_pass, region) = (profile.pass("free"), Region::new());
                let in_region = round % 2 * (16 << 20);
                region.alloc_layout(Layout::array::<u8>(in_region).unwrap());
                let _large = block((16 << 20) - in_region);
                turn.wait();
                turn.wait();
            });
            let _pass = profile.pass("grow");
            turn.wait();
            turn.wait();
            [(); 400].map(|()| block(20_000))
        });
        let report = profile.report();
        let held = report
            .walk()
            .filter(|(_, row)| row.name() == "free")
            .map(|(_, row)| row.held_at_peak());
        assert!(held.eq([Some(16 << 20)]), "round {round}\n{report}");
    }
}

/// One thread changes its block again and again, while another makes a short peak. Whichever comes first, that
/// peak has the whole block that made it, and the rest of it is the busy thread's.
#[test]
fn the_holders_of_a_short_peak_are_exact_though_another_thread_is_busy() {
    alone!();
    const BUSY: usize = 100_000;
    for round in 0..600 {
        let way = ["block", "resize", "region"][round % 3];
        let (profile, turns, is_done) =
            (Profile::new(), AtomicUsize::new(0), AtomicBool::new(false));
        thread::scope(|threads| {
            threads.spawn(|| {
                let (_pass, mut large) = (profile.pass("busy"), Vec::<u8>::new());
                while !is_done.load(Relaxed) {
                    match way {
                        "block" => drop(block(BUSY)),
                        "region" => _ = Region::new().alloc_layout(Layout::new::<[u8; BUSY]>()),
                        _ => {
                            large.reserve_exact(BUSY + 64);
                            large.shrink_to(BUSY);
                        }
                    }
                    // The threads may have to share one core.
                    if turns.fetch_add(1, Relaxed) % 64 == 63 {
                        thread::yield_now();
                    }
                }
            });
            while turns.load(Relaxed) < 3 {
                thread::yield_now();
            }
            let _pass = profile.pass("peak");
            drop(block(4 * BUSY));
            is_done.store(true, Relaxed);
        });
        let report = profile.report();
        let [busy, own] =
            ["busy", "peak"].map(|name| row(&report, &[name]).held_at_peak().unwrap());
        let rest = report.peak().unwrap().live() - busy - own;
        assert!(own.abs_diff(4 * BUSY as u64).max(rest) < 32 << 10, "{way} {round}\n{report}");
        assert!(
            busy < 32 << 10 || busy.abs_diff(BUSY as u64) < 32 << 10,
            "{way} {round}\n{report}"
        );
    }
}

/// The worker's leases end only when its pass does, or when a report looks at them.
#[test]
fn the_peak_stays_in_its_place_though_a_waiting_thread_adds_a_little() {
    alone!();
    let (profile, turn) = (Profile::new(), Barrier::new(2));
    let (meanwhile, _kept) = thread::scope(|threads| {
        threads.spawn(|| {
            let (regions, _pass) = ([Region::new(), Region::new()], profile.pass("idle"));
            (0..10_000).for_each(|index| _ = regions[index % 2].alloc(0u64));
            turn.wait();
            turn.wait();
        });
        turn.wait();
        let kept = (profile.pass("main"), block(8 << 20)).1;
        let meanwhile = profile.report();
        turn.wait();
        (meanwhile, kept)
    });
    for report in [meanwhile, profile.report()] {
        assert_eq!(report.peak().unwrap().path().last().unwrap().1, "main");
    }
}

#[test]
fn a_small_pass_has_the_peak_of_a_process_that_held_much_before_its_profile() {
    alone!();
    let _earlier = block(8 << 20);
    let profile = start("on");
    drop((pass("small"), block(50_000)));
    assert_eq!(profile.report().peak().unwrap().path().last().unwrap().1, "small");
}

#[test]
fn the_peak_moves_to_a_thread_that_raises_it_in_small_steps() {
    alone!();
    let profile = Profile::new();
    let _large = (profile.pass("large"), block(8 << 20)).1;
    let grow = || (profile.pass("steps"), Vec::from_iter((0..300).map(|_| block(1000)))).1;
    let _small = thread::scope(|threads| threads.spawn(grow).join().unwrap());
    assert_eq!(profile.report().peak().unwrap().path().last().unwrap().1, "steps");
}

/// Each thread finds that the count has fallen below the samples, but only one may make up for that.
#[test]
fn threads_that_free_older_blocks_by_turns_do_not_raise_the_peak() {
    alone!();
    let blocks = |count| Vec::from_iter((0..count).map(|_| block(1000)));
    let older = [(); 4].map(|()| blocks(4000));
    let (profile, turn) = (Profile::new(), Barrier::new(4));
    let _kept = (profile.pass("keep"), blocks(20_000)).1;
    thread::scope(|threads| {
        for mut older in older {
            let (profile, turn) = (&profile, &turn);
            threads.spawn(move || {
                let _pass = profile.pass("free");
                while !older.is_empty() {
                    older.truncate(older.len() - 20);
                    turn.wait();
                }
            });
        }
    });
    let peak = profile.report().peak().unwrap().live();
    assert!(peak.abs_diff(20_000 * 1024) < 600_000, "{peak}");
}

/// Both profiles sample on the thread's one scale, and each must pass over the other's part of it.
#[test]
fn profiles_whose_scopes_take_turns_each_hold_their_own_bytes() {
    alone!();
    let mut blocks = Vec::with_capacity(40_000);
    let (process, plain) = (start("on"), Profile::new());
    for _ in 0..20_000 {
        let _outer = pass("outer");
        blocks.push(block(400));
        let _inner = plain.pass("inner");
        blocks.push(block(400));
    }
    for (report, name) in [(process.report(), "outer"), (plain.report(), "inner")] {
        let held = row(&report, &[name]).held_at_end().unwrap();
        assert!(held.abs_diff(8_000_000) < 800_000, "{name}: {held}");
    }
}
