use fastrand::Rng;
use regionscope_report::{Mark, Report};

use regionscope_report::internal::{MemoryFigures, Origin};

use crate::samples::{
    KB, Pass, compilation, counter, held, map, pass, process_peak, random, report, report_with,
    spread,
};
use crate::whole::{blocks, heap, sites_with, whole};

fn merged<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Report {
    let mut all = Report::default();
    reports.into_iter().for_each(|report| all.merge(report));
    all
}

#[test]
fn order_and_grouping_do_not_matter() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..100 {
        let mut reports: Vec<_> = (0..5).map(|_| random(&mut rng)).collect();
        let expected = merged(&reports);
        rng.shuffle(&mut reports);
        let (left, right) = reports.split_at(rng.usize(..5));
        assert_eq!(merged([&merged(right), &merged(left)]), expected);
        let allocated = reports.iter().map(|report| report.total().allocated());
        assert_eq!(expected.total().allocated(), allocated.sum::<u64>());
    }
}

#[test]
fn figures_add_up_and_peaks_take_the_higher() {
    let twice = merged([&compilation(), &compilation()]);
    let parse = twice.pass(&["compile", "parse"]).unwrap();
    assert_eq!((parse.calls(), parse.allocated()), (4, 120 * KB));
    assert_eq!((parse.retained(), parse.segment_bytes()), (120 * 1024, 128 * KB));
    assert_eq!((parse.peak(), parse.time().unwrap().as_millis()), (40 * KB, 4));
    assert_eq!(parse.worst_units(), [("main", 40 * KB), ("größe", 20 * KB)]);
    assert_eq!(twice.peak().unwrap().live(), 92 * KB);
    let node = twice.types()[0];
    assert_eq!((node.count(), node.allocated(), node.most_live()), (4096, 128 * KB, Some(64 * KB)));
    assert_eq!(twice.tracks().len(), 2);
    assert_eq!(twice.statistics().get("opt/folds"), Some(&counter(14)));
}

#[test]
fn distributions_merge_to_that_of_all_the_calls() {
    let mut rng = Rng::with_seed(2);
    let mut calls: Vec<_> = (0..1000).map(|_| rng.u64(..1 << 40) >> rng.u32(..40)).collect();
    let worker =
        |calls: &[u64]| report([Pass { per_call: spread(calls.to_vec()), ..pass("a", 0, []) }]);
    let all = merged(&calls.chunks(37).map(worker).collect::<Vec<_>>());
    assert_eq!(all.rows()[0].per_call(), &spread(calls.clone()));
    calls.sort();
    for percent in [1, 50, 90, 99, 100] {
        let exact = calls[10 * percent - 1];
        let found = all.rows()[0].per_call().percentile(percent as f64);
        assert!((exact..=exact + exact / 100).contains(&found), "p{percent}: {found} for {exact}");
    }
}

#[test]
fn sums_stop_at_the_largest_figure() {
    let huge = report([Pass { calls: u64::MAX, ..pass("a", u64::MAX, []) }]);
    let total = merged([&huge, &huge]).total();
    assert_eq!((total.calls(), total.allocated()), (u64::MAX, u64::MAX));
}

#[test]
fn a_scope_that_closes_in_a_later_report_ends_up_closed() {
    let [open, closed] =
        [1, -2].map(|count| report([Pass { open_scopes: map([(7, count)]), ..pass("a", 1, []) }]));
    let is_open = |report: Report| report.total().marks().eq([Mark::Open]);
    assert!(is_open(merged([&open, &open])));
    assert!(!is_open(merged([&closed])) && !is_open(merged([&open, &closed, &open])));
}

#[test]
fn a_merge_says_if_only_some_runs_counted_the_heap() {
    let is_noted = |report: Report| report.to_string().contains("did not count the heap");
    let (with, without) = (whole(), compilation());
    assert!(is_noted(merged([&with, &without])) && is_noted(merged([&without, &with, &with])));
    assert!(!is_noted(merged([&with, &Report::default(), &with])));
    assert!(!is_noted(merged([&without, &without])));
}

#[test]
fn held_bytes_add_up_each_run_at_its_own_peak() {
    let both = merged([&compilation(), &whole()]);
    assert_eq!((both.total().peak(), both.process_live()), (340 * KB, Some(84 * KB)));
    let parse = both.pass(&["compile", "parse"]).unwrap();
    assert_eq!((parse.held_at_peak(), parse.held_at_end()), (Some(140 * KB), Some(80 * KB)));
    let said = "peaked at 340.0 kB in the highest of 2 merged runs. Their peaks add up to 432.0 kB";
    assert!(both.to_string().contains(said), "{both}");
}

