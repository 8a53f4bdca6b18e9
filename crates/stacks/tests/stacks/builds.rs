//! The same lines from every way to keep debug information.

use std::cell::RefCell;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, mem};

use regionscope_stacks::prepare;

use crate::{Resolved, resolve, stack};

const LINES: &str = "-Cdebuginfo=line-tables-only";

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stacks").join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn run_in(folder: &Path, command: &str) {
    let mut words = command.split(' ');
    let status = Command::new(words.next().unwrap()).args(words).current_dir(folder).status();
    assert!(status.unwrap().success(), "{command}");
}

/// Builds the plugin, runs `commands` on it, and resolves a stack from inside it. Also returns the
/// lines that its closure and its outer function should have.
fn from_plugin(name: &str, flags: &str, commands: &[&str]) -> (Resolved, [u32; 2]) {
    type Callback = extern "C" fn(u32, u32);
    thread_local!(static TAKEN: RefCell<(Vec<usize>, [u32; 2])> = RefCell::default());
    extern "C" fn take(closure: u32, outer: u32) {
        TAKEN.set((stack(), [closure, outer]));
    }

    prepare();
    let folder = empty_folder(name);
    fs::write(folder.join("plugin.rs"), include_str!("plugin.rs")).unwrap();
    run_in(&folder, &format!("rustc -O --edition 2024 --crate-type cdylib {flags} plugin.rs"));
    commands.iter().for_each(|command| run_in(&folder, command));
    let path = CString::new(folder.join("libplugin.so").to_str().unwrap()).unwrap();
    // SAFETY: the library was just built, and has a function of that name and type.
    let run: Option<extern "C" fn(Callback) -> usize> = unsafe {
        mem::transmute(libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), c"run".as_ptr()))
    };
    run.unwrap()(take);
    let (stack, lines) = TAKEN.take();
    (resolve(&[&stack]), lines)
}

fn assert_has_lines(name: &str, flags: &str, commands: &[&str]) {
    let (Resolved { stacks, notice, .. }, [closure, outer]) = from_plugin(name, flags, commands);
    let found =
        stacks[0].iter().filter(|it| it.file.as_ref().is_some_and(|it| it.ends_with("plugin.rs")));
    let found = found.map(|it| (it.function.trim_start_matches("plugin::"), it.line.unwrap()));
    let expected = [
        ("Maker::inlined", closure),
        ("Maker::inlined", closure),
        ("outer", outer),
        ("run", outer + 5),
    ];
    assert_eq!((Vec::from_iter(found), notice), (expected.into(), None));
    assert!(stacks[0].iter().any(|frame| frame.function.ends_with("from_plugin")));
}

#[test]
fn a_library_that_is_loaded_later_has_its_lines() {
    assert_has_lines("lines", LINES, &[]);
    assert_has_lines("full", "-g -Cdwarf-version=5", &[]);
    assert_has_lines("no-index", LINES, &["objcopy -R .debug_aranges libplugin.so"]);
}

#[test]
fn split_debug_information_is_found() {
    assert_has_lines("unpacked", &format!("{LINES} -Csplit-debuginfo=unpacked"), &[]);
    assert_has_lines("packed", "-g -Csplit-debuginfo=packed", &[]);
}

const KEEP_DEBUG: &str = "objcopy --only-keep-debug --compress-debug-sections libplugin.so p.debug";
const LINK_DEBUG: &str = "objcopy --strip-all --add-gnu-debuglink=p.debug libplugin.so";

#[test]
fn a_compressed_debug_file_beside_a_stripped_library_is_found() {
    assert_has_lines("linked", LINES, &[KEEP_DEBUG, LINK_DEBUG]);
}

#[test]
fn split_debug_information_that_is_gone_is_named() {
    let flags = format!("{LINES} -Csplit-debuginfo=packed");
    let (resolved, _) = from_plugin("no-package", &flags, &["rm libplugin.so.dwp"]);
    assert!(resolved.notice.unwrap().contains(".dwo is gone"));
    assert!(
        resolved.stacks[0].iter().any(|it| it.function == "plugin::outer" && it.file.is_none())
    );
    let (resolved, _) = from_plugin("no-link", LINES, &[KEEP_DEBUG, LINK_DEBUG, "rm p.debug"]);
    assert!(resolved.notice.unwrap().contains("p.debug is gone"));
}

#[test]
fn without_debug_information_functions_keep_their_names() {
    let (resolved, _) = from_plugin("bare", "-Cstrip=debuginfo", &[]);
    let frame = resolved.stacks[0].iter().find(|frame| frame.file.is_none()).unwrap();
    assert_eq!((&*frame.function, frame.package.as_deref()), ("plugin::outer", Some("plugin")));
}

/// Runs the calling test again in a child process, from another name for this executable.
fn is_in_child(test: &str) -> bool {
    is_in_child_made_by(test, |own, new| fs::hard_link(own, new).unwrap())
}

fn is_in_child_made_by(test: &str, make: impl FnOnce(&Path, &Path)) -> bool {
    let is_child = env::var_os("IS_CHILD").is_some();
    if !is_child {
        let link = empty_folder(test).join("program");
        make(&env::current_exe().unwrap(), &link);
        let output = Command::new(link).arg(test).env("IS_CHILD", "1").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains("1 passed"), "{text}");
    }
    is_child
}

#[test]
fn a_build_without_unwind_tables_is_told_how_to_get_them() {
    let without_tables = |own: &Path, new: &Path| {
        // Another process writes the program, or a child that was forked meanwhile would keep it busy.
        run_in(
            Path::new("/"),
            &format!("objcopy -R .eh_frame_hdr {} {}", own.display(), new.display()),
        );
    };
    if is_in_child_made_by("a_build_without_unwind_tables", without_tables) {
        prepare();
        let Resolved { stacks, notice, .. } = resolve(&[&stack()]);
        // With frame pointers, which AArch64 has by default, the stack needs no tables.
        match notice {
            Some(text) => assert!(text.contains("force-unwind-tables=yes") && stacks[0].is_empty()),
            None => {
                assert!(cfg!(target_arch = "aarch64") && stacks[0][0].function.ends_with("stack"))
            }
        }
    }
}

#[test]
fn a_replaced_executable_keeps_its_lines() {
    if is_in_child("a_replaced_executable") {
        let path = env::current_exe().unwrap();
        fs::remove_file(&path).unwrap();
        fs::copy("/bin/sh", &path).unwrap();
        prepare();
        let (stack, line) = (stack(), line!());
        assert_eq!(resolve(&[&stack]).stacks[0][1].line, Some(line));
    }
}

#[test]
fn the_memory_for_symbols_is_told_and_given_back() {
    let resident = || regionscope_segment::process::resident().unwrap().current;
    if is_in_child("the_memory_for_symbols") {
        prepare();
        let stack = stack();
        let before = resident();
        let memory = resolve(&[&stack]).memory;
        // Running the code that reads symbols makes that code resident too.
        assert!(memory > 1 << 20 && resident() < before + (3 << 20), "{memory}");
        let (before, again) = (resident(), resolve(&[&stack]).memory);
        assert!(again > 1 << 20 && resident() < before + again / 4, "{again}");
    }
}
