//! Each way to die leaves a report, and the status that it would have had.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{fs, mem, process, thread};

use libc::{SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGTERM};
use regionscope_profiler::pass;
use regionscope_region::Region;
use regionscope_report::Site;
use regionscope_report::internal::{Cause, run};

use crate::child::{Child, Ending, Lab, assert_blames_inlining, cause};
use crate::program::{
    HOLDING_LINE, IS_HEAP_LOCKED, IS_HEAP_SLOW, MB, growing, hold, lock_heap_between_saves, pause,
    profile, set_limit,
};

/// A lab whose program does `last` while it is [`growing`]. It is a macro so that the closure is in
/// the test.
macro_rules! dying {
    ($last:expr) => {
        Lab::new(|argument| {
            let _profile = profile();
            growing(|| ($last as fn(&str))(argument));
        })
    };
}

/// Checks the status, and that one report was printed and saved. Returns the standard error.
#[track_caller]
fn assert_reported(lab: &Lab, mut child: Child, ending: Ending, why: Cause) -> String {
    let (found, errors) = child.end();
    assert_eq!((found, cause(&lab.report())), (ending, Some(why)), "{errors}");
    assert_blames_inlining(&lab.report(), 8 * MB);
    assert_eq!(errors.matches("was cut short").count(), 1, "{errors}");
    assert!(errors.contains("optimise > inline") && errors.contains("huge_function"), "{errors}");
    assert_eq!(lab.names(), ["report.json"]);
    errors
}

fn signal(name: &str) -> Cause {
    Cause::Signal { name: name.into() }
}

fn has_holding_line(lab: &Lab) -> bool {
    let sites = lab.report().sites();
    let largest = sites.iter().max_by_key(|site| site.held_at_end());
    largest.is_some_and(|site| site.line() == Some(HOLDING_LINE))
}

#[test]
fn a_signal_ends_the_process_after_its_report() {
    let lab = dying!(|_| pause());
    for (number, name) in [
        (SIGINT, "SIGINT"),
        (SIGTERM, "SIGTERM"),
        (SIGHUP, "SIGHUP"),
        (libc::SIGQUIT, "SIGQUIT"),
        (libc::SIGXCPU, "SIGXCPU"),
    ] {
        // `timeout` sends its signal twice.
        let child = lab.start("", "").until("ready").signal(number).signal(number);
        assert_reported(&lab, child, Ending::Signal(number), signal(name));
    }
}

#[test]
fn a_signal_in_the_middle_of_a_scope_loses_nothing() {
    let lab = dying!(|_| {
        crate::program::say("ready");
        loop {
            let _pass = pass("busy");
            drop(black_box(Vec::<u8>::with_capacity(100_000)));
        }
    });
    for _ in 0..10 {
        let (ending, errors) = lab.start("", "").until("ready").signal(SIGTERM).end();
        assert_eq!(
            (ending, cause(&lab.report())),
            (Ending::Signal(SIGTERM), Some(signal("SIGTERM")))
        );
        assert!(errors.contains("huge_function"), "{errors}");
    }
}

#[test]
fn a_signal_while_the_heap_is_locked_still_gives_lines() {
    let lab = dying!(|_| {
        IS_HEAP_LOCKED.store(true, SeqCst);
        // The thread unlocks the heap only once the handler has returned.
        // SAFETY: all zeros are a valid set, and both sets are readable.
        unsafe {
            let (none, mut only) = (mem::zeroed(), mem::zeroed());
            libc::sigaddset(&mut only, SIGTERM);
            libc::pthread_sigmask(libc::SIG_BLOCK, &only, std::ptr::null_mut());
            crate::program::say("ready");
            libc::sigsuspend(&none);
        }
        IS_HEAP_LOCKED.store(false, SeqCst);
        thread::sleep(Duration::MAX);
    });
    let child = lab.start("", "sites").until("ready").signal_threads(usize::MAX, SIGTERM);
    assert_reported(&lab, child, Ending::Signal(SIGTERM), signal("SIGTERM"));
    assert!(has_holding_line(&lab));
}

