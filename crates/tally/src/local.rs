//! The few words that each thread keeps for itself, where an allocator can use them at any time.
//!
//! On some targets, such as Android and `windows-gnu`, the standard library keeps a thread-local in
//! a box. The first use of one inside the global allocator would then call that allocator again,
//! without end. There, the words are packed into the value of one key of the system's.

use core::cell::Cell;
use core::{fmt, ptr};

use crate::tally::Tally;

/// Whether a thread-local with a constant initialiser and no destructor is known to need no memory.
/// A key is right on every other target too, and only slower.
pub(crate) const HAS_NATIVE_THREAD_LOCALS: bool = cfg!(all(
    any(
        not(any(unix, windows)),
        target_os = "linux",
        target_os = "freebsd",
        target_os = "netbsd",
        target_vendor = "apple",
        target_env = "msvc"
    ),
    not(any(target_env = "ohos", target_vendor = "win7"))
));

pub(crate) struct Thread {
    pub(crate) tally: Cell<Option<&'static Tally>>,
    /// The tally for the short path: the thread's own, or one of the two below. It is a pointer
    /// because Rust 1.88 lets no constant refer to a static that can change.
    ready: Cell<*const Tally>,
}

/// These two are always at their stops, so nothing ever counts in them, and the short path needs no
/// other test. The first stands in until a thread has stopped once, and the second while regionscope's
/// own code runs, which also frees what it allocates uncounted.
static NOT_READY: Tally = Tally::new();
static PAUSED: Tally = Tally::new();

impl Thread {
    const fn new() -> Self {
        Self { tally: Cell::new(None), ready: Cell::new(&raw const NOT_READY) }
    }

    #[inline(always)]
    pub(crate) fn is_counting(&self) -> bool {
        !ptr::eq(self.ready.get(), &PAUSED)
    }

    /// Whether the short path has the thread's own tally.
    #[inline(always)]
    pub(crate) fn is_ready(&self) -> bool {
        self.ready.get() == self.tally.get().map_or(ptr::null(), ptr::from_ref)
    }

    #[inline(always)]
    pub(crate) fn set_counting(&self, is_counting: bool) {
        self.ready.set(if is_counting { self.tally.get().unwrap_or(&NOT_READY) } else { &PAUSED });
    }
}

/// The tally for the short path, which is at its stops unless the thread is ready to count.
#[inline(always)]
pub(crate) fn ready_tally() -> &'static Tally {
    // A reference that came out of the thread-local would be tested for null on its way.
    // SAFETY: the pointer is only ever made from a static tally.
    unsafe { &*with_thread(|thread| thread.ready.get()) }
}

/// Whether the calling thread is running the program's code, and not regionscope's own.
#[inline(always)]
pub fn is_counting() -> bool {
    with_thread(Thread::is_counting)
}

/// Stops the counting until the result is dropped.
#[inline(always)]
pub fn pause_counting() -> impl Drop {
    struct Resume(*const Tally);

    impl Drop for Resume {
        #[inline(always)]
        fn drop(&mut self) {
            with_thread(|thread| thread.ready.set(self.0));
        }
    }

    Resume(with_thread(|thread| thread.ready.replace(&raw const PAUSED)))
}

/// All that a thread keeps. It is one thread-local, because finding one costs as much as using it, and
/// each scope uses all of this.
pub struct Local {
    thread: Thread,
    /// How many locks the thread has or is taking.
    pub(crate) locks: Cell<usize>,
    profiler: Cell<(*const (), usize)>,
}

impl Local {
    const fn new() -> Self {
        let profiler = Cell::new((ptr::null(), usize::MAX));
        Self { thread: Thread::new(), locks: Cell::new(0), profiler }
    }

    /// Runs `work` on the calling thread's. Where thread-locals are boxes, `Heap` may come here while it
    /// frees the box of this very one, and then gets a blank one.
    #[inline(always)]
    pub fn with<R>(work: impl FnOnce(&Self) -> R) -> R {
        std::thread_local!(static LOCAL: Local = const { Local::new() });
        let blank;
        // A pointer comes out of `try_with` so that `work` is always in line.
        work(if let Ok(local) = LOCAL.try_with(ptr::from_ref) {
            // SAFETY: a thread-local is not freed while its thread is in a function that has found it.
            unsafe { &*local }
        } else {
            blank = Self::new();
            &blank
        })
    }

    /// A pointer and a number that mean nothing to this crate. They start as null and `usize::MAX`.
    #[inline(always)]
    pub fn profiler(&self) -> (*const (), usize) {
        self.profiler.get()
    }

