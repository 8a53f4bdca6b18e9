use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use regionscope_profiler::{Profile, RegionProfiler};
use regionscope_region::Region;

use crate::{figures, fill};

struct Shown<F>(F);

impl<F: Fn() -> fmt::Result> fmt::Display for Shown<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("shown")?;
        self.0()
    }
}

#[test]
fn every_form_of_one_name_shares_a_row() {
    let (profile, region, level) = (Profile::new(), Region::new(), "warm");
    let owned = String::from("opt/warm");
    profile.scope(&region, "opt/warm", || ());
    profile.scope(&region, &owned, || ());
    profile.scope(&region, std::rc::Rc::<str>::from(&*owned), || ());
    profile.scope(&region, std::sync::Arc::<str>::from(&*owned), || ());
    profile.scope(&region, owned, || ());
    profile.scope(&region, format_args!("opt/warm"), || ());
    profile.scope(&region, format_args!("opt/{level}"), || ());
    assert_eq!(figures(&profile.report(), &["opt/warm"]).0, 7);
}

#[test]
fn no_two_names_merge() {
    let long = "x".repeat(300);
    let names = [
        "",
        " ",
        "a\nb",
        "a\\nb",
        "\"",
        "a;b",
        "<outside>",
        "<overflow>",
        "=1",
        "\u{1b}[0m",
        &long,
        &long[1..],
    ];
    let (profile, region) = (Profile::new(), Region::new());
    fill(&region, 8);
    for (name, words) in names.iter().zip(1..) {
        profile.scope(&region, name, || fill(&region, 8 * words));
    }
    let report = profile.report();
    for (name, words) in names.iter().zip(1..) {
        assert_eq!(figures(&report, &[name]).1, 8 * words);
    }
}

#[test]
fn a_disabled_profile_formats_nothing_and_reads_nothing() {
    let (profile, name) = (Profile::disabled(), Shown(|| unreachable!()));
    let meter = || -> usize { unreachable!() };
    let _unit = profile.unit(format_args!("{name}"), 0);
    drop(profile.pass(format_args!("{name}")));
    assert_eq!(profile.scope(&meter, format_args!("{name}"), || 7), 7);
    assert!(profile.report().rows().is_empty());
    assert_eq!(profile.to_string(), "");
}

#[test]
fn a_name_may_open_a_scope_and_allocate_while_it_is_formatted() {
    let (profile, region) = (Profile::new(), Region::new());
    let name = Shown(|| {
        profile.scope(&region, format_args!("naming {}", region.alloc(1)), || fill(&region, 80));
        let _unit = profile.unit(format_args!("{}", profile.report().rows().len()), 0);
        Ok(())
    });
    profile.scope(&region, format_args!("a {name} name"), || fill(&region, 16));
    let report = profile.report();
    assert_eq!(figures(&report, &["naming 1"]).1, 80);
    assert_eq!(figures(&report, &["a shown name"]).1, 16);
}

#[test]
fn a_name_that_panics_or_fails_leaves_the_tree_whole() {
    let (profile, region) = (Profile::new(), Region::new());
    let outer = RegionProfiler::new(&region, &profile, "outer");
    let panics = Shown(|| panic::resume_unwind(Box::new(())));
    let open = || profile.scope(&region, format_args!("{panics}"), || ());
    panic::catch_unwind(AssertUnwindSafe(open)).unwrap_err();
    profile.scope(&region, format_args!("{}, and more", Shown(|| Err(fmt::Error))), || ());
    drop(outer);
    let report = profile.report();
    assert_eq!(
        report.walk().map(|(depth, row)| (depth, row.name())).collect::<Vec<_>>(),
        [(0, "outer"), (1, "shown")]
    );
}
