//! Hears from the system when a thread exits. The thread's tally and its cache in the segment pool
//! are both handed on from here.
//!
//! A thread-local with a destructor would not do. On several targets the standard library allocates
//! while it registers one, and aborts if memory is short or the allocator then registers another.
//! So this uses one key of the system's, whose destructor runs for each thread that gave it a value.

#![cfg_attr(not(any(unix, windows)), allow(unused, reason = "no exit is reported there"))]

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};
use core::{mem, ptr};

#[cfg(unix)]
use libc::{pthread_getspecific as get, pthread_key_delete as delete, pthread_setspecific as set};

use crate::tally::Tally;

// Windows has the same calls for a slot of fiber-local storage.
#[cfg(windows)]
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn FlsAlloc(destructor: extern "system" fn(*mut c_void)) -> u32;
    #[link_name = "FlsFree"]
    fn delete(key: u32) -> c_int;
    #[link_name = "FlsGetValue"]
    fn get(key: u32) -> *mut c_void;
    #[link_name = "FlsSetValue"]
    fn set(key: u32, value: *const c_void) -> c_int;
}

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
/// target that does not report exits never calls it, so each thread there keeps what it has.
pub fn at_thread_exit(hook: fn()) -> bool {
    HOOK.store(hook as *mut (), Release);
    if value() == 0 {
        set_value(NO_TALLY);
    }
    value() != 0 || !cfg!(any(unix, windows))
}

type Detach = fn(&'static Tally);

/// Arranges a call to `detach` with the calling thread's tally, after the hook.
pub(crate) fn call_at_thread_exit(detach: Detach, tally: &'static Tally) {
    DETACH.store(detach as *mut (), Release);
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
    #[cfg(any(unix, windows))]
    if let Some(key) = key() {
        // SAFETY: the key is ours.
        return unsafe { get(key as _) }.addr();
    }
    0
}

fn set_value(value: usize) {
    #[cfg(any(unix, windows))]
    if let Some(key) = key().or_else(make_key) {
        // SAFETY: the key is ours.
        unsafe { set(key as _, ptr::without_provenance(value)) };
    }
}

#[cfg(any(unix, windows))]
fn make_key() -> Option<usize> {
    /// The C runtime also calls this when it unloads a dynamic library, which must leave neither a key
    /// nor a destructor behind.
    extern "C" fn delete_key() {
        // SAFETY: this runs once, after the key was made. Setting a deleted key only fails.
        unsafe { delete(KEY.swap(DELETED, AcqRel) as _) };
    }
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> c_int;
    }
    #[cfg(windows)]
    let new = Some(FlsAlloc(on_thread_exit)).filter(|&key| key != u32::MAX)?;
    #[cfg(unix)]
    let new = {
        extern "C" fn destructor(value: *mut c_void) {
            on_thread_exit(value);
        }
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor can run at any time.
        (unsafe { libc::pthread_key_create(&mut key, Some(destructor)) } == 0).then_some(key)?
    };
    match KEY.compare_exchange(NOT_MADE, new as usize, AcqRel, Acquire) {
        Ok(_) => atexit(delete_key),
        // SAFETY: no one else has seen this key.
        Err(_) => unsafe { delete(new) },
    };
    key()
}

extern "system" fn on_thread_exit(value: *mut c_void) {
    // Windows calls this for every thread's value while the key is being deleted.
    let Some(value) = key().map(|_| value.addr()) else { return };
    // Unix calls destructors in rounds while any key has a value. Waiting for the second round
    // lets the program's own destructors run first.
    if cfg!(unix) && value & SECOND_ROUND == 0 {
        return set_value(value | SECOND_ROUND);
    }
    // SAFETY: the pointer is null or was made from a function of this type.
    if let Some(hook) = unsafe { mem::transmute::<*mut (), Option<fn()>>(HOOK.load(Acquire)) } {
        hook();
    }
    if let Some(tally) = tally_in(value) {
        // SAFETY: the function was stored before the thread's value became a tally.
        unsafe { mem::transmute::<*mut (), Detach>(DETACH.load(Acquire))(tally) };
    }
}
