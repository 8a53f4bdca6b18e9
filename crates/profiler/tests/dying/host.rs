//! The program behaves as it would without a profile.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{fs, io, mem, process, ptr, thread};

use libc::{SIGINT, SIGTERM};
use regionscope_profiler::{PassLayer, ProcessProfile, ProfileOptions, pass};
use regionscope_region::Region;
use regionscope_report::internal::Cause;
use regionscope_tally::lock::Lock;
use tracing_subscriber::layer::SubscriberExt;

use crate::child::{Ending, Lab, assert_blames_inlining, cause};
use crate::program::{
    INTERRUPTED_CALL, IS_HEAP_LOCKED, MB, growing, hold, lock_heap_between_saves, pause, profile,
    say, set_handler,
};

/// The number of threads, and the set of signals that have handlers.
fn installed() -> Vec<String> {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let is_wanted =
        |line: &&str| ["Threads", "SigCgt", "SigBlk"].iter().any(|it| line.starts_with(it));
    status.lines().filter(is_wanted).map(String::from).collect()
}

#[test]
fn only_a_profile_that_prints_or_saves_installs_anything_and_it_leaves_nothing() {
    let lab = Lab::new(|_| {
        // The C library installs handlers of its own with its first thread.
        let threads = installed().remove(0);
        // The kernel still counts a thread for a moment after it has been joined.
        let installed_without_new_threads = || {
            let is_gone =
                |_| (thread::sleep(Duration::from_millis(5)), installed()[0] == threads).1;
            assert!((0..2000).any(is_gone));
            installed()
        };
        thread::spawn(|| ()).join().unwrap();
        let before = installed_without_new_threads();
        let quiet = ProcessProfile::start(ProfileOptions::new()).unwrap();
        assert_eq!(installed(), before);
        drop(quiet);
        for _ in 0..2 {
            let printing = profile();
            assert_ne!(installed(), before);
            drop(printing);
            assert_eq!(installed_without_new_threads(), before);
        }
    });
    let (ending, errors) = lab.start("", "").end();
    assert_eq!(ending, Ending::Status(0), "{errors}");
}

#[test]
fn a_signal_that_is_ignored_handled_or_awaited_ends_nothing() {
    static EARLIER: AtomicUsize = AtomicUsize::new(0);
    /// Like `signal-hook` and `tokio`, this also calls the handler that it replaced.
    extern "C" fn survive(number: i32) {
        if let earlier @ 2.. = EARLIER.load(SeqCst) {
            // SAFETY: it is regionscope's handler, which takes three arguments.
            let earlier: extern "C" fn(i32, usize, usize) = unsafe { mem::transmute(earlier) };
            earlier(number, 0, 0);
        }
        say("survived");
    }

    let lab = Lab::new(|how| {
        // SAFETY: all zeros are a valid set, and ignoring a signal has no preconditions.
        let only = unsafe {
            let mut only = mem::zeroed();
            libc::sigaddset(&mut only, SIGTERM);
            match how {
                "ignored" => _ = libc::signal(SIGTERM, libc::SIG_IGN),
                "before" => _ = set_handler(SIGTERM, survive),
                _ => {}
            }
            only
        };
        let _profile = profile();
        if how == "after" {
            EARLIER.store(set_handler(SIGTERM, survive), SeqCst);
        } else if how == "awaited" {
            // SAFETY: the set is readable.
            unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &only, ptr::null_mut()) };
        }
        growing(|| {
            // A signal for the whole process could go to a thread of the test harness.
            // SAFETY: the set is readable, and the number is writable.
            unsafe {
                libc::raise(SIGTERM);
                assert!(how != "awaited" || libc::sigwait(&only, &mut 0) == 0);
            }
        });
        drop(pass("afterwards"));
    });
    for how in ["ignored", "before", "after", "awaited"] {
        let child = lab.start(how, "");
        let mut child =
            if matches!(how, "before" | "after") { child.until("survived") } else { child };
        let (ending, errors) = child.end();
        assert_eq!((ending, cause(&lab.report())), (Ending::Status(0), None), "{how}: {errors}");
        assert!(lab.report().pass(&["afterwards"]).is_some() && !errors.contains("cut short"));
    }
}

#[test]
fn a_handler_that_ends_the_process_does_so_after_the_file_is_saved() {
    extern "C" fn raise_again(number: i32) {
        // SAFETY: a handler may make both calls.
        unsafe { (libc::signal(number, libc::SIG_DFL), libc::raise(number)) };
    }
    extern "C" fn leave(_: i32) {
        // SAFETY: a handler may make this call.
        unsafe { libc::_exit(7) }
    }

    let lab = Lab::new(|how| {
        set_handler(SIGINT, if how == "raise" { raise_again } else { leave });
        let _profile = profile();
        growing(pause);
    });
    for (how, expected) in [("raise", Ending::Signal(SIGINT)), ("leave", Ending::Status(7))] {
        let (ending, errors) = lab.start(how, "").until("ready").signal(SIGINT).end();
        assert_eq!(ending, expected);
        assert_eq!(cause(&lab.report()), Some(Cause::Signal { name: "SIGINT".into() }));
        assert_blames_inlining(&lab.report(), 8 * MB);
        assert!(errors.contains("huge_function"), "{errors}");
    }
}

