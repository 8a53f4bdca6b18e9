//! Has a thread hand its cache back when it exits.

use super::shared::leave;

/// Not a thread-local's destructor: registering one of those aborts if memory is short.
#[cfg(unix)]
pub(super) enum ThreadExit {
    NoKeyYet,
    Key(libc::pthread_key_t),
    Deleted,
}

#[cfg(unix)]
impl ThreadExit {
    pub(super) const fn new() -> Self {
        Self::NoKeyYet
    }

    /// Arranges a call to [`leave`] at this thread's exit, and says whether there will be one.
    pub(super) fn watch_this_thread(&mut self) -> bool {
        extern "C" fn on_thread_exit(_: *mut libc::c_void) {
            leave();
        }

        /// This also runs when a dynamic library is unloaded, whose destructor must not stay behind.
        extern "C" fn delete_key() {
            let mut shared = super::shared::lock();
            if let ThreadExit::Key(key) =
                core::mem::replace(&mut shared.thread_exit, ThreadExit::Deleted)
            {
                // SAFETY: the key is valid, and is not used again.
                unsafe { libc::pthread_key_delete(key) };
            }
        }

        let mut key = 0;
        if matches!(self, Self::NoKeyYet)
            // SAFETY: `key` is writable, and the destructor accepts any value.
            && unsafe { libc::pthread_key_create(&mut key, Some(on_thread_exit)) } == 0
        {
            *self = Self::Key(key);
            crate::process::at_exit(delete_key);
        }
        // SAFETY: the key is valid, and its value is never used as a pointer.
        matches!(*self, Self::Key(key) if unsafe { libc::pthread_setspecific(key, core::ptr::dangling()) } == 0)
    }
}

#[cfg(not(unix))]
pub(super) struct ThreadExit;

#[cfg(not(unix))]
impl ThreadExit {
    pub(super) const fn new() -> Self {
        Self
    }

    /// Arranges a call to [`leave`] at this thread's exit, and says whether there will be one.
    pub(super) fn watch_this_thread(&mut self) -> bool {
        struct Leaves;
        impl Drop for Leaves {
            fn drop(&mut self) {
                leave();
            }
        }
        std::thread_local!(static LEAVES: Leaves = const { Leaves });
        LEAVES.try_with(|_| ()).is_ok()
    }
}
