//! Hooks for the end of the process.

pub use regionscope_tally::lock::holds_a_lock;

/// Has the function `$hook` called when `main` returns or [`std::process::exit`] is called, newest hook
/// first. In a dynamic library, it is also called when that is unloaded.
///
/// The exiting thread's thread-locals may have been destroyed by then, and other threads still run.
/// The hook is skipped if that thread is inside a [`Lock`](regionscope_tally::lock::Lock), as it can be when a signal
/// handler calls `exit`. Windows skips the hooks on `std::process::exit`, and a target with no C
/// runtime never calls them.
#[doc(hidden)]
#[macro_export]
macro_rules! __at_exit {
    ($hook:path) => {{
        extern "C" fn unless_in_a_lock() {
            if !$crate::process::holds_a_lock() {
                $hook();
            }
        }
        $crate::process::tell_runtime(unless_in_a_lock)
    }};
}

/// Gives a hook to the C runtime's `atexit`, if there is one.
pub fn tell_runtime(_hook: extern "C" fn()) {
    #[cfg(any(unix, windows, target_os = "wasi"))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(_hook);
    }
}