#[test]
fn an_abort_or_an_overflow_while_the_heap_is_locked_still_gives_lines() {
    fn descend() -> u8 {
        if black_box(true) { black_box([descend(); 100])[0] } else { 0 }
    }
    let lab = dying!(|how| {
        lock_heap_between_saves();
        if how == "abort" { process::abort() } else { _ = descend() }
    });
    for how in ["abort", "overflow"] {
        assert_reported(&lab, lab.start(how, "sites"), Ending::Signal(SIGABRT), Cause::Abort);
        assert!(!lab.report().sites().is_empty());
    }
}

#[test]
fn an_abort_waits_for_a_report_that_is_slow_but_not_stuck() {
    let lab = dying!(|_| {
        thread::spawn(|| {
            IS_HEAP_SLOW.store(true, SeqCst);
            thread::sleep(Duration::from_secs(13));
            IS_HEAP_SLOW.store(false, SeqCst);
        });
        while !IS_HEAP_SLOW.load(SeqCst) {
            thread::yield_now();
        }
        process::abort()
    });
    assert_reported(&lab, lab.start("", "sites"), Ending::Signal(SIGABRT), Cause::Abort);
}

#[test]
fn an_abort_on_any_thread_is_reported() {
    let lab = dying!(|thread| match thread {
        "main" => process::abort(),
        _ => _ = thread::spawn(|| process::abort()).join(),
    });
    for thread in ["main", "worker"] {
        assert_reported(&lab, lab.start(thread, ""), Ending::Signal(SIGABRT), Cause::Abort);
    }
}

#[test]
fn a_stack_overflow_is_reported_whatever_each_level_does() {
    fn descend(work: &str) -> usize {
        let _pass = (work == "pass").then(|| pass("inline"));
        let token = black_box(vec![0u8; work.parse().unwrap_or(0)]);
        if black_box(true) { descend(work) + token.len() } else { 0 }
    }
    let lab = dying!(|argument| {
        let (work, stack) = argument.split_once(' ').unwrap();
        let thread = thread::Builder::new().stack_size(stack.parse().unwrap());
        thread::scope(|all| _ = thread.spawn_scoped(all, || descend(work)).unwrap().join());
    });
    for (work, options) in [("none", ""), ("pass", ""), ("9000", ""), ("9000", "sites")] {
        for stack in [200_000, 250_000, 300_000] {
            let (ending, errors) = lab.start(&format!("{work} {stack}"), options).end();
            assert_eq!(
                (ending, cause(&lab.report())),
                (Ending::Signal(SIGABRT), Some(Cause::Abort))
            );
            assert!(errors.contains("overflowed") && errors.contains("huge_function"), "{errors}");
            assert!(!errors.contains("stopped inside the profiler"), "{work}: {errors}");
        }
    }
}

#[test]
fn a_signal_that_the_program_raises_lets_it_go_no_further() {
    // SAFETY: neither call has preconditions.
    let lab = dying!(|_| unsafe {
        libc::raise(SIGTERM);
        libc::_exit(0)
    });
    assert_reported(&lab, lab.start("", ""), Ending::Signal(SIGTERM), signal("SIGTERM"));
}

#[test]
fn a_signal_takes_effect_though_nothing_reads_standard_error() {
    let lab = Lab::new(|_| {
        let (_reader, writer) = std::io::pipe().unwrap();
        let writer = std::os::fd::AsRawFd::as_raw_fd(&writer);
        // SAFETY: the pipe is open, and the bytes are readable. They fill it.
        unsafe {
            let size = libc::fcntl(writer, libc::F_GETPIPE_SZ) as usize;
            libc::write(writer, vec![0u8; size].as_ptr().cast(), size);
            libc::dup2(writer, libc::STDERR_FILENO);
        }
        let _profile = profile();
        growing(pause);
    });
    assert_eq!(lab.start("", "").until("ready").signal(SIGTERM).end().0, Ending::Signal(SIGTERM));
    assert_eq!(cause(&lab.report()), Some(signal("SIGTERM")));
}

#[test]
fn the_spans_that_were_open_at_a_death_end_together() {
    let lab = dying!(|_| process::abort());
    lab.start("", "timeline").end();
    let report = lab.report();
    let spans = report.tracks().iter().flat_map(|track| &track.spans);
    let mut ends = Vec::from_iter(spans.map(|span| span.start_nanos + span.nanos));
    ends.sort();
    // Only `parse` has ended before.
    assert!(ends.len() >= 3 && ends[1] == ends[ends.len() - 1], "{ends:?}");
}

