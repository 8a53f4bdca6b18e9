use regionscope_report::internal::{self, Memory, TypeTally};
use regionscope_report::{RegionKey, Report, TypeKey, View};

use crate::samples::{KB, Pass, check_text, compilation, pass, report, view};

#[track_caller]
fn check(options: &str, expected: &str) {
    check_text(compilation().display(&view(options)), expected);
}

#[test]
fn the_tree_adds_up_and_explains_its_marks() {
    let expected = "
                                                                held  segment
pass (kB)   calls  allocated   share   self  retained  peak  at peak     peak    ms  marks
compile         1      100.0  100.0%    2.0      75.0  92.0     92.0     96.0  8.00
  parse         2       60.0   60.0%   60.0      60.0  40.0     60.0     64.0  2.00
  opt/dce       1       30.0   30.0%   30.0       5.0  30.0     30.0     32.0  4.00      L
  opt/fold      1        8.0    8.0%    8.0       8.0   8.0      0.0      0.0  1.00
<outside>       0        0.0    0.0%    0.0     -75.0   0.0      0.0      0.0
------------------------------------------------------------------------------------------
total           5      100.0  100.0%  100.0       0.0  92.0     92.0     96.0  8.00
L: hit an allocation limit
";
    check("passes", expected);
}

#[test]
fn the_default_view_has_a_timeline_and_statistics_only_if_the_report_does() {
    let (full, bare) = (compilation().to_string(), report([pass("a", 1, [])]));
    assert!(full.contains(&compilation().display(&view("timeline,statistics")).to_string()));
    assert!(!bare.to_string().contains("timeline") && !bare.to_string().contains("statistics"));
    let mut added = View::new();
    internal::set_view_option(&mut added, "timeline").unwrap();
    assert!(bare.display(&added).to_string().contains("\nno timeline was kept"));
}

#[test]
fn small_calls_are_summed_before_they_are_rounded() {
    let (call, mut all) = (report([pass("a", 896, [])]), Report::default());
    (0..1000).for_each(|_| all.merge(&call));
    assert_eq!(all.total().allocated(), 896_000);
    assert!(all.to_string().contains("1000      875.0  100.0%"), "{all}");
}

#[test]
fn the_flat_view_counts_a_recursive_pass_once() {
    let inner =
        pass("opt/inline", 4 * KB, [pass("opt/inline", KB, []), pass("opt/dce", 2 * KB, [])]);
    let report = report([
        pass("opt/inline", 8 * KB, [pass("lower", 16 * KB, [inner])]),
        pass("opt", KB, []),
    ]);
    let expected = "
by name (kB)  calls  allocated  self   share  retained  peak
opt/              4       31.0  15.0   46.9%      31.0  31.0
  inline          3       31.0  13.0   40.6%      31.0  31.0
  dce             1        2.0   2.0    6.2%       2.0   2.0
lower             1       23.0  16.0   50.0%      23.0  23.0
opt               1        1.0   1.0    3.1%       1.0   1.0
------------------------------------------------------------
total             6       32.0  32.0  100.0%      32.0  31.0
";
    check_text(report.display(&view("flat")), expected);
}

#[test]
fn omr_counters_roll_up_and_filter() {
    let expected = "
OMR counter                               kB
kbytesAllocated.details                100.0
kbytesAllocated.details/opt/            38.0
kbytesAllocated.details/opt/dce         30.0
kbytesAllocated.details/opt/fold         8.0
kbytesAllocated.details/<remainder>     62.0
segmentAllocation.details               96.0
segmentAllocation.details/opt/          32.0
segmentAllocation.details/opt/dce       32.0
segmentAllocation.details/opt/fold       0.0
segmentAllocation.details/<remainder>   64.0
";
    check("omr,filter=opt/*", expected);
}

#[test]
fn units_show_percentiles_and_the_worst_first() {
    let expected = "
bytes per call  calls    p50    p90    p99    max
compile             1
  parse             2  20480  40960  40960  40960
  opt/dce           1  30720  30720  30720  30720
  opt/fold          1

worst units      bytes
compile > parse
  main           40960
  größe          20480
";
    check("units", expected);
}

#[test]
fn types_add_up_to_the_total_and_give_the_true_maximum() {
    let expected = "
type (bytes)  count  allocated   share  released  most live
Node           2048      65536   64.0%         0      65536
[u64]             5      25600   25.0%     25600      25600
<other>           0      10240   10.0%         0
<padding>         0       1024    1.0%         0
-----------------------------------------------------------
total          2053     102400  100.0%     25600      94208
";
    check("types-overall", expected);
}

#[test]
fn types_by_pass_still_add_up_when_filtered_and_cut_off() {
    let expected = "
type by pass (self bytes)  count  allocated   share  released
compile                        0       2048    2.0%         0
  <remainder>                  0       2048    2.0%         0
compile > opt/dce            165      30720   30.0%     25600
  [u64]                        5      25600   25.0%     25600
  Node                       160       5120    5.0%         0
compile > <remainder>       1888      69632   68.0%         0
  Node                      1888      60416   59.0%         0
  <other>                      0       8192    8.0%         0
  <remainder>                  0       1024    1.0%         0
-------------------------------------------------------------
total                       2053     102400  100.0%     25600
";
    check("types-by-pass,filter=*dce,cutoff=5%", expected);
}

