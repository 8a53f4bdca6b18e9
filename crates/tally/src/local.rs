//! The few words that each thread keeps for itself, where an allocator can use them at any time.
//!
//! On some targets, such as Android and `windows-gnu`, the standard library keeps a thread-local in
//! a box. The first use of one inside the global allocator would then call that allocator again,
//! without end. There, the words are packed into the value of one key of the system's.

use core::cell::Cell;

use crate::tally::Tally;

/// Whether a thread-local with a constant initialiser and no destructor is known to need no memory.
/// A key is right on every other target too, and only slower.
#[cfg(any(unix, windows))]
const HAS_NATIVE_THREAD_LOCALS: bool = cfg!(all(
    any(
        target_os = "linux",
        target_os = "freebsd",
        target_os = "netbsd",
        target_vendor = "apple",
        target_env = "msvc"
    ),
    not(any(target_env = "ohos", target_vendor = "win7"))
));

/// Where `Heap` gets the memory for a thread's uncounted requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// From the allocator that it wraps.
    Heap,
    /// From that, and if it refuses, from the reserve.
    HeapThenReserve,
    /// From the reserve, while that lasts. The allocator may be locked, so its blocks are not freed.
    Reserve,
}

pub(crate) struct Thread {
    pub(crate) tally: Cell<Option<&'static Tally>>,
    /// False while regionscope's own code runs, which also frees what it allocates uncounted.
    pub(crate) is_counting: Cell<bool>,
    /// The tally while the thread has one and is counting, and otherwise [`STOPPED`]. It is a
    /// pointer because Rust 1.88 lets no constant refer to a static that can change.
    ready: Cell<*const Tally>,
    pub(crate) supply: Cell<Supply>,
}

/// A tally that is always at its stops, so nothing ever counts in it. With this in place of `None`,
/// the short path needs only one comparison.
static STOPPED: Tally = Tally::new();

impl Thread {
    const fn new() -> Self {
        Self {
            tally: Cell::new(None),
            is_counting: Cell::new(true),
            ready: Cell::new(&raw const STOPPED),
            supply: Cell::new(Supply::Heap),
        }
    }

    /// Returns whether it was counting.
    #[inline(always)]
    pub(crate) fn set_counting(&self, is_counting: bool) -> bool {
        self.ready.set(self.tally.get().filter(|_| is_counting).unwrap_or(&STOPPED));
        self.is_counting.replace(is_counting)
    }
}

/// The tally for the short path, which is at its stops unless the thread is ready to count.
#[inline(always)]
pub(crate) fn ready_tally() -> &'static Tally {
    // A reference that came out of the thread-local would be tested for null on its way.
    // SAFETY: the pointer is only ever made from a static tally.
    unsafe { &*with_thread(|thread| thread.ready.get()) }
}

/// Runs `work`, which must not allocate, on the calling thread's words.
#[inline(always)]
pub(crate) fn with_thread<R>(work: impl FnOnce(&Thread) -> R) -> R {
    std::thread_local!(static THREAD: Thread = const { Thread::new() });
    #[cfg(any(unix, windows))]
    if !HAS_NATIVE_THREAD_LOCALS {
        return keyed::with_thread(work);
    }
    THREAD.with(work)
}

#[cfg(any(unix, windows))]
mod keyed {
    use core::ffi::c_void;
    use core::ptr;
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};

    use super::{Supply, Tally, Thread};

    /// A key's value is the tally's address, whose low bits are free for these.
    const IS_PAUSED: usize = 4;
    const SUPPLY: usize = 3;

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
        let tally = old.map_addr(|bits| bits & !(IS_PAUSED | SUPPLY)).cast::<Tally>();
        // SAFETY: the pointer is null, or was made below from a tally, and those are never freed.
        thread.tally.set(unsafe { tally.as_ref() });
        thread.set_counting(old.addr() & IS_PAUSED == 0);
        let supplies = [Supply::Heap, Supply::HeapThenReserve, Supply::Reserve, Supply::Heap];
        thread.supply.set(supplies[old.addr() & SUPPLY]);

        let result = work(&thread);

        let flags =
            thread.supply.get() as usize | if thread.is_counting.get() { 0 } else { IS_PAUSED };
        let tally = thread.tally.get().map_or(ptr::null(), ptr::from_ref);
        let new = tally.map_addr(|address| address | flags).cast::<c_void>().cast_mut();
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
    use core::ptr;

    use super::*;

    #[test]
    fn a_key_keeps_each_threads_words_apart() {
        static TALLY: Tally = Tally::new();
        let read = || {
            keyed::with_thread(|it| {
                (ptr::eq(it.ready.get(), &TALLY), it.is_counting.get(), it.supply.get())
            })
        };
        keyed::with_thread(|thread| thread.tally.set(Some(&TALLY)));
        assert_eq!(read(), (true, true, Supply::Heap));
        keyed::with_thread(|thread| {
            (thread.set_counting(false), thread.supply.set(Supply::Reserve))
        });
        assert_eq!(std::thread::spawn(read).join().unwrap(), (false, true, Supply::Heap));
        assert_eq!(read(), (false, false, Supply::Reserve));
        keyed::with_thread(|thread| thread.set_counting(true));
        assert_eq!(read(), (true, true, Supply::Reserve));
    }
}