#[test]
fn a_panic_that_aborts_is_reported_after_the_programs_hook() {
    extern "C" fn cannot_unwind() {
        panic!();
    }
    let lab = dying!(|_| {
        std::panic::set_hook(Box::new(|_| eprintln!("the hook ran")));
        cannot_unwind();
    });
    let errors = assert_reported(&lab, lab.start("", ""), Ending::Signal(SIGABRT), Cause::Panic);
    assert!(errors.starts_with("the hook ran"), "{errors}");
}

#[test]
fn a_panic_that_unwinds_marks_the_report() {
    let lab = dying!(|_| panic!());
    assert_eq!(lab.start("", "").end().0, Ending::Status(101));
    assert_eq!(cause(&lab.report()), Some(Cause::Panic));
}

#[test]
fn a_refused_request_is_named() {
    let lab = dying!(|_| drop(black_box(Vec::<u8>::with_capacity(1 << 50))));
    assert_reported(
        &lab,
        lab.start("", ""),
        Ending::Signal(SIGABRT),
        Cause::Refused { size: 1 << 50 },
    );
}

#[test]
fn a_backtraces_memory_is_not_blamed_on_the_line_that_asked_for_it() {
    let lab = dying!(|_| _ = black_box(std::backtrace::Backtrace::force_capture().to_string()));
    lab.start("", "sites").end();
    let sites = lab.report().sites();
    let bytes = |is_meant: fn(&Site) -> bool| {
        sites.iter().filter(|it| is_meant(it)).map(Site::bytes).sum::<u64>()
    };
    assert!(bytes(|site| site.function() == "std::backtrace") > 1 << 20);
    assert!(bytes(|site| site.file().is_some_and(|file| file.ends_with("deaths.rs"))) < 1 << 18);
}

#[test]
fn a_full_heap_is_reported_with_lines() {
    let lab = Lab::new(|blocks| {
        let size = fs::read_to_string("/proc/self/statm").unwrap();
        let pages: usize = size.split(' ').next().unwrap().parse().unwrap();
        set_limit(libc::RLIMIT_AS, pages * 4096 + 200 * MB);
        let _profile = profile();
        growing(|| match blocks {
            "large" => hold(usize::MAX),
            _ => loop {
                mem::forget(black_box(Vec::<u8>::with_capacity(200)));
            },
        });
    });
    let why = Cause::Refused { size: 1 << 14 };
    assert_reported(&lab, lab.start("large", "sites"), Ending::Signal(SIGABRT), why);
    assert!(has_holding_line(&lab));
    // A small request is known by its size only if it was sampled.
    let (ending, errors) = lab.start("small", "").end();
    assert_eq!(ending, Ending::Signal(SIGABRT));
    assert!(errors.contains("no address space left") || errors.contains("refused"), "{errors}");
    assert_blames_inlining(&lab.report(), 30 * MB);
}

#[test]
fn the_limit_stops_a_pass_that_creeps_up_on_it() {
    let lab = dying!(|kind| match kind {
        "heap" => hold(100 * MB),
        size => {
            let (region, size) = (Region::new(), size.parse().unwrap());
            black_box(region.alloc([0u8; 20_000]));
            (0..6400).for_each(|_| _ = black_box(region.alloc_slice_fill_copy(size, 0u8)));
        }
    });
    for (kind, request) in [("heap", 1 << 14), ("16384", 1 << 14), ("8000", 8000)] {
        let why = Cause::Limit { limit: 20 << 20, request };
        assert_reported(&lab, lab.start(kind, "limit=20MB"), Ending::Status(1), why);
        let live = lab.report().process_live().unwrap();
        assert!(live.abs_diff(20 << 20) < 100_000, "{live}");
    }
}

#[test]
fn the_limit_stops_one_large_request_before_it_is_made() {
    let lab = dying!(|kind| match kind {
        "new" => drop(black_box(vec![0u8; 1 << 50])),
        "grown" => black_box(vec![0u8]).reserve_exact((1 << 50) - 1),
        _ => _ = black_box(Region::new().alloc_layout(std::alloc::Layout::new::<[u8; 1 << 50]>())),
    });
    for kind in ["new", "grown", "region"] {
        let why = Cause::Limit { limit: 20 << 20, request: 1 << 50 };
        assert_reported(&lab, lab.start(kind, "limit=20MB"), Ending::Status(1), why);
        assert!(lab.report().process_peak().unwrap() < 10 << 20);
    }
}

