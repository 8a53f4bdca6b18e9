//! Threads that the program gives no context.

use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use regionscope_profiler::{Context, Profile, pass, phase, unit};
use regionscope_report::{Report, RowKind};

use crate::{block, row, start};

pub(crate) const MB: u64 = 1 << 20;

/// Starting a thread takes a little heap, on it and on the thread that starts it.
const THREADS_OWN: u64 = 20_000;

fn churn(bytes: u64) {
    (0..bytes / 64).for_each(|_| drop(block(64)));
}

pub(crate) fn on_threads(count: usize, work: impl Fn() + Sync) {
    thread::scope(|threads| {
        let handles = Vec::from_iter((0..count).map(|_| threads.spawn(&work)));
        handles.into_iter().for_each(|handle| handle.join().unwrap());
    });
}

/// Each pass's path and calls, in the order of the alphabet.
pub(crate) fn tree(report: &Report) -> Vec<String> {
    let passes = report.walk().filter(|(_, row)| row.kind() == RowKind::Pass);
    let (mut path, mut lines) = (Vec::new(), Vec::new());
    for (depth, row) in passes {
        path.truncate(depth);
        path.push(row.name());
        lines.push(format!("{} {}", path.join("/"), row.calls()));
    }
    lines.sort();
    lines
}

#[track_caller]
pub(crate) fn assert_allocated(report: &Report, path: &[&str], bytes: u64) {
    let allocated = row(report, path).allocated();
    assert!((bytes..bytes + THREADS_OWN).contains(&allocated), "{path:?}: {allocated}\n{report}");
}

#[test]
fn a_pool_that_outlives_the_phases_gives_each_exactly_its_bytes() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(5));
    let phases = [("parse", 6400), ("check", 64), ("emit", MB)];
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                step.wait();
                phases.iter().for_each(|phase| _ = (step.wait(), churn(phase.1), step.wait()));
                step.wait();
            });
        }
        step.wait();
        for (name, _) in phases {
            let _pass = pass(name);
            step.wait();
            step.wait();
        }
        step.wait();
    });
    let report = profile.report();
    for (name, bytes) in phases {
        let row = row(&report, &[name]);
        assert_eq!((row.allocated(), row.adopted(), row.retained()), (4 * bytes, 4 * bytes, 0));
        assert_eq!(row.per_call().max(), 4 * bytes);
    }
}

#[test]
fn an_adopted_calls_peak_is_that_of_all_its_threads() {
    alone!();
    let (profile, all_hold) = (start("on"), Barrier::new(4));
    drop((pass("build"), on_threads(4, || drop((block(MB as usize), all_hold.wait())))));
    assert!(row(&profile.report(), &["build"]).peak().abs_diff(4 * MB) < THREADS_OWN);
}

#[test]
fn an_inner_pass_has_one_row_whoever_leads_and_whether_or_not_the_leader_helps() {
    alone!();
    let jobs = || (0..50).for_each(|_| drop((pass("work"), churn(6400))));
    for (is_starter, helps) in [(true, true), (true, false), (false, true), (false, false)] {
        for _ in 0..10 {
            let profile = start("on");
            let build = || {
                let _pass = if is_starter { pass("build") } else { phase("build") };
                thread::scope(|threads| {
                    threads.spawn(|| on_threads(3, jobs));
                    if helps { jobs() } else { on_threads(1, jobs) }
                });
            };
            if is_starter {
                build()
            } else {
                on_threads(1, build)
            }
            let report = profile.report();
            assert_eq!(tree(&report), ["build 1", "build/work 200"], "{is_starter} {helps}");
            assert_eq!(row(&report, &["build", "work"]).allocated(), 200 * 6400);
            assert_allocated(&report, &["build"], 200 * 6400);
        }
    }
}

