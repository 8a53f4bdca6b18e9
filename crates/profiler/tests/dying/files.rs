//! The saved file is whole, is this run's, and is no other process's.

use std::hint::black_box;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{fs, mem, thread};

use libc::SIGKILL;
use regionscope_profiler::{ProcessProfile, pass};
use regionscope_report::Report;
use regionscope_report::internal::Cause;

use crate::child::{Ending, Lab, assert_blames_inlining, cause};
use crate::program::{HOLDING_LINE, MB, growing, hold, pause, profile, say};

#[test]
fn kills_at_random_moments_never_leave_a_torn_file_or_an_older_one() {
    let lab = Lab::new(|name| {
        let _profile = profile();
        say("started");
        let _pass = pass(name);
        hold(300 * MB);
        pause();
    });
    let (mut random, mut with_rows) = (fastrand::Rng::with_seed(1), 0);
    for name in (0..200).map(|run| format!("run {run}")) {
        let child = lab.start(&name, "").until("started");
        thread::sleep(Duration::from_micros(random.u64(..8000)));
        child.signal(SIGKILL).end();
        let report = lab.report();
        assert_eq!(cause(&report), Some(Cause::Running));
        let mut passes = report.rows().iter().filter(|row| row.name().starts_with("run"));
        assert!(passes.all(|row| row.name() == name));
        with_rows += usize::from(report.pass(&[&name]).is_some());
    }
    assert!(with_rows > 0 && lab.names().len() <= 3, "{with_rows} {:?}", lab.names());
}

#[test]
fn the_file_has_half_of_the_memory_however_fast_that_rises() {
    let lab = Lab::new(|how| {
        let _profile = profile();
        growing(|| {
            match how {
                "at once" => mem::forget(black_box(Vec::<u8>::with_capacity(120 * MB))),
                _ => thread::scope(|threads| {
                    (0..4).for_each(|_| _ = threads.spawn(|| hold(30 * MB)))
                }),
            }
            // SAFETY: the call has no preconditions.
            unsafe { libc::raise(SIGKILL) };
        });
    });
    for how in ["at once", "on threads"] {
        lab.start(how, "").end();
        assert_blames_inlining(&lab.report(), 60 * MB);
    }
}

#[test]
fn a_stuck_pass_gets_into_the_file_which_is_then_left_alone() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        let _pass = pass("stuck");
        say("started");
        loop {
            drop(black_box(Vec::<u8>::with_capacity(100_000)));
            thread::sleep(Duration::from_millis(1));
        }
    });
    let _child = lab.start("", "").until("started");
    let has_pass =
        |_| (thread::sleep(Duration::from_millis(100)), lab.report().pass(&["stuck"]).is_some()).1;
    assert!((0..600).any(has_pass));
    let stamp = || fs::metadata(lab.file()).map(|file| (file.mtime(), file.mtime_nsec())).unwrap();
    let before = stamp();
    thread::sleep(Duration::from_millis(2200));
    assert_eq!(stamp(), before);
}

#[test]
fn a_path_that_cannot_be_written_is_an_error_at_the_start() {
    let lab = Lab::new(|_| eprint!("{}", ProcessProfile::from_env().unwrap_err()));
    for (path, why) in
        [("/proc/report.json", ""), ("gone/report.json", "does not exist"), (".", "folder")]
    {
        let errors = lab.start("", &format!("on,save={path}")).end().1;
        assert!(errors.contains(path) && errors.contains(why), "{errors}");
    }
}

#[test]
fn a_stream_gets_one_report() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        growing(|| ());
    });
    let errors = lab.start("", "on,save=/dev/stderr").end().1;
    assert_eq!(errors.matches("regionscope-report").count(), 1, "{errors}");
}

fn compiler(megabytes: usize) {
    let _profile = profile();
    let _pass = pass("compile");
    hold(megabytes * MB);
    pause();
}

fn compiled_megabytes(lab: &Lab) -> u64 {
    let mut all = Report::default();
    lab.names().iter().for_each(|name| all.merge(&Report::load(lab.folder.join(name)).unwrap()));
    assert!(!all.is_cut_short());
    all.pass(&["compile"]).unwrap().allocated() >> 20
}

