use regionscope_report::{Report, Row, Threshold};

use crate::samples::{KB, Pass, check_text, pass, report, view};
use crate::whole::{on_heap, whole};

#[test]
fn allocated_and_requests_cover_nested_scopes() {
    let report = whole();
    let heap = report.pass(&["compile"]).unwrap().heap().unwrap();
    assert_eq!((heap.allocated(), heap.self_allocated(), heap.requests()), (356 * KB, 0, Some(39)));
    let total = report.total();
    let total = total.heap().unwrap();
    assert_eq!(
        (total.allocated(), total.retained(), total.peak()),
        (360 * KB, 24 * 1024, 280 * KB)
    );
    assert_eq!((report.process_live(), report.process_peak()), (Some(84 * KB), Some(340 * KB)));
    let span = report.tracks()[0].spans().next().unwrap();
    assert_eq!((span.regions().most_live, span.heap().unwrap().most_live), (60 * KB, 280 * KB));
}

#[test]
fn the_heap_and_regions_have_a_table_each_and_share_one_whole() {
    let expected = "
pass (heap kB)  calls  allocated   self  retained   peak  requests  share  marks
compile             1      356.0    0.0      20.0  276.0        39  84.8%
  parse             1       20.0   20.0      20.0   20.0        30   4.8%
  regalloc          3      336.0  336.0       0.0  256.0         9  80.0%      G
<outside>           0        4.0    4.0       4.0    4.0         1   1.0%
--------------------------------------------------------------------------------
total               5      360.0  360.0      24.0  280.0        40  85.7%

pass (region kB)  calls  allocated  self  retained  peak  segments  share  marks
compile               1       60.0   0.0      60.0  60.0       0.0  14.3%
  parse               1       60.0  60.0      60.0  60.0       0.0  14.3%
  regalloc            3        0.0   0.0       0.0   0.0       0.0   0.0%
--------------------------------------------------------------------------------
total                 5       60.0  60.0      60.0  60.0       0.0  14.3%
G: grows faster than its input
The total's peak is one thread's, not the whole process's.
The process peaked at 340.0 kB (400.0 kB resident) in compile > regalloc, on the unit f64. It held
  84.0 kB (300.0 kB resident) when the report was taken.
The pass compile > regalloc grows as size^2.00: the unit f64, of size 64, took 256.0 kB, and one
  ten times that size would take about 25.0 MB.
";
    check_text(whole().display(&view("passes")), expected);
}

#[test]
fn a_compiler_without_regions_gets_one_table() {
    let expected = "
pass (heap kB)  calls  allocated  self  retained  peak  requests   share
parse               1        1.0   1.0       1.0   1.0         1   25.0%
emit                1        3.0   3.0       3.0   3.0         1   75.0%
------------------------------------------------------------------------
total               2        4.0   4.0       4.0   3.0         2  100.0%
The total's peak is one thread's, not the whole process's.
";
    check_text(report([on_heap("parse", KB), on_heap("emit", 3 * KB)]), expected);
}

#[test]
fn units_the_peak_and_the_timeline_show_the_heap() {
    let expected = "
heap bytes per call  calls    p50     p90     p99     max
compile                  1
  regalloc               3  66047  262144  262144  262144
  <remainder>            1
<remainder>              0

worst units         heap bytes
compile > regalloc
  f64                   262144

region bytes per call  calls  p50  p90  p99  max
compile                    1
  regalloc                 3
  <remainder>              1
<remainder>                0

the process (kB)                 at the end  at most
live on the heap and in regions        84.0    340.0
resident                              300.0    400.0
the process's peak of 340.0 kB came in compile > regalloc
the unit was f64

track      scopes    ms  most live kB  live bytes
1 heap          1  1.00         280.0  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁██████████████████████████
1 regions       1  1.00          60.0  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▃
";
    check_text(whole().display(&view("units,peak,timeline,filter=regalloc")), expected);
}

#[test]
fn orders_and_cutoffs_count_the_heap() {
    let both = Pass { self_allocated: 50, ..on_heap("both", 40) };
    let report = report([pass("regions", 60, []), on_heap("heap", 70), both]);
    let names =
        |options| Vec::from_iter(report.select(&view(options)).iter().map(Row::name)).join(" ");
    assert_eq!(names("sort=allocated"), "both heap regions");
    assert_eq!(names("SORT=Heap-Allocated,Flat"), "heap both regions");
    assert_eq!(names("cutoff=30%"), "heap both ");
    assert_eq!(report.select(&view("cutoff=50%"))[0].heap().unwrap().allocated(), 110);
}

#[test]
fn a_diff_compares_the_heap_only_if_both_reports_have_it() {
    let (old, new) = (report([on_heap("a", 1000)]), report([on_heap("a", 1100)]));
    let expected = "
pass (heap bytes)  allocated  change       %  peak  change       %
a                       1100    +100  +10.0%  1100    +100  +10.0%  grew
------------------------------------------------------------------------
total                   1100    +100  +10.0%  1100    +100  +10.0%
The total's peak is one thread's, not the whole process's.
";
    check_text(old.diff(&new), expected);
    let exceeds = |old: &Report, new| old.diff(new).exceeds(Threshold::Percent(5.0));
    let without = report([pass("a", 0, [])]);
    assert!(exceeds(&old, &new) && !exceeds(&new, &old));
    assert!(!exceeds(&without, &new));
    assert!(without.diff(&new).to_string().starts_with("The baseline has no heap figures"));
    assert!(exceeds(&old, &without), "the heap is no longer measured");
}
