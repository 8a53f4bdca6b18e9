//! Lets `run` outlive a signal that is meant for its command, so that it can show the report.

use std::process::Child;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::c_int;
use signal_hook::low_level::signal_name;

/// Each signal that is caught, and whether it is sent on. A terminal sends the others to the command too.
const CAUGHT: &[(c_int, bool)] = &[
    (libc::SIGINT, false),
    #[cfg(unix)]
    (libc::SIGQUIT, false),
    #[cfg(unix)]
    (libc::SIGTERM, true),
    #[cfg(unix)]
    (libc::SIGHUP, true),
];

/// The last signal that came, and the last that [`forward`] has not seen. 0 is none.
static LAST: AtomicI32 = AtomicI32::new(0);
static NEW: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: c_int) {
    LAST.store(signal, Relaxed);
    NEW.store(signal, Relaxed);
}

/// A signal that is ignored, as under `nohup`, stays so, and the command inherits that.
pub(super) fn catch() {
    for &(signal, _) in CAUGHT {
        // SAFETY: the handler only stores to atomics.
        unsafe {
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, note as *const () as libc::sighandler_t);
            }
        }
    }
}

pub(super) fn caught() -> Option<c_int> {
    Some(LAST.load(Relaxed)).filter(|&signal| signal != 0)
}

/// Sends a new signal on to a child that has not been waited for.
#[cfg_attr(not(unix), expect(unused_variables, reason = "no signal is sent on"))]
pub(super) fn forward(child: &Child) {
    let signal = NEW.swap(0, Relaxed);
    #[cfg(unix)]
    if CAUGHT.contains(&(signal, true)) {
        // SAFETY: the call has no preconditions.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
    }
}

pub(super) fn name(signal: c_int) -> String {
    signal_name(signal).map_or_else(|| format!("signal {signal}"), Into::into)
}