#[test]
fn eight_compilers_with_one_path_lose_nothing() {
    let lab = Lab::new(|megabytes| compiler(megabytes.parse().unwrap()));
    // The second round replaces the path itself, and leaves every other file.
    for round in 1..=2 {
        let replaced =
            if round == 1 { 0 } else { lab.report().pass(&["compile"]).unwrap().allocated() >> 20 };
        let children = Vec::from_iter((1..=8).map(|size| lab.start(&size.to_string(), "")));
        for child in Vec::from_iter(children.into_iter().map(|child| child.until("ready"))) {
            assert_eq!(child.resume().end().0, Ending::Status(0));
        }
        assert_eq!(lab.names().len() as u64, 1 + 7 * round);
        assert_eq!(compiled_megabytes(&lab), 36 * round - replaced);
    }
}

#[test]
fn the_first_process_keeps_the_path_for_as_long_as_the_others_overlap() {
    let lab = Lab::new(|megabytes| compiler(megabytes.parse().unwrap()));
    let [first, second] = ["1", "2"].map(|size| lab.start(size, "").until("ready"));
    first.resume().end();
    lab.start("4", "").resume().end();
    second.resume().end();
    assert_eq!(lab.report().pass(&["compile"]).unwrap().allocated() >> 20, 1);
    assert_eq!(compiled_megabytes(&lab), 7);
}

#[test]
fn saving_to_standard_output_does_not_wait_for_the_programs_lock_on_it() {
    let lab = Lab::new(|_| {
        let _output = std::io::stdout().lock();
        let _profile = profile();
    });
    let mut child = lab.start("", "on,save=/dev/stdout");
    assert_eq!(child.end().0, Ending::Status(0));
    child.until("}");
}

#[test]
fn a_slow_leak_in_one_pass_keeps_the_file_current() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        growing(|| {
            thread::sleep(Duration::from_millis(1500));
            // This is too little to call for a save by itself.
            hold(MB / 4);
            pause();
        });
    });
    let _child = lab.start("", "").until("ready");
    let is_current = |_| {
        thread::sleep(Duration::from_millis(100));
        let held = lab.report().pass(&["optimise", "inline"]).unwrap().held_at_end();
        held >= Some((8 * MB + MB / 4) as u64)
    };
    assert!((0..600).any(is_current));
}

#[test]
fn once_a_save_has_lines_every_later_one_has() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        let _pass = pass("serve");
        hold(MB / 2);
        pause();
        // These saves are called for by a rise, at a level that would not be worth lines at the start.
        hold(16 * MB);
        // SAFETY: the call has no preconditions.
        unsafe { libc::raise(SIGKILL) };
    });
    let child = lab.start("", "sites").until("ready");
    let has_lines = |_| {
        thread::sleep(Duration::from_millis(100));
        !lab.report().sites().is_empty()
    };
    assert!((0..600).any(has_lines));
    child.resume().end();
    let sites = lab.report().sites();
    assert!(sites[0].line() == Some(HOLDING_LINE) && sites[0].bytes() > 7 << 20, "{sites:?}");
}

#[test]
fn a_thread_waits_for_a_save_only_when_the_file_would_have_less_than_half() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        let _pass = pass("grow");
        let take = |bytes| mem::forget(black_box(Vec::<u8>::with_capacity(bytes)));
        take(10 * MB);
        // From now on a save never ends, since nothing reads the pipe that it writes to.
        // SAFETY: the path is a C string.
        while unsafe { libc::mkfifo(c".report.json.tmp".as_ptr(), 0o600) } != 0 {}
        for (bytes, must_wait) in [(8 * MB, false), (8 * MB, true)] {
            let start = std::time::Instant::now();
            take(bytes);
            assert_eq!(start.elapsed() > Duration::from_secs(9), must_wait);
        }
        say("ready");
        thread::sleep(Duration::MAX);
    });
    lab.start("", "").until("ready");
}
