use std::collections::BTreeSet;

use fastrand::Rng;
use regionscope_report::internal::{Escaped, path_label, trails};
use regionscope_report::{Report, RowKind};
use unicode_width::UnicodeWidthStr;

use crate::samples::{AWKWARD, Pass, pass, random, report, view};

#[track_caller]
fn check_page(text: &str) {
    for line in text.lines() {
        assert!(line.width() <= 100, "{line:?} is too wide");
        assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{line:?}");
    }
}

#[test]
fn ordinary_names_appear_as_they_are_and_odd_ones_in_quotes() {
    for name in ["opt/warm/dce", "round 2", "Vec<Option<T>>", r"C:\src", "最適化", "e\u{301}", "=1"]
    {
        assert_eq!(Escaped(name).to_string(), name);
    }
    for (name, shown) in
        [("", r#""""#), ("a\n\"\\", r#""a\n\"\\""#), ("\u{1b}[2J", r#""\u{1b}[2J""#)]
    {
        assert_eq!(Escaped(name).to_string(), shown);
    }
}

#[test]
fn no_two_paths_read_alike() {
    let special =
        [RowKind::Overflow, RowKind::Outside].map(|kind| Pass { kind, ..Pass::default() });
    let leaves = || AWKWARD.iter().map(|name| pass(name, 1, []));
    let report = report(AWKWARD.iter().map(|name| pass(name, 1, leaves())).chain(special));
    let labels: BTreeSet<_> = trails(report.walk()).map(|(path, _)| path_label(&path)).collect();
    assert_eq!(labels.len(), AWKWARD.len() * (AWKWARD.len() + 1) + 2);
    assert!(!labels.contains("total") && !labels.contains("<remainder>"));
}

#[test]
fn rolling_up_merges_no_names() {
    let report = report(AWKWARD.iter().map(|name| pass(name, 1024, [])));
    let text = report.display(&view("omr")).to_string();
    let counters = text.lines().filter_map(|line| line.strip_prefix("kbytesAllocated.details/"));
    let counters = counters.map(|line| line.rsplit_once(' ').unwrap());
    let is_prefix = |name: &str| name.ends_with('/') || name.ends_with("/\"");
    let passes = counters.filter(|(name, _)| !is_prefix(name.trim_end()));
    let passes: BTreeSet<_> = passes.map(|(name, kb)| (name.trim_end(), kb)).collect();
    assert_eq!(passes.len(), AWKWARD.len(), "{text}");
    assert!(passes.iter().all(|&(_, kb)| kb == "1.0"), "{text}");
}

#[test]
fn every_view_keeps_to_the_page_and_prints_no_controls() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..30 {
        let (old, new) = (random(&mut rng), random(&mut rng));
        check_page(&old.display(&view("all")).to_string());
        check_page(&old.diff(&new).to_string());
    }
}

#[test]
fn long_names_wrap_and_lose_nothing() {
    for letter in ['§', '最'] {
        for length in (1..220).step_by(3) {
            let report = report([pass("a", 0, [pass(&letter.to_string().repeat(length), 1, [])])]);
            let text = report.display(&view("passes")).to_string();
            check_page(&text);
            assert_eq!(text.matches(letter).count(), length);
        }
    }
}

#[test]
fn deep_trees_and_names_of_many_parts_keep_to_the_page() {
    let leaf = pass(&"a/".repeat(10_000), 1, []);
    let report = report([(1..100).fold(leaf, |row, _| pass("recursive pass", 1 << 30, [row]))]);
    let text = report.display(&view("all")).to_string();
    check_page(&text);
    assert!(text.contains("<98> "));
    check_page(&Report::default().diff(&report).to_string());
}
