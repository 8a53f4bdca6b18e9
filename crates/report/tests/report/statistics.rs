use regionscope_report::StatisticValue::{self, Sum};
use regionscope_report::internal::{self, Recorder};
use regionscope_report::{Report, Section, Statistics, View};

use crate::samples::{counter, gauge, section, statistic, timer};

fn statistics<const N: usize>(entries: [(&str, StatisticValue); N]) -> Statistics {
    internal::statistics(entries.map(|(name, value)| statistic(name, "", value)))
}

fn spread(values: impl IntoIterator<Item = u64>) -> StatisticValue {
    let mut recorder = Recorder::new();
    values.into_iter().for_each(|value| recorder.record(value));
    StatisticValue::Distribution(recorder.snapshot())
}

#[track_caller]
fn check_text(statistics: &Statistics, expected: &[&str]) {
    assert_eq!(statistics.to_string().lines().collect::<Vec<_>>(), expected, "\n{statistics}");
}

#[test]
fn sums_nest_and_give_each_member_its_share() {
    let counters = statistics([
        ("opt", Sum),
        ("opt/dead", counter(10)),
        ("opt/fold", Sum),
        ("opt/fold/int/add", counter(24)),
        ("opt/fold/mul", counter(6)),
        ("opt/nothing", Sum),
        ("opt-level", counter(2)),
    ]);
    check_text(
        &counters,
        &[
            "counter      hits  share",
            "opt            40",
            "  dead         10  25.0%",
            "  fold         30  75.0%",
            "    int/add    24  80.0%",
            "    mul         6  20.0%",
            "opt-level       2",
        ],
    );
}

#[test]
fn a_sum_keeps_kinds_apart_and_adds_timers_by_self_time() {
    let ms = 1_000_000;
    let mixed = statistics([
        ("jit", Sum),
        ("jit/code", gauge(4, 10, Some((-3, 90)))),
        ("jit/idle", gauge(0, 0, None)),
        ("jit/compile", timer(1, 8 * ms, 2 * ms, Some((5 * ms, ms)))),
        ("jit/parse", timer(3, 6 * ms, 6 * ms, None)),
    ]);
    check_text(
        &mixed,
        &[
            "gauge   visits  current  min  max  per visit   share",
            "jit                  10",
            "  code       4       10   -3   90        2.5  100.0%",
            "  idle       0        0                         0.0%",
            "",
            "timer      calls  wall ms  self ms  user ms  system ms  share",
            "jit                           8.00",
            "  compile      1     8.00     2.00     5.00       1.00  25.0%",
            "  parse        3     6.00     6.00                      75.0%",
        ],
    );
}

#[test]
fn a_distribution_shows_buckets_with_cumulative_shares() {
    check_text(
        &statistics([("size", spread([0, 2, 3, 3, 1000])), ("unused", spread([]))]),
        &[
            "distribution  count   sum   mean  min  median   p90   p99   max",
            "size              5  1008  201.6    0       3  1000  1000  1000",
            "unused            0     0",
            "",
            "size           count  share  cumulative",
            "  0                1  20.0%       20.0%",
            "  2 to 3           3  60.0%       80.0%",
            "  512 to 1023      1  20.0%      100.0%",
        ],
    );
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let entry = statistic("a\nb", "x\r\"y\"", section("\u{1b}[2J\r\n  <kept>  \\", 2));
    check_text(
        &internal::statistics([entry]),
        &[r#""a\nb": x\r"y" (2 times)"#, r"  \u{1b}[2J", r"    <kept>  \"],
    );
}

#[test]
fn merging_adds_figures_and_widens_ranges() {
    let process = |n: u64, range| {
        statistics([
            ("c", counter(n)),
            ("d", spread([n])),
            ("g", gauge(n, -4, Some(range))),
            ("s", section("same", 1)),
            ("t", timer(n, 10 * n, 5 * n, Some((n, 1)))),
        ])
    };
    let mut merged = process(1, (-9, 3));
    merged.merge(&process(2, (-4, 7)));
    let expected = statistics([
        ("c", counter(3)),
        ("d", spread([1, 2])),
        ("g", gauge(3, -8, Some((-9, 7)))),
        ("s", section("same", 2)),
        ("t", timer(3, 30, 15, Some((3, 2)))),
    ]);
    assert_eq!(merged, expected);
    assert_eq!((merged.get("c"), merged.get("cc")), (Some(&counter(3)), None));
}

#[test]
fn an_attached_snapshot_replaces_the_last_and_merges_and_prints_with_the_passes() {
    let mut report = Report::default();
    report.attach(statistics([("folds", counter(1))]));
    report.attach(statistics([("folds", counter(3))]));
    report.merge(&Report::default());
    report.merge(&report.clone());
    assert_eq!(report.statistics().get("folds"), Some(&counter(6)));
    assert!(report.to_string().contains("\n\ncounter  hits\nfolds       6\n"), "{report}");
    let passes = View::new().sections([Section::Passes]);
    assert!(!report.display(&passes).to_string().contains("folds"));
}

/// Few names, so that they clash, and figures of every size, so that they overflow.
fn random(rng: &mut fastrand::Rng) -> Statistics {
    let entry = |_| {
        let [a, b, c] = [(); 3].map(|()| rng.u64(..) >> (rng.u32(0..4) * 20));
        let value = match rng.u8(0..6) {
            0 => counter(a),
            1 => gauge(a, b as i64, Some(((b as i64).min(0), (c as i64).max(0)))),
            2 => spread([a, b, c]),
            3 => timer(a, b, c, (a % 8 != 0).then_some((b, c))),
            4 => section(["", "x"][a as usize % 2], b.max(1)),
            _ => Sum,
        };
        let name = ["", "a", "a/é", "a/é/c", "a-b"][rng.usize(0..5)];
        statistic(name, ["", "one", "two"][rng.usize(0..3)], value)
    };
    internal::statistics((0..12).map(entry))
}

#[test]
fn snapshots_merge_alike_in_any_order_and_grouping() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let [mut a, b, mut c] = [(); 3].map(|()| random(&mut rng));
        let mut other = b.clone();
        other.merge(&a);
        a.merge(&c);
        a.merge(&b);
        c.merge(&other);
        assert_eq!((&a, a.to_string()), (&c, c.to_string()));
    }
}

#[cfg(feature = "json")]
#[test]
fn a_round_trip_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..100 {
        let mut saved = Report::default();
        saved.attach(random(&mut rng));
        assert_eq!(Report::from_json(&saved.to_json()).unwrap(), saved);
    }
}

#[cfg(feature = "json")]
#[test]
fn a_file_that_contradicts_itself_is_refused_with_the_cause() {
    for (value, cause) in [
        (r#"{"counter":1}},{"name":"x","value":{"counter":2}"#, "the counter x is listed twice"),
        (r#"{"gauge":{"visits":1,"current":0,"range":[1,0]}}"#, "minimum above its maximum"),
        (r#"{"gauge":{"visits":1,"current":0}}"#, "has no range"),
        (r#"{"timer":{"calls":1,"wall_nanos":1,"self_nanos":2}}"#, "more self time"),
        (r#"{"section":{}}"#, "has no text"),
        (r#"{"section":{"text":0}}"#, "never given"),
    ] {
        let head = r#""format":"regionscope-report","version":1,"passes":[]"#;
        let json = format!(r#"{{{head},"statistics":[{{"name":"x","value":{value}}}]}}"#);
        let error = Report::from_json(&json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
}
