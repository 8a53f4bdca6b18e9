//! What a browser playground needs, on a target with no clock, files, threads or environment.

#![cfg(all(target_family = "wasm", target_os = "unknown", feature = "json"))]

use regionscope::stats::{self, PrintAtExit, StatisticValue, Timer};
use regionscope::{
    Heap, PoolProvider, ProcessProfile, Profile, Region, Report, SegmentProvider, SegmentSize,
};

#[test]
fn a_profile_that_asks_for_times_still_counts_bytes_and_saves() {
    let (profile, region) =
        (Profile::with_options("time,timeline".parse().unwrap()), Region::new());
    profile.scope(&region, "parse", || _ = region.alloc([0_u64; 100]));
    let report = Report::from_json(&profile.report().to_json()).unwrap();
    assert_eq!(report.pass(&["parse"]).unwrap().allocated(), 800);
    assert!(report.to_string().contains("no clock"));
    assert!(report.save("report.json").is_err());
}

#[test]
fn a_timer_counts_calls_and_says_that_it_has_no_clock() {
    stats::declare!(static PARSE: Timer = ("parse", "Parsing"));
    let _stats = PrintAtExit::from_env();
    stats::set_mask("all");
    drop(PARSE.start());
    let snapshot = stats::snapshot();
    assert!(matches!(snapshot.get("parse"), Some(StatisticValue::Timer { calls: 1, .. })));
    assert!(snapshot.to_string().contains("no clock"));
}

#[test]
fn the_pool_counts_more_than_2_gib_lent_out() {
    let (before, size) =
        (PoolProvider.usage().unreturned(), SegmentSize::at_least(800 << 20).unwrap());
    let segments = [(); 3].map(|()| PoolProvider.acquire(size).unwrap());
    assert_eq!(PoolProvider.usage().unreturned() - before, 2400 << 20);
    // SAFETY: the segments came from the pool, and nothing uses them.
    segments.into_iter().for_each(|segment| unsafe { PoolProvider.release(segment) });
    assert_eq!(PoolProvider.usage().unreturned(), before);
}

#[global_allocator]
static HEAP: Heap = Heap::system();

#[test]
fn a_process_profile_sees_the_heap_and_regions() {
    let profile = ProcessProfile::start("time,timeline".parse().unwrap()).unwrap();
    {
        let _pass = regionscope::pass("lower");
        std::hint::black_box((vec![0_u8; 300_000], Region::new().alloc([0_u64; 100])));
    }
    let report = profile.report();
    let row = report.pass(&["lower"]).unwrap();
    assert_eq!((row.allocated(), row.heap().unwrap().allocated()), (800, 300_000));
}
