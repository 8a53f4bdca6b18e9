//! A run that a C library takes to its death.

use std::hint::black_box;
use std::time::Duration;

use regionscope_report::internal::Cause;

use crate::child::{Ending, Lab, cause};
use crate::program::{MB, growing, pause, profile};

/// Fills 200 MB from `malloc`, and then waits.
fn program() {
    let _profile = profile();
    growing(|| {
        for _ in 0..100 {
            // SAFETY: the block has that many bytes.
            black_box(unsafe { libc::memset(black_box(libc::malloc(2 * MB)), 1, 2 * MB) });
            std::thread::sleep(Duration::from_millis(10));
        }
        pause();
    });
}

#[track_caller]
fn assert_inlining_raised(lab: &Lab, bytes: usize) {
    let report = lab.report();
    let rise = report.pass(&["optimise", "inline"]).unwrap().resident_rise();
    assert!(rise > Some(bytes as u64), "{report}");
}

#[test]
fn the_limit_stops_memory_that_is_not_counted() {
    let lab = Lab::new(|_| program());
    let (ending, errors) = lab.start("", "limit=50MB").end();
    assert_eq!(ending, Ending::Status(1), "{errors}");
    assert_eq!(cause(&lab.report()), Some(Cause::Limit { limit: 50 << 20, request: 0 }));
    assert!(errors.contains("its resident memory passed its limit of 50.0 MB"), "{errors}");
    assert_inlining_raised(&lab, 40 * MB);
}

#[test]
fn the_trail_and_the_saves_follow_memory_that_is_not_counted() {
    let lab = Lab::new(|_| program());
    let child = lab.start("", "summary").until("ready");
    while lab.report().resident_peak() < Some(128 << 20) {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_inlining_raised(&lab, 100 * MB);
    let (_, errors) = child.resume().end();
    assert!(errors.contains("of resident memory raised by optimise > inline"), "{errors}");
}
