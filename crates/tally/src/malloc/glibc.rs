//! The functions that stand in for the C library's. Each needs the promises of the one that it is named
//! after, and passes the call on to the next definition that the loader knows.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "they are the C library's")]

use core::ffi::{CStr, c_void};
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::{mem, ptr};
use std::sync::OnceLock;

use super::{IS_FOREIGN, is_counted};
use crate::heap::IS_HEAP_COUNTED;
use crate::local::{is_counting, pause_counting, ready_tally};
use crate::observer::{Block, observer};
use crate::tally::{DETOUR, IS_MALLOC_COUNTED};
use crate::thread::{HAS_ENDED, counting_tally, current_tally};

type Allocate = unsafe extern "C" fn(usize) -> *mut u8;
type AllocateWith = unsafe extern "C" fn(usize, usize) -> *mut u8;
type Free = unsafe extern "C" fn(*mut u8);

struct Next {
    malloc: Allocate,
    calloc: AllocateWith,
    realloc: unsafe extern "C" fn(*mut u8, usize) -> *mut u8,
    free: Free,
    posix_memalign: unsafe extern "C" fn(*mut *mut u8, usize, usize) -> i32,
    aligned_alloc: AllocateWith,
    memalign: AllocateWith,
    usable_size: unsafe extern "C" fn(*mut u8) -> usize,
}

static NEXT: OnceLock<Next> = OnceLock::new();

/// `F` must be a pointer to the function of that name.
unsafe fn find<F>(place: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe { mem::transmute_copy(&libc::dlsym(place, name.as_ptr())) }
}

/// `None` while they are being looked up. An older `dlsym` allocates, but can do without.
#[inline(always)]
fn next() -> Option<&'static Next> {
    /// All are looked up at the first call, which comes before there is a second thread. Later, `dlsym`
    /// could wait for a thread that is loading a library.
    #[cold]
    fn look_up() -> Option<&'static Next> {
        static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
        if HAS_BEGUN.swap(true, Relaxed) {
            return None;
        }
        // SAFETY: each field has the type of its function.
        let next = unsafe {
            Next {
                malloc: find(libc::RTLD_NEXT, c"malloc")?,
                calloc: find(libc::RTLD_NEXT, c"calloc")?,
                realloc: find(libc::RTLD_NEXT, c"realloc")?,
                free: find(libc::RTLD_NEXT, c"free")?,
                posix_memalign: find(libc::RTLD_NEXT, c"posix_memalign")?,
                aligned_alloc: find(libc::RTLD_NEXT, c"aligned_alloc")?,
                memalign: find(libc::RTLD_NEXT, c"memalign")?,
                usable_size: find(libc::RTLD_NEXT, c"malloc_usable_size")?,
            }
        };
        Some(NEXT.get_or_init(|| next))
    }
    NEXT.get().or_else(look_up)
}

/// Turns the counting on, and tries whether it works.
pub(super) fn start() -> Result<(), &'static str> {
    let elsewhere = "count_malloc!() counts nothing, because the process uses another malloc. \
                     Is the macro in a library, or is a tool such as Valgrind watching?";
    // Taking the first tally calls `atexit`, which must not happen in a `malloc` that `atexit` has called.
    let (next, tally) = next().zip(current_tally()).ok_or(elsewhere)?;
    // SAFETY: these are the types of the functions.
    let (malloc, free) = unsafe {
        find::<Allocate>(libc::RTLD_DEFAULT, c"malloc")
            .zip(find::<Free>(libc::RTLD_DEFAULT, c"free"))
    }
    .ok_or(elsewhere)?;
    IS_MALLOC_COUNTED.store(true, Relaxed);
    tally.stop_at_once();
    let is_seen = |request: &dyn Fn()| {
        let before = tally.position();
        request();
        tally.position() != before
    };
    // SAFETY: the block is freed once.
    if !is_seen(&|| unsafe { free(malloc(1)) }) {
        IS_MALLOC_COUNTED.store(false, Relaxed);
        return Err(elsewhere);
    }
    // Rust's default allocator is now counted even without `Heap`.
    IS_HEAP_COUNTED.store(is_seen(&|| drop(black_box(std::boxed::Box::new(0u8)))), Relaxed);

    let file_of = |function: *const c_void| {
        // SAFETY: `info` is all pointers, and the call accepts any address.
        unsafe {
            let mut info = mem::zeroed::<libc::Dl_info>();
            libc::dladdr(function, &mut info);
            info.dli_fbase
        }
    };
    let _resume = pause_counting();
    // SAFETY: the name is that of `operator new`. A failure leaves a message, which is not the program's.
    let new = unsafe { (libc::dlsym(libc::RTLD_DEFAULT, c"_Znwm".as_ptr()), libc::dlerror()).0 };
    if !new.is_null() && file_of(new) == file_of(next.malloc as _) {
        return Err(
            "The process's allocator has its own operator new, which count_malloc!() does not count.",
        );
    }
    Ok(())
}

