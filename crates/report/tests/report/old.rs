//! Reports that earlier releases saved.

use std::collections::BTreeSet;

use regionscope_report::internal::{run, spreads};
use regionscope_report::{Mark, RegionKey, Report, Row, Site, Threshold};
use serde_json::{Value, json};

use crate::samples::{KB, check_text, compilation, view};
use crate::whole::whole;

/// Never edit these files: every release must open them as they are.
pub(crate) const VERSION_1: &str = include_str!("version-1.json");
pub(crate) const VERSION_2: &str = include_str!("version-2.json");
const VERSION_2_TROUBLED: &str = include_str!("version-2-troubled.json");
pub(crate) const VERSION_3: &str = include_str!("version-3.json");
const VERSION_3_WASM_OPT: &str = include_str!("version-3-wasm-opt.json");

pub(crate) fn open(json: &str) -> Report {
    Report::from_json(json).unwrap()
}

/// All that a row of format 2 has.
fn old_figures((depth, row): (usize, &Row)) -> String {
    let kinds = [Some(row.regions()), row.heap()]
        .map(|kind| kind.map(|it| (it.allocated(), it.self_allocated(), it.retained(), it.peak())));
    let lines = Vec::from_iter(row.sites().iter().map(|it| (it.to_string(), it.bytes())));
    let marks = Vec::from_iter(row.marks().filter(|&mark| mark != Mark::PeakBound));
    let scope = (depth, row.name(), row.kind(), row.calls(), row.time(), marks);
    let scope = (scope, row.per_call(), row.worst_units());
    let requests = row.heap().map(|heap| heap.requests());
    let classes = row.figures.growth.classes().iter().map(|it| (it.units, it.sizes, it.bytes));
    let parts = (row.segment_bytes(), requests, row.types(), lines, Vec::from_iter(classes));
    format!("{scope:?} {kinds:?} {parts:?}")
}

#[test]
fn every_figure_of_an_old_file_opens() {
    for (json, same) in [(VERSION_1, compilation()), (VERSION_2, whole())] {
        let old = open(json);
        let rows = |report: &Report| Vec::from_iter(report.walk().map(old_figures));
        assert_eq!(rows(&old), rows(&same));
        assert_eq!((old.types(), old.statistics()), (same.types(), same.statistics()));
        assert_eq!(old.process_live(), same.process_live());
        let run_of = |report: &Report| {
            let (peak, run) = (report.peak().unwrap(), run(report));
            let spans = report.tracks().iter().flat_map(|track| {
                track.spans.iter().map(|it| (track.names_of(it), it.nanos, it.regions, it.heap))
            });
            let peaks = (report.total().peak(), run.heap_peak, run.regions_peak);
            let rest = (run.site_interval, run.resident_peak, &run.targets);
            format!(
                "{:?} {:?} {peaks:?} {rest:?} {:?}",
                peak.path,
                peak.unit(),
                Vec::from_iter(spans)
            )
        };
        assert_eq!(run_of(&old), run_of(&same));
        assert_eq!(open(&old.to_json()), old);
    }
    let (old, new) = (open(VERSION_1), compilation());
    let (old, new) = (old.peak().unwrap(), new.peak().unwrap());
    assert_eq!((old.holders(), old.waste()), (new.holders(), new.waste()));
    assert_eq!(old.waste_by_region(), [(&RegionKey::Other, new.waste().unwrap())]);
}

/// The numbers and the words in some JSON, without zeros. Names that are keys count only `with_keys`.
fn values(json: &Value, with_keys: bool) -> BTreeSet<String> {
    match json {
        Value::Array(items) => items.iter().flat_map(|item| values(item, with_keys)).collect(),
        Value::Object(fields) => {
            let keys = fields.keys().filter(|_| with_keys).flat_map(|key| key.split(' '));
            fields
                .values()
                .flat_map(|it| values(it, with_keys))
                .chain(keys.map(Into::into))
                .collect()
        }
        Value::String(text) => text.split(' ').map(Into::into).collect(),
        Value::Number(number) if number.as_u64() != Some(0) => [number.to_string()].into(),
        _ => BTreeSet::new(),
    }
}

/// Puts each stack's frames in place of their numbers, which saving changes.
fn spell_out_stacks(part: &mut Value, whole: &Value) {
    let index = |it: &Value| it.as_u64().unwrap_or(0) as usize;
    if part.get("stack").or(part.get("call")).is_some() {
        let mut stack = part["stack"].as_array().cloned().unwrap_or_default();
        let mut call = index(&part["call"].take());
        while call > 0 {
            stack.push(whole["calls"][call - 1][0].clone());
            call = index(&whole["calls"][call - 1][1]);
        }
        part["stack"] = stack.iter().map(|at| whole["frames"][index(at)].clone()).collect();
    } else if let Value::Array(items) = part {
        items.iter_mut().for_each(|item| spell_out_stacks(item, whole));
    } else if let Value::Object(fields) = part {
        fields.values_mut().for_each(|field| spell_out_stacks(field, whole));
    }
}

