use regionscope_report::internal::{Blocks, Notice, SiteFigures, Sites};
use regionscope_report::{Report, Site};

use crate::samples::{KB, Pass, check_text, pass, report_with, view};
use crate::whole::{blocks, sites, sites_with, whole};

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
                                     held            held
line (estimated kB)               at peak   share  at end  allocated  temporary  requests
src/lib.rs:7 push                   256.0   76.2%     0.0      336.0      336.0       336
  from src/lib.rs:40 build_graph    240.0   71.4%     0.0      300.0      300.0       300
  from src/lib.rs:90 spill           16.0    4.8%     0.0       36.0       36.0        36
src/lib.rs:12 lex                    78.0   23.2%    78.0       78.0        0.0        78
<remainder>                           2.0    0.6%     2.0        2.0        0.0         2
-----------------------------------------------------------------------------------------
total                               336.0  100.0%    80.0      416.0      336.0       416
These are estimates, from stacks sampled at most about 2.0 kB apart.

                                       held            held
line by pass (estimated kB)         at peak   share  at end  allocated  temporary  requests
compile > parse                        80.0   23.8%    80.0       80.0        0.0        80
  src/lib.rs:12 lex                    78.0   23.2%    78.0       78.0        0.0        78
  <remainder>                           2.0    0.6%     2.0        2.0        0.0         2
compile > regalloc                    256.0   76.2%     0.0      336.0      336.0       336
  src/lib.rs:7 push                   256.0   76.2%     0.0      336.0      336.0       336
    from src/lib.rs:40 build_graph    240.0   71.4%     0.0      300.0      300.0       300
    from src/lib.rs:90 spill           16.0    4.8%     0.0       36.0       36.0        36
-------------------------------------------------------------------------------------------
total                                 336.0  100.0%    80.0      416.0      336.0       416
These are estimates, from stacks sampled at most about 2.0 kB apart.
";
    check_text(whole().display(&view("sites")), expected);
}

