//! A profile leaves alone what is the program's: its descriptors, `errno`, handlers and signal stack.

use std::ffi::CString;
use std::hint::black_box;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{fs, mem, process, ptr, thread};

use libc::{SIGABRT, SIGTERM, SIGUSR1};
use regionscope_profiler::pass;

use crate::child::{Ending, Lab};
use crate::program::{MB, growing, profile, say, set_handler};

extern "C" fn nothing(_: i32) {}

#[test]
fn a_file_that_takes_the_place_of_a_closed_descriptor_stays_open() {
    let lab = Lab::new(|_| {
        let profile = profile();
        // SAFETY: nothing of the program's uses these descriptors.
        (3..64).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        let files = [(); 8].map(|()| fs::File::create("output").unwrap());
        drop(profile);
        files.into_iter().for_each(|mut file| file.write_all(b"done").unwrap());
    });
    let (ending, errors) = lab.start("", "").end();
    assert_eq!(ending, Ending::Status(0), "{errors}");
}

#[test]
fn a_file_that_takes_the_place_of_standard_error_gets_nothing() {
    let lab = Lab::new(|how| {
        let (closed, flag) = match how {
            "by Rust" => (2..3, libc::O_CLOEXEC),
            "by C" | "before the start" => (2..3, 0),
            _ => (2..64, 0),
        };
        if how == "before the start" {
            // SAFETY: the program does not use it.
            unsafe { libc::close(libc::STDERR_FILENO) };
        }
        let profile = profile();
        // SAFETY: the program uses these descriptors no more, and the path is a C string.
        unsafe {
            closed.for_each(|descriptor| _ = libc::close(descriptor));
            let flags = libc::O_CREAT | libc::O_WRONLY | flag;
            (0..70).for_each(|_| _ = libc::open(c"output".as_ptr(), flags, 0o600));
        }
        growing(|| drop(black_box(Vec::<u8>::with_capacity(200 * MB))));
        drop(profile);
    });
    for (how, is_printed) in
        [("by Rust", true), ("by C", true), ("with all others", false), ("before the start", false)]
    {
        let (ending, errors) = lab.start(how, "on").end();
        assert_eq!(fs::read_to_string(lab.folder.join("output")).unwrap(), "", "{how}");
        assert_eq!((ending, errors.contains("MB live")), (Ending::Status(0), is_printed), "{how}");
    }
}

#[test]
fn a_forked_daemon_does_not_keep_standard_error_open() {
    let lab = Lab::new(|_| {
        let _profile = profile();
        // SAFETY: the child only waits for the end of its input.
        unsafe {
            if libc::fork() == 0 {
                libc::close(libc::STDERR_FILENO);
                libc::alarm(60);
                libc::read(libc::STDIN_FILENO, [0u8].as_mut_ptr().cast(), 1);
                say("outlived");
                libc::_exit(0);
            }
        }
    });
    let mut child = lab.start("", "");
    assert_eq!(child.end().0, Ending::Status(0));
    child.resume().until("outlived");
}

#[test]
fn errno_outlasts_every_wait_inside_the_allocator() {
    let lab = Lab::new(|_| {
        let profile = profile();
        // SAFETY: all zeros are a valid action, which restarts no call. This thread never ends.
        unsafe {
            let action =
                libc::sigaction { sa_sigaction: nothing as *const () as _, ..mem::zeroed() };
            libc::sigaction(SIGUSR1, &action, ptr::null_mut());
            // Signals interrupt this thread's waits, which then fail.
            let own = libc::pthread_self();
            thread::spawn(move || {
                while libc::pthread_kill(own, SIGUSR1) == 0 {
                    thread::sleep(Duration::from_micros(300));
                }
            });
        }
        let work = |round: usize| {
            errno::set_errno(errno::Errno(libc::EDOM));
            drop(black_box(Vec::<u8>::with_capacity(200_000)));
            mem::forget(black_box(Vec::<u8>::with_capacity(usize::from(round < 80) * 2 * MB)));
            assert_eq!(errno::errno().0, libc::EDOM);
        };
        // A report of many rows keeps the other threads waiting for its locks.
        (0..500).for_each(|number| drop(pass(format_args!("pass {number}"))));
        thread::scope(|threads| {
            let reporter = threads.spawn(|| (0..30).for_each(|_| drop(profile.report())));
            (0..3).for_each(|_| _ = threads.spawn(|| (80..1000).for_each(work)));
            (0..).take_while(|&round| round < 80 || !reporter.is_finished()).for_each(work);
        });
    });
    let (ending, errors) = lab.start("", "sites").end();
    assert_eq!(ending, Ending::Status(0), "{errors}");
}