#[test]
fn no_value_of_an_old_file_is_lost_when_it_is_saved_again() {
    for json in [VERSION_1, VERSION_2, VERSION_2_TROUBLED, VERSION_3, VERSION_3_WASM_OPT] {
        let report = open(&open(json).to_json());
        let [mut old, mut new] = [json, &report.to_json()].map(|it| {
            let (mut saved, whole) = (it.parse().unwrap(), it.parse().unwrap());
            spell_out_stacks(&mut saved, &whole);
            saved
        });
        let check = |old: &Value, new: Value| {
            let (had, has) = (values(old, false), values(&new, true));
            assert!(had.is_subset(&has), "{:?} of {old} is not in {new}", had.difference(&has));
        };
        let [old_rows, new_rows] = [&mut old, &mut new].map(|it| it["passes"].take());
        for (at, (_, row)) in report.walk().enumerate() {
            let kinds = [Some(row.regions()), row.heap()]
                .map(|it| it.map(|it| (it.allocated(), it.requests())));
            let sums = (row.allocated(), row.self_allocated(), row.retained(), row.segment_bytes());
            let mut old_row = old_rows[at].clone();
            // These bytes join the outside row's, which `what_is_no_longer_recorded_still_shows` checks.
            if json == VERSION_2_TROUBLED {
                old_row["retained_elsewhere"].take();
                old_row["retained"].take();
            }
            check(&old_row, json!([new_rows[at], kinds, sums]));
        }
        old["version"].take();
        check(&old, json!([new, report.peak().map(|peak| peak.extent)]));
    }
}

