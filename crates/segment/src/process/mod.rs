//! What the other crates need to know of the process, on every target.

mod lock;
mod resident;
mod stderr;

pub use lock::Lock;
pub use resident::{Resident, resident};
pub use stderr::write_stderr;

/// Has `hook` called when `main` returns or [`std::process::exit`] is called, newest hook first.
///
/// The exiting thread's thread-locals may have been destroyed by then, and other threads still run.
/// Windows skips the hooks on `std::process::exit`, and a target with no C runtime never calls them.
pub fn at_exit(hook: extern "C" fn()) {
    #[cfg(any(unix, windows, target_os = "wasi"))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(hook);
    }
    #[cfg(not(any(unix, windows, target_os = "wasi")))]
    let _ = hook;
}