#[test]
fn a_second_profile_handles_a_signal_whose_handler_the_program_replaced_during_the_first() {
    static EARLIER: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn pass_on(number: i32) {
        // SAFETY: it is the first profile's handler, which takes three arguments.
        let earlier: extern "C" fn(i32, usize, usize) =
            unsafe { mem::transmute(EARLIER.load(SeqCst)) };
        earlier(number, 0, 0);
        say("survived");
    }
    let lab = Lab::new(|_| {
        let first = profile();
        EARLIER.store(set_handler(SIGTERM, pass_on), SeqCst);
        // This handler calls no other, so only a profile that is on top of it hears of its signal.
        set_handler(libc::SIGINT, nothing);
        drop(first);
        let _second = profile();
        // SAFETY: the calls have no preconditions.
        growing(|| _ = unsafe { (libc::raise(SIGTERM), libc::raise(libc::SIGINT)) });
    });
    let (ending, errors) = lab.start("", "").until("survived").end();
    assert_eq!(ending, Ending::Status(0), "{errors}");
    for signal in ["SIGTERM with", "SIGINT with"] {
        assert_eq!(errors.matches(signal).count(), 1, "{errors}");
    }
}

/// The standard library aborts on a signal stack of 8 kB after an overflow, and the system puts two
/// frames of up to 3.5 kB there.
#[test]
fn the_handler_needs_little_of_a_signal_stack() {
    const SIZE: usize = 1 << 16;
    extern "C" fn abort(_: i32) {
        process::abort();
    }
    let lab = Lab::new(|_| {
        let profile = profile();
        if !profile.is_enabled() {
            set_handler(SIGABRT, nothing);
        }
        fs::write("stack", [0xAA; SIZE]).unwrap();
        let file = fs::File::options().read(true).write(true).open("stack").unwrap();
        // SAFETY: the file is as large as the mapping, and all zeros are a valid action.
        unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let ss_sp =
                libc::mmap(ptr::null_mut(), SIZE, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
            libc::sigaltstack(
                &libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIZE },
                ptr::null_mut(),
            );
            let mut action: libc::sigaction = mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (abort as *const () as _, libc::SA_ONSTACK);
            libc::sigaction(SIGUSR1, &action, ptr::null_mut());
            libc::raise(SIGUSR1);
        }
    });
    let [without, with] = ["on,off", "on"].map(|options| {
        assert_eq!(lab.start("", options).end().0, Ending::Signal(SIGABRT));
        let stack = fs::read(lab.folder.join("stack")).unwrap();
        SIZE - stack.iter().position(|&byte| byte != 0xAA).unwrap()
    });
    assert!(with - without < 768, "{with} bytes against {without}");
}

/// The C library allocates a thread's variables for such a library when the thread first uses them.
#[test]
fn a_signal_ends_a_host_whose_thread_is_in_malloc_and_has_never_entered_the_library() {
    let lab = Lab::new(|plugin| {
        let plugin = CString::new(plugin).unwrap();
        // SAFETY: the library is ours and `start` has this type. Each block is freed once.
        unsafe {
            let library = libc::dlopen(plugin.as_ptr(), libc::RTLD_NOW);
            let start: extern "C" fn() = mem::transmute(libc::dlsym(library, c"start".as_ptr()));
            start();
            thread::spawn(|| {
                // With its cache empty, the thread needs its arena's lock for any request. It has that
                // nearly all the time while it counts many free blocks.
                let blocks = Vec::from_iter((0..4000).map(|_| black_box(libc::malloc(2000))));
                blocks.iter().step_by(2).for_each(|&block| libc::free(block));
                (0..1024).for_each(|size| _ = black_box(libc::malloc(size)));
                say("ready");
                loop {
                    black_box(libc::mallinfo());
                }
            });
        }
        thread::sleep(Duration::MAX);
    });
    let mut cargo = process::Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--example=plugin", "--message-format=json"]);
    let messages = String::from_utf8(cargo.output().unwrap().stdout).unwrap();
    let plugin = messages.split('"').find(|text| text.ends_with("/libplugin.so")).unwrap();
    for _ in 0..12 {
        let child = lab.start(plugin, "").until("ready");
        thread::sleep(Duration::from_millis(5));
        let (ending, errors) = child.signal_threads(1, SIGTERM).end();
        assert!(ending == Ending::Signal(SIGTERM) && errors.contains("compile"), "{errors}");
    }
}
