//! The line that each scope logs.

use std::cell::Cell;

use regionscope_report::internal::{Escaped, Kb};
use regionscope_tally::uncounted;

use crate::flow::unsigned;
use crate::thread::{Closed, aside};

const TARGET: &str = "regionscope";

thread_local! {
    /// A logger may open scopes of its own. They log nothing, or each line would cause another.
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

/// Whether any logger may want the line. This is all that a scope pays when none does.
#[inline(always)]
pub(crate) fn is_level_on() -> bool {
    log::Level::Debug <= log::STATIC_MAX_LEVEL.min(log::max_level())
}

/// Whether one does.
#[inline(always)]
pub(crate) fn may_log() -> bool {
    #[cold]
    fn ask_logger() -> bool {
        !IS_LOGGING.replace(true) && {
            scopeguard::defer!(IS_LOGGING.set(false));
            log::log_enabled!(target: TARGET, log::Level::Debug)
        }
    }
    is_level_on() && ask_logger()
}

/// Logs a pass that has just closed.
#[cold]
pub(crate) fn log(closed: Closed) {
    IS_LOGGING.set(true);
    let closed = scopeguard::guard(closed, |closed| {
        IS_LOGGING.set(false);
        uncounted(|| drop(closed));
    });
    let sums = closed.sums;
    let [region, segments, heap] =
        [sums.regions, sums.segments, sums.heap].map(|it| Kb(unsigned(it)));
    let name = Escaped(&closed.name);
    aside(|| match closed.counts_heap {
        true => {
            log::debug!(target: TARGET, "{name}: region +{region} kB, segments +{segments} kB, heap +{heap} kB")
        }
        false => {
            log::debug!(target: TARGET, "{name}: region +{region} kB, segments +{segments} kB")
        }
    });
}
