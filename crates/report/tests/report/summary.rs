use regionscope_report::internal::{
    Cause, Cgroup, Item, Notice, OpenPass, Part, Topic, findings, set_view_option,
};
use regionscope_report::{Report, RowKind, View};

use crate::samples::{
    KB, Pass, check_text, compilation, held, map, pass, path, process_peak, report, report_with,
    spread, view,
};
use crate::whole::{blocks, on_heap, sites, sites_with, sized, troubled, whole};

pub(crate) const MB: u64 = 1024 * KB;

/// The sentences on one topic, as one line.
pub(crate) fn said(report: &Report, topic: Topic) -> String {
    let found = findings(report, &View::new()).into_iter().filter(|it| it.topic == topic);
    Vec::from_iter(found.map(|it| it.sentence.to_string())).join(" ")
}

/// The first pass and the first line that are listed on one topic.
fn first(report: &Report, topic: Topic) -> (String, String) {
    let found = findings(report, &View::new()).into_iter().filter(|it| it.topic == topic);
    let items = Vec::from_iter(found.flat_map(|it| it.items));
    let pass = |item: &Item| Part::Pass(item.pass.clone().unwrap()).to_string();
    let line = items.iter().find_map(|item| item.line.as_ref()).map(|line| line.function.clone());
    (items.first().map(pass).unwrap_or_default(), line.unwrap_or_default())
}

#[test]
fn the_summary_leads_to_the_pass_the_unit_and_the_line() {
    let expected = "
The process peaked at 340.0 kB. The largest holders (each pass to within 6.0 kB):
    256.0 kB  75.3%  pass compile > regalloc
     80.0 kB  23.5%  pass compile > parse
      4.0 kB   1.2%  pass <outside>
  The same bytes, by line:
    256.0 kB  75.3%  line src/lib.rs:7 push
     78.0 kB  22.9%  line src/lib.rs:12 lex
The worst unit of compile > regalloc is f64, which allocated 256.0 kB in one call. That unit's
  largest line is src/lib.rs:7 push, with about 240.0 kB.

When the report was taken, 84.0 kB was still held. The largest holders (each pass to within
  3.0 kB):
     80.0 kB  95.2%  pass compile > parse
      4.0 kB   4.8%  pass <outside>
  The same bytes, by line:
     78.0 kB  92.9%  line src/lib.rs:12 lex
In all, 420.0 kB was allocated, freed since or not. These asked for most:
    336.0 kB  80.0%  pass compile > regalloc
     80.0 kB  19.0%  pass compile > parse
  The same bytes, by line:
    336.0 kB  80.0%  line src/lib.rs:7 push
     78.0 kB  18.6%  line src/lib.rs:12 lex

The pass compile > regalloc has a growth exponent of 2.00: the unit f64, of size 64, took
  256.0 kB, and one ten times that size would take about 25.0 MB.

Of the resident peak of 400.0 kB, counted bytes were up to 340.0 kB, segments not yet used 4.0 kB,
  the profiler's tables 16.0 kB. The other 40.0 kB is code, mapped files, C libraries, stacks and
  what allocators keep spare.
";
    check_text(whole().display(&view("summary")), expected);
}

#[test]
fn the_holder_comes_first_then_the_leak_and_then_the_churn() {
    let one = |name, line, bytes, at_peak, at_end| Pass {
        held: held(at_peak, at_end),
        sites: sites_with(&[(&[(line, 1 + bytes as u32 % 97)], blocks(bytes, at_peak, at_end))]),
        ..on_heap(name, bytes)
    };
    let passes = [
        one("scan", "churn", 2048 * MB, KB, 0),
        one("intern", "leak", 5 * MB, 5 * MB, 5 * MB),
        one("link", "hold", 30 * MB, 30 * MB, 0),
    ];
    let report = report_with(passes, |run| {
        run.peak = process_peak(35 * MB + KB);
        // In a pool, any pass may happen to be running at the peak.
        run.peak.as_mut().unwrap().path = path(&["scan"]);
    });
    assert_eq!(first(&report, Topic::Peak), ("link".into(), "hold".into()));
    assert_eq!(first(&report, Topic::End), ("intern".into(), "leak".into()));
    assert_eq!(first(&report, Topic::Allocated), ("scan".into(), "churn".into()));
    let text = report.to_string();
    assert!([" hold\n", " leak\n", " churn\n"].map(|line| text.find(line)).is_sorted());
    assert!(text.contains(" hold\n"));
}