#[test]
fn a_build_without_line_tables_is_told_how_to_get_them() {
    let expected = r#"
              held           held
line (kB)  at peak  share  at end  allocated  temporary  requests
parse          0.0   0.0%     0.0        1.0        1.0         1
-----------------------------------------------------------------
total          0.0   0.0%     0.0        1.0        1.0         1
The build has no line tables: for lines, set `debug = "line-tables-only"` in its Cargo profile,
  and do not strip it.
"#;
    check_text(exact(sites(&[(&[("parse", 0)], KB)])).display(&view("sites-overall")), expected);
    let stripped = exact(sites(&[(&[], KB)]));
    assert!(stripped.display(&view("sites")).to_string().contains("no line tables"));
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

/// The functions of the lines that a view shows, without their callers.
fn shown(report: &Report, options: &str) -> String {
    let text = report.display(&view(&format!("sites-overall,{options}"))).to_string();
    let lines = text.lines().filter_map(|line| line.strip_prefix("src/lib.rs:")?.split(' ').nth(1));
    Vec::from_iter(lines).join(" ")
}

#[test]
fn lines_are_sorted_filtered_and_cut_off_by_their_figures() {
    let one = |function, line, figures| sites_with(&[(&[(function, line)], figures)]);
    let many = SiteFigures { allocated: Blocks { bytes: 90, count: 9000 }, ..blocks(90, 1, 0) };
    let passes = [
        Pass { sites: one("churns", 1, blocks(2000 * KB, KB, 0)), ..pass("a", 2000 * KB, []) },
        Pass { sites: one("holds", 2, blocks(30 * KB, 30 * KB, 0)), ..pass("b", 30 * KB, []) },
        Pass { sites: one("leaks", 3, blocks(5 * KB, 2 * KB, 5 * KB)), ..pass("c", 5 * KB, []) },
        Pass { sites: one("asks", 4, many), ..pass("d", 90, []) },
    ];
    let report = report_with(passes, |run| run.site_interval = Some(1));
    for (options, expected) in [
        ("sort=order", "holds leaks churns asks"),
        ("sort=allocated", "churns holds leaks asks"),
        ("sort=held-at-end", "leaks churns holds asks"),
        ("sort=requests", "asks churns holds leaks"),
        ("sort=temporary", "churns holds asks leaks"),
        ("cutoff=10%", "holds churns"),
        ("sort=held-at-peak,cutoff=5%", "holds leaks"),
        ("filter=c", "leaks"),
    ] {
        assert_eq!(shown(&report, options), expected, "{options}");
    }
}

#[test]
fn the_reader_chooses_which_crates_to_look_through() {
    let calls = [("hashbrown::grow", 1), ("my_maps::put", 2), ("codegen::lower", 3), ("main", 4)];
    let report = exact(sites(&[(&calls, KB)]));
    assert_eq!(report.sites()[0].function(), "my_maps::put");
    assert_eq!(shown(&report, "look-through=my-maps"), "lower");
    assert_eq!(shown(&report, "look-through=*"), "main");
    assert_eq!(shown(&report, "look-through=*,look-through=!code*"), "lower");
    assert_eq!(shown(&report, "look-through=!hashbrown"), "grow");
    assert_eq!(shown(&exact(sites(&[(&calls[..3], KB)])), "look-through=*"), "grow");
}

#[test]
fn an_arenas_chunks_are_not_blamed_on_a_line() {
    for (inner, name) in [
        (&[("bumpalo::alloc", 1)][..], "a bumpalo"),
        (&[("oxc_allocator::alloc", 1)], "an oxc_allocator"),
        (&[("typed-arena::reserve", 1)], "a typed-arena"),
        (&[("allocator-api2::allocate", 1), ("bump-scope::alloc", 2)], "a bump-scope"),
    ] {
        let calls = |line| [inner, &[("parse", line)]].concat();
        let in_region = SiteFigures { heap: Blocks::default(), ..blocks(KB, 0, 0) };
        let chunk = blocks(4 * KB, 0, 0);
        let stacks = [(&*calls(7), chunk), (&calls(8), chunk), (&calls(9), in_region)];
        let sites = exact(sites_with(&stacks)).sites();
        let lines = Vec::from_iter(sites.iter().map(|site| format!("{site} {}", site.bytes())));
        assert_eq!(lines, [&format!("<chunks of {name} arena> 8192"), "src/lib.rs:9 parse 1024"]);
    }
}

#[test]
fn missing_split_debug_info_is_not_blamed_on_line_tables() {
    let report =
        report_with([Pass { sites: sites(&[(&[("f", 0)], KB)]), ..pass("a", KB, []) }], |run| {
            run.site_interval = Some(1);
            run.notices
                .insert(Notice::Text("Lines are missing because a.dwp was not found.".into()));
        });
    assert!(!report.display(&view("all")).to_string().contains("line tables"));
}

#[test]
fn a_function_is_shown_without_its_modules_if_its_line_is_known() {
    let shown = |line| {
        exact(sites(&[(&[("<ir::Map as ir::a::Put>::put", line)], 8)])).sites()[0].to_string()
    };
    assert_eq!(shown(3), "src/lib.rs:3 <Map as Put>::put");
    assert_eq!(shown(0), "<ir::Map as ir::a::Put>::put");
}

#[test]
#[cfg(feature = "json")]
fn deep_stacks_join_only_if_all_their_frames_agree_and_are_saved_as_one_tree() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut call = || (["even", "odds"][random.usize(..2)], random.u32(1..3));
    // Each ends in four calls that vary. Some of those differ only in the function's name.
    let stacks = [(); 2000].map(|()| [[("inner", 1); 4], [(); 4].map(|()| call())].concat());
    let mut stacks = Vec::from_iter(stacks.iter().map(|calls| (&calls[..], KB)));
    let report = exact(sites(&stacks));
    let json: serde_json::Value = report.to_json().parse().unwrap();
    assert_eq!(json["passes"][0]["sites"].as_array().unwrap().len(), 256);
    assert_eq!(json["calls"].as_array().unwrap().len(), 4 + 16 + 64 + 256 + 4 * 256);
    assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    random.shuffle(&mut stacks);
    assert_eq!(exact(sites(&stacks)).to_json(), report.to_json());
}