    /// Sets what [`profiler`](Self::profiler) returns.
    ///
    /// # Safety
    ///
    /// Only the profiler may call this, since it trusts the pointer.
    pub unsafe fn set_profiler(&self, words: (*const (), usize)) {
        self.profiler.set(words);
    }
}

impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Local")
    }
}

/// Runs `work`, which must not allocate, on the calling thread's words.
#[inline(always)]
pub(crate) fn with_thread<R>(work: impl FnOnce(&Thread) -> R) -> R {
    #[cfg(any(unix, windows))]
    if !HAS_NATIVE_THREAD_LOCALS {
        return keyed::with_thread(work);
    }
    Local::with(
        #[inline(always)]
        |local| work(&local.thread),
    )
}

#[cfg(any(unix, windows))]
mod keyed {
    use core::ffi::c_void;
    use core::ptr;
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};

    use super::{Tally, Thread};

    /// A key's value is the tally's address, whose lowest bit is free for this.
    const IS_PAUSED: usize = 1;

    static KEY: AtomicUsize = AtomicUsize::new(NO_KEY);
    const NO_KEY: usize = u32::MAX as usize;

    #[inline]
    pub(super) fn with_thread<R>(work: impl FnOnce(&Thread) -> R) -> R {
        let thread = Thread::new();
        let Some(key) = key() else {
            // The system has no key left, so nothing is counted.
            thread.set_counting(false);
            return work(&thread);
        };
        // SAFETY: the key is ours, and is never deleted.
        let old = unsafe { get(key as _) };
        let tally = old.map_addr(|bits| bits & !IS_PAUSED).cast::<Tally>();
        // SAFETY: the pointer is null, or was made below from a tally, and those are never freed.
        thread.tally.set(unsafe { tally.as_ref() });
        thread.set_counting(old.addr() & IS_PAUSED == 0);

        let result = work(&thread);

        let flag = if thread.is_counting() { 0 } else { IS_PAUSED };
        let tally = thread.tally.get().map_or(ptr::null(), ptr::from_ref);
        let new = tally.map_addr(|address| address | flag).cast::<c_void>().cast_mut();
        if new != old {
            // SAFETY: the key is ours.
            unsafe { set(key as _, new) };
        }
        result
    }

    /// No thread waits for another to make the key, so a fork cannot hang here.
    #[inline]
    fn key() -> Option<usize> {
        let mut key = KEY.load(Acquire);
        if key == NO_KEY {
            key = create();
            if let Err(theirs) = KEY.compare_exchange(NO_KEY, key, AcqRel, Acquire) {
                if key != NO_KEY {
                    // SAFETY: another thread was quicker, so no one has seen this key.
                    unsafe { delete(key as _) };
                }
                key = theirs;
            }
        }
        Some(key).filter(|&key| key != NO_KEY)
    }

    #[cfg(unix)]
    use libc::{
        pthread_getspecific as get, pthread_key_delete as delete, pthread_setspecific as set,
    };

    #[cfg(windows)]
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn TlsAlloc() -> u32;
        #[link_name = "TlsFree"]
        fn delete(key: u32) -> i32;
        fn TlsGetValue(key: u32) -> *mut c_void;
        safe fn GetLastError() -> u32;
        safe fn SetLastError(code: u32);
        #[link_name = "TlsSetValue"]
        fn set(key: u32, value: *mut c_void) -> i32;
    }

    /// `TlsGetValue` clears the thread's last error, which the program may be about to read.
    #[cfg(windows)]
    unsafe fn get(key: u32) -> *mut c_void {
        let error = GetLastError();
        // SAFETY: the caller owns the key.
        let value = unsafe { TlsGetValue(key) };
        SetLastError(error);
        value
    }

    #[cold]
    fn create() -> usize {
        #[cfg(windows)]
        return TlsAlloc() as usize;
        #[cfg(unix)]
        {
            let mut key = 0;
            // SAFETY: `key` is writable.
            if unsafe { libc::pthread_key_create(&mut key, None) } == 0 {
                key as usize
            } else {
                NO_KEY
            }
        }
    }
}

#[cfg(all(test, any(unix, windows)))]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_each_threads_words_apart() {
        static TALLY: Tally = Tally::new();
        let read = || keyed::with_thread(|it| (ptr::eq(it.ready.get(), &TALLY), it.is_counting()));
        keyed::with_thread(|thread| thread.tally.set(Some(&TALLY)));
        assert_eq!(read(), (true, true));
        keyed::with_thread(|thread| thread.set_counting(false));
        assert_eq!(std::thread::spawn(read).join().unwrap(), (false, true));
        assert_eq!(read(), (false, false));
        keyed::with_thread(|thread| thread.set_counting(true));
        assert_eq!(read(), (true, true));
    }
}
