use regionscope_report::Row;

use crate::samples::{KB, Pass, check_text, pass, report, report_with, view};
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
    let span = report.tracks()[0].spans[0];
    assert_eq!((span.regions.most_live, span.heap.unwrap().most_live), (60 * KB, 280 * KB));
}

#[test]
fn heap_and_regions_share_one_table_and_each_has_a_view_of_its_own() {
    let expected = "
                                         on       in                             held
pass (kB)   calls  allocated   share   heap  regions   self  retained   peak  at peak  marks
compile         1      416.0   99.0%  356.0     60.0    0.0      80.0  336.0    336.0
  parse         1       80.0   19.0%   20.0     60.0   80.0      80.0   80.0     80.0
  regalloc      3      336.0   80.0%  336.0      0.0  336.0       0.0  256.0    256.0      G
<outside>       0        4.0    1.0%    4.0      0.0    4.0       4.0    4.0      4.0
--------------------------------------------------------------------------------------------
total           5      420.0  100.0%  360.0     60.0  420.0      84.0  340.0    340.0
G: grows faster than its input

pass (heap kB)  calls  allocated  share   self  retained   peak  requests  marks
compile             1      356.0  84.8%    0.0      20.0  276.0        39
  parse             1       20.0   4.8%   20.0      20.0   20.0        30
  regalloc          3      336.0  80.0%  336.0       0.0  256.0         9      G
<outside>           0        4.0   1.0%    4.0       4.0    4.0         1
--------------------------------------------------------------------------------
total               5      360.0  85.7%  360.0      24.0  280.0        40
G: grows faster than its input

                                                                           segments
pass (region kB)  calls  allocated  share  self  retained  peak  requests     taken  marks
compile               1       60.0  14.3%   0.0      60.0  60.0        60       0.0
  parse               1       60.0  14.3%  60.0      60.0  60.0        60       0.0
  regalloc            3        0.0   0.0%   0.0       0.0   0.0         0       0.0      G
<outside>             0        0.0   0.0%   0.0       0.0   0.0         0       0.0
------------------------------------------------------------------------------------------
total                 5       60.0  14.3%  60.0      60.0  60.0        60       0.0
G: grows faster than its input
Segments taken adds up every segment that a region took, even one that it gave back at once. It is
  not memory held.
";
    check_text(whole().display(&view("passes,heap,regions")), expected);
}

#[test]
fn a_compiler_without_regions_gets_no_split() {
    let expected = "
pass (kB)  calls  allocated   share  self  retained  peak  requests
parse          1        1.0   25.0%   1.0       1.0   1.0         1
emit           1        3.0   75.0%   3.0       3.0   3.0         1
-------------------------------------------------------------------
total          2        4.0  100.0%   4.0       4.0   3.0         2
";
    check_text(
        report([on_heap("parse", KB), on_heap("emit", 3 * KB)]).display(&view("passes")),
        expected,
    );
}

#[test]
fn units_the_peak_and_the_timeline_show_the_heap() {
    let expected = "
bytes per call  calls    p50     p90     p99     max
compile             1
  regalloc          3  66047  262144  262144  262144
  <remainder>       1
<remainder>         0

worst units                               bytes
compile > regalloc
  f64                                    262144
    its largest line: src/lib.rs:7 push

held (kB)      at peak   share   self  at end   share  self
compile          336.0   98.8%    0.0    80.0   95.2%   0.0
  regalloc       256.0   75.3%  256.0     0.0    0.0%   0.0
  <remainder>     80.0   23.5%   80.0    80.0   95.2%  80.0
<remainder>        4.0    1.2%    4.0     4.0    4.8%   4.0
-----------------------------------------------------------
total            340.0  100.0%  340.0    84.0  100.0%  84.0
These are estimates. 19 times in 20, a row is within 6.0 kB at the peak, and within 3.0 kB at the
  end.

the run (kB)           at the peak  at most  at the end
live                         340.0    340.0        84.0
  on the heap                280.0    280.0
  in regions                  60.0     60.0
    <root>                    60.0
segments of regions           64.0
the profiler's tables                              16.0
reading symbols                       900.0
resident                              400.0       300.0
The last request before the peak came from compile > regalloc, on the unit f64.

track         scopes    ms  most live kB  live bytes
all together          1.00         340.0  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁████████████████
1 heap             1  1.00         280.0  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇
1 regions          1  1.00          60.0  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▂
";
    check_text(whole().display(&view("units,peak,timeline,filter=regalloc")), expected);
}

#[test]
fn the_peak_is_that_of_the_sum() {
    let by_turns = Pass { self_allocated: 50, peak: 50, joint_peak: Some(50), ..on_heap("a", 40) };
    let report = report([by_turns]);
    let row = &report.rows()[0];
    assert_eq!((row.allocated(), row.peak(), row.regions().peak()), (90, 50, 50));
    assert_eq!((row.heap().unwrap().peak(), report.total().peak()), (40, 50));
}

#[test]
fn a_small_region_that_is_reset_in_a_loop_does_not_look_large() {
    let (self_segment_bytes, segment_peak) = (214_312 * KB, Some(4 * KB));
    let looped = Pass { self_segment_bytes, segment_peak, ..pass("loop", 2400, []) };
    let report = report_with([looped], |run| run.segment_peak = 4 * KB);
    assert!(!report.to_string().contains("214312"), "{report}");
    let regions = report.display(&view("regions")).to_string();
    assert!(regions.contains("4.0  214312.0") && regions.contains("not memory held"), "{regions}");
}

#[test]
fn adopted_bytes_have_a_column_only_where_there_are_some() {
    let build = pass("build", KB, [Pass { adopted: 3 * KB, ..pass("work", 4 * KB, []) }]);
    let expected = "
pass (kB)  calls  allocated   share  adopted  self  retained  peak
build          1        5.0  100.0%      3.0   1.0       5.0   5.0
  work         1        4.0   80.0%      3.0   4.0       4.0   4.0
------------------------------------------------------------------
total          2        5.0  100.0%      3.0   5.0       5.0   5.0
Adopted bytes are what other threads did meanwhile, whether or not it was for that pass.
";
    check_text(report([build]).display(&view("passes")), expected);
    assert!(!whole().to_string().contains("dopted"));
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