#[test]
fn a_run_that_stays_under_the_limit_finishes() {
    let lab = dying!(|_| (0..10).for_each(|_| black_box(vec![0u8; 9 * MB]).reserve_exact(MB)));
    assert_eq!(lab.start("", "limit=20MB").end().0, Ending::Status(0));
    assert_eq!(cause(&lab.report()), None);
}

/// A new memory cgroup inside this process's own, if the machine allows that.
fn new_cgroup(limit: usize) -> Option<impl std::ops::Deref<Target = String>> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = |kind| memberships.lines().find_map(|line| Some(line.split_once(kind)?.1));
    let (parent, limit_file) = match own(":memory:") {
        Some(group) => (format!("memory{group}"), "memory.limit_in_bytes"),
        None => (own("0::")?.to_owned(), "memory.max"),
    };
    let folder = format!("/sys/fs/cgroup/{parent}/regionscope-test-{}", process::id());
    fs::create_dir(&folder).ok()?;
    let folder = scopeguard::guard(folder, |folder| _ = fs::remove_dir(folder));
    let mut file =
        fs::File::options().write(true).open(format!("{}/{limit_file}", *folder)).ok()?;
    std::io::Write::write_all(&mut file, limit.to_string().as_bytes()).ok()?;
    Some(folder)
}

#[test]
fn a_kill_by_the_kernel_leaves_a_file_with_half_of_the_memory() {
    const LIMIT: usize = 100 * MB;
    let lab = dying!(|_| {
        pause();
        (0..LIMIT / MB).for_each(|_| mem::forget(black_box(vec![1u8; MB])));
        // With no cgroup, or with swap, the kernel has not come by itself.
        // SAFETY: the call has no preconditions.
        unsafe { libc::raise(SIGKILL) };
    });
    let (cgroup, child) = (new_cgroup(LIMIT), lab.start("", "sites").until("ready"));
    let join = |folder: &String| {
        fs::write(format!("{folder}/cgroup.procs"), child.process.id().to_string())
    };
    let is_in_cgroup = cgroup.as_deref().is_some_and(|folder| join(folder).is_ok());
    assert_eq!(child.resume().end().0, Ending::Signal(SIGKILL));
    let report = lab.report();
    assert_eq!(cause(&report), Some(Cause::Running));
    assert_blames_inlining(&report, LIMIT * 45 / 100);
    assert!(report.sites()[0].file().unwrap().ends_with("deaths.rs"));
    if is_in_cgroup {
        let cgroup = run(&report).footprint.cgroup.unwrap();
        assert!(cgroup.limit == LIMIT as u64 && cgroup.most_used > cgroup.limit / 2, "{cgroup:?}");
    }
}

#[test]
fn a_kill_with_no_file_leaves_a_line_for_each_doubling() {
    let lab = dying!(|_| {
        (0..700).for_each(|_| mem::forget(black_box(Vec::<u8>::with_capacity(MB))));
        pause();
    });
    let errors = lab.start("", "on").until("ready").signal(SIGKILL).end().1;
    assert_eq!(errors.lines().count(), 3, "{errors}");
    for (line, level) in errors.lines().zip([128, 256, 512]) {
        let live: u32 = line["regionscope: ".len()..][..3].parse().unwrap();
        assert!((level..level * 14 / 10).contains(&live), "{line}");
        let parts = ["in optimise > inline", "huge_function", "held by optimise > inline"];
        assert!(parts.iter().all(|part| line.contains(part)), "{line}");
    }
}

#[test]
fn the_limit_ends_with_the_last_report() {
    extern "C" fn take_too_much() {
        hold(40 * MB);
    }
    let lab = Lab::new(|_| {
        // SAFETY: the hook may run at any exit. It is older than the profile's, and so runs after it.
        unsafe { libc::atexit(take_too_much) };
        std::mem::forget(profile());
    });
    assert_eq!(lab.start("", "limit=20MB").end().0, Ending::Status(0));
    assert_eq!(cause(&lab.report()), None);
}