#[test]
fn a_pass_is_judged_by_its_own_bytes_and_bytes_outside_any_can_come_first() {
    let inner = Pass { held: held(9 * KB, 0), ..pass("inner", 9 * KB, []) };
    let outer = Pass { held: held(KB, 0), ..pass("outer", KB, [inner]) };
    assert_eq!(first(&report([outer.clone()]), Topic::Peak).0, "outer > inner");
    let outside = Pass { kind: RowKind::Outside, held: held(MB, 0), ..pass("", MB, []) };
    assert_eq!(first(&report([outer, outside]), Topic::Peak).0, "<outside>");
}

#[test]
fn a_worst_unit_comes_with_its_own_line_or_with_none() {
    let lower = Pass {
        sites: sites(&[(&[("common", 1)], 90 * KB), (&[("switch", 2)], 10 * KB)]),
        worst_units: map([("big_match".into(), 11 * KB)]),
        ..pass("lower", 100 * KB, [])
    };
    let worst = "The worst unit of lower is big_match, which allocated 11.0 kB in one call.";
    assert!(said(&report([lower.clone()]), Topic::Allocated).ends_with(worst));
    let in_one_call = Pass { per_call: spread([1000 * KB]), ..lower.clone() };
    assert!(!said(&report([in_one_call]), Topic::Allocated).contains("big_match"));
    let unit_sites = map([("big_match".into(), sites(&[(&[("switch", 2)], 10 * KB)]))]);
    let line = " That unit's largest line is src/lib.rs:2 switch, with about 10.0 kB.";
    let report = report([Pass { unit_sites, ..lower }]);
    assert!(said(&report, Topic::Allocated).ends_with(&format!("{worst}{line}")));
    assert_eq!(first(&report, Topic::Allocated).1, "common");
}

#[test]
fn no_line_is_called_a_units_largest_if_the_stacks_that_were_not_kept_could_have_a_larger_one() {
    let names_a_line = |kilobytes: u64| {
        let unit_sites =
            map([("a.js".into(), sites(&[(&[("push", 2)], 80 * KB), (&[("clone", 3)], 20 * KB)]))]);
        let worst_units = map([("a.js".into(), kilobytes * KB)]);
        let report =
            report([Pass { worst_units, unit_sites, ..pass("parse", kilobytes * KB, []) }]);
        said(&report, Topic::Allocated).contains("largest line")
    };
    assert_eq!([100, 160, 161, 3000].map(names_a_line), [true, true, false, false]);
}

#[test]
fn one_unit_that_blows_up_is_named_with_its_factor_and_line() {
    let units =
        (0..300).map(|n| 16 + n * 3).map(|size| (size, size * KB)).chain([(500, 50 * 500 * KB)]);
    let unit_sites = map([("f500".into(), sites(&[(&[("split", 9)], 20 * MB)]))]);
    let report =
        report([Pass { growth: sized(units), unit_sites, ..pass("regalloc", 160 * MB, []) }]);
    let expected = "The unit f500 took 24.4 MB in regalloc, 50 times what its size of 500 predicts. \
        That unit's largest line is src/lib.rs:9 split, with about 20.0 MB.";
    assert_eq!(said(&report, Topic::Growth), expected);
}

