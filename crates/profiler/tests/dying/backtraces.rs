//! Off Linux, lines come from the `backtrace` crate, which the program may be using too. `just portable` runs
//! this with `--cfg portable_stacks`, which has Linux do the same.

use std::fs;
use std::time::{Duration, Instant};

use crate::child::{Ending, Lab};
use crate::program::{HOLDING_LINE, MB, growing, hold, profile, set_limit};

#[test]
fn the_program_may_be_resolving_a_backtrace_when_a_save_is_due() {
    let lab = Lab::new(|keeper| {
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        let (before, sizes) = (threads(), fs::read_to_string("/proc/self/statm").unwrap());
        if keeper == "none" {
            // This leaves no room for the keeper's stack.
            let pages: usize = sizes.split(' ').nth(5).unwrap().parse().unwrap();
            set_limit(libc::RLIMIT_DATA, pages * 4096 + 3 * MB / 2);
        }
        let _profile = profile();
        set_limit(libc::RLIMIT_DATA, usize::MAX);
        assert_eq!(threads() - before, usize::from(keeper == "one"));
        growing(|| {
            hold(40 * MB);
            let (mut has_grown, mut names) = (false, 0);
            backtrace::trace(|frame| {
                // The crate's lock is held in here, and its caches are in use.
                backtrace::resolve_frame(frame, |symbol| {
                    if !std::mem::replace(&mut has_grown, true) {
                        let start = Instant::now();
                        hold(400 * MB);
                        // A thread gives up on a keeper that is stuck only after this long.
                        assert!(
                            start.elapsed() < Duration::from_secs(10),
                            "it waited for the save"
                        );
                    }
                    names +=
                        usize::from(symbol.name().is_some_and(|name| !name.to_string().is_empty()));
                });
                true
            });
            assert!(names > 3, "{names}");
        });
    });
    for keeper in ["one", "none"] {
        let (ending, errors) = lab.start(keeper, "sites").end();
        assert_eq!(ending, Ending::Status(0), "{keeper}: {errors}");
        let sites = lab.report().sites();
        let largest = sites.iter().max_by_key(|site| site.held_at_end()).unwrap();
        assert_eq!(largest.line(), Some(HOLDING_LINE), "{keeper}");
    }
}
