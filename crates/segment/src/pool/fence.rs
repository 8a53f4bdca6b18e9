//! A pair of fences of which one is free, for a thread's cache that others seldom touch.
//!
//! If one thread stores, calls [`light`] and loads, and another stores, calls [`heavy`] and loads,
//! at least one of them sees the other's store. Linux and Windows can interrupt every running
//! thread to make that so. Elsewhere both are ordinary fences.

use core::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};

#[inline(always)]
pub(super) fn light() {
    if cfg!(all(any(target_os = "linux", windows), not(miri))) {
        compiler_fence(SeqCst)
    } else {
        fence(SeqCst)
    }
}

/// Says whether it worked. It does not on Linux before 4.14, or where a sandbox forbids the call.
#[must_use]
pub(super) fn heavy() -> bool {
    fence(SeqCst);
    #[cfg(all(target_os = "linux", not(miri)))]
    for command in
        [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED]
    {
        // SAFETY: the call touches no memory.
        if unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } != 0 {
            return false;
        }
    }
    #[cfg(all(windows, not(miri)))]
    // SAFETY: the call touches no memory.
    unsafe {
        windows_sys::Win32::System::Threading::FlushProcessWriteBuffers();
    }
    fence(SeqCst);
    true
}

/// Whether Linux filters this thread's system calls. There is no asking what the filter allows.
pub(super) fn is_in_sandbox() -> bool {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: the call only reads a setting.
    return unsafe { libc::prctl(libc::PR_GET_SECCOMP) } > 0;
    #[cfg(not(all(target_os = "linux", not(miri))))]
    false
}
