//! The programs in `tests/programs`, which need a build of their own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("region-programs")
}

/// Builds a program under `panic = "abort"`, and runs it unless it is a plugin.
fn cargo(program: &str, is_plugin: bool) -> Output {
    let (scratch, source) = (scratch(), format!("{PACKAGE}/tests/programs/{program}.rs"));
    let project = scratch.join(program);
    let (command, target) = match is_plugin {
        true => ("build", format!("lib = {{ crate-type = ['cdylib'], path = {source:?} }}")),
        false => ("run", format!("bin = [{{ name = {program:?}, path = {source:?} }}]")),
    };
    let manifest = format!(
        "package = {{ name = {program:?}, edition = '2024' }}
        {target}
        dependencies.regionscope-region.path = {PACKAGE:?}
        profile.dev = {{ panic = 'abort', debug = false }}
        [workspace]"
    );
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(format!("{PACKAGE}/../../Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--quiet", "--offline", "--color=never", "--message-format=short"]);
    cargo.arg("--target-dir").arg(scratch.join("target"));
    cargo.current_dir(project).env_remove("RUSTFLAGS").output().unwrap()
}

/// The standard error of a program that must fail.
fn failure_of(program: &str) -> String {
    let output = cargo(program, false);
    assert!(!output.status.success(), "{program} did not fail");
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Checks that just the lines marked `//~ TEXT` have errors, and that these contain that text.
/// Returns how many errors there are.
fn check_rejected(program: &str) -> usize {
    let source = fs::read_to_string(format!("{PACKAGE}/tests/programs/{program}.rs")).unwrap();
    let output = failure_of(program);
    let errors = Vec::from_iter(output.lines().filter(|line| line.contains(": error")));
    let mut unexpected = BTreeSet::from_iter(&errors);
    for (number, line) in (1..).zip(source.lines()) {
        if let Some((_, text)) = line.split_once("//~ ") {
            let place = format!("{program}.rs:{number}:");
            let found = unexpected.len();
            unexpected.retain(|error| !(error.contains(&place) && error.contains(text)));
            assert!(unexpected.len() < found, "no `{text}` at {place}\n{output}");
        }
    }
    assert!(!errors.is_empty() && unexpected.is_empty(), "{unexpected:#?}\n{output}");
    errors.len()
}

#[test]
fn nothing_outlives_its_region_a_reset_or_its_neighbours() {
    check_rejected("lifetimes");
}

#[test]
fn nothing_crosses_threads_or_is_pinned_unsoundly() {
    check_rejected("bounds");
}

#[test]
fn nothing_outlives_a_shared_region_or_leaves_its_thread_unsoundly() {
    check_rejected("shared");
}

#[test]
fn no_compact_reference_or_owned_tree_outlives_its_region() {
    check_rejected("compact");
}

#[test]
fn no_compact_reference_is_forged_or_raced_through() {
    check_rejected("forged");
}

#[test]
fn sending_what_refers_to_a_region_gives_one_error() {
    assert_eq!(check_rejected("sent"), 3);
}

#[test]
fn under_panic_abort_a_refusal_says_why() {
    let errors = failure_of("aborts");
    let why = "cannot allocate 100000 bytes with 0 held: the region's limit is 8192 bytes";
    assert!(errors.contains(why), "{errors}");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_plugin_that_is_unloaded_gives_its_segments_back() {
    for (program, is_plugin) in [("plugin", true), ("host", false)] {
        let output = cargo(program, is_plugin);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
