//! Hears from the system when a thread exits.
//!
//! A thread-local with a destructor would not do. On several targets the standard library allocates
//! while it registers one, and aborts if the allocator then registers another.

#[cfg(unix)]
pub(crate) use unix::{call_detach_at_thread_exit, tally_awaiting_exit};

use crate::Tally;

/// The key's value is the address of the thread's tally, because macOS resets thread-locals before
/// it has called every destructor.
#[cfg(unix)]
mod unix {
    use core::ffi::c_void;
    use core::ptr;
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};

    use super::Tally;
    use crate::thread::{all_tallies, detach};

    /// This is added to the key's value once its destructor has been called.
    const SECOND_ROUND: usize = 1;

    /// The key, or one of the two values below. No thread waits for it, so a fork cannot hang here.
    static KEY: AtomicUsize = AtomicUsize::new(NOT_MADE);
    const NOT_MADE: usize = usize::MAX;
    const DELETED: usize = usize::MAX - 1;

    pub(crate) fn call_detach_at_thread_exit(tally: &'static Tally) {
        if KEY.load(Acquire) == NOT_MADE {
            make_key();
        }
        set_value(ptr::from_ref(tally).addr());
    }

    /// The tally that the calling thread still owns, though its thread-locals were reset.
    pub(crate) fn tally_awaiting_exit() -> Option<&'static Tally> {
        // SAFETY: the key is ours.
        tally_in(unsafe { libc::pthread_getspecific(key()?) })
    }

    fn key() -> Option<libc::pthread_key_t> {
        Some(KEY.load(Acquire)).filter(|&key| key < DELETED).map(|key| key as libc::pthread_key_t)
    }

    fn tally_in(value: *mut c_void) -> Option<&'static Tally> {
        all_tallies().find(|&tally| ptr::from_ref(tally).addr() == value.addr() & !SECOND_ROUND)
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
    extern "C" fn on_thread_exit(value: *mut c_void) {
        if value.addr() & SECOND_ROUND == 0 {
            set_value(value.addr() | SECOND_ROUND);
        } else if let Some(tally) = tally_in(value) {
            detach(tally);
        }
    }

    fn set_value(value: usize) {
        if let Some(key) = key() {
            // SAFETY: the key is ours, and its value is never used as a pointer.
            unsafe { libc::pthread_setspecific(key, ptr::without_provenance(value)) };
        }
    }
}

#[cfg(windows)]
pub(crate) fn call_detach_at_thread_exit(_: &'static Tally) {
    use core::ffi::c_void;
    use core::ptr;

    use crate::thread::{THREAD, detach};

    static KEY: std::sync::OnceLock<u32> = std::sync::OnceLock::new();

    // SAFETY: these are the documented signatures. Both calls reject a bad index, and neither uses
    // the value as a pointer.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn FlsAlloc(callback: extern "system" fn(*const c_void)) -> u32;
        safe fn FlsSetValue(index: u32, value: *const c_void) -> i32;
    }

    extern "system" fn on_exit(_: *const c_void) {
        THREAD.with(|thread| thread.tally.get()).into_iter().for_each(detach);
    }

    FlsSetValue(*KEY.get_or_init(|| FlsAlloc(on_exit)), ptr::without_provenance(1));
}

/// Other targets have no such call, so each thread keeps its tally for good.
#[cfg(not(any(unix, windows)))]
pub(crate) fn call_detach_at_thread_exit(_: &'static Tally) {}

/// Only macOS resets the thread-locals of a thread that is still running.
#[cfg(not(unix))]
pub(crate) fn tally_awaiting_exit() -> Option<&'static Tally> {
    None
}
