//! Hears from the system when a thread exits.
//!
//! A thread-local with a destructor would not do. On several targets the standard library allocates
//! while it registers one, and aborts if the allocator then registers another.

#[cfg(any(unix, windows))]
use {crate::thread::detach, core::ffi::c_void, core::ptr, std::sync::OnceLock};

#[cfg(unix)]
pub(crate) fn call_detach_at_thread_exit() {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

    /// The system calls destructors in rounds while any key has a value. Waiting for the second
    /// round lets the program's own destructors run first.
    extern "C" fn on_exit(round: *mut c_void) {
        if round.addr() == 1 { call_in_round(2) } else { detach() }
    }

    fn call_in_round(round: usize) {
        let key = KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is writable, and the destructor accepts any value.
            (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(key)
        });
        if let Some(key) = *key {
            // SAFETY: the key is never deleted, and its value is never used as a pointer.
            unsafe { libc::pthread_setspecific(key, ptr::without_provenance(round)) };
        }
    }

    call_in_round(1);
}

#[cfg(windows)]
pub(crate) fn call_detach_at_thread_exit() {
    static KEY: OnceLock<u32> = OnceLock::new();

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
