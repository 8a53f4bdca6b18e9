//! Work that the program itself takes to another thread or task.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};
use std::thread;

use regionscope_profiler::{Context, Profile};
use regionscope_region::Region;

use crate::{figures, fill, marks, total};

fn scratch(bytes: usize) {
    fill(&Region::new(), bytes);
}

#[test]
fn a_calls_peak_and_unit_cover_all_the_threads_that_work_for_it() {
    let (profile, all_hold) = (Profile::new(), std::sync::Barrier::new(4));
    let guards = (profile.unit("f", 10), profile.pass("build"));
    let context = Context::current();
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let (_entered, region) = (context.enter(), Region::new());
                profile.scope(&region, "inner", || fill(&region, 1 << 20));
                all_hold.wait();
                drop(region);
            });
        }
    });
    drop((guards, context));
    let report = profile.report();
    assert_eq!(figures(&report, &["build"]), (1, 4 << 20, 0, 0, 4 << 20));
    assert_eq!(figures(&report, &["build", "inner"]), (4, 4 << 20, 4 << 20, 4 << 20, 1 << 20));
    let build = report.pass(&["build"]).unwrap();
    assert_eq!((build.worst_units(), build.adopted()), (vec![("f", 4 << 20)], 0));
}

#[test]
fn a_stolen_job_keeps_its_own_pass_and_unit() {
    let profile = Profile::new();
    let stolen = {
        let _guards = (profile.unit("other", 1), profile.pass("elsewhere"));
        Context::current()
    };
    let guards = (profile.unit("own", 1), profile.pass("waiting"));
    scratch(80);
    {
        let _entered = stolen.enter();
        scratch(8000);
        profile.scope(&Region::new(), "job", || scratch(800));
    }
    scratch(8);
    drop((guards, stolen));
    let report = profile.report();
    assert_eq!(figures(&report, &["waiting"]), (1, 88, 88, 0, 80));
    assert_eq!(figures(&report, &["elsewhere"]), (1, 8800, 8000, 0, 8000));
    assert_eq!(report.pass(&["waiting"]).unwrap().worst_units(), [("own", 88)]);
    assert_eq!(report.pass(&["elsewhere", "job"]).unwrap().worst_units(), [("other", 800)]);
}

#[test]
fn a_plain_profile_sees_nothing_of_another_context_or_after_its_own() {
    let profile = Profile::new();
    let pass = profile.pass("pass");
    drop((Context::none().enter(), scratch(800)));
    let context = Context::current();
    let work = move || {
        drop((context.enter(), scratch(8)));
        scratch(8000);
    };
    thread::spawn(work).join().unwrap();
    drop(pass);
    assert_eq!(total(&profile.report()), 8);
}

