//! The line that each scope logs. A logger is global, so this test has a process to itself.

#![cfg(feature = "profile")]

use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};
use regionscope_profiler::{Profile, ProfileOptions, RegionProfiler};
use regionscope_region::Region;

struct Lines(Mutex<Vec<String>>);

impl Log for Lines {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        assert_eq!((record.level(), record.target()), (Level::Debug, "regionscope"));
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn each_scope_logs_one_line() {
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    log::set_logger(&LINES).unwrap();
    log::set_max_level(LevelFilter::Debug);

    let (region, level) = (Region::new(), "warm");
    let profile = Profile::with_options(ProfileOptions::new().with_max_rows(2));
    {
        let _pass = RegionProfiler::new(&region, &profile, format_args!("opt/{level}/dce"));
        region.alloc([0u8; 12_800]);
    }
    profile.scope(&region, "two\nlines", || ());
    profile.scope(&region, "past the cap", || region.alloc([0u8; 512]));
    Profile::disabled().scope(&region, "silent", || ());
    assert_eq!(
        *LINES.0.lock().unwrap(),
        [
            "opt/warm/dce: region +12.5 kB, segments +16.0 kB",
            r#""two\nlines": region +0.0 kB, segments +0.0 kB"#,
            "past the cap: region +0.5 kB, segments +8.0 kB",
        ]
    );
}
