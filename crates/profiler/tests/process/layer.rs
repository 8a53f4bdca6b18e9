//! Spans of `tracing` as passes.

use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::{fmt, io, thread};

use regionscope_profiler::{Context, PassLayer, pass, unit};
use regionscope_region::Region;
use regionscope_report::Mark;
use tracing::{Dispatch, Level, debug, debug_span, dispatcher, field, info, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

use crate::adopted_peaks::keep_on_two_threads;
use crate::adoption::tree;
use crate::{ALL_LIVE, block, heap, regions, row, start};

fn install() {
    registry().with(PassLayer::new()).init();
}

fn fill(bytes: usize) {
    Region::new().alloc_layout(Layout::array::<u8>(bytes).unwrap());
}

#[test]
fn a_span_is_one_call_and_counts_only_while_it_is_entered() {
    alone!();
    let ((), profile) = (install(), start("on"));
    let span = info_span!("infer");
    thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                for _ in 0..5 {
                    span.in_scope(|| span.in_scope(|| info_span!("unify").in_scope(|| fill(80))));
                    let _elsewhere = regionscope_profiler::Context::none().enter();
                    fill(8000);
                }
            });
        }
    });
    drop((span, info_span!("never entered")));
    let report = profile.report();
    assert_eq!(tree(&report), ["infer 1", "infer/unify 15"]);
    assert_eq!(regions(&report, &["infer", "unify"]), (1200, 0, 80));
    assert_eq!(regions(&report, &["infer"]).0, 1200);
}

#[test]
fn a_span_is_under_its_parent_wherever_it_is_entered() {
    alone!();
    let ((), profile) = (install(), start("on"));
    let module = info_span!("module");
    let made_in_a_pass = (pass("plan"), info_span!("step")).1;
    info_span!("other").in_scope(|| {
        info_span!(parent: &module, "function").in_scope(|| drop((pass("guard"), fill(800))));
        info_span!(parent: None, "root").in_scope(|| fill(80));
        made_in_a_pass.in_scope(|| fill(8));
    });
    drop((module, made_in_a_pass));
    let report = profile.report();
    let passes = "module,module/function,module/function/guard,other,plan,plan/step,root";
    assert_eq!(tree(&report), Vec::from_iter(passes.split(',').map(|path| format!("{path} 1"))));
    let bytes = ["module", "root", "plan", "other"].map(|name| regions(&report, &[name]).0);
    assert_eq!(bytes, [800, 80, 8, 0]);
}

#[test]
fn a_span_that_is_entered_before_the_last_one_is_left_keeps_its_bytes() {
    alone!();
    let ((), profile) = (install(), start("on"));
    let first = info_span!("first").entered();
    let second = info_span!("second").entered();
    drop(first);
    fill(800);
    drop(second);
    fill(80);
    let report = profile.report();
    assert_eq!([&["first"][..], &["first", "second"]].map(|it| regions(&report, it).0), [800; 2]);
    assert!(report.walk().all(|(_, row)| row.marks().count() == 0), "{report}");
}

#[test]
fn a_span_that_a_panic_leaves_is_marked() {
    alone!();
    let ((), profile) = (install(), start("on"));
    let doomed = || info_span!("doomed").in_scope(|| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind::<_, ()>(doomed).is_err());
    assert!(row(&profile.report(), &["doomed"]).marks().eq([Mark::Unwound]));
}

#[test]
fn the_spans_that_are_named_as_phases_get_the_work_of_threads_with_no_span() {
    alone!();
    registry().with(PassLayer::new().with_phases(["parse", "check"])).init();
    let profile = start("on");
    let on_a_worker = |work: fn()| thread::spawn(work).join().unwrap();
    let driver = move || {
        let _session = info_span!("session").entered();
        info_span!("parse").in_scope(|| on_a_worker(|| info_span!("file").in_scope(|| fill(800))));
        info_span!("check").in_scope(|| info_span!("inner").in_scope(|| on_a_worker(|| fill(80))));
    };
    thread::spawn(driver).join().unwrap();
    let report = profile.report();
    let passes = "session,session/check,session/check/inner,session/parse,session/parse/file";
    assert_eq!(tree(&report), Vec::from_iter(passes.split(',').map(|path| format!("{path} 1"))));
    let bytes = [&["session", "parse"][..], &["session", "check"], &["session", "check", "inner"]];
    assert_eq!(bytes.map(|path| regions(&report, path).0), [800, 80, 0]);
}