#[test]
fn a_thread_that_runs_the_phases_for_a_waiting_main_thread_gets_the_pools_work() {
    alone!();
    for _ in 0..10 {
        let profile = start("on");
        let phases = || {
            drop((phase("parse"), on_threads(3, || churn(MB))));
            drop((phase("check"), on_threads(3, || drop((pass("body"), churn(64_000))))));
        };
        drop((pass("compile"), on_threads(1, phases)));
        let report = profile.report();
        let expected = ["compile 1", "compile/check 1", "compile/check/body 3", "compile/parse 1"];
        assert_eq!(tree(&report), expected);
        assert_allocated(&report, &["compile", "parse"], 3 * MB);
    }
}

#[test]
fn a_servers_requests_stay_side_by_side() {
    alone!();
    for _ in 0..5 {
        let profile = start("on");
        let request = |index| {
            let _unit = unit(format_args!("r{index}"), 1);
            drop((pass("request"), churn(640), pass("parse"), churn(64)));
        };
        on_threads(8, || (0..1000).for_each(|index| (request(index), churn(128)).0));
        let report = profile.report();
        assert_eq!(tree(&report), ["request 8000", "request/parse 8000"]);
        let request = row(&report, &["request"]);
        assert_eq!((request.allocated(), request.adopted()), (8000 * 704, 0));
        assert_eq!((request.per_call().max(), request.peak()), (704, 64));
    }
}

#[test]
fn a_producer_never_peaks_above_the_process_though_another_thread_frees_its_blocks() {
    alone!();
    let (profile, (sender, receiver)) = (start("on"), mpsc::sync_channel(2));
    thread::scope(|threads| {
        threads.spawn(move || drop((pass("consume"), receiver.iter().count())));
        threads.spawn(move || {
            let _pass = pass("produce");
            (0..100).for_each(|_| sender.send(block(MB as usize)).unwrap());
        });
    });
    let report = profile.report();
    assert_eq!(tree(&report), ["consume 1", "produce 1"]);
    assert_allocated(&report, &["produce"], 100 * MB);
    let produce = row(&report, &["produce"]);
    for bytes in [produce.peak(), produce.held_at_peak().unwrap()] {
        assert!((MB..5 * MB).contains(&bytes), "{report}");
    }
}

#[test]
fn a_job_whose_name_the_leader_has_used_elsewhere_stays_in_each_phase() {
    alone!();
    let profile = start("on");
    let simplify = |bytes| drop((pass("simplify"), churn(bytes)));
    let compile = pass("compile");
    simplify(640);
    for (name, bytes) in [("early", MB), ("late", 2 * MB)] {
        let _pass = pass(name);
        on_threads(4, || simplify(bytes));
    }
    drop(compile);
    let report = profile.report();
    assert_allocated(&report, &["compile", "early"], 4 * MB);
    assert_allocated(&report, &["compile", "late"], 8 * MB);
}

#[test]
fn much_work_on_threads_that_follow_nobody_is_pointed_out_until_phases_are_named() {
    alone!();
    for is_named in [false, true] {
        let profile = start("on");
        on_threads(1, || {
            let _pass = if is_named { phase("check") } else { pass("check") };
            on_threads(2, || churn(4 * MB));
        });
        let report = profile.report();
        assert_allocated(&report, &["check"], if is_named { 8 * MB } else { 0 });
        assert_eq!(report.to_string().contains("::phase`"), !is_named, "{report}");
    }
}

#[test]
fn several_calls_with_adopted_work_do_not_claim_to_know_the_bytes_of_each() {
    alone!();
    let profile = start("on");
    (0..2).for_each(|_| drop((pass("build"), on_threads(2, || churn(MB)))));
    let report = profile.report();
    assert_eq!(
        (row(&report, &["build"]).calls(), row(&report, &["build"]).per_call().count()),
        (2, 0)
    );
}

#[test]
fn a_pass_that_outlasts_the_one_that_it_began_in_is_independent() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(2));
    thread::scope(|threads| {
        let load = pass("load");
        threads.spawn(|| drop((pass("watch"), block(MB as usize), step.wait(), step.wait())));
        drop((step.wait(), load));
        step.wait();
    });
    let report = profile.report();
    assert_eq!(tree(&report), ["load 1", "watch 1"]);
    assert!(row(&report, &["load"]).peak() < THREADS_OWN, "{report}");
    assert_eq!(row(&report, &["watch"]).adopted(), 0);
}