#[test]
fn a_row_that_used_both_kinds_keeps_the_calls_of_each() {
    let with_calls = |json: &str, bytes: u64| {
        let calls = format!(
            r#""count":1,"sum":{bytes},"min":{bytes},"max":{bytes},"buckets":[[{bytes},1]]"#
        );
        let ending = format!(r#""peak":{bytes}}}"#);
        json.replace(&ending, &format!(r#""peak":{bytes},"per_call":{{{calls}}}}}"#))
    };
    let old = open(&open(&with_calls(&with_calls(VERSION_3, 20 * KB), 60 * KB)).to_json());
    let parse = old.pass(&["compile", "parse"]).unwrap();
    assert!(spreads(parse).into_iter().map(|it| it.1.sum()).eq([0, 20 * KB, 60 * KB]));
    let text = old.display(&view("units")).to_string();
    assert!(
        text.contains("heap bytes per call") && text.contains("region bytes per call"),
        "{text}"
    );
}

#[test]
fn a_process_of_format_2_keeps_the_peak_of_its_regions() {
    let peak = VERSION_1.lines().find(|line| line.starts_with("\"peak\":")).unwrap();
    let lines = VERSION_2.lines().filter(|line| !line.starts_with("\"peak\":"));
    let json =
        Vec::from_iter(lines).join("\n").replace("\"process\":", &format!("{peak}\"process\":"));
    let (old, alone) = (open(&open(&json).to_json()), open(VERSION_1));
    assert_eq!(
        (old.process_peak(), run(&old).family_peak.as_ref()),
        (Some(340 * KB), alone.peak())
    );
    let [waste, expected] = [&old, &alone].map(|it| it.display(&view("waste")).to_string());
    assert_eq!(waste, expected);
    let text = Vec::from_iter(old.display(&view("peak")).to_string().split_whitespace()).join(" ");
    assert!(text.contains("ir 67.0 scratch 25.0"), "{text}");
    assert!(
        text.contains("That of regions was 92.0 kB, in compile > opt/dce, on the unit main."),
        "{text}"
    );
}

#[test]
fn a_version_3_file_opens() {
    // A unit had an allowance in the place of its shared bytes.
    let without = |key: &str, report: Report| {
        let json = report.to_json();
        let mut parts = json.split(key);
        let first = String::from(parts.next().unwrap());
        parts.fold(first, |text, part| text + part.trim_start_matches(char::is_numeric))
    };
    assert_eq!(without(",\"allowance\":", open(VERSION_3)), without(",\"shared\":", whole()));
}

#[test]
fn what_an_old_file_did_not_record_is_absent_or_a_bound() {
    let old = open(VERSION_2);
    let [parse, regalloc] = old.rows()[0].children() else { panic!() };
    assert_eq!((parse.held_at_peak(), parse.segment_peak(), parse.requests()), (None, None, None));
    let figures = |it: &Site| [it.requests(), it.held_at_peak(), it.held_at_end(), it.temporary()];
    assert_eq!(figures(&parse.sites()[0]), [None; 4]);
    let is_bound = |row: &Row| row.marks().any(|mark| mark == Mark::PeakBound);
    assert_eq!((parse.peak(), is_bound(parse)), (80 * KB, true));
    assert_eq!((regalloc.peak(), is_bound(regalloc)), (256 * KB, false));
    assert_eq!(regalloc.worst_units(), [("f64", 256 * KB)]);
    let expected = "
The process peaked at 340.0 kB.
The last request before the peak came from compile > regalloc, on the unit f64.

When the report was taken, 84.0 kB was still held.
In all, 420.0 kB was allocated, freed since or not. These asked for most:
    336.0 kB  80.0%  pass compile > regalloc
     80.0 kB  19.0%  pass compile > parse
  The same bytes, by line:
    336.0 kB  80.0%  line src/lib.rs:7 push
     78.0 kB  18.6%  line src/lib.rs:12 lex
The worst unit of compile > regalloc is f64, which allocated 256.0 kB in one call.

The pass compile > regalloc has a growth exponent of 2.00: the unit f64, of size 64, took
  256.0 kB, and one ten times that size would take about 25.0 MB.

Of the resident peak of 400.0 kB, counted bytes were up to 340.0 kB. The other 60.0 kB is code,
  mapped files, C libraries, stacks and what allocators keep spare.

                                         on       in
pass (kB)   calls  allocated   share   heap  regions   self  retained   peak  marks
compile         1      416.0   99.0%  356.0     60.0    0.0      80.0  336.0      P
  parse         1       80.0   19.0%   20.0     60.0   80.0      80.0   80.0      P
  regalloc      3      336.0   80.0%  336.0      0.0  336.0       0.0  256.0      G
<outside>       0        4.0    1.0%    4.0      0.0    4.0       4.0    4.0
-----------------------------------------------------------------------------------
total           5      420.0  100.0%  360.0     60.0  420.0      84.0  340.0
G: grows faster than its input
P: the peak is at most this: an older report has only a peak for each kind of memory
This older report has each kind's own peak only for one thread.

line (estimated kB)               allocated   share
src/lib.rs:7 push                     336.0   80.8%
  from src/lib.rs:40 build_graph      300.0   72.1%
  from src/lib.rs:90 spill             36.0    8.7%
src/lib.rs:12 lex                      78.0   18.8%
<remainder>                             2.0    0.5%
---------------------------------------------------
total                                 416.0  100.0%
These are estimates, from stacks sampled at most about 2.0 kB apart.

the run (kB)   at the peak  at most  at the end
live                 340.0    340.0        84.0
  on the heap                 280.0
  in regions                   60.0
resident                      400.0       300.0
The last request before the peak came from compile > regalloc, on the unit f64.
This older report has each kind's own peak only for one thread.
";
    check_text(old.display(&view("summary,passes,peak,sites-overall")), expected);
}

#[test]
fn without_a_process_the_total_of_both_kinds_has_a_bound_for_its_peak() {
    let old = open(&VERSION_2.replace("\"process\":", "\"ignored\":"));
    assert_eq!(old.total().peak(), (280 + 60) * KB);
    let text = old.display(&view("passes")).to_string();
    assert!(text.lines().any(|line| line.starts_with("total") && line.ends_with('P')), "{text}");
}

#[test]
fn what_is_no_longer_recorded_still_shows() {
    let old = open(VERSION_2_TROUBLED);
    assert_eq!((old.total().allocated(), old.total().retained()), (72, 80));
    let expected = "
Memory ran out, so the profile dropped some detail.
The target has no clock, so there are no times.
Another profile also counted 64 of the bytes outside any pass, so a merge with its report has them
  twice.
The unfinished work of 2 of the workers is missing.

pass (kB)  calls  allocated   share  self  retained  peak  marks
link           1        0.0   11.1%   0.0       0.0   0.0     OT
<outside>      0        0.1   88.9%   0.1       0.1   0.1
----------------------------------------------------------------
total          1        0.1  100.0%   0.1       0.1   0.1
O: still open when the report was taken
T: closed on another thread than it began on: figures are partial
";
    check_text(old.display(&view("passes")), expected);
    let marked =
        open(&VERSION_1.replace("\"hit_limit\"", "\"other_family\",\"wrong_region\",\"open\""));
    let marks = open(&marked.to_json()).total().marks();
    assert!(marks.eq([Mark::OtherFamily, Mark::WrongRegion, Mark::Open]));
}

#[test]
fn old_reports_merge_with_new_ones_in_any_order() {
    let mut reports = vec![compilation(), whole()];
    reports.extend([VERSION_1, VERSION_2, VERSION_2_TROUBLED, VERSION_3].map(open));
    let merged = |reports: &[Report]| {
        let mut all = Report::default();
        reports.iter().for_each(|report| all.merge(report));
        all
    };
    let (all, mut rng) = (merged(&reports), fastrand::Rng::with_seed(11));
    for _ in 0..10 {
        rng.shuffle(&mut reports);
        assert_eq!(merged(&reports), all);
    }
    assert_eq!(open(&all.to_json()), all);
    assert_eq!(all.total().allocated(), (2 * 100 + 3 * 420) * KB + 72);
    assert_eq!(all.total().held_at_peak(), Some((92 + 2 * 340) * KB));
    assert!(all.to_string().contains("did not record who held the memory"));
}

#[test]
fn an_old_baseline_gates_a_new_report() {
    for (old, same) in [(open(VERSION_1), compilation()), (open(VERSION_2), whole())] {
        assert!(!old.diff(&same).exceeds(Threshold::Percent(0.0)), "{}", old.diff(&same));
        let mut grown = same.clone();
        (0..9).for_each(|_| grown.merge(&same));
        assert!(old.diff(&grown).exceeds(Threshold::Percent(5.0)));
    }
}
