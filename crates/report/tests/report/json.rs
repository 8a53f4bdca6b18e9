use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use regionscope_report::{Mark, Report, RowKind, Section, View};

use crate::old::{VERSION_1, VERSION_2, VERSION_3, open};
use crate::samples::{Pass, compilation, pass, random, random_up_to, report, spread};
use crate::whole::{troubled, whole};

#[track_caller]
fn check_refusal(json: &str, cause: &str) {
    let message = Report::from_json(json).unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[test]
fn the_largest_values_open_as_either_version_saved_them() {
    let saved = report([Pass { per_call: spread([u64::MAX, u64::MAX, 1]), ..pass("a", 1, []) }]);
    let version_1 = saved.to_json().replace("[18446744073709551615,2]", "[18446744073709551614,2]");
    assert_ne!(version_1, saved.to_json());
    assert_eq!(Report::from_json(&version_1), Ok(saved));
}

#[test]
fn whatever_merges_give_can_be_saved_and_opened() {
    let mut rng = Rng::with_seed(10);
    for _ in 0..30 {
        let mut report = troubled();
        (0..3).for_each(|_| report.merge(&random_up_to(&mut rng, u64::MAX)));
        assert_eq!(Report::from_json(&report.to_json()), Ok(report));
    }
    let mut report = report([Pass { per_call: spread([0, 300, u64::MAX]), ..pass("a", 1, []) }]);
    // Enough doublings for every count and sum to overflow.
    for _ in 0..66 {
        report.merge(&report.clone());
        assert_eq!(Report::from_json(&report.to_json()).as_ref(), Ok(&report));
    }
}

#[test]
fn a_round_trip_changes_nothing() {
    let mut rng = Rng::with_seed(3);
    let huge = report([pass("a", u64::MAX, []), pass("b", u64::MAX, [])]);
    for report in (0..200).map(|_| random(&mut rng)).chain([compilation(), huge, Report::default()])
    {
        let json = report.to_json();
        assert!(json.is_ascii());
        assert_eq!(Report::from_json(&json), Ok(report));
    }
}

#[test]
fn unknown_fields_and_an_editors_traces_are_ignored() {
    let extended = VERSION_1.replace("\"version\"", "\"host\":{\"cores\":[2]},\"version\"");
    let extended = extended.replace("\"calls\"", "\"colour\":null,\"calls\"");
    let edited = format!("\u{feff}{}", extended.replace('\n', "\r\n"));
    assert_eq!(Report::from_json(&edited), Ok(open(VERSION_1)));
}

#[test]
fn a_mark_from_a_newer_release_is_shown_and_kept_through_a_merge() {
    let mut merged = compilation();
    merged.merge(&Report::from_json(&VERSION_1.replace("hit_limit", "on_fire")).unwrap());
    let merged = Report::from_json(&merged.to_json()).unwrap();
    let marks = merged.pass(&["compile", "opt/dce"]).unwrap().marks();
    assert_eq!(Vec::from_iter(marks), [Mark::HitLimit, Mark::Unknown]);
    assert!(merged.to_string().contains("\n?: marked by a newer regionscope, as on_fire\n"));
}

#[test]
fn a_newer_version_is_named_whatever_it_holds() {
    let json = r#"{"passes": 7, "format": "regionscope-report", "version": 5}"#;
    check_refusal(json, "has format version 5, and this reads 1 to 4; use a newer regionscope");
}

#[test]
fn foreign_text_is_refused() {
    check_refusal(" \n", "not a regionscope report: it is empty");
    check_refusal(r#"{"name": "left-pad"}"#, "not a regionscope report: missing field `format`");
    check_refusal(r#"{"format": "other", "version": 1}"#, "not a regionscope report");
    check_refusal("pass (kB)  calls", "not valid JSON: expected value at line 1 column 1");
    check_refusal(&format!("{{\"a\":{}", "[".repeat(1_000_000)), "truncated");
}

#[test]
fn every_truncation_is_called_one() {
    (1..VERSION_1.trim_end().len()).for_each(|end| check_refusal(&VERSION_1[..end], "truncated"));
}

#[test]
fn a_tree_of_calls_must_be_whole_and_not_too_deep() {
    let json = crate::whole::whole().to_json();
    let chain = String::from_iter((0..300).map(|caller| format!("[0,{caller}],")));
    for (from, to, cause) in [
        ("\"call\":0", "\"call\":99", "parse refers to a call that is not listed"),
        ("[[0,0]", "[[0,1]", "a call refers to a call that is not listed"),
        ("[[0,0]", "[[99,0]", "a call refers to a frame that is not listed"),
        ("[[0,0]", &format!("[{chain}[0,0]"), "a call has too many callers"),
    ] {
        check_refusal(&json.replacen(from, to, 1), cause);
    }
}

#[test]
fn contradictions_are_named() {
    for (from, to, cause) in [
        ("\"version\":1", "\"version\":1.0", "damaged report: invalid type: floating point"),
        ("\"depth\":1", "\"depth\":2", "parse is at depth 2 but has no parent"),
        ("opt/fold\"", "parse\"", "parse is listed twice"),
        ("\"name\":\"\"", "\"name\":\"a\"", "<outside> has a name"),
        ("\"outside\"", "\"re\\u001bmainder\"", "damaged report: unknown variant"),
        ("\"calls\":2", "\"calls\":-2", "invalid value: integer `-2`, expected u64 at line 6"),
        ("\"calls\":2", "\"calls\":2,\"calls\":3", "duplicate field `calls`"),
        ("\"allocated\":60416", "\"allocated\":60417", "more bytes in its types"),
        ("\"padding\"", "{\"named\":\"Node\"}", "a row lists a name twice"),
        ("\"unit\":\"gr\\u00f6\\u00dfe\"", "\"unit\":\"main\"", "a row lists a name twice"),
        ("\"count\":2", "\"count\":3", "buckets do not add up"),
        ("\"live\":94208", "\"live\":1", "holders do not add up"),
        ("\"left_behind\":4096", "\"left_behind\":99999", "waste does not fit"),
        ("\"unit\":3", "\"unit\":4", "a name that its track does not have"),
        ("\"start_nanos\":0", "\"start_nanos\":2000000", "not in order of entry"),
    ] {
        check_refusal(&VERSION_1.replacen(from, to, 1), cause);
    }
    for (from, to, cause) in [
        ("\"stack\":[]", "\"stack\":[99]", "parse refers to a frame that is not listed"),
        ("\"units\":1", "\"units\":0", "parse has a size class with no units"),
    ] {
        check_refusal(&VERSION_2.replacen(from, to, 1), cause);
    }
    for (from, to, cause) in [
        ("\"calls\":2", "\"calls\":-2", "invalid value: integer `-2`, expected u64 at line 7"),
        ("\"count\":2,", "\"count\":3,", "parse has a distribution whose buckets do not add up"),
        ("\"padding\"", "{\"named\":\"Node\"}", "lists a name twice at line 7"),
        ("\"allocated\":60416", "\"allocated\":60417", "parse has more bytes in its types"),
    ] {
        check_refusal(&compilation().to_json().replacen(from, to, 1), cause);
    }
}

#[test]
fn the_deepest_tree_opens_and_a_deeper_one_is_refused() {
    let overflow = Pass { kind: RowKind::Overflow, ..pass("", 1, []) };
    let nest = |levels| report([(0..levels).fold(overflow.clone(), |row, _| pass("a", 1, [row]))]);
    assert_eq!(Report::from_json(&nest(100).to_json()), Ok(nest(100)));
    check_refusal(&nest(101).to_json(), "deeper than the limit of 100");
}

#[test]
fn no_figure_in_a_file_can_cause_a_panic() {
    [VERSION_1, VERSION_2, VERSION_3, &whole().to_json()]
        .into_iter()
        .for_each(check_extreme_figures);
}

fn check_extreme_figures(json: &str) {
    let view = View::new().sections(Section::ALL.iter().copied());
    let numbers = json.match_indices([':', ',', '[']).filter_map(|(at, _)| {
        let rest = json[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
        (at + 1 + rest.len() < json.len()).then(|| (&json[..=at], rest))
    });
    let (baseline, mut opened) = (whole(), 0);
    for (before, after) in numbers {
        for figure in [0, u64::MAX.into(), i64::MAX.into(), i128::from(i64::MIN)] {
            let Ok(mut report) = Report::from_json(&format!("{before}{figure}{after}")) else {
                continue;
            };
            report.merge(&report.clone());
            assert!(report.display(&view).to_string().contains("compile"));
            assert!(baseline.diff(&report).to_string().contains("total"));
            opened += 1;
        }
    }
    assert!(opened > 100, "only {opened} were opened");
}

fn folder(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn saving_swaps_the_file_and_leaves_nothing_else() {
    let folder = folder("save");
    let (path, old) = (folder.join("report.json"), folder.join("old"));
    fs::write(&path, "old").unwrap();
    fs::hard_link(&path, &old).unwrap();
    compilation().save(&path).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), compilation().to_json());
    assert_eq!(Report::load(&path).unwrap(), compilation());
    assert_eq!(Report::load(&old).unwrap_err().kind(), std::io::ErrorKind::InvalidData);
    assert_eq!(fs::read_to_string(&old).unwrap(), "old", "written in place");
    assert!(compilation().save(folder.join("missing/report.json")).is_err());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn saving_through_a_link_keeps_the_link() {
    let folder = folder("save-link");
    fs::write(folder.join("real"), "old").unwrap();
    std::os::unix::fs::symlink("real", folder.join("link")).unwrap();
    compilation().save(folder.join("link")).unwrap();
    assert_eq!(fs::read_to_string(folder.join("real")).unwrap(), compilation().to_json());
}

#[cfg(unix)]
#[test]
fn saving_follows_links_to_a_file_that_does_not_exist_yet_but_not_round_a_loop() {
    let folder = folder("save-dangling");
    fs::create_dir(folder.join("sub")).unwrap();
    for (link, target) in [("link", "sub/next"), ("sub/next", "../real"), ("loop", "loop")] {
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
    }
    compilation().save(folder.join("link")).unwrap();
    assert_eq!(fs::read_to_string(folder.join("real")).unwrap(), compilation().to_json());
    assert!(compilation().save(folder.join("loop")).is_err());
    assert!(folder.join("link").is_symlink() && folder.join("loop").is_symlink());
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_files_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let path = folder("save-private").join("report.json");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    compilation().save(&path).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_can_be_swapped_in_by_a_given_name_and_a_folder_is_not_replaceable() {
    use regionscope_report::internal::{replaceable, swap_in};

    let folder = folder("swap");
    let (path, temporary) = (folder.join("report.json"), folder.join("left behind"));
    assert_eq!(replaceable(&folder).unwrap(), None);
    assert_eq!(replaceable(&path).unwrap(), Some(path.clone()));
    fs::write(&temporary, "by a run that was killed").unwrap();
    swap_in(&path, &temporary, b"new").unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap(), temporary.exists()), ("new".into(), false));
}
