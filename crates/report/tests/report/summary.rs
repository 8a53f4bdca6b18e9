use regionscope_report::internal::summary;
use regionscope_report::{Mark, Report};

use crate::samples::{
    KB, Pass, check_text, compilation, pass, process_peak, report, report_with, view,
};
use crate::whole::{on_heap, sites, troubled, whole};

#[test]
fn the_summary_leads_to_the_pass_the_unit_and_the_line() {
    let expected = "
The process peaked at 340.0 kB (400.0 kB resident) in compile > regalloc, on the unit f64. It held
  84.0 kB (300.0 kB resident) when the report was taken.
The largest pass is compile > regalloc, which itself allocated 336.0 kB (80.0%). Its worst unit is
  f64, with 256.0 kB on the heap in one call. Its largest line is src/lib.rs:7 push, with about
  336.0 kB.
The pass compile > regalloc grows as size^2.00: the unit f64, of size 64, took 256.0 kB, and one
  ten times that size would take about 25.0 MB.
Outside any pass, 4.0 kB (1.0%) was allocated.
Of the 400.0 kB that was resident at most, 60.0 kB (15.0%) is not accounted for. That includes
  code, stacks, mapped files, C libraries and what allocators keep spare.
";
    check_text(whole().display(&view("summary")), expected);
}

#[test]
fn the_summary_says_how_to_record_what_is_missing() {
    let expected = "
One family of regions peaked at 92.0 kB in compile > opt/dce, on the unit main.
The largest pass is compile > parse, which itself allocated 60.0 kB (60.0%). Its worst unit is
  main, with 40.0 kB in regions in one call.
The heap was not counted: make regionscope::Heap the global allocator.
For the peak of the whole process, record with a ProcessProfile.
For source lines, build with the feature `sites` and record with REGIONSCOPE=sites.
To see how passes grow, give each unit a size with regionscope::unit(name, size).
";
    check_text(compilation().display(&view("summary")), expected);
    check_text(
        Report::default().display(&view("summary")),
        "\nThe report has no rows. Was profiling off?\n",
    );
}

#[test]
fn notices_come_before_any_section() {
    let expected = "
2 workers were still out, so their unfinished work is missing.
Memory ran out, so the profile dropped some detail.
The target has no clock, so there are no times.

pass (kB)  calls  allocated  self  retained  peak  segments   share  marks
link           1        0.0   0.0       0.0   0.0       0.0   11.1%     OT
<outside>      0        0.1   0.1       0.1   0.1       0.0   88.9%
--------------------------------------------------------------------------
total          1        0.1   0.1       0.1   0.1       0.0  100.0%
O: still open when the report was taken
T: closed on another thread than it began on: heap figures are partial
The total's peak is one family's, not the whole process's.
";
    check_text(troubled(), expected);
    assert!(troubled().display(&view("waste")).to_string().starts_with("2 workers were still out"));
}

#[test]
fn pointer_widths_are_not_mixed_in_silence() {
    let warning = "different pointer widths (32-bit arm linux, 64-bit arm linux)";
    let mut report = whole();
    assert!(report.diff(&troubled()).to_string().contains(warning));
    assert!(!report.diff(&whole()).to_string().contains("pointer"));
    report.merge(&troubled());
    assert!(report.to_string().contains(warning));
}

#[test]
fn the_pass_table_does_not_repeat_the_summary() {
    let text = whole().display(&view("summary,passes")).to_string();
    assert_eq!((text.matches("peaked").count(), text.matches("grows as").count()), (1, 1));
}

fn process(pass: Pass, peak: u64) -> Report {
    report_with([pass], |run| run.peak = process_peak(peak))
}

#[test]
fn a_process_peak_without_the_heap_says_so() {
    let text = process(pass("a", 0, []), 0).display(&view("passes,peak")).to_string();
    assert!(text.contains("Not counting the heap, the process peaked at 0 bytes. It"), "{text}");
    assert!(text.contains("live in regions") && !text.contains("came in"), "{text}");
}

#[test]
fn a_threads_peak_above_the_processs_is_explained() {
    let is_explained = |peak| process(on_heap("a", 100), peak).to_string().contains("It is higher");
    assert!(is_explained(99) && !is_explained(100));
}

#[test]
fn the_summary_gives_no_part_of_a_pass_as_larger_than_its_whole() {
    let (sites, worst_units) = (sites(&[(&[("f", 1)], 64 * KB)]), [("main".into(), 3 * KB)].into());
    let report = report([Pass { sites, worst_units, ..pass("a", 2 * KB, [pass("b", KB, [])]) }]);
    let expected = "The largest pass is a, which itself allocated 2.0 kB (66.7%). Its worst unit is \
        main, with 3.0 kB in regions in one call, nested passes included. Its largest line is \
        src/lib.rs:1 f, with about 2.0 kB.";
    assert_eq!(summary(&report)[0], expected);
}

#[test]
fn a_foreign_arena_beside_the_heap_may_count_twice() {
    let foreign = |pass| report([Pass { marks: [Mark::LowerBound].into_iter().collect(), ..pass }]);
    assert!(foreign(on_heap("a", 8)).to_string().contains("count it twice"));
    assert!(!foreign(pass("a", 8, [])).to_string().contains("twice"));
}
