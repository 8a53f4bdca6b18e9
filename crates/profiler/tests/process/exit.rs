//! The start and the end of a real process, which is this test program run again.

use std::process::{self, Command, Output};
use std::{env, fs};

use regionscope_profiler::{ProcessProfile, pass};
use regionscope_report::Report;

use crate::{block, heap};

const ENDING: &str = "REGIONSCOPE_TEST_ENDING";

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn allocate() {
        drop((pass("not in main"), block(100_000)));
        regionscope_region::Region::new().alloc(1);
    }
    extern "C" fn before_main() {
        allocate();
        regionscope_segment::process::at_exit!(allocate);
    }
    before_main
};

#[test]
#[ignore = "the other tests run it"]
fn compiler() {
    let _profile = ProcessProfile::from_env().unwrap();
    let _pass = pass("codegen");
    let _code = block(20_480);
    if env::var(ENDING).is_ok_and(|ending| ending == "exit") {
        process::exit(3);
    }
}

fn run(options: &str, ending: &str) -> (Output, String) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", "exit::compiler"]);
    let output = command.env("REGIONSCOPE", options).env(ENDING, ending).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[test]
#[cfg_attr(windows, ignore = "Windows runs no hooks on `exit`")]
fn the_report_is_printed_and_saved_once_however_the_process_ends() {
    for (ending, code) in [("return", 0), ("exit", 3)] {
        let folder = env::temp_dir().join(format!("regionscope-{}-{ending}", process::id()));
        fs::create_dir(&folder).unwrap();
        let (output, errors) =
            run(&format!("YES, Save={}/Run-{{pid}}.json", folder.display()), ending);
        assert_eq!(
            (output.status.code(), errors.matches("\ncodegen").count()),
            (Some(code), 1),
            "{errors}"
        );
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
        let name = file.file_name().into_string().unwrap();
        name.strip_prefix("Run-").unwrap().strip_suffix(".json").unwrap().parse::<u32>().unwrap();
        let report = Report::from_json(&fs::read_to_string(file.path()).unwrap()).unwrap();
        assert!(heap(&report, &["codegen"]).0 >= 20_480);
        fs::remove_dir_all(folder).unwrap();
    }
}

#[test]
fn a_report_that_could_not_be_saved_is_refused_at_the_start() {
    let (output, errors) = run("save=no/such/folder/report.json", "return");
    assert!(!output.status.success() && errors.contains("its folder does not exist"), "{errors}");
}

#[test]
fn a_profile_that_is_off_prints_nothing() {
    assert_eq!(run("False", "exit").1, "");
}