fn poll(future: Pin<&mut (impl Future + ?Sized)>) -> bool {
    future.poll(&mut task::Context::from_waker(Waker::noop())).is_ready()
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|_| {
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

async fn task(profile: &Profile, bytes: usize) {
    let _unit = profile.unit(format_args!("f{bytes}"), 1);
    let _pass = profile.pass("task");
    let region = Region::new();
    for _ in 0..3 {
        fill(&region, bytes);
        yield_now().await;
    }
}

#[test]
fn interleaved_tasks_do_not_charge_each_other_even_when_they_change_thread() {
    let profile = Profile::new();
    let mut tasks = [8, 800].map(|bytes| Box::pin(Context::none().wrap(task(&profile, bytes))));
    for round in 0..4 {
        let poll_all = || tasks.iter_mut().for_each(|it| assert_eq!(poll(it.as_mut()), round == 3));
        thread::scope(|threads| _ = threads.spawn(poll_all));
    }
    let report = profile.report();
    assert_eq!(figures(&report, &["task"]), (2, 2424, 2424, 0, 2400));
    assert_eq!(report.pass(&["task"]).unwrap().worst_units(), [("f800", 2400), ("f8", 24)]);
    assert_eq!(marks(&report, &["task"]), []);
}

#[test]
fn tasks_that_each_have_a_profile_keep_their_bytes_though_they_take_turns_on_changing_threads() {
    async fn own_task(bytes: usize, total_seen: &std::sync::Mutex<Vec<u64>>) {
        let profile = Profile::new();
        task(&profile, bytes).await;
        total_seen.lock().unwrap().push(total(&profile.report()));
    }
    let totals = std::sync::Mutex::default();
    let mut tasks = [8, 800].map(|bytes| Box::pin(Context::none().wrap(own_task(bytes, &totals))));
    for _ in 0..4 {
        let poll_all = || tasks.iter_mut().for_each(|it| _ = poll(it.as_mut()));
        thread::scope(|threads| _ = threads.spawn(poll_all));
    }
    assert_eq!(*totals.lock().unwrap(), [24, 2400]);
}

#[test]
fn a_cancelled_task_closes_its_call() {
    let profile = Profile::new();
    {
        let _outer = profile.pass("outer");
        assert!(!poll(pin!(Context::current().wrap(task(&profile, 800)))));
        scratch(8);
    }
    let report = profile.report();
    assert_eq!(figures(&report, &["outer"]), (1, 808, 8, 0, 800));
    assert_eq!(figures(&report, &["outer", "task"]), (1, 800, 800, 0, 800));
    assert_eq!(marks(&report, &["outer", "task"]), []);
}

#[test]
fn a_context_may_outlive_its_profile() {
    let profile = Profile::new();
    let pass = profile.pass("pass");
    let context = Context::current();
    drop((pass, profile));
    let later = Profile::new();
    drop((context.enter(), later.pass("later"), scratch(8)));
    assert_eq!(figures(&later.report(), &["later"]).1, 8);
}

#[test]
fn units_are_whole_though_they_are_shared_reassigned_or_kept_by_a_context() {
    let (profile, mut kept) = (Profile::new(), Vec::new());
    let (pass, mut _unit) = (profile.pass("pass"), None);
    for size in (1..60).map(|rank| 600 / rank) {
        _unit = Some(profile.unit(format_args!("f{size}"), size as u64));
        kept.push(Context::current());
        scratch(8 * size * size);
    }
    drop((_unit, pass));
    let report = profile.report();
    let row = report.pass(&["pass"]).unwrap();
    assert_eq!(row.worst_units()[..2], [("f600", 2_880_000), ("f300", 720_000)]);
    assert!((row.growth().unwrap() - 2.0).abs() < 0.05, "{report}");
}

#[test]
fn a_workers_scratch_region_is_counted_after_one_job_that_was_not_in_the_profile() {
    let profile = Profile::new();
    let (build, context) = (profile.pass("build"), Context::current());
    let work = || {
        let mut scratch = Region::new();
        for job in 0..=100 {
            let stay = (job > 0).then(|| context.enter());
            (0..100).for_each(|_| fill(&scratch, 80));
            drop(stay);
            scratch.reset();
        }
    };
    thread::scope(|threads| _ = threads.spawn(work));
    drop(build);
    assert_eq!(figures(&profile.report(), &["build"]).1, 800_000);
}

#[test]
fn a_large_vector_from_before_the_context_is_counted_as_it_grows() {
    let profile = Profile::new();
    let (build, context) = (profile.pass("build"), Context::current());
    let work = || {
        let region = Region::new();
        region.alloc(0u64);
        let mut code = regionscope_region::collections::Vec::with_capacity_in(100_000, &region);
        let _stay = context.enter();
        (0..1_000_000).for_each(|word: u64| code.push(word));
    };
    thread::scope(|threads| _ = threads.spawn(work));
    drop(build);
    let report = profile.report();
    assert!(figures(&report, &["build"]).1 >= 7_000_000, "{report}");
}

#[test]
fn the_outside_rows_peak_leaves_out_the_passes_of_a_context_at_the_top_level() {
    let (profile, ir) = (Profile::new(), Region::new());
    drop(profile.pass("first"));
    let stay = Context::current().enter();
    fill(&ir, 80);
    profile.scope(&ir, "lower", || fill(&ir, 8000));
    fill(&ir, 40);
    assert_eq!(crate::outside(&profile.report()).unwrap().peak(), 80);
    drop(stay);
    assert_eq!(crate::outside(&profile.report()).unwrap().peak(), 80);
}
