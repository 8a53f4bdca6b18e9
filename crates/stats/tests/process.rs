//! Masks and the guard, each run in a process of its own.
#![cfg(feature = "stats")]

use std::process::Command;
use std::sync::OnceLock;
use std::{env, thread};

use regionscope_segment::{PoolProvider, Segment, SegmentProvider, SegmentSize};
use regionscope_stats::{self as stats, Counter, EnumCounter, PrintAtExit, Sum};

enum Class {
    Load,
    Store,
}
stats::key!(Class { Load, Store });

stats::declare! {
    static OPT: Sum = ("opt", "Rewrites");
    static FOLDS: Counter = ("opt/folds", "Constants folded");
    static NEVER_HIT: Counter = ("opt/rare", "Never hit");
    static OPTIONS: Counter = ("options", "Options parsed");
    static OPS: EnumCounter<Class> = ("ops", "Instructions");
}

/// Runs `program` in a copy of the calling test, and gives the original its standard error.
fn run(mask: Option<&str>, program: fn()) -> String {
    if env::var_os("IN_CHILD").is_some() {
        program();
        std::process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env("IN_CHILD", "1").env_remove("REGIONSCOPE_STATS");
    let output = command.envs(mask.map(|mask| ("REGIONSCOPE_STATS", mask))).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    errors
}

fn compiler() {
    let _stats = PrintAtExit::from_env();
    FOLDS.add(3);
    OPTIONS.hit();
    OPS.hit(Class::Load);
    OPS.hit(Class::Store);
}

#[test]
fn a_mask_picks_by_whole_parts_of_names() {
    let warnings = run(None, || {
        for (mask, expected) in [
            ("opt", "opt opt/folds opt/rare"),
            ("opt/", "opt opt/folds opt/rare"),
            (" opt/rare , options,", "opt/rare options"),
            ("ops/Load", "ops ops/Load ops/Store"),
            ("all", "ops ops/Load ops/Store opt opt/folds opt/rare options"),
            ("", ""),
        ] {
            stats::set_mask(mask);
            let snapshot = stats::snapshot();
            let names: Vec<_> = snapshot.iter().map(|entry| entry.name.as_str()).collect();
            assert_eq!(names.join(" "), expected, "{mask}");
        }
    });
    assert_eq!(warnings, "");
}

#[test]
fn an_unknown_name_gets_a_warning_and_the_rest_applies() {
    let errors = run(Some("op,folds,opt/fold,ops/Jump,options"), compiler);
    let warning = |line: &'_ str| {
        line.strip_prefix("regionscope: warning: no statistic or group is named ").map(String::from)
    };
    assert_eq!(
        errors.lines().filter_map(warning).collect::<Vec<_>>(),
        [
            "`folds`; try all, ops, opt, options",
            "`op`; try all, ops, opt, options",
            "`ops/Jump`; try ops/Load, ops/Store",
            "`opt/fold`; try opt/folds, opt/rare",
        ]
    );
    assert!(errors.contains("Options parsed") && !errors.contains("Constants folded"), "{errors}");
}

#[test]
fn while_off_nothing_is_counted_evaluated_or_forgotten() {
    run(None, || {
        FOLDS.add(100);
        stats::set_mask("opt");
        FOLDS.add(2);
        stats::set_mask("options");
        FOLDS.add(100);
        stats::if_on!(crate::FOLDS.add("not evaluated".parse().unwrap()));
        stats::set_mask("opt");
        assert_eq!(
            stats::snapshot().get("opt/folds"),
            Some(&stats::StatisticValue::Counter { hits: 2 })
        );
    });
}

#[test]
fn the_guard_is_silent_without_a_mask() {
    assert_eq!(run(None, compiler), "");
}

#[test]
fn the_environment_overrides_a_default_mask() {
    let program = || {
        stats::set_mask("options");
        compiler();
    };
    assert!(run(None, program).contains("Options parsed"));
    assert_eq!(run(Some(""), program), "");
}