#[test]
fn the_summary_gives_no_part_as_larger_than_its_whole() {
    let sample = || sites(&[(&[("f", 1)], 64 * KB)]);
    let (worst_units, unit_sites) =
        (map([("main".into(), 3 * KB)]), map([("main".into(), sample())]));
    let a =
        Pass { sites: sample(), worst_units, unit_sites, ..pass("a", 2 * KB, [pass("b", KB, [])]) };
    let text = report([a]).to_string();
    assert!(!text.contains("64.0") && text.contains("nested passes included"), "{text}");
}

#[test]
fn the_summary_says_how_to_record_what_is_missing() {
    let expected = "
Not counting the heap, live bytes peaked at 92.0 kB. The largest holders:
     60.0 kB  65.2%  pass compile > parse
     30.0 kB  32.6%  pass compile > opt/dce
      2.0 kB   2.2%  pass compile
The worst unit of compile > parse is main, which allocated 40.0 kB in one call.

To count the heap, make `regionscope::Heap` the global allocator.
For the peak of the whole process, record with a `ProcessProfile`.
For source lines, build with the feature `sites` and record with `REGIONSCOPE=sites`.
To see how passes grow, give each unit a size with `unit(name, size)`.
";
    check_text(compilation().display(&view("summary")), expected);
    let hints = said(&report([Pass { kind: RowKind::Outside, ..on_heap("", KB) }]), Topic::Hint);
    assert!(hints.starts_with("Name the program's passes") && !hints.contains("unit"), "{hints}");
    assert_eq!(said(&Report::default(), Topic::Peak), "The report has no rows. Was profiling off?");
}

#[test]
fn what_is_printed_by_default_fits_two_screens_and_says_how_to_see_the_rest() {
    let leaf = |n: u64| {
        let lines = Vec::from_iter((1..9).map(|at| [("f", n as u32 * 10 + at), ("main", 1)]));
        let sites = sites(&Vec::from_iter(lines.iter().map(|calls| (&calls[..], n * KB))));
        Pass {
            sites,
            held: held(if n == 1 { MB } else { n }, n),
            ..pass(&format!("p{n}"), 8 * n * KB, [])
        }
    };
    let groups =
        (0..30).map(|group| pass(&format!("g{group}"), 0, (1..=10).map(|n| leaf(10 * group + n))));
    let report = report_with(groups, |run| run.site_interval = Some(KB));
    let shown = |options: &[&str]| {
        let mut view = View::new();
        options.iter().for_each(|option| assert_eq!(set_view_option(&mut view, option), Ok(true)));
        report.display(&view).to_string()
    };
    let text = shown(&["summary", "sites"]);
    assert!(text.lines().count() <= 80 && text.starts_with("Not counting the heap"), "{text}");
    assert!(text.contains("\n  p1 "), "it allocated least, but holds the peak:\n{text}");
    assert!(text.contains("the 20 largest of 330 rows. The view `passes` has them all."));
    assert!(shown(&["filter=p17"]).contains("\n  p17 "));
    for all in ["passes", "all", "cutoff=0"] {
        let text = shown(&[all]);
        assert!((1..=300).all(|n| text.contains(&format!("\n  p{n} "))), "{all}");
    }
}

#[test]
fn notices_come_before_any_section() {
    let notices = "Memory ran out, so the profile dropped some detail.\n\
        The target has no clock, so there are no times.\n\n";
    for text in [troubled().to_string(), troubled().display(&view("waste")).to_string()] {
        assert!(text.starts_with(notices) && text.matches("Memory ran out").count() == 1, "{text}");
    }
    for (notice, words) in
        [(Notice::BelowZero, "below zero"), (Notice::UnpatchedBumpalo, "cargo tree")]
    {
        let report = report_with(vec![pass("a", 1, [])], |run| run.notices = vec![notice].into());
        assert!(said(&report, Topic::Notice).contains(words));
    }
}