#[test]
fn a_read_between_merges_changes_nothing() {
    let reports = Vec::from_iter(
        (0..200).map(|n| report([pass("all", 0, [pass(&format!("{}", n % 150), 1, [])])])),
    );
    let mut read = Report::default();
    for (report, count) in reports.iter().zip(1..) {
        read.merge(report);
        assert_eq!(read.total().allocated(), count);
    }
    assert_eq!(read, merged(&reports));
}

/// One part of a run, in which the pass `name` holds all of the peak and all that is left.
fn part(id: u64, sequence: u64, name: &str, peak: u64, live: u64) -> Report {
    let sites = sites_with(&[(&[(name, 1)], blocks(peak, peak, live))]);
    report_with([Pass { held: held(peak, live), sites, ..pass(name, peak, []) }], |run| {
        (run.origin, run.peak) = (Some(Origin { id, sequence }), process_peak(peak));
        run.footprint.live = live;
    })
}

#[test]
fn the_parts_of_one_run_have_one_peak_and_one_end() {
    let [a, b, c] = [(0, "a", 5, 4), (1, "b", 9, 3), (2, "c", 7, 2)]
        .map(|(sequence, name, peak, live)| part(1, sequence, name, peak * KB, live * KB));
    let all = merged([&a, &b, &c]);
    let held = all.rows().iter().map(|row| (row.held_at_peak(), row.held_at_end()));
    let expected = [(0, 0), (9 * KB, 0), (0, 2 * KB)].map(|(peak, end)| (Some(peak), Some(end)));
    assert_eq!(Vec::from_iter(held), expected);
    let lines = all.rows().iter().map(|row| &row.sites()[0]);
    assert!(lines.map(|line| (line.held_at_peak(), line.held_at_end())).eq(expected));
    assert_eq!((all.process_peak(), all.process_live()), (Some(9 * KB), Some(2 * KB)));
    assert_eq!(all.total().allocated(), 21 * KB);
    assert!(!all.to_string().contains("merged runs"), "{all}");
    assert_eq!(merged([&c, &a, &b]), all);
    assert_eq!(merged([&b, &merged([&c, &a])]), all);
}

#[test]
fn a_merge_says_if_it_could_not_join_the_parts_of_a_run() {
    let [first, second, other] = [(1, 0), (1, 1), (2, 0)].map(|(id, at)| part(id, at, "a", KB, KB));
    let is_noted = |report: Report| report.to_string().contains("Parts of one run were merged");
    assert!(is_noted(merged([&first, &other, &second])));
    assert!(!is_noted(merged([&first, &second, &other])));
}

#[test]
fn resident_rises_add_up_and_the_highest_resident_peak_stays() {
    let run = |live, resident| {
        report_with([Pass { resident_rise: resident, ..pass("a", live, []) }], |run| {
            run.resident_peak = resident;
        })
    };
    let all = merged([&run(9, Some(10)), &run(1, Some(30)), &run(5, None)]);
    assert_eq!((all.resident_peak(), all.rows()[0].resident_rise()), (Some(30), Some(40)));
    assert_eq!((run(5, None).resident_peak(), run(5, None).total().resident_rise()), (None, None));
}

#[test]
fn requests_are_unknown_if_some_bytes_came_without_a_count() {
    let run = |self_requests| {
        let heap = MemoryFigures { self_requests, ..heap(KB, 0) };
        report([pass("a", 0, [Pass { heap: Some(heap), ..pass("b", 0, []) }])])
    };
    assert_eq!(merged([&run(Some(2)), &run(Some(3))]).rows()[0].requests(), Some(5));
    assert_eq!(merged([&run(Some(2)), &run(None)]).rows()[0].requests(), None);
}

#[test]
fn the_threads_of_one_runs_parts_hold_their_bytes_once() {
    use regionscope_report::internal::{self, Held, Origin, ThreadFigures};
    let part = |id, sequence, at_end| {
        report_with([pass("a", 8, [])], |run| {
            let figures = ThreadFigures { allocated: 10, held: Held { at_peak: 9, at_end } };
            (run.origin, run.by_thread) =
                (Some(Origin { id, sequence }), map([("w".into(), figures)]));
        })
    };
    let merged = |other| {
        let mut report = part(1, 1, 5);
        report.merge(&other);
        let ThreadFigures { allocated, held } = *internal::run(&report).by_thread.get("w").unwrap();
        (allocated, held.at_peak, held.at_end)
    };
    assert_eq!((merged(part(1, 2, 7)), merged(part(2, 1, 7))), ((20, 9, 7), (20, 18, 12)));
}
