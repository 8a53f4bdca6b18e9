//! Allocating in awkward places, and with no memory left.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::sync::Mutex;
use std::{fmt, thread};

use regionscope_profiler::{Context, Profile, pass, unit};
use regionscope_region::Region;

use crate::{block, heap, refusing, regions, start};

#[test]
fn a_thread_locals_destructor_may_allocate_and_open_a_pass() {
    alone!();
    struct Late(Vec<u8>);
    impl Drop for Late {
        fn drop(&mut self) {
            let _pass = pass("late");
            Region::new().alloc_slice_copy(&vec![0u8; self.0.capacity()]);
        }
    }
    thread_local!(static LATE: Late = Late(block(800)));
    let running = start("on");
    (0..3).for_each(|_| thread::spawn(|| LATE.with(|_| ())).join().unwrap());
    assert_eq!(heap(&running.report(), &["late"]), (2400, 2400, 0, 800, 3));
    assert_eq!(regions(&running.report(), &["late"]), (2400, 0, 800));
}

#[test]
fn a_names_display_may_allocate_and_open_a_pass() {
    alone!();
    struct Busy;
    impl fmt::Display for Busy {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            drop((pass(format_args!("{:>5}", "inner")), block(24)));
            f.write_str("outer")
        }
    }
    let running = start("on");
    drop((pass(format_args!("{Busy}")), block(8)));
    let report = running.report();
    assert_eq!((heap(&report, &["inner"]).0, heap(&report, &["outer"]).0), (24, 8));
}

#[test]
fn a_logger_may_allocate_and_open_scopes_and_its_lines_are_not_counted() {
    alone!();
    struct Logger(Mutex<Vec<String>>);
    thread_local!(static PLAIN: RefCell<Option<Profile>> = const { RefCell::new(None) });
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            PLAIN.try_with(|plain| plain.borrow().is_some()).unwrap_or(false)
        }
        fn log(&self, record: &log::Record<'_>) {
            let _pass = pass("logger");
            PLAIN.with_borrow(|plain| {
                plain.as_ref().unwrap().scope(&Region::new(), "logger", || ())
            });
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LOGGER: Logger = Logger(Mutex::new(Vec::new()));
    let running = start("on");
    log::set_logger(&LOGGER).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    PLAIN.set(Some(Profile::new()));
    let outer = pass("outer");
    drop((pass("inner"), block(2048)));
    drop(outer);
    log::set_max_level(log::LevelFilter::Off);
    let line = |name| format!("{name}: region +0.0 kB, segments +0.0 kB, heap +2.0 kB");
    assert_eq!(*LOGGER.0.lock().unwrap(), [line("inner"), line("outer")]);
    assert_eq!(heap(&running.report(), &["outer"]).0, 2048);
    // Lines that the program frees later must not lower the process's level.
    let _ballast = block(1 << 20);
    let before = running.report().process_live().unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    for _ in 0..10_000 {
        drop(pass("inner"));
        LOGGER.0.lock().unwrap().clear();
    }
    log::set_max_level(log::LevelFilter::Off);
    assert!(running.report().process_live().unwrap().abs_diff(before) < 50_000);
    assert_eq!(PLAIN.take().unwrap().report().pass(&["logger"]).unwrap().calls(), 10_002);
}

#[test]
fn with_no_memory_a_profile_drops_detail_says_so_and_recovers() {
    alone!();
    let running = start("time,timeline");
    let (plain, region) = (Profile::with_options("time,timeline".parse().unwrap()), Region::new());
    let compile = |round: usize| {
        let _unit = plain.unit(format_args!("{round:0300}"), 5);
        let _unit = unit(format_args!("{round:0300}"), 5);
        let _outer = (pass("known"), plain.pass("known"));
        for depth in 0..8 {
            let _pass = pass(format_args!("{round}/{depth}"));
            let fill = || drop(region.try_alloc_slice_fill_copy(8 << ((round + depth) % 8), 0u8));
            plain.scope(&region, format_args!("{round}/{depth}"), fill);
        }
    };
    compile(0);
    for round in (1..20).step_by(2) {
        refusing(|| compile(round));
        compile(round + 1);
    }
    plain.scope(&region, "last", || ());
    for report in [running.report(), plain.report()] {
        assert!(report.to_string().contains("Memory ran out"));
        assert_eq!(
            report.total().regions().allocated(),
            region.bytes_allocated() as u64,
            "{report}"
        );
    }
    assert_eq!(running.report().pass(&["known"]).unwrap().calls(), 21);
}

#[test]
fn a_region_that_is_dropped_while_the_heap_is_full_releases_its_types() {
    alone!();
    let (profile, region) = (Profile::with_options("types".parse().unwrap()), Region::new());
    region.alloc(0u64);
    refusing(|| drop(region));
    assert_eq!(profile.report().types()[0].released(), 8);
}

#[test]
fn a_new_threads_first_pass_survives_a_full_heap() {
    alone!();
    let running = start("time,timeline,types");
    let _outer = pass("outer");
    let work = || drop((unit("f", 1), pass("first"), Context::current().enter()));
    thread::spawn(move || (refusing(work), work())).join().unwrap();
    assert_eq!(running.report().walk().filter(|(_, row)| row.name() == "first").count(), 1);
}

#[test]
fn a_block_from_another_allocator_that_is_freed_through_heap_is_noticed() {
    alone!();
    let (running, layout) = (start("on"), Layout::new::<[u8; 1 << 20]>());
    // SAFETY: the test's allocator passes every block to the system's.
    unsafe { crate::HEAP.dealloc(System.alloc(layout), layout) };
    assert!(running.report().to_string().contains("below zero"), "{running}");
}