#[test]
fn a_field_names_the_unit_even_for_a_child_span_on_another_thread() {
    alone!();
    registry().with(PassLayer::new().with_unit_field("function")).init();
    let profile = start("on");
    let late = info_span!("compile", function = field::Empty);
    late.record("function", field::display("late \"one\""));
    for (span, bytes) in [(info_span!("compile", function = "main"), 800), (late, 80)] {
        let child = info_span!(parent: &span, "opt");
        thread::spawn(move || child.in_scope(|| fill(bytes))).join().unwrap();
    }
    let report = profile.report();
    let units = row(&report, &["compile", "opt"]).worst_units();
    assert_eq!(units, [("main", 800), ("late \"one\"", 80)]);
}

/// The second thread starts out under the first one's pass, and learns only from the name of its own
/// that the two go side by side.
#[test]
fn a_unit_that_opens_while_another_threads_pass_is_open_keeps_its_bytes() {
    alone!();
    install();
    type Task = fn(&str, &dyn Fn());
    let ways: [Task; 3] = [
        |name, work| info_span!("task", unit = name).in_scope(work),
        |name, work| drop((unit(name, 0), info_span!("task").in_scope(work))),
        |name, work| {
            let (_unit, _context) = (unit(name, 0), Context::current());
            let _pass = pass("task");
            work();
        },
    ];
    for task in ways {
        let (profile, step) = (start("on"), Barrier::new(2));
        thread::scope(|threads| {
            threads.spawn(|| task("first", &|| _ = (fill(50_000), step.wait(), step.wait())));
            threads.spawn(|| (step.wait(), task("second", &|| fill(80_000)), step.wait()));
        });
        let report = profile.report();
        assert_eq!(row(&report, &["task"]).worst_units(), [("second", 80_000), ("first", 50_000)]);
    }
}

#[test]
fn a_unit_that_threads_share_is_one_unit_and_its_size_may_come_late_or_as_text() {
    alone!();
    let ((), profile) = (install(), start("on"));
    for size in [16, 32, 64, 96, 128] {
        let late = info_span!("late", unit = size, size = field::Empty);
        for span in [&late, &info_span!("text", unit = size, size = %size)] {
            let barrier = Barrier::new(size / 16);
            let work = || span.in_scope(|| (fill(1024 * size), barrier.wait()));
            thread::scope(|threads| (0..size / 16).for_each(|_| _ = threads.spawn(work)));
        }
        late.record("size", size);
    }
    let report = profile.report();
    for name in ["late", "text"] {
        assert!((1.95..2.05).contains(&row(&report, &[name]).growth().unwrap()), "{report}");
    }
}

#[test]
fn neither_a_spans_storage_nor_the_formatting_of_its_fields_is_charged_to_a_pass() {
    /// Keeps a block that the program frees later.
    struct Caching(Mutex<Vec<u8>>);
    impl fmt::Display for Caching {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            *self.0.lock().unwrap() = block(1_000_000);
            f.write_str("main")
        }
    }
    fn nest(depth: usize, name: &Caching) {
        (depth > 0).then(|| info_span!("inner", unit = %name).in_scope(|| nest(depth - 1, name)));
    }
    alone!();
    let ((), profile) = (install(), start("on"));
    let name = Caching(Mutex::default());
    let outer = || drop((pass("outer"), nest(20, &name), drop(block(64))));
    let work = || (regionscope_profiler::Context::none().enter(), outer()).1;
    thread::scope(|threads| threads.spawn(work).join().unwrap());
    let before = profile.report();
    assert_eq!(heap(&before, &["outer"]), (64, 64, 0, 64, 1));
    drop(name);
    let live = [before, profile.report()].map(|report| report.process_live().unwrap());
    assert!(live[0] >= 1_000_000 && live[0] - live[1] == 1_000_000, "{live:?}");
}

static EVALUATED: AtomicUsize = AtomicUsize::new(0);

/// Runs a span and an event at two levels. Returns how many of the four had their arguments evaluated.
fn program() -> usize {
    let argument = || EVALUATED.fetch_add(1, Relaxed) + block(1000).len();
    let _outer = info_span!("outer", n = argument()).entered();
    std::hint::black_box(tracing::enabled!(Level::DEBUG));
    let _inner = debug_span!("inner", n = argument()).entered();
    info!("told {}", argument() / 1_000_000);
    debug!("whispered {}", argument() / 1_000_000);
    EVALUATED.swap(0, Relaxed)
}

