use regionscope_report::internal::{Blocks, SiteFigures, Topic};
use regionscope_report::{Report, RowKind, Waste};

use crate::samples::{KB, Pass, map, pass, process_peak, region, report_with, spread};
use crate::summary::{MB, said};
use crate::whole::{blocks, heap, sites_with};

/// A pass whose one line makes `count` heap blocks of `size` bytes, over `calls` equal calls.
fn asking(count: u64, size: u64, calls: u64, are_temporary: bool) -> Pass {
    let all = Blocks { bytes: count * size, count };
    let temporary = if are_temporary { all } else { Blocks::default() };
    let figures = SiteFigures { allocated: all, heap: all, temporary, ..SiteFigures::default() };
    Pass {
        calls,
        per_call: spread((0..calls).map(|_| all.bytes / calls)),
        heap: Some(heap(all.bytes, count)),
        sites: sites_with(&[(&[("visit", 5)], figures)]),
        ..pass("check", 0, [])
    }
}

/// Beside a pass that makes a million other requests, in a process that peaks at 40 MB.
fn beside_others(asking: Pass) -> Report {
    let others = Pass { heap: Some(heap(40 * MB, 1_000_000)), ..pass("parse", 0, []) };
    report_with([others, asking], |run| run.peak = process_peak(40 * MB))
}

#[test]
fn small_blocks_that_die_with_their_pass_belong_in_a_region() {
    let report = beside_others(asking(1_000_000, 32, 1000, true));
    let expected = "Many small heap blocks die with their pass. Put them in a region that is reset \
        after each call, which would hold about 31.3 kB at most. That would save about 1,000,000 \
        requests (50.0% of the heap's) at:";
    assert_eq!(said(&report, Topic::Advice), expected);
    assert!(report.to_string().contains("1,000,000  50.0%  line src/lib.rs:5 visit, in check\n"));
}

#[test]
fn a_region_for_the_whole_call_is_not_advised_if_it_would_raise_the_peak() {
    let advice = said(&beside_others(asking(2 << 20, KB, 1, true)), Topic::Advice);
    assert!(advice.contains("about 2.0 GB of them, so reuse a buffer"), "{advice}");
    assert!(!advice.contains("after each call"));
}

#[test]
fn nothing_is_said_of_blocks_that_are_few_or_large_or_kept_or_in_no_pass() {
    let outside =
        Pass { kind: RowKind::Outside, name: String::new(), ..asking(1_000_000, 32, 9, true) };
    let (few, large) = (asking(20_000, 32, 9, true), asking(1_000_000, 64 * KB, 9, true));
    for pass in [few, large, asking(1_000_000, 32, 9, false), outside] {
        assert_eq!(said(&beside_others(pass), Topic::Advice), "");
    }
}

#[test]
fn a_region_that_mostly_holds_waste_is_named_with_the_saving() {
    let advice = |waste, peak| {
        let report = report_with([pass("a", 1, [])], |run| {
            run.peak = process_peak(peak);
            run.peak.as_mut().unwrap().regions = map([(region("ir"), waste)]);
        });
        said(&report, Topic::Advice)
    };
    let outgrown = Waste { allocated: 10 * MB, left_behind: 6 * MB, ..Waste::default() };
    let expected = "At the peak, the regions named ir held 10.0 MB, and 60.0% of that was \
        buffers that collections outgrew or dropped. Reserve their capacity first, or build them in \
        a scratch region and copy them over, to save up to 6.0 MB.";
    assert_eq!(advice(outgrown, 20 * MB), expected);
    let doubled = Waste { left_behind: 5 * MB - KB, ..outgrown };
    assert!(advice(doubled, 20 * MB).contains("outgrew"));
    let unused = Waste { allocated: MB, free: 3 * MB, ..Waste::default() };
    assert_eq!(advice(unused, 2 * MB), "", "pages that were never touched take no memory");
    assert_eq!(advice(Waste { tails: 3 * MB, ..unused }, 2 * MB), "");

    assert_eq!(advice(outgrown, 1000 * MB), "", "it is a trifle beside the peak");
    assert_eq!(advice(Waste { left_behind: 3 * MB, ..outgrown }, 20 * MB), "", "most is in use");
}

#[test]
fn the_lines_that_strand_buffers_are_named() {
    let stranded =
        |bytes| SiteFigures { stranded: Blocks { bytes, count: 9 }, ..blocks(bytes, bytes, 0) };
    let sites = sites_with(&[
        (&[("push", 5)], stranded(6 * MB)),
        (&[("node", 9)], blocks(9 * MB, 9 * MB, 0)),
    ]);
    let report = report_with([Pass { sites, ..pass("a", 1, []) }], |run| {
        let waste = Waste { allocated: 15 * MB, left_behind: 6 * MB, ..Waste::default() };
        run.peak = process_peak(15 * MB);
        run.peak.as_mut().unwrap().regions = map([(region("ir"), waste)]);
    });
    let expected = "left behind came from:\n      6.0 MB 100.0%  line src/lib.rs:5 push\n\n";
    assert!(report.to_string().contains(expected), "{report}");
}
