//! Tasks that move between the threads of a tokio runtime, followed by span and by `wrap`.

use std::future::pending;
use std::sync::mpsc;
use std::task::Waker;

use regionscope_profiler::{Context, PassLayer, Profile, pass, unit};
use regionscope_region::Region;
use regionscope_report::Report;
use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;
use tracing::{Instrument, info_span};
use tracing_subscriber::prelude::*;

use crate::adoption::tree;
use crate::{block, row, start};

fn runtime() -> Runtime {
    tracing_subscriber::registry().with(PassLayer::new()).init();
    Builder::new_multi_thread().worker_threads(4).build().unwrap()
}

/// Is pending once. tokio's own `yield_now` may allocate, which would be the task's doing.
async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        std::thread::yield_now();
        if std::mem::replace(&mut has_paused, true) { ().into() } else { std::task::Poll::Pending }
    })
    .await;
}

/// Holds one more block at each of five polls, and a guard through all of them.
async fn work(size: usize) {
    let (_pass, mut held) = (pass("held"), [const { Vec::new() }; 5]);
    for slot in &mut held {
        *slot = block(1000 * size);
        pause().await;
    }
}

fn run_all<F: Future<Output = ()> + Send + 'static>(runtime: &Runtime, task: impl Fn(usize) -> F) {
    let tasks = Vec::from_iter((1..=64).map(|size| runtime.spawn(task(size))));
    tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
}

#[track_caller]
fn check(report: &Report) {
    assert_eq!(tree(report), ["task 64", "task/held 64"]);
    for path in [&["task"][..], &["task", "held"]] {
        let row = row(report, path);
        let figures = (row.allocated(), row.retained(), row.peak());
        assert_eq!(figures, (5000 * (64 * 65 / 2), 0, 320_000), "{path:?}\n{report}");
        assert_eq!(row.worst_units()[..2], [("64", 320_000), ("63", 315_000)]);
        assert!(row.marks().count() == 0, "{report}");
    }
}

#[test]
fn each_instrumented_task_is_one_call_with_its_own_bytes() {
    alone!();
    let runtime = runtime();
    for _ in 0..10 {
        let profile = start("on");
        run_all(&runtime, |size| work(size).instrument(info_span!("task", unit = size, size)));
        check(&profile.report());
    }
}

#[test]
fn so_is_one_that_makes_its_span_when_it_is_first_polled() {
    alone!();
    let runtime = runtime();
    for _ in 0..10 {
        let profile = start("on");
        run_all(&runtime, |size| async move {
            work(size).instrument(info_span!("task", unit = size, size)).await;
        });
        check(&profile.report());
    }
}

#[test]
fn each_wrapped_task_is_one_call_with_its_own_bytes() {
    alone!();
    let runtime = runtime();
    for _ in 0..10 {
        let profile = start("on");
        run_all(&runtime, |size| {
            Context::current().wrap(async move {
                let _unit = unit(format_args!("{size}"), size as u64);
                let _pass = pass("task");
                work(size).await;
            })
        });
        check(&profile.report());
    }
}

#[test]
fn a_cancelled_task_closes_its_calls() {
    alone!();
    let (runtime, profile) = (runtime(), start("on"));
    let (sender, has_begun) = mpsc::channel();
    let stuck = || {
        let sender = sender.clone();
        async move {
            sender.send(()).unwrap();
            yield_now().await;
            let _held = (pass("held"), block(5000));
            pending::<()>().await;
        }
    };
    let tasks = [
        runtime.spawn(stuck().instrument(info_span!("span"))),
        runtime.spawn(Context::current().wrap(stuck())),
    ];
    has_begun.iter().take(2).for_each(drop);
    let paths = [&["span", "held"][..], &["held"]];
    while !paths.iter().all(|path| profile.report().pass(path).is_some_and(|it| it.peak() > 0)) {
        std::thread::yield_now();
    }
    for task in tasks {
        task.abort();
        assert!(runtime.block_on(task).unwrap_err().is_cancelled());
    }
    let report = profile.report();
    assert_eq!(tree(&report), ["held 1", "span 1", "span/held 1"]);
    assert!(report.walk().all(|(_, row)| row.marks().count() == 0), "{report}");
    assert_eq!(paths.map(|path| row(&report, path).allocated()), [5000; 2]);
}

#[test]
fn a_wrapped_task_that_starts_the_first_profile_takes_its_scopes_along() {
    alone!();
    async fn own_task(is_process: bool) {
        let (process, plain) = (is_process.then(|| start("on")), (!is_process).then(Profile::new));
        let profile = process.as_deref().or(plain.as_ref()).unwrap();
        let (guards, region) = ((profile.pass("task"), profile.unit("f", 1)), Region::new());
        for _ in 0..3 {
            region.alloc(0u64);
            tokio::task::yield_now().await;
        }
        drop(guards);
        let report = profile.report();
        let task = row(&report, &["task"]);
        assert_eq!((task.calls(), task.regions().allocated(), task.marks().count()), (1, 24, 0));
        assert_eq!(task.worst_units(), [("f", 24)]);
    }
    for is_process in [false, true] {
        let (mut task, mut is_ready) =
            (Box::pin(Context::none().wrap(own_task(is_process))), false);
        while !is_ready {
            let poll = || {
                let state = task.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop()));
                // This is no longer the task's work.
                Region::new().alloc(0u64);
                state.is_ready()
            };
            is_ready = std::thread::scope(|threads| threads.spawn(poll).join().unwrap());
        }
    }
}

#[test]
fn a_wrapped_task_that_found_the_heap_full_leaves_the_executors_scopes_alone() {
    alone!();
    let (profile, region) = (Profile::new(), Region::new());
    let executor = profile.pass("executor");
    let mut task = Box::pin(Context::none().wrap(async {
        crate::IS_REFUSING.set(false);
        pending::<()>().await
    }));
    let mut waker = std::task::Context::from_waker(Waker::noop());
    assert!(crate::refusing(|| task.as_mut().poll(&mut waker)).is_pending());
    region.alloc(0u64);
    drop((executor, task));
    let report = profile.report();
    let executor = row(&report, &["executor"]);
    assert_eq!((executor.regions().allocated(), executor.marks().count()), (8, 0), "{report}");
}
