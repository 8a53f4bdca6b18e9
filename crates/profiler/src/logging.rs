//! The line that each scope logs.

use std::cell::Cell;

use regionscope_report::internal::{Escaped, Kb};
use regionscope_tally::{uncharged, uncounted};

use crate::recorder::{Closed, Recorder};

const TARGET: &str = "regionscope";

thread_local! {
    /// A logger may open scopes of its own. They log nothing, or each line would cause another.
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a logger may want the line. This is all that a scope pays when none does.
#[inline(always)]
pub(crate) fn may_log() -> bool {
    log::Level::Debug <= log::STATIC_MAX_LEVEL && log::Level::Debug <= log::max_level()
}

/// Logs a scope that has just closed. `with_recorder` lends its recorder for a moment, which must
/// not stay borrowed while the logger runs.
#[cold]
pub(crate) fn log(closed: Closed, with_recorder: impl FnOnce(&mut dyn FnMut(&mut Recorder))) {
    if IS_LOGGING.replace(true) {
        return;
    }
    scopeguard::defer!(IS_LOGGING.set(false));
    uncounted(|| {
        if !uncharged(|| log::log_enabled!(target: TARGET, log::Level::Debug)) {
            return;
        }
        let (mut name, mut counts_heap) = (String::new(), false);
        with_recorder(&mut |recorder| {
            (name, counts_heap) = (recorder.name_of(&closed).to_owned(), recorder.counts_heap());
        });
        let heap = counts_heap.then(|| format!(", heap +{} kB", Kb(closed.heap_allocated)));
        let (name, heap) = (Escaped(&name), heap.unwrap_or_default());
        let (region, segments) = (Kb(closed.bytes.allocated), Kb(closed.bytes.segments));
        uncharged(|| {
            log::debug!(target: TARGET, "{name}: region +{region} kB, segments +{segments} kB{heap}");
        });
    });
}
