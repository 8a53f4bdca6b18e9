//! Has a thread hand its cache back when it exits.

use super::local::Local;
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
    ///
    /// # Safety
    ///
    /// If there will, this thread must own `local` until then.
    pub(super) unsafe fn watch_this_thread(&mut self, local: &'static Local) -> bool {
        /// The cache is the key's value, because macOS has reset the thread-locals by this time.
        unsafe extern "C" fn on_thread_exit(local: *mut libc::c_void) {
            // SAFETY: the key's only value is a cache that this thread owns, and none is ever freed.
            unsafe { leave(&*local.cast()) };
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
            // SAFETY: `key` is writable, and the destructor accepts the value that is set below.
            && unsafe { libc::pthread_key_create(&mut key, Some(on_thread_exit)) } == 0
        {
            *self = Self::Key(key);
            crate::process::at_exit(delete_key);
        }
        let value = core::ptr::from_ref(local).cast();
        // SAFETY: the key is valid, and the caller promises what its destructor needs.
        matches!(*self, Self::Key(key) if unsafe { libc::pthread_setspecific(key, value) } == 0)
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
    ///
    /// # Safety
    ///
    /// If there will, this thread must own the cache until then.
    pub(super) unsafe fn watch_this_thread(&mut self, _: &'static Local) -> bool {
        struct Leaves;
        impl Drop for Leaves {
            fn drop(&mut self) {
                // SAFETY: a thread owns its current cache.
                Local::current().inspect(|local| unsafe { leave(local) });
            }
        }
        std::thread_local!(static LEAVES: Leaves = const { Leaves });
        LEAVES.try_with(|_| ()).is_ok()
    }
}
