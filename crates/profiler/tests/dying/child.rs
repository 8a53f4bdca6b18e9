//! Starts a test's program in a process of its own, and looks at what it leaves.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use regionscope_report::Report;
use regionscope_report::internal::{Cause, run};

/// The variable that names the program that a child should run.
const PROGRAM: &str = "PROGRAM";

/// One test's programs, and a folder for their files.
pub(crate) struct Lab {
    pub(crate) folder: PathBuf,
    test: String,
}

impl Lab {
    /// In a child, this runs `program` with the child's argument, and exits. So it comes first in a test.
    pub(crate) fn new(program: impl FnOnce(&str)) -> Self {
        if let Ok(argument) = env::var(PROGRAM) {
            crate::program::set_limit(libc::RLIMIT_CORE, 0);
            // A background job, or `nohup`, would pass these on as ignored.
            for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
                // SAFETY: the default action needs no handler.
                unsafe { libc::signal(number, libc::SIG_DFL) };
            }
            program(&argument);
            process::exit(0);
        }
        // A closure's type is named after the function that it is in.
        let test = std::any::type_name_of_val(&program).trim_end_matches("::{{closure}}");
        let test = test.split_once("::").unwrap().1.to_owned();
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("dying").join(test.replace(':', "_"));
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        Self { folder, test }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join("report.json")
    }

    /// Starts the program with these options, on its main thread. It saves to [`file`](Self::file)
    /// unless the options start with `on`.
    pub(crate) fn start(&self, argument: &str, options: &str) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([
            &self.test,
            "--exact",
            "--include-ignored",
            "--nocapture",
            "--test-threads=1",
        ]);
        let save = if options.starts_with("on") { "" } else { "save=report.json," };
        command.env("REGIONSCOPE", format!("{save}{options}").trim_end_matches(','));
        command.env(PROGRAM, argument).env_remove("RUST_BACKTRACE").current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let errors = process.stderr.take().unwrap();
        let errors = Some(thread::spawn(|| std::io::read_to_string(errors).unwrap()));
        Child { output: BufReader::new(process.stdout.take().unwrap()), process, errors }
    }

    pub(crate) fn report(&self) -> Report {
        Report::load(self.file()).unwrap()
    }

    /// The names in the folder, in order.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

pub(crate) struct Child {
    pub(crate) process: process::Child,
    output: BufReader<process::ChildStdout>,
    errors: Option<thread::JoinHandle<String>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    Status(i32),
    Signal(i32),
}

impl Child {
    /// Waits until the program has called [`say`](crate::program::say) with `word`.
    pub(crate) fn until(mut self, word: &str) -> Self {
        let is_said = (&mut self.output).lines().any(|line| line.unwrap().ends_with(word));
        assert!(is_said, "the program never said {word}: {:?}", self.end());
        self
    }

    pub(crate) fn signal(self, number: i32) -> Self {
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(self.process.id().cast_signed(), number) };
        self
    }

    /// Signals up to `count` threads, from the newest on.
    pub(crate) fn signal_threads(self, count: usize, number: i32) -> Self {
        let process = self.process.id();
        let threads = Vec::from_iter(fs::read_dir(format!("/proc/{process}/task")).unwrap());
        for thread in threads.into_iter().rev().take(count) {
            let thread: u32 = thread.unwrap().file_name().to_str().unwrap().parse().unwrap();
            // SAFETY: the process is our child, and has not been waited for.
            unsafe { libc::syscall(libc::SYS_tgkill, process, thread, number) };
        }
        self
    }

    /// Lets a program that is waiting for its input go on.
    pub(crate) fn resume(mut self) -> Self {
        self.process.stdin = None;
        self
    }

    /// How the program ended, and its standard error. One that hangs fails the test.
    pub(crate) fn end(&mut self) -> (Ending, String) {
        let start = Instant::now();
        let status = loop {
            if let Some(status) = self.process.try_wait().unwrap() {
                break status;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "the program hangs");
            thread::sleep(Duration::from_millis(2));
        };
        let ending =
            status.code().map_or_else(|| Ending::Signal(status.signal().unwrap()), Ending::Status);
        (ending, self.errors.take().unwrap().join().unwrap())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub(crate) fn cause(report: &Report) -> Option<Cause> {
    run(report).cut_short.clone()
}

/// Checks that a report blames the pass and the unit of [`growing`](crate::program::growing), for at
/// least `bytes`.
#[track_caller]
pub(crate) fn assert_blames_inlining(report: &Report, bytes: usize) {
    let open = run(report).open.iter().map(|open| {
        (Vec::from_iter(open.path.iter().map(|(_, name)| name.as_str())), open.unit.as_deref())
    });
    assert_eq!(Vec::from_iter(open), [(vec!["optimise", "inline"], Some("huge_function"))]);
    let held = report.pass(&["optimise", "inline"]).unwrap().held_at_end().unwrap();
    assert!(held >= bytes as u64 * 9 / 10, "{held} of {bytes}");
}