#[test]
fn it_turns_on_no_events_and_without_a_profile_no_spans() {
    alone!();
    let filtered = registry().with(PassLayer::new().with_filter(LevelFilter::INFO));
    let plain = registry().with(PassLayer::new());
    let check = |dispatch: Dispatch, passes: &[&str]| {
        let _default = dispatcher::set_default(&dispatch);
        for _ in 0..2 {
            let before = ALL_LIVE.load(Relaxed);
            assert_eq!(crate::refusing(program), 0);
            assert_eq!(ALL_LIVE.load(Relaxed), before);
            let profile = start("on");
            assert_eq!(program(), passes.len());
            assert_eq!(tree(&profile.report()), passes);
        }
    };
    check(plain.into(), &["outer 1", "outer/inner 1"]);
    check(filtered.into(), &["outer 1"]);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_programs_own_filters_behave_as_they_do_without_it() {
    alone!();
    let log = Log::default();
    let writer = || {
        let log = log.clone();
        move || log.clone()
    };
    macro_rules! text {
        () => {
            tracing_subscriber::fmt::layer().without_time().with_ansi(false).with_writer(writer())
        };
    }
    let whole =
        || tracing_subscriber::fmt().without_time().with_ansi(false).with_writer(writer()).finish();
    let (ours, info) = (PassLayer::new, LevelFilter::INFO);
    let (outer, both) = (&["outer 1"][..], &["outer 1", "outer/inner 1"][..]);
    let cases: [(&dyn Fn() -> Dispatch, _); 10] = [
        (&|| registry().with(text!().with_filter(info).and_then(ours())).into(), both),
        (&|| registry().with(ours().and_then(text!().with_filter(info))).into(), both),
        (
            &|| {
                registry().with(text!().with_filter(info).and_then(ours().with_filter(info))).into()
            },
            outer,
        ),
        (
            &|| {
                registry()
                    .with(text!())
                    .with(info)
                    .with(tracing_subscriber::reload::Layer::new(ours()).0)
                    .into()
            },
            outer,
        ),
        (&|| registry().with(text!().with_filter(info)).into(), &[][..]),
        (&|| registry().with(text!().with_filter(info)).with(ours()).into(), both),
        (&|| registry().with(ours()).with(text!().with_filter(info)).into(), both),
        (&|| registry().with(info).with(text!()).with(ours()).into(), outer),
        (&|| registry().with(ours()).with(info).with(text!()).into(), outer),
        (&|| whole().with(ours()).into(), outer),
    ];
    for (case, (subscriber, passes)) in cases.into_iter().enumerate() {
        let _default = dispatcher::set_default(&subscriber());
        let logged = || String::from_utf8(std::mem::take(&mut log.0.lock().unwrap())).unwrap();
        let expected = " INFO outer{n=0}: process::layer: told 0\n";
        assert_eq!((program(), &*logged()), (2, expected), "case {case}");
        let profile = start("on");
        assert_eq!((program(), &*logged()), (passes.len().max(1) + 1, expected), "case {case}");
        assert_eq!(tree(&profile.report()), passes, "case {case}");
    }
}

#[test]
fn a_logger_with_no_filter_hears_all_however_the_layer_is_joined_to_it() {
    alone!();
    let log = Log::default();
    macro_rules! text {
        () => {{
            let log = log.clone();
            tracing_subscriber::fmt::layer().with_writer(move || log.clone())
        }};
    }
    let ours = PassLayer::new;
    let cases: [&dyn Fn() -> Dispatch; 5] = [
        &|| registry().with(text!().and_then(ours())).into(),
        &|| registry().with(ours().and_then(text!())).into(),
        &|| registry().with(text!().and_then(ours().with_filter(LevelFilter::INFO))).into(),
        &|| registry().with(text!()).with(tracing_subscriber::reload::Layer::new(ours()).0).into(),
        &|| registry().with(tracing_subscriber::reload::Layer::new(ours()).0).with(text!()).into(),
    ];
    for (case, subscriber) in cases.into_iter().enumerate() {
        dispatcher::with_default(&subscriber(), || tracing::debug!("heard"));
        assert!(std::mem::take(&mut *log.0.lock().unwrap()).ends_with(b"heard\n"), "case {case}");
    }
    let _default = dispatcher::set_default(&registry().with(ours()).into());
    assert_eq!(LevelFilter::current(), LevelFilter::OFF);
}

#[test]
fn a_span_has_the_adopted_peak_of_all_its_stays_and_children() {
    alone!();
    let ((), profile) = (install(), start("on"));
    let check = |megabytes: u64| {
        let peak = row(&profile.report(), &["build"]).peak();
        assert!(peak.abs_diff(megabytes << 20) < 1 << 18, "{peak} for {megabytes} MB");
    };
    let build = info_span!("build");
    let _first = info_span!(parent: &build, "lower").in_scope(keep_on_two_threads);
    check(8);
    build.in_scope(|| {
        let _second = keep_on_two_threads();
        check(16);
    });
    drop(build);
    check(16);
}
