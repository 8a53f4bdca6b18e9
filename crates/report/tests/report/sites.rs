use regionscope_report::internal::{Sites, site_changes};
use regionscope_report::{Report, Site};

use crate::samples::{KB, Pass, check_text, pass, report_with, view};
use crate::whole::{sites, whole};

fn exact(sites: Sites) -> Report {
    report_with([Pass { sites, ..pass("a", 1000, []) }], |run| run.site_interval = Some(1))
}

fn lines(sites: &[Site]) -> Vec<(Option<u32>, u64)> {
    sites.iter().map(|site| (site.line(), site.bytes())).collect()
}

#[test]
fn stacks_are_grouped_by_line_with_their_callers() {
    let mut report = whole();
    let [site] = report.pass(&["compile", "regalloc"]).unwrap().sites() else { panic!() };
    assert_eq!(
        (site.file(), site.function(), site.bytes()),
        (Some("src/lib.rs"), "push", 336 * KB)
    );
    assert_eq!(lines(site.callers()), [(Some(40), 300 * KB), (Some(90), 36 * KB)]);
    report.merge(&whole());
    assert_eq!(
        lines(report.pass(&["compile", "regalloc"]).unwrap().sites()),
        [(Some(7), 672 * KB)]
    );
    assert_eq!(lines(&report.sites()), [(Some(7), 672 * KB), (Some(12), 156 * KB), (None, 4 * KB)]);
}

#[test]
fn copies_of_a_generic_function_share_their_line() {
    let report = exact(sites(&[
        (&[("f<u8>", 3)], 1),
        (&[("f<u64>", 3)], 8),
        (&[("g", 0)], 2),
        (&[("h", 0)], 2),
    ]));
    let names =
        Vec::from_iter(report.sites().iter().map(|site| format!("{site} {}", site.bytes())));
    assert_eq!(names, ["src/lib.rs:3 f<u64> 9", "g 2", "h 2"]);
}

#[test]
fn lines_are_shown_as_estimates_overall_and_by_pass() {
    let expected = "
line                              estimated kB   share
src/lib.rs:7 push                        336.0   80.8%
  from src/lib.rs:40 build_graph         300.0   72.1%
  from src/lib.rs:90 spill                36.0    8.7%
src/lib.rs:12 lex                         78.0   18.8%
<remainder>                                2.0    0.5%
------------------------------------------------------
total                                    416.0  100.0%
These are estimates, from one stack about every 2.0 kB.

line by pass                        estimated kB   share
compile > parse                             80.0   19.2%
  src/lib.rs:12 lex                         78.0   18.8%
  <remainder>                                2.0    0.5%
compile > regalloc                         336.0   80.8%
  src/lib.rs:7 push                        336.0   80.8%
    from src/lib.rs:40 build_graph         300.0   72.1%
    from src/lib.rs:90 spill                36.0    8.7%
--------------------------------------------------------
total                                      416.0  100.0%
These are estimates, from one stack about every 2.0 kB.
";
    check_text(whole().display(&view("sites")), expected);
}

#[test]
fn a_build_without_line_tables_is_told_how_to_get_them() {
    let expected = r#"
line    kB   share
parse  1.0  100.0%
------------------
total  1.0  100.0%
The build has no line tables: for lines, set debug = "line-tables-only" in its Cargo profile, and
  do not strip it.
"#;
    check_text(exact(sites(&[(&[("parse", 0)], KB)])).display(&view("sites-overall")), expected);
    let stripped = exact(sites(&[(&[], KB)]));
    assert!(stripped.display(&view("sites")).to_string().contains("no line tables"));
}

#[test]
fn a_diff_follows_lines_that_an_edit_has_moved() {
    let old = exact(sites(&[(&[("f", 10)], 100), (&[("f", 11)], 200), (&[("g", 30)], 50)]));
    let new = exact(sites(&[(&[("f", 11)], 100), (&[("f", 12)], 900), (&[("h", 50)], 8)]));
    let (before, after) = (old.sites(), new.sites());
    let changes =
        site_changes(&before, &after).into_iter().map(|at| (at.site.line().unwrap(), at.bytes));
    assert_eq!(Vec::from_iter(changes), [(12, [200, 900]), (30, [50, 0]), (50, [0, 8])]);
    assert!(old.diff(&new).to_string().contains("src/lib.rs:12 f    900    +700  +350.0%    grew"));
}

#[test]
fn a_diff_does_not_pair_lines_that_moved_apart() {
    let changes = |old: [(u32, u64); 2], new| {
        let [old, new] = [old, new]
            .map(|[a, b]| exact(sites(&[(&[("f", a.0)], a.1), (&[("f", b.0)], b.1)])).sites());
        Vec::from_iter(
            site_changes(&old, &new).iter().map(|at| (at.site.line().unwrap(), at.bytes)),
        )
    };
    assert_eq!(changes([(30, 5), (31, 90)], [(28, 6), (30, 5)]), [(31, [90, 0]), (28, [0, 6])]);
    assert_eq!(changes([(30, 5), (31, 90)], [(30, 6), (34, 90)]), [(30, [5, 6])]);
}

#[test]
fn a_run_too_small_for_a_sample_is_told_so() {
    assert!(exact(sites(&[])).display(&view("sites")).to_string().starts_with("too little"));
}

#[test]
fn lines_say_how_much_they_cover_after_a_merge_with_a_run_that_had_none() {
    let mut merged = exact(sites(&[(&[("f", 1)], 1000)]));
    merged.merge(&crate::samples::report([pass("b", 3000, [])]));
    assert!(merged.display(&view("sites")).to_string().contains("cover 25.0% of the bytes"));
}