#[test]
fn the_guard_prints_statistics_and_the_process() {
    let errors = run(Some("opt"), compiler);
    let lines: Vec<_> = errors.lines().collect();
    let table = [
        "counter                    hits   share",
        "opt: Rewrites                 3",
        "  folds: Constants folded     3  100.0%",
        "  rare: Never hit             0    0.0%",
        "",
    ];
    assert_eq!(lines[..5], table);
    let date = lines[5].strip_prefix("date").unwrap().trim();
    humantime::parse_rfc3339(date).unwrap();
    assert!(lines[6].starts_with("process CPU time") && lines[7].starts_with("resident memory"));
    assert_eq!(lines[8..], ["default provider  0.0 kB now with its cache, 0.0 kB at peak"]);
}

#[test]
fn the_guard_warns_of_segments_never_returned_but_not_of_cached_ones() {
    let errors = run(Some("all"), || {
        let _stats = PrintAtExit::from_env();
        let acquire = |bytes| PoolProvider.acquire(SegmentSize::at_least(bytes).unwrap()).unwrap();
        static KEPT: OnceLock<Segment> = OnceLock::new();
        KEPT.set(acquire(4096)).unwrap();
        let returned = acquire(8192);
        // SAFETY: the segment came from this provider, and nothing uses it.
        unsafe { PoolProvider.release(returned) };
    });
    assert!(
        errors.contains("default provider  12.0 kB now with its cache, 12.0 kB at peak"),
        "{errors}"
    );
    assert!(errors.contains("warning: 4.0 kB of segments were never returned"), "{errors}");
}

#[test]
fn the_guard_prints_once_when_dropped() {
    assert_eq!(run(Some("opt"), compiler).matches("Constants folded").count(), 1);
}

#[cfg(unix)]
#[test]
fn the_guard_prints_once_on_exit_without_calling_live_regions_leaks() {
    let errors = run(Some("opt"), || {
        let _guards = [PrintAtExit::from_env(), PrintAtExit::from_env()];
        let _live = PoolProvider.acquire(SegmentSize::at_least(1 << 20).unwrap());
        FOLDS.add(3);
        thread::spawn(|| std::process::exit(0)).join().unwrap();
    });
    assert_eq!(errors.matches("Constants folded     3").count(), 1, "{errors}");
    assert!(
        errors.contains("default provider  1024.0 kB") && !errors.contains("warning"),
        "{errors}"
    );
}

/// Has another thread take standard error's lock and never give it back.
#[cfg(unix)]
fn lose_the_lock_of_stderr() {
    thread::spawn(|| std::mem::forget(std::io::stderr().lock())).join().unwrap();
    // SAFETY: the call has no precondition. It turns a hang into a failure.
    unsafe { libc::alarm(60) };
}

#[cfg(unix)]
#[test]
fn the_guard_prints_on_exit_while_another_thread_holds_stderr() {
    let errors = run(Some("opt,typo"), || {
        lose_the_lock_of_stderr();
        std::mem::forget(PrintAtExit::from_env());
    });
    assert!(errors.contains("`typo`") && errors.contains("Constants folded"), "{errors}");
}

#[cfg(all(target_os = "linux", not(asan)))]
#[test]
fn a_forked_child_prints_only_if_it_drops_the_guard_and_never_waits_for_stderr() {
    let errors = run(Some("opt"), || {
        let guard = PrintAtExit::from_env();
        lose_the_lock_of_stderr();
        for drops_the_guard in [false, true] {
            FOLDS.hit();
            // SAFETY: the child only runs the code under test, and then exits.
            unsafe {
                let (child, mut status) = (libc::fork(), 0);
                if child == 0 {
                    libc::alarm(60);
                    if drops_the_guard {
                        drop(guard);
                    }
                    std::process::exit(0);
                }
                assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
            }
        }
        FOLDS.hit();
    });
    let printed = errors.lines().filter_map(|line| line.split_once("Constants folded"));
    let hits = Vec::from_iter(printed.filter_map(|(_, rest)| rest.split_whitespace().next()));
    assert_eq!(hits, ["2", "3"], "{errors}");
}