#[test]
fn exit_reports_while_another_thread_holds_stderr() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        drop(pass("early"));
        let _held = io::stderr().lock();
        _ = thread::spawn(|| process::exit(3)).join();
    });
    let (ending, errors) = lab.start("", "").end();
    assert!(ending == Ending::Status(3) && errors.contains("early"), "{errors}");
}

extern "C" fn exit_with_4(_: i32) {
    process::exit(4);
}

#[test]
fn exit_from_a_handler_ends_the_process_wherever_the_signal_came() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        set_handler(SIGTERM, exit_with_4);
        say("ready");
        loop {
            let _pass = pass("busy");
            black_box((Region::new().alloc([0u8; 20_000]), Vec::<u8>::with_capacity(100_000)));
        }
    });
    let children = [(); 8].map(|()| lab.start("", "on,sites").until("ready").signal(SIGTERM));
    children.into_iter().for_each(|mut child| assert_eq!(child.end().0, Ending::Status(4)));
}

/// A new pass and a thread's first region both use the heap while they hold a lock.
#[test]
fn exit_from_a_handler_ends_the_process_on_top_of_a_scope_or_the_pool() {
    let lab = Lab::new(|call| {
        let _profile = profile();
        set_handler(SIGTERM, exit_with_4);
        INTERRUPTED_CALL.set(call.parse().unwrap());
        let _pass = pass("new");
        loop {
            mem::forget(black_box(Region::with_capacity(100_000)));
        }
    });
    for call in 1..=16 {
        assert_eq!(lab.start(&call.to_string(), "").end().0, Ending::Status(4), "call {call}");
    }
}

#[test]
fn exit_reports_while_the_heap_is_locked() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        growing(|| {
            lock_heap_between_saves();
            // SAFETY: no other thread is exiting. This skips the standard library's own clean-up.
            unsafe { libc::exit(4) }
        });
    });
    let (ending, errors) = lab.start("", "").end();
    assert_eq!((ending, cause(&lab.report())), (Ending::Status(4), None));
    assert!(errors.contains("inline"), "{errors}");
    assert_blames_inlining(&lab.report(), 100 * MB);
}

#[test]
fn exit_on_a_worker_waits_for_the_report_that_is_being_made() {
    let lab = Lab::new(|_| {
        static IS_REPORTING: AtomicBool = AtomicBool::new(false);
        let profile = profile();
        (0..1000).for_each(|number| drop(pass(format_args!("pass {number}"))));
        thread::spawn(|| {
            while !IS_REPORTING.load(SeqCst) {
                thread::yield_now();
            }
            thread::sleep(Duration::from_millis(1));
            process::exit(5);
        });
        IS_REPORTING.store(true, SeqCst);
        drop(profile);
        thread::sleep(Duration::MAX);
    });
    let (ending, errors) = lab.start("", "").end();
    assert_eq!((ending, cause(&lab.report())), (Ending::Status(5), None));
    assert!(lab.report().pass(&["pass 999"]).is_some() && !errors.is_empty());
}

#[test]
fn what_a_worker_frees_as_it_ends_in_the_background_is_not_held_at_the_end() {
    let lab = Lab::new(|_| {
        let (profile, (sender, receiver)) = (profile(), mpsc::sync_channel(0));
        let mut blocks = (pass("parse"), vec![vec![1u8; MB]; 8]).1;
        thread::spawn(move || {
            sender.send(()).unwrap();
            while blocks.pop().is_some() {
                thread::sleep(Duration::from_millis(1));
            }
        });
        receiver.recv().unwrap();
        drop(profile);
    });
    // A busy machine may keep the worker waiting for longer than the report does.
    let is_freed = |_| {
        assert_eq!(lab.start("", "").end().0, Ending::Status(0));
        lab.report().pass(&["parse"]).unwrap().held_at_end() < Some(MB as u64)
    };
    assert!((0..100).any(is_freed));
}

/// Runs `work` in a forked child, and returns the child's wait status.
fn forked(work: impl FnOnce()) -> i32 {
    // SAFETY: the child runs only `work`, whose safety after a fork is what is being tested.
    unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::alarm(60);
            work();
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
        status
    }
}

#[test]
fn a_forked_child_neither_prints_nor_saves_and_dies_of_its_signals() {
    let lab = Lab::new(|_| {
        let mut profile = Some(profile());
        let grow = || drop((pass("child"), hold(200 * MB)));
        let exit = || process::exit(0);
        assert_eq!(forked(|| (grow(), exit()).1), 0);
        assert_eq!(forked(|| drop((grow(), profile.take()))), 0);
        // SAFETY: the call has no preconditions.
        assert_eq!(forked(|| _ = unsafe { libc::raise(SIGTERM) }), SIGTERM);
        pause();
    });
    let child = lab.start("", "").until("ready");
    assert_eq!(lab.names(), [".report.json.lock", "report.json"]);
    assert!(lab.report().pass(&["child"]).is_none());
    assert_eq!(child.signal(libc::SIGKILL).end().1, "");
}

