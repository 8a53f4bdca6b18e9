//! `regionscope run`, on this very program. The ignored test `compiler` is what it profiles.
#![cfg(unix)]

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use regionscope::{Heap, ProcessProfile, Report, pass};
use tempfile::TempDir;

#[global_allocator]
static HEAP: Heap = Heap::system();

const MB: usize = 1 << 20;

#[test]
#[ignore = "the other tests run it"]
fn compiler() {
    let Ok(how) = env::var("HOW") else { return };
    let profile = ProcessProfile::from_env().unwrap();
    let compile = pass("compile");
    let mut megabytes = String::new();
    if how == "read" {
        io::stdin().read_to_string(&mut megabytes).unwrap();
    } else if how == "vary" {
        fs::File::options()
            .create(true)
            .append(true)
            .open("turns")
            .unwrap()
            .write_all(b"x")
            .unwrap();
        megabytes = fs::read("turns").unwrap().len().to_string();
    }
    let ir = black_box(Vec::<u8>::with_capacity(megabytes.trim().parse().unwrap_or(40) * MB));
    println!("\ncompiled");
    match &*how {
        "abort" => process::abort(),
        "leak" => loop {
            let _job = black_box(vec![0_u8; MB]);
            black_box(Vec::<u8>::with_capacity(MB / 2).leak());
            thread::sleep(Duration::from_millis(20));
        },
        "wait" => thread::sleep(Duration::from_secs(600)),
        _ => drop((ir, compile, profile)),
    }
    process::exit(how.parse().unwrap_or(0));
}

/// A folder to run in.
struct Lab(TempDir);

struct Outcome {
    status: ExitStatus,
    out: String,
    /// On one line.
    errors: String,
}

impl Lab {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Starts a shell script under `run`. In the script, `$CC` is the compiler.
    fn start(&self, options: &str, how: &str, script: &str) -> Child {
        let compiler = format!(
            "{} compiler --exact --ignored --nocapture",
            env::current_exe().unwrap().display()
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_regionscope"));
        command.arg("run").args(options.split_whitespace()).args(["--", "sh", "-c", script]);
        command.current_dir(&self.0).env("CC", compiler).env("HOW", how).env_remove("REGIONSCOPE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // SAFETY: `signal` may be called after a fork. A background job starts with SIGINT ignored.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
        command.process_group(0).spawn().unwrap()
    }

    fn run(&self, options: &str, how: &str, script: &str) -> Outcome {
        end(self.start(options, how, script))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn report(&self) -> Report {
        Report::load(self.file("out.json")).unwrap()
    }
}

fn end(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let errors =
        Vec::from_iter(str::from_utf8(&output.stderr).unwrap().split_whitespace()).join(" ");
    Outcome { status: output.status, out: String::from_utf8(output.stdout).unwrap(), errors }
}

impl Outcome {
    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.errors.contains(text), "{} does not say {text:?}", self.errors);
        self
    }
}

#[test]
fn it_prints_one_summary_with_lines_and_passes_on_output_and_status() {
    let outcome = Lab::new().run("", "7", "exec $CC");
    assert_eq!((outcome.status.code(), outcome.out.matches("compiled").count()), (Some(7), 1));
    outcome.says("pass compile").says("tests/run.rs:").says("sh ended with the status 7");
    assert_eq!(outcome.errors.matches("pass (kB)").count(), 1);
}

#[test]
fn every_process_is_in_the_report_whether_or_not_they_overlap() {
    let lab = Lab::new();
    let script = "for job in 1 2 3 4; do ($CC; $CC) & done; wait; $CC";
    assert!(lab.run("-o out.json -r sites=off", "0", script).status.success());
    let report = lab.report();
    assert_eq!((report.pass(&["compile"]).unwrap().calls(), report.sites()), (9, Vec::new()));
}

#[test]
fn options_choose_what_is_recorded_and_shown() {
    let lab = Lab::new();
    lab.run("-o out.json --record time,units", "0", "$CC").says("bytes per call");
    assert!(lab.report().pass(&["compile"]).unwrap().time().is_some());
    assert!(lab.run("-o page.html", "0", "$CC").status.success());
    assert!(
        fs::read_to_string(lab.file("page.html"))
            .unwrap()
            .to_lowercase()
            .starts_with("<!doctype html")
    );
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let lab = Lab::new();
    for (options, cause) in [
        ("-o gone/out.json", "its folder does not exist"),
        ("-r save=a.json", "use -o"),
        ("-r sort=colour", "cannot sort by"),
        ("--repeat 0", "zero"),
    ] {
        assert_eq!(lab.run(options, "0", "touch ran").says(cause).status.code(), Some(2));
    }
    assert!(!lab.file("ran").exists());
    assert_eq!(
        lab.run("./missing", "0", "").says("./missing cannot be started").status.code(),
        Some(127)
    );
}

#[test]
fn a_program_without_a_profile_is_told_what_to_add() {
    let lab = Lab::new();
    fs::write(lab.file("out.json"), "an earlier report").unwrap();
    let outcome = lab.run("-o out.json", "0", "true");
    assert_eq!(outcome.says("ProcessProfile::from_env").status.code(), Some(2));
    assert_eq!(fs::read_to_string(lab.file("out.json")).unwrap(), "an earlier report");
}

#[test]
fn a_crash_shows_the_report_and_how_it_ended() {
    let lab = Lab::new();
    let outcome = lab.run("-o out.json --repeat 3", "abort", "ulimit -c 0; exec $CC");
    outcome.says("it aborted").says("was ended by SIGABRT").says("stopped after run 1 of 3");
    assert_eq!((outcome.status.code(), lab.report().is_cut_short()), (Some(134), true));
}

#[test]
fn a_kill_a_termination_and_ctrl_c_leave_a_report() {
    for (signal, name) in
        [(libc::SIGKILL, "SIGKILL"), (libc::SIGTERM, "SIGTERM"), (libc::SIGINT, "SIGINT")]
    {
        let lab = Lab::new();
        let mut run = lab.start("-o out.json", "wait", "echo $$ >pid; exec $CC");
        let mut lines = BufReader::new(run.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "compiled"));
        // The system kills the compiler, CI terminates `run`, and a terminal interrupts the group.
        let target = match signal {
            libc::SIGKILL => fs::read_to_string(lab.file("pid")).unwrap().trim().parse().unwrap(),
            libc::SIGTERM => run.id().cast_signed(),
            _ => -run.id().cast_signed(),
        };
        // SAFETY: the call has no preconditions.
        unsafe { libc::kill(target, signal) };
        let outcome = end(run);
        outcome.says("cut short").says("pass compile").says(&format!("was ended by {name}"));
        let status = outcome.status.signal().map_or(outcome.status.code(), |it| Some(128 + it));
        assert_eq!((status, lab.report().is_cut_short()), (Some(128 + signal), true));
    }
}