fn archive(tallies: &[(&str, &str, u64, u64)]) -> Report {
    let types = tallies.iter().map(|&(region, key, count, allocated)| {
        let key = (RegionKey::Named(region.into()), TypeKey::Named(key.into()));
        (key, TypeTally { count, allocated, released: 0 })
    });
    let bytes = tallies.iter().map(|tally| tally.3).sum();
    report([Pass { types: types.collect(), ..pass("dump", bytes, []) }])
}

#[test]
fn a_few_regions_stand_side_by_side() {
    let report =
        archive(&[("ro", "Symbol", 3, 300), ("ro", "Class", 1, 100), ("rw", "Class", 6, 600)]);
    let expected = "
                          ro                    rw                 <all>
type by region  count  bytes   share  count  bytes   share  count  bytes   share
Class               1    100   25.0%      6    600  100.0%      7    700   70.0%
Symbol              3    300   75.0%                            3    300   30.0%
--------------------------------------------------------------------------------
total               4    400  100.0%      6    600  100.0%     10   1000  100.0%
";
    check_text(report.display(&view("types-by-region")), expected);
}

#[test]
fn types_lose_their_modules_unless_they_would_read_alike() {
    let names = [
        ("alloc::vec::Vec<'_, (u8, ir::Node<'_, '_>)>", "Vec<(u8, Node)>"),
        ("&[core::option::Option<&dyn ir::Pass>]", "&[Option<&dyn Pass>]"),
        ("Symbol::buckets", "Symbol::buckets"),
        ("ast::Expr", "ast::Expr"),
        ("hir::Expr", "hir::Expr"),
        ("ir::Edge", "ir::Edge"),
        ("Edge", "Edge"),
        ("ir::total", "\"total\""),
    ];
    let tallies = names.iter().zip((1..9).rev()).map(|(name, bytes)| ("ro", name.0, 1, bytes));
    let text = archive(&Vec::from_iter(tallies)).display(&view("types-overall")).to_string();
    let shown = text.lines().skip(1).take(names.len()).filter_map(|line| line.split("  ").next());
    assert_eq!(Vec::from_iter(shown), names.map(|name| name.1));
}

#[test]
fn many_regions_get_a_table_each() {
    let report = archive(&["a", "b", "c", "d"].map(|region| (region, "T", 1, 8)));
    let text = report.display(&view("types-by-region")).to_string();
    let tables: Vec<_> = text.split("\n\n").collect();
    assert_eq!(tables.len(), 5);
    assert!(
        tables[3].starts_with("type in d  count  bytes   share\nT              1      8  100.0%")
    );
    assert!(tables[4].ends_with("total              4     32  100.0%\n"), "{text}");
}

#[test]
fn the_peak_has_its_holders_by_pass_and_region_and_their_waste() {
    let expected = "
held (kB)   at peak   share  self  at end  share  self
compile        92.0  100.0%   2.0     0.0   0.0%   0.0
  parse        60.0   65.2%  60.0     0.0   0.0%   0.0
  opt/dce      30.0   32.6%  30.0     0.0   0.0%   0.0
  opt/fold      0.0    0.0%   0.0     0.0   0.0%   0.0
<outside>       0.0    0.0%   0.0     0.0   0.0%   0.0
------------------------------------------------------
total          92.0  100.0%  92.0     0.0   0.0%   0.0

the run (kB)         at the peak  at most  at the end
live                        92.0     92.0         0.0
  in regions                92.0     92.0
    ir                      67.0
    scratch                 25.0
segments of regions         96.0     96.0
The last request before the peak came from compile > opt/dce, on the unit main.

at the peak (bytes)  segments  allocated  left behind  tails  free  headers  in use
ir                      70720      68608         4096   1024  1024       64   91.2%
scratch                 27584      25600            0      0  1920       64   92.8%
-----------------------------------------------------------------------------------
total                   98304      94208         4096   1024  2944      128   91.7%
Left behind is the part of allocated in buffers that collections outgrew or dropped. Tails are the
  ends of segments that a request did not fit.
";
    check("peak,waste", expected);
}

#[test]
fn the_timeline_draws_each_peak_once_and_admits_what_it_dropped() {
    let report = compilation();
    let mut levels = internal::levels(&report.tracks()[0], Memory::Regions);
    levels.dedup_by_key(|level| level.live);
    let levels =
        levels.iter().map(|at| (at.time.subsec_millis(), at.live / KB, at.names.unwrap().0));
    let expected = [
        (0, 0, "compile"),
        (1, 22, "parse"),
        (2, 62, "parse"),
        (5, 92, "opt/dce"),
        (7, 67, "opt/dce"),
        (8, 75, "compile"),
    ];
    assert_eq!(Vec::from_iter(levels), expected);
    let expected = "
track  scopes    ms  most live kB  live bytes
1           3  8.00          92.0  ▁▁▁▁▁▁▃▃▃▃▃▃▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆█████████████▆▆▆▆▆▇
track 1 was full and left out 2 later scopes
";
    check("timeline", expected);
}

#[test]
fn a_section_without_figures_says_why() {
    let report = report([]);
    let expected = "
no types were counted: record with REGIONSCOPE=types

no waste is known: no region's segments were seen at the peak

no timeline was kept: record with REGIONSCOPE=timeline

no statistics were attached
";
    check_text(report.display(&view("types,waste,timeline,statistics")), expected);
}
