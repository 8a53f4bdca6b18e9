//! Hears from the system when a thread exits. The thread's tally and its cache in the segment pool
//! are both handed on from here.
//!
//! A thread-local with a destructor would not do. On several targets the standard library allocates
//! while it registers one, and aborts if memory is short or the allocator then registers another.
//! So this uses one key of the system's, whose destructor runs for each thread that gave it a value.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};
use core::{mem, ptr};

use crate::tally::Tally;

/// The key, or one of the two values below. No thread waits for it, so a fork cannot hang here.
static KEY: AtomicUsize = AtomicUsize::new(NOT_MADE);
const NOT_MADE: usize = usize::MAX;
const DELETED: usize = usize::MAX - 1;

/// A thread's value is the address of its tally, because macOS resets thread-locals before it has
/// called every destructor. This stands in for the address while the thread has no tally.
const NO_TALLY: usize = 2;

/// This is added to a thread's value once the destructor has been called for it.
const SECOND_ROUND: usize = 1;

/// The `fn()` that was given to [`at_thread_exit`], or null.
static HOOK: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// The [`Detach`] that was given to [`call_at_thread_exit`], or null.
static DETACH: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Arranges a call to `hook` when the calling thread exits, and says whether that worked.
///
/// The process has one such hook, which may also be called on threads that did not ask for it. A
/// target that does not report exits never calls it.
pub fn at_thread_exit(hook: fn()) -> bool {
    HOOK.store(hook as *mut (), Release);
    make_key();
    value() != 0 || set_value(NO_TALLY)
}

type Detach = fn(&'static Tally);

/// Arranges a call to `detach` with the calling thread's tally, after the hook.
pub(crate) fn call_at_thread_exit(detach: Detach, tally: &'static Tally) {
    DETACH.store(detach as *mut (), Release);
    make_key();
    set_value(ptr::from_ref(tally).expose_provenance());
}

/// The tally that the calling thread gave to [`call_at_thread_exit`], where the system keeps that.
pub(crate) fn own_tally() -> Option<&'static Tally> {
    if cfg!(unix) { tally_in(value()) } else { None }
}

/// Whether the calling thread has used this library. If not, its first use of a thread-local may
/// allocate, as it does in a library that `dlopen` loaded. A signal handler may ask this.
pub fn is_known_thread() -> bool {
    value() != 0
}

fn tally_in(value: usize) -> Option<&'static Tally> {
    // SAFETY: a thread's value is 0, `NO_TALLY` or a static tally's address, perhaps with `SECOND_ROUND`.
    unsafe { ptr::with_exposed_provenance::<Tally>(value & !(SECOND_ROUND | NO_TALLY)).as_ref() }
}

fn key() -> Option<usize> {
    Some(KEY.load(Acquire)).filter(|&key| key < DELETED)
}

fn value() -> usize {
    // SAFETY: the key is ours.
    key().map_or(0, |key| unsafe { system::get(key) })
}

fn set_value(value: usize) -> bool {
    // SAFETY: the key is ours.
    key().is_some_and(|key| unsafe { system::set(key, value) })
}

fn make_key() {
    if KEY.load(Acquire) == NOT_MADE
        && let Some(key) = system::create()
    {
        match KEY.compare_exchange(NOT_MADE, key, AcqRel, Acquire) {
            Ok(_) => delete_key_at_exit(),
            // SAFETY: another thread was quicker, so no one has seen this key.
            Err(_) => unsafe { system::delete(key) },
        }
    }
}

/// The C runtime also calls such hooks when it unloads a dynamic library, which must leave neither
/// a key nor a destructor behind.
fn delete_key_at_exit() {
    #[cfg(any(unix, windows))]
    extern "C" fn delete_key() {
        // SAFETY: this runs once, after the key was made. Setting a deleted key only fails.
        unsafe { system::delete(KEY.swap(DELETED, AcqRel)) };
    }
    #[cfg(any(unix, windows))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(delete_key);
    }
}

#[cfg_attr(not(any(unix, windows)), expect(dead_code, reason = "no exit is reported here"))]
fn on_thread_exit(value: usize) {
    // Windows calls this for every thread's value while the key is being deleted.
    if key().is_none() {
        return;
    }
    // Unix calls destructors in rounds while any key has a value. Waiting for the second round
    // lets the program's own destructors run first.
    if cfg!(unix) && value & SECOND_ROUND == 0 {
        set_value(value | SECOND_ROUND);
        return;
    }
    // SAFETY: each pointer is null or was made from a function of that type.
    let (hook, detach) = unsafe {
        (
            mem::transmute::<*mut (), Option<fn()>>(HOOK.load(Acquire)),
            mem::transmute::<*mut (), Option<Detach>>(DETACH.load(Acquire)),
        )
    };
    if let Some(hook) = hook {
        hook();
    }
    if let Some((detach, tally)) = detach.zip(tally_in(value)) {
        detach(tally);
    }
}

/// The calls that take a key require one from `create`.
#[cfg(unix)]
mod system {
    use core::ffi::c_void;
    use core::ptr;

    pub(super) fn create() -> Option<usize> {
        extern "C" fn destructor(value: *mut c_void) {
            super::on_thread_exit(value.addr());
        }
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor can run at any time.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(destructor)) };
        (status == 0).then_some(key as usize)
    }

    pub(super) unsafe fn delete(key: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe { libc::pthread_key_delete(key as _) };
    }

    pub(super) unsafe fn get(key: usize) -> usize {
        // SAFETY: the caller's promise is passed on.
        unsafe { libc::pthread_getspecific(key as _).addr() }
    }

    pub(super) unsafe fn set(key: usize, value: usize) -> bool {
        // SAFETY: the caller's promise is passed on.
        unsafe { libc::pthread_setspecific(key as _, ptr::without_provenance(value)) == 0 }
    }
}

/// The same calls, on a slot of fiber-local storage.
#[cfg(windows)]
mod system {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn FlsAlloc(destructor: extern "system" fn(usize)) -> u32;
        fn FlsFree(index: u32) -> i32;
        safe fn FlsGetValue(index: u32) -> usize;
        fn FlsSetValue(index: u32, value: usize) -> i32;
    }

    pub(super) fn create() -> Option<usize> {
        extern "system" fn destructor(value: usize) {
            super::on_thread_exit(value);
        }
        Some(FlsAlloc(destructor)).filter(|&index| index != u32::MAX).map(|index| index as usize)
    }

    pub(super) unsafe fn delete(key: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe { FlsFree(key as u32) };
    }

    pub(super) unsafe fn get(key: usize) -> usize {
        FlsGetValue(key as u32)
    }

    pub(super) unsafe fn set(key: usize, value: usize) -> bool {
        // SAFETY: the caller's promise is passed on.
        unsafe { FlsSetValue(key as u32, value) != 0 }
    }
}

/// Other targets do not report exits, so each thread keeps its tally and its cache for good.
#[cfg(not(any(unix, windows)))]
mod system {
    pub(super) fn create() -> Option<usize> {
        Some(0)
    }

    pub(super) unsafe fn delete(_: usize) {}

    pub(super) unsafe fn get(_: usize) -> usize {
        0
    }

    pub(super) unsafe fn set(_: usize, _: usize) -> bool {
        true
    }
}
