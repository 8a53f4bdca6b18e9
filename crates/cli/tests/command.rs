//! The command, run as users run it. `checks/exports.py` reads its exports back.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regionscope_report::internal::{Figures, Held, Origin, Record, Run, row};
use regionscope_report::{Report, RowKind, Section, Sort, Threshold, View};

fn report(passes: &[(&str, u64)]) -> Report {
    let pass = |&(name, bytes): &(&str, u64)| {
        let mut figures = Figures { calls: 1, ..Figures::default() };
        figures.regions.self_allocated = bytes;
        row(RowKind::Pass, name.into(), 0, figures, Vec::new())
    };
    Record { rows: passes.iter().map(pass).collect(), ..Record::default() }.finish()
}

fn old() -> Report {
    report(&[("größe", 1000), ("opt/dce", 200_000), ("opt/fold", 300_000)])
}

/// A folder with `old.json` and `new.json`, where one pass has grown by 10%.
struct Folder(PathBuf);

/// The exit status, standard output and standard error.
type Outcome = (i32, String, String);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("command").join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        old().save(path.join("old.json")).unwrap();
        let new = report(&[("größe", 1000), ("opt/dce", 220_000), ("opt/fold", 299_000)]);
        new.save(path.join("new.json")).unwrap();
        Self(path)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regionscope"));
        command.args(args.split(' ')).current_dir(&self.0).env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn pipe(&self, args: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    fn run(&self, args: &str) -> Outcome {
        self.pipe(args, "")
    }

    #[track_caller]
    fn check_error(&self, args: &str, cause: &str) {
        let (status, out, err) = self.run(args);
        assert_eq!((status, out.as_str()), (2, ""), "{err}");
        assert!(err.contains(cause), "{err:?} does not say {cause:?}");
    }
}

fn success(out: impl ToString) -> Outcome {
    (0, out.to_string(), String::new())
}

#[test]
fn show_prints_what_the_library_does() {
    let folder = Folder::new("show");
    assert_eq!(folder.run("show old.json"), success(old()));
    let view = View::new().sections([Section::Flat, Section::Omr]).filter("opt/*");
    let view = view.sort(Sort::Allocated).cutoff(Threshold::Percent(50.0));
    let shown =
        folder.run("show old.json -v omr,flat --filter opt/* --sort allocated --cutoff 50%");
    assert_eq!(shown, success(old().display(&view)));
}