#[test]
fn a_background_thread_can_opt_out() {
    alone!();
    let profile = start("on");
    let background = || {
        let _entered = Context::none().enter();
        churn(MB);
        drop((pass("flush"), churn(640)));
    };
    drop((pass("build"), on_threads(1, background)));
    let report = profile.report();
    assert_eq!(tree(&report), ["build 1", "flush 1"]);
    assert_allocated(&report, &["build"], 0);
}

#[test]
fn a_workers_own_unit_is_never_the_leaders() {
    alone!();
    let profile = start("on");
    {
        let _guards = (pass("codegen"), unit("leader's", 1));
        churn(64_000);
        on_threads(1, || drop((unit("worker's", 1), churn(MB))));
    }
    let report = profile.report();
    let [(first, most), (second, least)] = row(&report, &["codegen"]).worst_units()[..] else {
        panic!()
    };
    assert_eq!((first, most, second), ("worker's", MB, "leader's"));
    assert!(least < 64_000 + THREADS_OWN, "{least}");
}

#[test]
fn a_background_pass_takes_nothing_from_a_pool_that_works_meanwhile() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(2));
    thread::scope(|threads| {
        let _pass = pass("optimise");
        let background = || drop((pass("prefetch"), pass("read"), step.wait(), step.wait()));
        let background = threads.spawn(background);
        step.wait();
        on_threads(3, || churn(MB));
        step.wait();
        background.join().unwrap();
    });
    let report = profile.report();
    assert_allocated(&report, &["optimise", "prefetch"], 0);
    assert_allocated(&report, &["optimise"], 3 * MB);
}

#[test]
fn passes_that_only_overlap_are_never_nested() {
    alone!();
    let overlap = |outer: &str, inner: &str| {
        let step = Barrier::new(2);
        thread::scope(|threads| {
            threads.spawn(|| drop((pass(outer), step.wait(), step.wait())));
            threads.spawn(|| (step.wait(), drop(pass(inner)), step.wait()));
        });
    };
    let profile = start("on");
    (0..2).for_each(|_| overlap("front", "docs"));
    drop((pass("build"), (0..2).for_each(|_| overlap("file 1", "file 2"))));
    let expected = ["build 1", "build/file 1 2", "build/file 2 2", "docs 2", "front 2"];
    assert_eq!(tree(&profile.report()), expected);
}

#[test]
fn a_call_that_another_thread_joins_keeps_what_its_inner_scopes_had() {
    alone!();
    let profile = start("on");
    let compile = || {
        let _guards = (pass("compile"), unit("f", 1));
        drop(block(10 * MB as usize));
        on_threads(1, || churn(64));
    };
    on_threads(1, compile);
    assert!(row(&profile.report(), &["compile"]).peak() >= 10 * MB);
}

#[test]
fn the_units_of_workers_stand_for_a_pass_in_place_of_the_unit_around_it() {
    alone!();
    for is_process in [true, false] {
        let (process, plain) = (is_process.then(|| start("on")), Profile::new());
        let profile = process.as_deref().unwrap_or(&plain);
        {
            let _module = profile.unit("module", 1);
            let _pass = profile.pass("codegen");
            let context = Context::current();
            for size in [1, 2] {
                on_threads(1, || {
                    let _entered = context.enter();
                    let _unit = profile.unit(format_args!("f{size}"), size);
                    drop((profile.pass("inner"), churn(64)));
                    churn(size * MB - 64);
                });
            }
        }
        let report = profile.report();
        let worst = row(&report, &["codegen"]).worst_units();
        assert_eq!(worst, [("f2", 2 * MB), ("f1", MB)], "{is_process}");
    }
}