#[test]
fn a_driver_that_is_killed_between_compiles_was_cut_short() {
    let lab = Lab::new();
    lab.run("-o out.json", "0", "$CC; kill -9 $$; $CC").says("it received SIGKILL");
    assert!(lab.report().is_cut_short());
}

#[test]
fn each_repeat_gets_the_input_and_only_the_first_has_its_output_shown() {
    let lab = Lab::new();
    let run = lab.start("-o out.json --repeat 3", "read", "tee -a seen | $CC");
    run.stdin.as_ref().unwrap().write_all(b"3\n").unwrap();
    assert_eq!(end(run).out.matches("compiled").count(), 1);
    assert_eq!(fs::read_to_string(lab.file("seen")).unwrap(), "3\n3\n3\n");
    assert_eq!(lab.report().pass(&["compile"]).unwrap().allocated() >> 20, 3);
}

#[test]
fn each_repeat_gets_the_input_so_far_while_the_pipe_stays_open() {
    let lab = Lab::new();
    let mut run =
        lab.start("-o out.json --repeat 3", "read", "timeout 60 head -n 1 | tee -a seen | $CC");
    let mut input = run.stdin.take().unwrap();
    input.write_all(b"3\n").unwrap();
    assert!(end(run).status.success());
    assert_eq!(fs::read_to_string(lab.file("seen")).unwrap(), "3\n3\n3\n");
}

#[test]
fn repeats_save_the_median_run_with_the_noise_that_the_gate_then_allows() {
    let lab = Lab::new();
    // The input stays open, and the command does not wait for it.
    let mut run = lab.start("-o out.json --repeat 5", "vary", "$CC");
    let _input = run.stdin.take();
    assert!(end(run).status.success());
    let old = lab.report();
    assert_eq!(old.pass(&["compile"]).unwrap().allocated() >> 20, 3);
    let fails = |turns_before: &str| {
        fs::write(lab.file("turns"), turns_before).unwrap();
        lab.run("-o out.json --repeat 2", "vary", "$CC");
        old.diff(&lab.report()).exceeds("5%".parse().unwrap())
    };
    assert!(!fails("xxxx") && fails(&"x".repeat(20)));
}

#[test]
fn snapshots_of_a_running_process_show_its_leak_first() {
    let lab = Lab::new();
    let child = lab.start("--snapshots shots --every 0.1", "leak", "exec $CC");
    let started = Instant::now();
    while !lab.file("shots/0003.json").exists() && started.elapsed() < Duration::from_secs(120) {
        thread::sleep(Duration::from_millis(50));
    }
    let reports = [2, 3].map(|number| Report::load(lab.file(&format!("shots/000{number}.json"))));
    // SAFETY: the call has no preconditions.
    unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) };
    end(child);
    let [early, late] = reports.map(Result::unwrap);
    let leak = include_str!("run.rs").lines().position(|line| line.ends_with(".leak());")).unwrap();
    let diff = early.diff(&late).to_string();
    let (before, first) = diff.split_once("tests/run.rs:").unwrap();
    assert!(
        before.contains("newly held") && first.starts_with(&format!("{} ", leak + 1)),
        "{diff}"
    );

    lab.run("--snapshots shots", "0", "exec $CC").says("shots is not empty");
    lab.run("--snapshots new --every 0", "0", "exec $CC").says("above zero");
}
