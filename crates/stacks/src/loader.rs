//! Whether the system's loader and unwinder may be asked about a stack.
//!
//! They take locks that `fork` copies as they are, so a forked child could wait for a thread that it
//! does not have. Apple's loader frees its own in the child.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CAN_BE_INHERITED: bool = cfg!(all(unix, not(target_vendor = "apple")));

/// The id of the process that last started a profile with sites, or 0.
static PROFILED: AtomicU32 = AtomicU32::new(0);

pub(crate) fn note_start() {
    if CAN_BE_INHERITED {
        PROFILED.store(process::id(), Relaxed);
    }
}

/// False in a child that was forked from a profiled process.
pub(crate) fn may_be_asked() -> bool {
    let profiled = PROFILED.load(Relaxed);
    profiled == 0 || profiled == process::id()
}
