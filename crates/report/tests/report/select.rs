use fastrand::Rng;
use regionscope_report::internal::{label, set_view_option};
use regionscope_report::{Report, Row, RowKind, Sort, Threshold, View};

use crate::samples::{Pass, compilation, held, pass, random, report, view};

/// The labels of the selected rows, with those nested in each in brackets.
fn outline(report: &Report, options: &str) -> String {
    fn of(rows: &[Row]) -> String {
        let row = |row: &Row| match row.children() {
            [] => label(row),
            children => format!("{}({})", label(row), of(children)),
        };
        rows.iter().map(row).collect::<Vec<_>>().join(" ")
    }
    of(&report.select(&view(options)))
}

#[test]
fn a_filter_keeps_the_rows_around_and_inside_a_match() {
    let report = report([
        pass("a", 1, [pass("b", 1, [pass("c", 1, [])]), pass("d", 1, [])]),
        pass("e", 1, []),
    ]);
    assert_eq!(outline(&report, "filter=b"), "a(b(c) <remainder>) <remainder>");
    assert_eq!(outline(&report, "filter=d,filter=e"), "a(d <remainder>) e");
    assert_eq!(outline(&report, "filter=z"), "<remainder>");
}

#[test]
fn a_filter_may_give_the_end_of_a_path() {
    let cfg = || [pass("cfg", 1, [])];
    let report = report([pass("all", 0, [pass("opt", 1, cfg()), pass("emit", 1, cfg())])]);
    for filter in ["opt > cfg", "opt>cfg", "all > o* > *"] {
        assert_eq!(outline(&report, &format!("filter={filter}")), "all(opt(cfg) <remainder>)");
    }
    assert_eq!(outline(&report, "filter=all > cfg"), "<remainder>");
}

#[test]
fn churn_does_not_hide_a_holder_from_a_cutoff() {
    let report = report([
        Pass { held: held(1, 0), ..pass("churns", 100_000, []) },
        Pass { held: held(90, 0), ..pass("holds", 90, []) },
        Pass { held: held(4, 4), ..pass("leaks", 4, []) },
    ]);
    assert_eq!(outline(&report, "cutoff=5%"), "churns holds <remainder>");
    assert_eq!(outline(&report, "sort=held-at-peak"), "holds leaks churns");
    assert_eq!(outline(&report, "sort=held-at-peak,cutoff=2%"), "holds leaks <remainder>");
    assert_eq!(outline(&report, "sort=held-at-end,cutoff=5%"), "leaks <remainder>");
}

#[test]
fn globs_match_whole_names() {
    for (glob, name, matches) in [
        ("opt/*", "opt/warm/dce", true),
        ("opt", "opt/dce", false),
        ("*/dce", "opt/dce2", false),
        ("*a*ab", "aaaab", true),
        ("gr??e", "größe", true),
        ("a?", "a", false),
        (r"a\*", "a*", true),
        (r"a\*", "ab", false),
        ("[u8]", "[u8]", true),
        ("*", "", true),
        (&"*a".repeat(50), &("a".repeat(999) + "b"), false),
    ] {
        let rows = report([pass(name, 1, [])]).select(&View::new().filter(glob));
        assert_eq!(rows[0].kind() == RowKind::Pass, matches, "{glob} on {name}");
    }
}

#[test]
fn a_cutoff_keeps_a_row_that_is_just_at_it() {
    let cut = |cutoff| outline(&compilation(), &format!("cutoff={cutoff}"));
    assert_eq!(cut("8%"), "compile(parse opt/dce opt/fold) <remainder>");
    assert_eq!(cut("8kB"), cut("8%"));
    assert_eq!(cut("8193"), "compile(parse opt/dce <remainder>) <remainder>");
}

#[test]
fn figures_sort_largest_first() {
    for (column, order) in [
        ("order", "parse opt/dce opt/fold"),
        ("name", "opt/dce opt/fold parse"),
        ("retained", "parse opt/fold opt/dce"),
        ("time", "opt/dce parse opt/fold"),
    ] {
        let expected = format!("compile({order}) <outside>");
        assert_eq!(outline(&compilation(), &format!("sort={column}")), expected);
    }
}

#[test]
fn every_selection_still_adds_up() {
    fn calls(rows: &[Row]) -> u64 {
        rows.iter().map(|row| row.calls() + calls(row.children())).sum()
    }
    fn check(rows: &[Row], allocated: u64) {
        assert_eq!(rows.iter().map(Row::allocated).sum::<u64>(), allocated);
        rows.iter().for_each(|row| check(row.children(), row.allocated() - row.self_allocated()));
    }
    let mut rng = Rng::with_seed(4);
    for _ in 0..200 {
        let (report, glob) = (random(&mut rng), ["*", "opt/*", "a", "*/c"][rng.usize(..4)]);
        let view = view(&format!("flat,sort=peak,filter={glob},cutoff={}%", rng.u32(..20)));
        let (rows, total) = (report.select(&view), report.total());
        check(&rows, total.allocated());
        assert_eq!(calls(&rows), total.calls());

        let flat = report.display(&view).to_string();
        let top = flat.lines().skip_while(|line| !line.starts_with("by name")).skip(1);
        let top = top.take_while(|line| !line.starts_with('-'));
        let top = top
            .filter(|line| !line.starts_with(' '))
            .filter_map(|line| line.split("  ").find_map(|cell| cell.trim().parse::<u64>().ok()));
        assert_eq!(top.sum::<u64>(), total.calls(), "{flat}");
    }
}

#[test]
fn thresholds_parse_as_people_write_them() {
    for (text, bytes) in
        [("512", 512), ("512B", 512), ("64kB", 65536), ("64 KiB", 65536), ("1.5MB", 3 << 19)]
    {
        assert_eq!(text.parse(), Ok(Threshold::Bytes(bytes)));
    }
    assert_eq!("0.5%".parse(), Ok(Threshold::Percent(0.5)));
    for text in ["", "%", "-5%", "1,5MB", "1e3", "NaN", "5 furlongs"] {
        let message = text.parse::<Threshold>().unwrap_err().to_string();
        assert_eq!(message, format!("{text:?} is not a share like 5% or a size like 64kB"));
    }
}

#[test]
fn a_bad_option_is_told_from_an_unknown_one() {
    assert_eq!(set_view_option(&mut View::new(), "pases"), Ok(false));
    let error = set_view_option(&mut View::new(), "sort=size").unwrap_err();
    assert_eq!(Err(error.clone()), "size".parse::<Sort>());
    assert!(error.to_string().starts_with("cannot sort by \"size\"; use one of order, name,"));
}
