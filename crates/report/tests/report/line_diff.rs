use regionscope_report::internal::{Origin, SiteFigures, Sites};
use regionscope_report::{Figure, Gate, Report, Threshold};

use crate::samples::{KB, Pass, check_text, held, pass, report_with};
use crate::summary::MB;
use crate::whole::{blocks, sites, sites_with};

/// The number, old bytes and new bytes of each line that changed.
fn lines(old: Sites, new: Sites, interval: u64) -> Vec<(u32, i128, i128)> {
    let with = |sites| -> Report {
        report_with([Pass { sites, ..pass("a", 8, []) }], |run| run.site_interval = Some(interval))
    };
    let changes = with(old).diff(&with(new)).lines().unwrap().into_iter();
    let changes = changes.map(|it| (it.site.line().unwrap(), it.amounts(Figure::Allocated)));
    changes.map(|(line, bytes)| (line, bytes.old, bytes.new)).collect()
}

#[test]
fn lines_are_followed_when_an_edit_moves_them() {
    let old = sites(&[(&[("f", 10)], 100), (&[("f", 11)], 200), (&[("g", 30)], 50)]);
    let new = sites(&[(&[("f", 11)], 100), (&[("f", 12)], 900), (&[("h", 50)], 8)]);
    assert_eq!(lines(old, new, 1), [(12, 200, 900), (30, 50, 0), (50, 0, 8)]);
}

#[test]
fn lines_that_moved_apart_are_not_paired() {
    let two = |[a, b]: [(u32, u64); 2]| sites(&[(&[("f", a.0)], a.1), (&[("f", b.0)], b.1)]);
    let changes = |new| lines(two([(30, 5), (31, 90)]), two(new), 1);
    assert_eq!(changes([(28, 6), (30, 5)]), [(31, 90, 0), (28, 0, 6)]);
    assert_eq!(changes([(30, 6), (34, 90)]), [(30, 5, 6)]);
}

#[test]
fn a_line_is_not_listed_for_the_noise_of_sampling() {
    let one = |bytes| sites(&[(&[("f", 1)], bytes * KB)]);
    assert_eq!(lines(one(100), one(130), KB), []);
    assert_eq!(lines(one(100), one(200), KB), [(1, 102_400, 204_800)]);
}

#[test]
fn lines_of_one_program_keep_their_numbers_whatever_their_bytes() {
    let three = |bytes: [u64; 3]| {
        sites(&[(&[("f", 10)], bytes[0]), (&[("f", 14)], bytes[1]), (&[("f", 19)], bytes[2])])
    };
    let changes = lines(three([100, 360, 50]), three([360, 1300, 100]), 1);
    assert_eq!(changes, [(14, 360, 1300), (10, 100, 360), (19, 50, 100)]);
    // The line below has not moved, so line 10 has not become line 11.
    let with = |first| sites(&[(&[("f", first)], 100), (&[("g", 50)], 7)]);
    assert_eq!(lines(with(10), with(11), 1), [(11, 0, 100), (10, 100, 0)]);
}

/// A report of the run `id`, whose passes each have some lines of `main`.
fn snapshot(id: u64, sequence: u64, passes: &[(&str, &[(u32, SiteFigures)])]) -> Report {
    let passes = passes.iter().map(|(name, lines)| {
        let stacks =
            Vec::from_iter(lines.iter().map(|&(line, figures)| ([("main", line)], figures)));
        let sites = sites_with(&Vec::from_iter(stacks.iter().map(|(stack, of)| (&stack[..], *of))));
        let all = sites.total();
        Pass { sites, held: held(0, all.held_at_end.bytes), ..pass(name, all.allocated.bytes, []) }
    });
    report_with(Vec::from_iter(passes), |run| {
        (run.site_interval, run.origin) = (Some(8 * KB), Some(Origin { id, sequence }));
    })
}

#[test]
fn lines_are_ranked_by_the_figure_that_was_asked_for() {
    let old = snapshot(1, 1, &[("a", &[(1, blocks(9 * MB, 0, 0)), (2, blocks(MB, 0, MB))])]);
    let new =
        snapshot(2, 1, &[("a", &[(1, blocks(90 * MB, 0, 0)), (2, blocks(3 * MB, 0, 3 * MB))])]);
    let ranked = |figure| {
        let lines = old.diff(&new).figures([figure]).lines().unwrap();
        Vec::from_iter(lines.iter().filter_map(|line| line.site.line()))
    };
    assert_eq!((ranked(Figure::Allocated), ranked(Figure::HeldAtEnd)), (vec![1, 2], vec![2]));
}

#[test]
fn a_cache_that_changed_passes_is_not_blamed_for_a_leak_beside_it() {
    let (cache, leak) = (7, 15);
    let after = |sequence, edits: u64| {
        let (moved, leaked) = (edits * 100 * KB, edits * 4 * KB);
        let edit = [(cache, blocks(moved, 0, moved)), (leak, blocks(leaked, 0, leaked))];
        snapshot(
            1,
            sequence,
            &[("load", &[(cache, blocks(30 * MB, 0, 30 * MB - moved))]), ("edit", &edit)],
        )
    };
    let (early, late) = (after(1, 50), after(2, 250));
    let diff = early.diff(&late).figures([Figure::HeldAtEnd]);
    let breaches = diff.check(&Gate::new().fail_above(Threshold::Bytes(64 * KB))).unwrap();
    let blamed = Vec::from_iter(breaches.iter().filter_map(|breach| breach.line.as_ref()?.line()));
    assert!(!blamed.is_empty() && blamed.iter().all(|&line| line == leak), "{blamed:?}");
}

#[test]
fn two_reports_of_one_run_lead_with_the_leak_and_not_with_the_job_in_hand() {
    let early = snapshot(1, 1, &[("a", &[(1, blocks(100 * MB, 0, 0)), (2, blocks(MB, 0, MB))])]);
    let late = snapshot(
        1,
        2,
        &[("a", &[(1, blocks(1100 * MB, 0, 10 * MB)), (2, blocks(2 * MB, 0, 2 * MB))])],
    );
    let expected = "
                                          held              allocated
newly held by line (estimated bytes)    at end     change   meanwhile    kept
src/lib.rs:2 main                      2097152   +1048576     1048576  100.0%
src/lib.rs:1 main                     10485760  +10485760  1048576000    1.0%
These are two reports of one run. A line comes first if it holds much more than before, and has
  kept much of what it allocated meanwhile.
";
    let text = early.diff(&late).to_string();
    check_text(&text[..=text.find("\n\n").unwrap()], expected);
    assert!(!late.diff(&early).to_string().contains("newly held"));
}