#[test]
fn a_job_that_overlaps_the_next_phase_takes_nothing_from_either() {
    alone!();
    // Each letter is a step of the driver (P and p), the job that cleans up (C and c), or a worker.
    for order in ["PCcwp", "PCwcp", "PCwpc", "CPwcp", "CPcwp", "CPwpc"] {
        let (profile, step) = (start("on"), Barrier::new(3));
        let (garbage, kept) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        let run = |role: char| {
            let mut guard = (role == 'p').then(|| phase("parse"));
            step.wait();
            let file = (pass("file"), block(4 * MB as usize)).1;
            garbage.lock().unwrap().push(file);
            for action in order.chars() {
                step.wait();
                match action {
                    'P' if role == 'p' => {
                        drop(guard.take());
                        guard = Some(phase("check"));
                    }
                    'C' if role == 'c' => {
                        guard = Some(pass("drop"));
                        garbage.lock().unwrap().clear();
                    }
                    'w' if role == 'w' => kept.lock().unwrap().push(block(MB as usize)),
                    _ if action == role => drop(guard.take()),
                    _ => {}
                }
            }
            step.wait();
        };
        thread::scope(|threads| drop(['p', 'c', 'w'].map(|it| threads.spawn(move || run(it)))));
        let report = profile.report();
        assert_allocated(&report, &["parse"], 12 * MB);
        assert_allocated(&report, &["check"], MB);
    }
}

#[test]
fn a_job_in_a_context_from_a_followers_ground_moves_out_if_a_later_call_outlasts_the_leader() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(2));
    let lead = pass("lead");
    thread::scope(|threads| {
        threads.spawn(|| {
            let _entered = Context::current().enter();
            drop(pass("job"));
            let _job = pass("job");
            step.wait();
            step.wait();
        });
        step.wait();
        drop(lead);
        step.wait();
    });
    assert_eq!(tree(&profile.report()), ["job 2", "lead 1"]);
}

#[test]
fn a_region_that_changes_thread_between_two_passes_of_the_leader_counts_for_each() {
    alone!();
    let (profile, step) = (start("on"), std::sync::Barrier::new(2));
    let (sender, receiver) = std::sync::mpsc::channel();
    let fill = |region: &regionscope_region::Region| (0..1000).for_each(|_| _ = region.alloc(0u64));
    let parse = pass("parse");
    let report = std::thread::scope(|threads| {
        // Like a pool's worker, it stays alive after its job.
        threads.spawn(|| {
            let region = regionscope_region::Region::new();
            fill(&region);
            sender.send(region).unwrap();
            _ = (step.wait(), step.wait());
        });
        step.wait();
        let region = receiver.recv().unwrap();
        drop(parse);
        let lower = pass("lower");
        fill(&region);
        drop(lower);
        (profile.report(), step.wait()).0
    });
    assert_eq!(["parse", "lower"].map(|name| crate::regions(&report, &[name]).0), [8000; 2]);
}

#[test]
fn a_lease_from_before_the_second_thread_does_not_serve_that() {
    alone!();
    let (profile, mut region) = (start("on"), regionscope_region::Region::new());
    let lend = pass("lend");
    region.alloc(0u64);
    let (lent, context) = (&mut region, Context::none());
    let borrow = move || {
        let (_apart, _pass) = (context.enter(), pass("borrow"));
        lent.alloc([0u64; 10]);
    };
    std::thread::scope(|threads| _ = threads.spawn(borrow));
    drop(lend);
    let report = profile.report();
    assert_eq!(["lend", "borrow"].map(|name| crate::regions(&report, &[name]).0), [8, 80]);
}

#[test]
fn a_thread_that_the_recorder_has_never_met_does_not_fill_the_lease_of_a_plain_profile() {
    alone!();
    let (region, turn) = (Mutex::new(regionscope_region::Region::new()), Barrier::new(2));
    let fill = || _ = region.lock().unwrap().alloc(0u64);
    let report = thread::scope(|threads| {
        threads.spawn(|| (turn.wait(), turn.wait(), fill(), turn.wait()));
        turn.wait();
        let profile = Profile::new();
        let pass = profile.pass("lend");
        _ = (fill(), turn.wait(), turn.wait());
        drop(pass);
        profile.report()
    });
    assert_eq!(crate::regions(&report, &["lend"]).0, 8);
}