/// Handlers that are older than regionscope's run while it holds its locks.
#[test]
fn the_programs_own_fork_handlers_may_allocate() {
    static IS_WANTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn allocate() {
        if IS_WANTED.load(SeqCst) {
            drop(black_box(Vec::<u8>::with_capacity(MB)));
        }
    }
    extern "C" fn install() {
        // SAFETY: the handlers may run at any fork.
        unsafe { libc::pthread_atfork(Some(allocate), Some(allocate), Some(allocate)) };
    }
    #[unsafe(link_section = ".init_array")]
    #[used]
    static BEFORE_MAIN: extern "C" fn() = install;

    let lab = Lab::new(|_| {
        IS_WANTED.store(true, SeqCst);
        let profile = profile();
        let _pass = pass("fork");
        assert_eq!(forked(|| ()), 0);
        assert!(profile.report().pass(&["fork"]).unwrap().allocated() >= 2 * MB as u64);
    });
    assert_eq!(lab.start("", "").end().0, Ending::Status(0));
}

#[test]
fn a_fork_handler_from_before_the_profile_may_wait_for_a_thread_that_allocates() {
    static STEP: Barrier = Barrier::new(2);
    extern "C" fn wait_for_worker() {
        STEP.wait();
        STEP.wait();
    }
    let lab = Lab::new(|_| {
        // SAFETY: the handler may run at the one fork that there is.
        unsafe { libc::pthread_atfork(Some(wait_for_worker), None, None) };
        let _profile = profile();
        thread::spawn(|| (hold(MB), STEP.wait(), drop((pass("work"), hold(MB))), STEP.wait()));
        assert_eq!(forked(|| ()), 0);
    });
    assert_eq!(lab.start("", "").end().0, Ending::Status(0));
}

#[test]
fn a_signal_handler_may_fork_on_top_of_a_lock() {
    static LOCK: Lock<()> = Lock::new(());
    extern "C" fn fork(_: i32) {
        assert_eq!(forked(|| ()), 0);
    }
    let lab = Lab::new(|_| {
        let (_profile, _held) = (profile(), LOCK.lock());
        set_handler(libc::SIGUSR1, fork);
        // SAFETY: the call has no preconditions.
        unsafe { libc::raise(libc::SIGUSR1) };
    });
    assert_eq!(lab.start("", "").end().0, Ending::Status(0));
}

#[test]
fn a_signal_that_comes_inside_a_lock_ends_the_process_right_after_it() {
    static LOCK: Lock<()> = Lock::new(());
    let lab = Lab::new(|_| {
        let _profile = profile();
        growing(|| {
            let held = LOCK.lock();
            // Otherwise the report could end the process before this thread has said its word.
            IS_HEAP_LOCKED.store(true, SeqCst);
            // SAFETY: the call has no preconditions.
            unsafe { libc::raise(SIGTERM) };
            say("inside");
            drop(held);
            IS_HEAP_LOCKED.store(false, SeqCst);
            thread::sleep(Duration::MAX);
        });
    });
    let mut child = lab.start("", "").until("inside");
    assert_eq!(child.end().0, Ending::Signal(SIGTERM));
    assert_blames_inlining(&lab.report(), 8 * MB);
}

/// Tells the system's unwinder of some code, as a JIT compiler does. It then takes a lock for each frame.
fn register_a_frame() {
    unsafe extern "C" {
        fn __register_frame(table: *const u32);
    }
    // One common entry, which no function uses, and the end of the table.
    static TABLE: [u32; 5] = [12, 0, 0x7801_0001, 0x10, 0];
    // SAFETY: the table is well formed, and lasts for good.
    unsafe { __register_frame(TABLE.as_ptr()) };
}

#[test]
fn forks_under_load_all_finish() {
    fn work() {
        let _pass = pass("work");
        let _span = tracing::info_span!("span").entered();
        black_box((Region::new().alloc([0u8; 5000]), Vec::<u8>::with_capacity(70_000)));
    }

    let lab = Lab::new(|forks| {
        let subscriber = tracing_subscriber::registry().with(PassLayer::new());
        tracing::subscriber::set_global_default(subscriber).unwrap();
        register_a_frame();
        let profile = profile();
        work();
        for _ in 0..3 {
            thread::spawn(|| (0..u64::MAX).for_each(|_| work()));
        }
        for round in 0..forks.parse().unwrap() {
            // The file is being saved during some of the forks.
            thread::spawn(|| hold(MB / 8));
            let report = || assert!(round % 50 != 0 || !profile.report().rows().is_empty());
            assert_eq!(forked(|| (work(), report()).0), 0);
        }
    });
    let forks = std::env::var("FORKS").unwrap_or("100".into());
    for options in ["sites", "on,off"] {
        let (ending, errors) = lab.start(&forks, options).end();
        assert_eq!(ending, Ending::Status(0), "{errors}");
    }
}
