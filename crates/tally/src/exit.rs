//! Hears from the system when a thread exits.
//!
//! A thread-local with a destructor would not do. On several targets the standard library allocates
//! while it registers one, and aborts if the allocator then registers another.

#[cfg(any(unix, windows))]
use {crate::thread::detach, core::ffi::c_void, core::ptr};

#[cfg(unix)]
pub(crate) use unix::call_detach_at_thread_exit;

#[cfg(unix)]
mod unix {
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};

    use super::{c_void, detach, ptr};

    /// The key, or one of the two values below. No thread waits for it, so a fork cannot hang here.
    static KEY: AtomicUsize = AtomicUsize::new(NOT_MADE);
    const NOT_MADE: usize = usize::MAX;
    const DELETED: usize = usize::MAX - 1;

    pub(crate) fn call_detach_at_thread_exit() {
        if KEY.load(Acquire) == NOT_MADE {
            make_key();
        }
        call_in_round(1);
    }

    fn make_key() {
        let mut key = 0;
        // SAFETY: `key` is writable, and is deleted only if no one else has seen it. Both callbacks
        // can run at any time.
        unsafe {
            if libc::pthread_key_create(&mut key, Some(on_thread_exit)) == 0 {
                match KEY.compare_exchange(NOT_MADE, key as usize, AcqRel, Acquire) {
                    Ok(_) => libc::atexit(delete_key),
                    Err(_) => libc::pthread_key_delete(key),
                };
            }
        }
    }

    /// This also runs when a dynamic library is unloaded, whose destructor must not stay behind.
    extern "C" fn delete_key() {
        // SAFETY: this runs once, after the key was made. Setting a deleted key only fails.
        unsafe { libc::pthread_key_delete(KEY.swap(DELETED, AcqRel) as libc::pthread_key_t) };
    }

    /// The system calls destructors in rounds while any key has a value. Waiting for the second
    /// round lets the program's own destructors run first.
    extern "C" fn on_thread_exit(round: *mut c_void) {
        if round.addr() == 1 { call_in_round(2) } else { detach() }
    }

    fn call_in_round(round: usize) {
        if let key @ ..DELETED = KEY.load(Acquire) {
            // SAFETY: the key is ours, and its value is never used as a pointer.
            unsafe {
                libc::pthread_setspecific(
                    key as libc::pthread_key_t,
                    ptr::without_provenance(round),
                )
            };
        }
    }
}

#[cfg(windows)]
pub(crate) fn call_detach_at_thread_exit() {
    static KEY: std::sync::OnceLock<u32> = std::sync::OnceLock::new();

    // SAFETY: these are the documented signatures. Both calls reject a bad index, and neither uses
    // the value as a pointer.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn FlsAlloc(callback: extern "system" fn(*const c_void)) -> u32;
        safe fn FlsSetValue(index: u32, value: *const c_void) -> i32;
    }

    extern "system" fn on_exit(_: *const c_void) {
        detach();
    }

    FlsSetValue(*KEY.get_or_init(|| FlsAlloc(on_exit)), ptr::without_provenance(1));
}

/// Other targets have no such call, so each thread keeps its tally for good.
#[cfg(not(any(unix, windows)))]
pub(crate) fn call_detach_at_thread_exit() {}
