//! Each kind against values worked out by hand. Every test sets the same mask, so they can share a
//! process.
#![cfg(feature = "stats")]
#![forbid(unsafe_code)]

use std::sync::Barrier;
use std::thread;

use regionscope_report::internal;
use regionscope_stats::{
    Counter, Distribution, EnumCounter, Gauge, Section, StatisticValue, Timer, declare, if_on, key,
    set_mask, snapshot,
};

#[expect(dead_code, reason = "only the variant is counted")]
#[repr(u8)]
enum Class {
    Load(u8) = 200,
    Store { offset: i32 } = 7,
    Call = 9,
}
key!(Class { Load, Store, Call });

fn switch_on() {
    set_mask("on");
}

fn gauge(visits: u64, current: i64, range: Option<(i64, i64)>) -> StatisticValue {
    StatisticValue::Gauge { visits, current, range }
}

fn read(name: &str) -> StatisticValue {
    snapshot().get(name).unwrap().clone()
}

fn figures(name: &str) -> Vec<i128> {
    internal::exact_figures(&read(name))
}

#[test]
fn a_counter_adds_up_its_hits() {
    declare!(static HITS: Counter = ("on/counter", "Hits"));
    switch_on();
    HITS.hit();
    HITS.add(40);
    if_on!(HITS.hit());
    assert_eq!(read("on/counter"), StatisticValue::Counter { hits: 42 });
}

#[test]
fn an_enum_counter_keeps_its_variants_apart() {
    declare!(static OPS: EnumCounter<Class> = ("on/ops", "Instructions"));
    switch_on();
    let load = &Class::Load(3);
    OPS.hit(load);
    OPS.add(Class::Store { offset: -8 }, 3);
    assert_eq!(read("on/ops"), StatisticValue::Sum);
    assert_eq!(["on/ops/Load", "on/ops/Store", "on/ops/Call"].map(figures), [[1], [3], [0]]);
}

#[test]
fn a_gauge_keeps_visits_level_and_extremes() {
    declare!(static LEVEL: Gauge = ("on/gauge", "Level"));
    switch_on();
    assert_eq!(read("on/gauge"), gauge(0, 0, None));
    LEVEL.add(5);
    assert_eq!(read("on/gauge"), gauge(1, 5, Some((5, 5))));
    LEVEL.add_visits(3, 95);
    LEVEL.add(-130);
    LEVEL.add_visits(0, 50);
    assert_eq!(read("on/gauge"), gauge(5, 20, Some((-30, 100))));
}

#[test]
fn a_distribution_has_exact_totals_and_percentiles() {
    declare!(static SIZES: Distribution = ("on/distribution", "Sizes"));
    switch_on();
    (1..=99).chain([1_000_003]).for_each(|size| SIZES.record(size));
    assert_eq!(figures("on/distribution"), [100, 4950 + 1_000_003, 1, 50, 90, 99, 1_000_003]);
}

#[test]
fn a_timer_records_calls_that_end_by_panic_and_splits_off_nested_time() {
    declare! {
        static OUTER: Timer = ("on/outer", "Outer");
        static INNER: Timer = ("on/inner", "Inner");
    }
    switch_on();
    let ended = thread::spawn(|| {
        let _outer = OUTER.start();
        let _inner = INNER.start();
        let _again = INNER.start();
        thread::sleep(std::time::Duration::from_millis(1));
        panic!("a pass failed");
    });
    ended.join().unwrap_err();
    let (outer, inner) = (figures("on/outer"), figures("on/inner"));
    assert_eq!((outer[0], inner[0]), (1, 2));
    assert!(inner[1] >= 1_000_000);
    assert_eq!((outer[1], inner[1]), (outer[2] + inner[1], inner[2]));
}

#[test]
fn a_timer_can_run_in_a_thread_locals_destructor() {
    declare!(static LATE: Timer = ("on/late", "Late"));
    struct TimesItsDrop;
    impl Drop for TimesItsDrop {
        fn drop(&mut self) {
            let _timing = LATE.start();
        }
    }
    thread_local!(static BEFORE: TimesItsDrop = const { TimesItsDrop });
    thread_local!(static AFTER: TimesItsDrop = const { TimesItsDrop });
    switch_on();
    let exits = thread::spawn(|| {
        BEFORE.with(|_| drop(LATE.start()));
        AFTER.with(|_| ());
    });
    exits.join().unwrap();
    assert_eq!(figures("on/late")[0], 3);
}

#[test]
fn a_section_holds_its_callbacks_text_or_says_that_it_panicked() {
    declare! {
        static GOOD: Section = ("on/good", "Good", || format!("{} buckets", 6 * 7));
        static BAD: Section = ("on/bad", "Bad", || std::panic::resume_unwind(Box::new(())));
    }
    switch_on();
    let text =
        |text: &str| StatisticValue::Section { texts: [(text.into(), 1)].into_iter().collect() };
    assert_eq!(read("on/good"), text("42 buckets"));
    assert_eq!(read("on/bad"), text("(the callback panicked)"));
}

#[test]
fn statics_of_one_name_are_added_up() {
    declare! {
        static HERE: Counter = ("on/shared", "Shared");
        static THERE: Counter = ("on/shared", "Shared");
        #[cfg(false)]
        static NOWHERE: Counter = ("on/shared", "Shared");
    }
    switch_on();
    HERE.add(1);
    THERE.add(2);
    assert_eq!(figures("on/shared"), [3]);
}

#[test]
fn counts_are_exact_under_eight_contending_threads() {
    declare! {
        static HITS: Counter = ("on/threads/hits", "");
        static OPS: EnumCounter<Class> = ("on/threads/ops", "");
        static LEVEL: Gauge = ("on/threads/level", "");
        static SIZES: Distribution = ("on/threads/sizes", "");
        static TIME: Timer = ("on/threads/time", "");
    }
    switch_on();
    let barrier = Barrier::new(8);
    let work = || {
        let _timing = TIME.start();
        barrier.wait();
        for turn in 0..50_000 {
            HITS.hit();
            OPS.add(Class::Call, 2);
            LEVEL.add(3);
            SIZES.record(turn % 100);
            let _timing = (turn % 100 == 0).then(|| TIME.start());
        }
        barrier.wait();
        (0..50_000).for_each(|_| LEVEL.add(-4));
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(figures("on/threads/hits"), [400_000]);
    assert_eq!(figures("on/threads/ops/Call"), [800_000]);
    assert_eq!(figures("on/threads/level"), [800_000, -400_000, -400_000, 1_200_000]);
    assert_eq!(figures("on/threads/sizes"), [400_000, 4000 * 4950, 0, 49, 89, 98, 99]);
    let time = figures("on/threads/time");
    assert_eq!((time[0], time[1]), (8 * 501, time[2]));
}