#[test]
fn a_report_reads_the_same_after_an_editor_or_powershell() {
    let folder = Folder::new("encodings");
    let text = format!("\u{feff}{}", old().to_json().replace('\n', "\r\n").replace("\\u00f6", "ö"));
    let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in [text.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(folder.pipe("show -", bytes), success(old()));
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let folder = Folder::new("bad");
    let json = old().to_json();
    for (bytes, cause) in [
        (&json.as_bytes()[..99], "truncated"),
        (b"{\"name\":\"gr\xf6\"}", "not valid UTF-8 text"),
        (b"\xff\xfe{\0\"", "not valid UTF-16LE text"),
        (b"{}", "not a regionscope report"),
        (
            json.replacen("\"depth\":0", "\"depth\":1", 1).as_bytes(),
            "the report contradicts itself",
        ),
    ] {
        fs::write(folder.0.join("bad.json"), bytes).unwrap();
        folder.check_error("diff old.json bad.json", &format!("regionscope: bad.json: {cause}"));
    }
    File::create(folder.0.join("bad.json")).unwrap().set_len((512 << 20) + 1).unwrap();
    folder.check_error("show bad.json", "bad.json: not valid JSON: expected value at line 1");
    fs::remove_file(folder.0.join("bad.json")).unwrap();
    folder.check_error("show bad.json", "bad.json: ");
}

#[test]
fn bad_arguments_say_what_would_do() {
    let folder = Folder::new("arguments");
    folder.check_error("show old.json -v typse", "types-by-pass");
    folder.check_error("show old.json --sort size", "use one of order, name");
    folder.check_error("diff old.json new.json --fail-above lots", "like 5% or a size like 64kB");
    folder.check_error("diff - -", "standard input can be read only once");
    folder.check_error("export old.json -f html --table types", "--table needs --format csv");
    folder.check_error("export new.json -f csv --baseline old.json", "needs --format html");
    folder.check_error("export new.json -f html --baseline none.json", "none.json");
    folder.check_error("export - -f html --baseline -", "standard input can be read only once");
    folder.check_error(
        "export new.json -f html --baseline old.json -o old.json",
        "old.json: would overwrite",
    );
    folder.check_error(
        "export old.json -f folded --figure held-at-peak",
        "does not have that figure",
    );
    folder.check_error("export old.json -f trace", "old.json: has no timeline");
    folder.check_error("export old.json -f csv -o ./old.json", "would overwrite the report");
    folder.check_error("export old.json -f csv -o no/such.csv", "cannot write no/such.csv");
}

#[test]
fn the_gate_exits_1_only_past_every_limit() {
    let folder = Folder::new("gate");
    let status = |limits| folder.run(&format!("diff old.json new.json{limits}")).0;
    assert_eq!(status(""), 0);
    assert_eq!(status(" --fail-above 10%"), 0);
    assert_eq!(status(" --fail-above 19kB"), 1);
    assert_eq!(status(" --fail-above 5% --fail-above 64kB"), 0);
    assert_eq!(folder.run("diff new.json old.json --fail-above 5%").0, 0);
    assert_eq!(status(" --fail-above 5% --filter opt/fold"), 0);
    assert_eq!(status(" --fail-above 5% --figures peak,retained"), 0);
    folder.check_error("diff old.json new.json --figures size", "use one of allocated, peak");
    let (status, out, err) = folder.run("diff old.json new.json --fail-above 5%");
    let verdict = "The gate fails: 1 row grew by more than 5%.
opt/dce: allocated grew by 19.5 kB (10.0%) to 214.8 kB.
";
    assert!(status == 1 && out.starts_with(verdict), "{out}");
    assert_eq!(err.replace("regionscope: ", ""), verdict);
}

#[test]
fn markdown_puts_failures_first_and_keeps_names_as_text() {
    let new = report(&[("größe", 1000), ("opt/dce", 200_000), ("opt/fold", 0), ("`a|@b`", 8)]);
    let args = "diff old.json - --markdown --fail-above 0%";
    let (status, out, _) = Folder::new("markdown").pipe(args, new.to_json());
    let expected = r"### Memory by pass

**The gate fails: 1 row grew by more than 0%.**

- `` `a|@b` ``: allocated grew by 8 bytes to 8 bytes.

| pass (bytes) | allocated | change | % | peak | change | % |  |
|:--|--:|--:|--:|--:|--:|--:|:--|
| `` `a\|@b` `` | 8 | +8 |  | 0 |  |  | **appeared, over the limit** |
| `opt/fold` | 0 | -300000 | -100.0% | 0 |  |  | shrank |
| **total** | 201008 | -299992 | -59.9% | 0 |  |  |  |

Passes are compared by name, and only their peaks include nested passes.
";
    assert_eq!((status, out.as_str()), (1, expected));
}

#[test]
fn merge_may_add_to_an_input_and_leaves_it_alone_on_error() {
    let folder = Folder::new("merge");
    let saved = || Report::from_json(&fs::read_to_string(folder.0.join("old.json")).unwrap());
    folder.check_error("merge old.json new.json missing.json -o old.json", "missing.json: ");
    assert_eq!(saved(), Ok(old()));
    assert_eq!(folder.pipe("merge old.json - new.json -o old.json", old().to_json()), success(""));
    assert_eq!(saved().unwrap().pass(&["opt/dce"]).unwrap().allocated(), 620_000);
}

#[test]
fn names_stay_text_in_exports() {
    let folder = Folder::new("names");
    let names = ["# a", "'=1", "007", "=1", "a,\"b\"", "a;b", "round 2", "x_[k]", "z</script><!--"];
    let json = report(&names.map(|name| (name, 8))).to_json();
    let folded = r##""# a" 8
'=1 8
007 8
=1 8
a,"b" 8
"a\u{3b}b" 8
"round 2" 8
"x_[k]" 8
z</script><!-- 8
"##;
    assert_eq!(folder.pipe("export - -f folded", &json), success(folded));
    let csv = folder.pipe("export - -f csv --table passes", &json).1;
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_records();
    let cells: Vec<_> = rows.take(5).map(|row| row.unwrap()[2].to_owned()).collect();
    assert_eq!(cells, ["'# a", "''=1", "'007", "'=1", "a,\"b\""]);
    let html = folder.pipe("export - -f html", &json).1;
    assert_eq!((html.matches("</script").count(), html.matches("<!--").count()), (2, 0));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_gates_status() {
    let folder = Folder::new("pipe");
    let run = |args| {
        let closed = io::pipe().unwrap().1;
        folder.command(args).stdout(closed).output().unwrap()
    };
    for args in ["show old.json", "merge old.json", "export old.json -f html"] {
        let output = run(args);
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{args}");
    }
    assert_eq!(run("diff old.json new.json --fail-above 5%").status.code(), Some(1));
}

#[test]
fn growth_is_red_where_colour_is_wanted() {
    let mut command = Folder::new("colour").command("diff old.json new.json");
    let output = command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\x1b[31mopt/dce") && text.contains("\x1b[32mopt/fold"), "{text}");
}

#[cfg(unix)]
#[test]
fn output_to_a_redirected_descriptor_keeps_the_rest_of_a_scripts_output() {
    let folder = Folder::new("descriptors");
    let (_, merged, _) = folder.run("merge old.json new.json");
    for (path, number, redirect) in
        [("/dev/stdout", 1, ">"), ("/dev/stderr", 2, ">"), ("/dev/fd/3", 3, ">>")]
    {
        let script = format!(
            "{{ echo before >&{number}; \"$0\" merge old.json new.json -o {path}; echo after >&{number}; }} \
             {number}{redirect} log{number}"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_regionscope")]).current_dir(&folder.0);
        assert!(shell.status().unwrap().success());
        let log = fs::read_to_string(folder.0.join(format!("log{number}"))).unwrap();
        assert_eq!(log, format!("before\n{merged}after\n"), "{path}");
    }
}

/// A report with the heap, a quadratic pass, sites and a timeline.
const WHOLE: &str = include_str!("../../report/tests/report/version-2.json");

#[test]
fn many_small_new_passes_fail_the_gate_together() {
    let names = Vec::from_iter((0..100).map(|n| n.to_string()));
    let mut new = report(&Vec::from_iter(names.iter().map(|name| (name.as_str(), 1000))));
    new.merge(&old());
    let args = "diff old.json - --fail-above 5% --fail-above 4kB";
    let (status, _, err) = Folder::new("total").pipe(args, new.to_json());
    assert_eq!(status, 1);
    assert!(err.contains("5% and 4 kB.\nregionscope: total: allocated grew by 97.7 kB"), "{err}");
}

#[test]
fn a_gate_with_nothing_to_measure_is_an_error() {
    let folder = Folder::new("nothing");
    Report::default().save(folder.0.join("empty.json")).unwrap();
    fs::write(folder.0.join("whole.json"), WHOLE).unwrap();
    folder.check_error("diff old.json empty.json --fail-above 5%", "no rows. Was profiling off?");
    folder.check_error("diff whole.json old.json --fail-above 5%", "no heap figures");
    folder.check_error("diff old.json new.json --fail-exponent-above 0.3", "no growth exponents");
}

#[test]
fn the_gate_fails_on_an_exponent_that_rose() {
    let folder = Folder::new("exponent");
    for power in [1, 2] {
        let mut figures = Figures::default();
        [16, 64, 256].into_iter().for_each(|n: u64| {
            _ = figures.growth.record_if_room("f", n, [n.pow(power), 0], |_| true)
        });
        let report = Record {
            rows: vec![row(RowKind::Pass, "a".into(), 0, figures, Vec::new())],
            ..Record::default()
        }
        .finish();
        report.save(folder.0.join(format!("{power}.json"))).unwrap();
    }
    let (status, out, err) = folder.run("diff 1.json 2.json --fail-exponent-above 0.3");
    assert!(
        status == 1
            && out.contains("2.00    1.00  rose")
            && err.contains("a: its growth exponent rose"),
        "{out}{err}"
    );
    assert_eq!(folder.run("diff 1.json 2.json --fail-exponent-above 1").0, 0);
    assert_eq!(folder.run("diff 2.json 1.json --fail-exponent-above 0").0, 0);
}

#[test]
fn diff_and_merge_warn_of_another_pointer_width() {
    let folder = Folder::new("width");
    let other = old().to_json().replace(&format!("width\":{}", usize::BITS), "width\":16");
    assert!(folder.pipe("diff old.json -", &other).1.contains("different pointer widths"));
    assert!(folder.pipe("merge old.json -", &other).2.contains("different pointer widths"));
}

#[test]
fn exports_have_the_heap_sites_and_growth() {
    let folder = Folder::new("whole");
    let export = |args| folder.pipe(&format!("export - -f {args}"), WHOLE).1;
    let passes = "compile;parse 61440\ncompile;parse;<heap> 20480\ncompile;regalloc;<heap> 344064\n<outside>;<heap> 4096\n";
    assert_eq!(export("folded"), passes);
    let stacks = "\
compile;parse 2048
compile;parse;src/lib.rs:12 lex 79872
compile;regalloc;src/lib.rs:40 build_graph;src/lib.rs:7 push 307200
compile;regalloc;src/lib.rs:90 spill;src/lib.rs:7 push 36864
<outside> 4096
";
    assert_eq!(export("folded --sites"), stacks);
    let csv = export("csv");
    let lines = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
    let lines: Vec<HashMap<String, String>> = lines.map(Result::unwrap).collect();
    let cells = |table: &str, column: &str| {
        let cells = lines.iter().filter(|line| line["table"] == table).map(|line| &*line[column]);
        Vec::from_iter(cells).join(" ")
    };
    assert_eq!(cells("passes", "heap_allocated"), "364544 20480 344064 4096");
    assert_eq!(cells("units", "allocated"), "262144");
    assert_eq!(cells("sites", "bytes"), "79872 2048 344064");
    assert_eq!(cells("growth", "exponent"), "1.00 1.00 1.00 2.00 2.00 2.00");
    assert_eq!(cells("process", "bytes"), "348160 86016 307200 409600 ");
    assert!(export("trace").contains(r#"{"args":{"bytes":286720},"name":"heap live""#));
}

/// The same compilation with holders.
const HELD: &str = include_str!("../../report/tests/report/version-3.json");

#[test]
fn exports_have_the_held_figures() {
    let folder = Folder::new("held");
    let export = |args| folder.pipe(&format!("export - -f {args}"), HELD).1;
    assert_eq!(export("folded --figure held-at-end"), "compile;parse 81920\n<outside> 4096\n");
    let stacks = "\
compile;parse 2048
compile;parse;src/lib.rs:12 lex 79872
compile;regalloc;src/lib.rs:40 build_graph;src/lib.rs:7 push 245760
compile;regalloc;src/lib.rs:90 spill;src/lib.rs:7 push 16384
<outside> 4096
";
    assert_eq!(export("folded --sites --figure held-at-peak"), stacks);
    let sites = "\
table,path,file,line,function,bytes,requests,held_at_peak,held_at_end,temporary,sampled_every,callers
sites,compile > parse,src/lib.rs,12,lex,79872,78,79872,79872,0,2048,
";
    assert!(export("csv --table sites").starts_with(sites));
    assert!(
        export("csv --table passes")
            .contains("compile,compile,0,1,425984,0,81920,344064,344064,81920,")
    );
    assert!(export("csv --table process").contains("process,profiler,16384,"));
    assert!(export("trace").contains(r#"{"args":{"bytes":348160},"name":"live on all threads""#));
}

#[test]
fn every_output_looks_through_the_crates_that_it_is_given() {
    let folder = Folder::new("look-through");
    let json = HELD.replace(r#""line":7"#, r#""line":7,"package":"vectors""#);
    for args in ["show - -v sites", "export - -f csv --table sites", "export - -f folded --sites"] {
        assert!(folder.pipe(args, &json).1.contains("push"), "{args}");
        let out = folder.pipe(&format!("{args} --look-through maps,vec*"), &json).1;
        assert!(out.contains("build_graph") && !out.contains("push"), "{args}");
    }
}

/// `checks/exports.py` reads the figures back with pprof itself.
#[test]
fn a_pprof_profile_is_gzipped_and_has_only_the_values_that_were_recorded() {
    let folder = Folder::new("pprof");
    for (json, has_holders) in [(HELD, true), (WHOLE, false)] {
        assert_eq!(folder.pipe("export - -f pprof -o out.pb.gz", json), success(""));
        let (file, mut bytes) = (File::open(folder.0.join("out.pb.gz")).unwrap(), Vec::new());
        flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(["alloc_space", "pass regalloc", "build_graph"].iter().all(|it| text.contains(it)));
        assert_eq!(text.contains("inuse_space"), has_holders);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_is_too_large_for_the_memory_is_an_error() {
    let folder = Folder::new("too-large");
    let rows = (0..200_000).map(|at| format!(r#"{{"depth":0,"name":"{at}","order":0}}"#));
    let rows = Vec::from_iter(rows).join(",");
    let json = format!(r#"{{"format":"regionscope-report","version":4,"passes":[{rows}]}}"#);
    fs::write(folder.0.join("large.json"), json).unwrap();
    let script =
        ["-c", "ulimit -v 100000; exec \"$0\" show large.json", env!("CARGO_BIN_EXE_regionscope")];
    let output = Command::new("sh").args(script).current_dir(&folder.0).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{errors}");
    assert!(errors.contains("too large for the memory at hand"), "{errors}");
}

#[test]
fn merge_joins_the_parts_of_a_run_wherever_they_are_among_its_inputs() {
    let folder = Folder::new("parts");
    for (name, id, sequence) in [("a", 1, 0), ("b", 2, 0), ("c", 1, 1)] {
        let figures =
            Figures { self_held: Some(Held { at_peak: 5, at_end: 5 }), ..Figures::default() };
        let rows = vec![row(RowKind::Pass, "cache".into(), 0, figures, Vec::new())];
        let run = Run { origin: Some(Origin { id, sequence }), ..Run::default() };
        Record { rows, run, ..Record::default() }.finish().save(folder.0.join(name)).unwrap();
    }
    let (_, out, errors) = folder.run("merge a b c");
    assert_eq!((Report::from_json(&out).unwrap().total().held_at_end(), &*errors), (Some(10), ""));
}