#[test]
fn a_run_that_was_cut_short_says_why_and_what_was_open() {
    let cut_short = |cause| {
        report_with([Pass { held: held(3 * MB, 3 * MB), ..on_heap("opt", 3 * MB) }], |run| {
            let open = |unit: &str, allocated| OpenPass {
                path: path(&["opt"]),
                unit: Some(unit.into()),
                allocated,
            };
            (run.cut_short, run.open) = (cause, vec![open("tiny", 8), open("huge", 2 * MB)]);
        })
    };
    for (cause, why) in [
        (Cause::Running, "it was killed, or is still running."),
        (Cause::Signal { name: "SIGTERM".into() }, "it received SIGTERM."),
        (Cause::Abort, "it aborted."),
        (Cause::Panic, "it panicked."),
        (Cause::Refused { size: 5 << 30 }, "the allocator refused a request for 5.0 GB."),
        (
            Cause::Limit { limit: 4 * MB, request: 2 * MB },
            "it reached its limit of 4.0 MB with a request for 2.0 MB.",
        ),
    ] {
        let report = cut_short(Some(cause));
        let text = report.display(&view("passes")).to_string();
        assert!(
            report.is_cut_short() && text.starts_with(&format!("The run was cut short: {why}"))
        );
        let open = "It was in opt, on the unit huge. That call had allocated 2.0 MB. It was in opt, on the unit tiny.";
        assert!(said(&report, Topic::Notice).contains(open));
        assert_eq!(first(&report, Topic::Peak).0, "opt");
    }
    assert_eq!(said(&cut_short(None), Topic::Notice), "");
}

#[test]
fn the_cgroups_limit_is_shown() {
    let report = report_with([pass("a", 1, [])], |run| {
        run.footprint.profiler = Some(3 * MB);
        run.footprint.cgroup = Some(Cgroup { limit: 100 * MB, most_used: 97 * MB });
    });
    let expected = "The process's cgroup used at most \
        97.0 MB, 97.0% of its limit of 100.0 MB.";
    assert_eq!(said(&report, Topic::Accounts), expected);
}

#[test]
fn a_backtick_in_a_name_is_not_taken_for_code() {
    let worst_units = map([("`a`".into(), 1)]);
    let report = report([Pass { worst_units, ..pass("`b`", 1, []) }]);
    let found =
        findings(&report, &View::new()).into_iter().filter(|it| it.topic == Topic::Allocated);
    let parts = Vec::from_iter(found.flat_map(|it| it.sentence.0));
    assert!(
        parts.contains(&Part::Name("`a`".into())) && parts.contains(&Part::Pass(path(&["`b`"])))
    );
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
fn adopted_bytes_read_as_what_other_threads_did() {
    let adopting = |name, adopted| Pass { adopted, held: held(KB, 0), ..pass(name, KB, []) };
    let text = report([adopting("a", KB), adopting("b", KB / 2), adopting("c", 0)]).to_string();
    for item in [
        "  what other threads did during pass a\n",
        "  pass b, with what other threads did meanwhile\n",
        "  pass c\n",
    ] {
        assert!(text.contains(item), "{text}");
    }
}

#[test]
fn much_work_on_threads_that_follow_nobody_is_pointed_out() {
    let text =
        |bytes| report_with([pass("a", 100 * KB, [])], |run| run.unfollowed = bytes).to_string();
    assert!(text(40 * KB).contains("40.0 kB (40.0%) was allocated on other threads"));
    assert!(text(40 * KB).contains("`regionscope::phase`") && !text(KB).contains("phase"));
}

#[test]
fn a_run_that_was_cut_short_is_not_blamed_for_what_it_never_reached() {
    let killed = |passes: Vec<Pass>| {
        let report = report_with(passes, |run| run.cut_short = Some(Cause::Running));
        said(&report, Topic::Peak) + &said(&report, Topic::Hint)
    };
    assert!(killed(Vec::new()).ends_with("since the run ended before it had saved any."));
    assert!(!killed(vec![pass("a", KB, [])]).contains("unit(name, size)"));
}
