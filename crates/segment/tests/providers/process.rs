//! Tests that need a process of their own.

use std::process::{Command, Output};
use std::{env, thread};

/// Runs `program` in a new process, as a copy of the calling test, which must call this once.
pub(crate) fn output_of(program: impl FnOnce()) -> Output {
    if env::var_os("IN_CHILD").is_some() {
        program();
        eprintln!("ran to the end");
        std::process::exit(0);
    }
    let mut words = env::var_os("EMULATOR").into_iter().chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env("IN_CHILD", "1").output().unwrap()
}

/// A field of `/proc/self/status`, in bytes.
#[cfg(all(target_os = "linux", not(asan)))]
pub(crate) fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches([':', '\t', ' ', 'k', 'B']).parse::<usize>().unwrap() << 10
}

/// Runs a test where no other test has used the pool.
pub(crate) fn alone(test: impl FnOnce()) {
    let output = output_of(test);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.contains("ran to the end"), "{errors}");
}
