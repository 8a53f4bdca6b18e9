//! Hooks for the end of the process, and for the unloading of a dynamic library.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};
use core::{mem, ptr};

use regionscope_tally::lock::holds_a_lock;

/// A place for a hook. It takes no lock, since the exiting thread may have been interrupted anywhere.
struct Hook(AtomicPtr<()>);

impl Hook {
    const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Says whether the place was empty.
    fn set(&self, hook: extern "C" fn()) -> bool {
        self.0.swap(hook as *mut (), AcqRel).is_null()
    }

    /// Empties the place, and calls its hook unless that could wait for this very thread.
    fn run(&self) {
        let hook = self.0.swap(ptr::null_mut(), AcqRel);
        // SAFETY: the pointer is null or was made from a function of this type.
        let hook = unsafe { mem::transmute::<*mut (), Option<extern "C" fn()>>(hook) };
        if let Some(hook) = hook.filter(|_| !holds_a_lock()) {
            hook();
        }
    }
}

/// Has `hook` called when `main` returns or [`std::process::exit`] is called, newest hook first.
/// In a dynamic library, it is also called when that is unloaded.
///
/// The exiting thread's thread-locals may have been destroyed by then, and other threads still run.
/// The hook is skipped if that thread is inside a [`Lock`](regionscope_tally::lock::Lock), as it can be when a signal
/// handler calls `exit`. Windows skips the hooks on `std::process::exit`, and a target with no C
/// runtime never calls them.
pub fn at_exit(hook: extern "C" fn()) {
    static HOOKS: [Hook; 16] = [const { Hook::none() }; 16];
    static COUNT: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn run_newest() {
        HOOKS[COUNT.fetch_sub(1, AcqRel) - 1].run();
    }

    let claim = |count| (count < HOOKS.len()).then_some(count + 1);
    match COUNT.fetch_update(AcqRel, Acquire, claim) {
        Ok(index) => {
            HOOKS[index].set(hook);
            tell_runtime(run_newest);
        }
        Err(_) => tell_runtime(hook),
    }
}

fn tell_runtime(_hook: extern "C" fn()) {
    #[cfg(any(unix, windows, target_os = "wasi"))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(_hook);
    }
}

/// Has `hook` called when the dynamic library that holds this code is unloaded. There is one such
/// hook. It must be safe beside running threads, because Windows also calls it at exit.
pub(crate) fn at_unload(hook: extern "C" fn()) {
    static HOOK: Hook = Hook::none();

    // The loader calls a library's finalisers before its exit hooks when it unloads it, and after
    // them when the process exits. So an exit cancels the hook, and spends no time on it.
    #[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
    #[unsafe(link_section = ".fini_array")]
    #[used]
    static FINALISER: extern "C" fn() = run;

    extern "C" fn run() {
        HOOK.run();
    }

    extern "C" fn cancel() {
        HOOK.0.store(ptr::null_mut(), Release);
    }

    if HOOK.set(hook) {
        tell_runtime(if cfg!(windows) { run } else { cancel });
    }
}