/// Tells the observer of a block that has left the short path.
#[cold]
#[inline(never)]
fn at_stop(block: Block, tell: fn(Block)) {
    let _restore = scopeguard::guard(errno::errno(), errno::set_errno);
    if is_counted() && !HAS_ENDED.get() && counting_tally().is_some() {
        let _resume = pause_counting();
        IS_FOREIGN.set(true);
        tell(block);
        IS_FOREIGN.set(false);
    }
}

/// Makes a request of `asked` bytes, and counts the block. `request` must return null or a new block.
#[inline(always)]
unsafe fn allocate(asked: usize, request: impl FnOnce(&Next) -> *mut u8) -> *mut u8 {
    let Some(next) = next() else { return ptr::null_mut() };
    let block = request(next);
    if !block.is_null() {
        // SAFETY: the block is live.
        unsafe { count_new(next, block) };
    } else if asked > 0 {
        at_stop(Block { address: 0, size: asked }, |block| (observer().refusal)(block.size));
    }
    block
}

/// The block must be live.
#[inline(always)]
unsafe fn count_new(next: &Next, block: *mut u8) {
    let tally = ready_tally();
    if !is_counting() {
        return;
    }
    // SAFETY: the caller's promise is passed on.
    let size = unsafe { (next.usable_size)(block) };
    if !tally.try_count::<DETOUR>(1, size, size) {
        at_stop(Block { address: block.addr(), size }, observer().request);
    }
}

/// The block must be null or live. This comes before the free, so that its sample is gone before its
/// address is used again.
#[inline(always)]
unsafe fn count_free(next: &Next, block: *mut u8) {
    let tally = ready_tally();
    if !is_counting() || block.is_null() {
        return;
    }
    // SAFETY: the caller's promise is passed on.
    let size = unsafe { (next.usable_size)(block) };
    if !tally.try_count_free::<DETOUR>(block.addr(), size) {
        at_stop(Block { address: block.addr(), size }, observer().free);
    }
}

#[inline]
pub unsafe fn malloc(size: usize) -> *mut u8 {
    // SAFETY: the caller's promises are passed on.
    unsafe { allocate(size, |next| (next.malloc)(size)) }
}

#[inline]
pub unsafe fn calloc(count: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller's promises are passed on.
    unsafe { allocate(count.saturating_mul(size), |next| (next.calloc)(count, size)) }
}

#[inline]
pub unsafe fn realloc(old: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the caller's promises are passed on. A refusal leaves the old block live.
    unsafe {
        allocate(size, |next| {
            count_free(next, old);
            let new = (next.realloc)(old, size);
            if new.is_null() && size > 0 && !old.is_null() {
                count_new(next, old);
            }
            new
        })
    }
}

#[inline]
pub unsafe fn free(block: *mut u8) {
    let Some(next) = next() else { return };
    // SAFETY: the caller's promises are passed on.
    unsafe {
        count_free(next, block);
        (next.free)(block);
    }
}

pub unsafe fn posix_memalign(block: *mut *mut u8, align: usize, size: usize) -> i32 {
    let mut status = libc::ENOMEM;
    // SAFETY: the caller's promises are passed on, and a success has written the block's address.
    unsafe {
        allocate(size, |next| {
            status = (next.posix_memalign)(block, align, size);
            if status == 0 { *block } else { ptr::null_mut() }
        })
    };
    status
}

pub unsafe fn aligned_alloc(align: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller's promises are passed on.
    unsafe { allocate(size, |next| (next.aligned_alloc)(align, size)) }
}

pub unsafe fn memalign(align: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller's promises are passed on.
    unsafe { allocate(size, |next| (next.memalign)(align, size)) }
}

/// Not every allocator has this or the next, and glibc's must not be mixed with another's `free`.
pub unsafe fn valloc(size: usize) -> *mut u8 {
    // SAFETY: the size of a page is a power of two.
    unsafe { memalign(page_size(), size) }
}

pub unsafe fn pvalloc(size: usize) -> *mut u8 {
    // SAFETY: any size may be asked for.
    unsafe { valloc(size.checked_next_multiple_of(page_size()).unwrap_or(usize::MAX)) }
}

fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
