//! Counts what C and C++ take with `malloc`, in a program that has [`count_malloc!`](crate::count_malloc).
//!
//! The executable then defines `malloc` and its kin, and the loader gives every library those. But
//! Rust's own allocator may call `malloc` too. So in such a program `Heap` never takes its short path,
//! and pauses the counting around each call that it passes on.

#[cfg(can_count_malloc)]
pub mod glibc;

use core::cell::Cell;
use std::sync::OnceLock;

pub use crate::tally::is_malloc_counted as is_counted;

static NOTICE: OnceLock<&str> = OnceLock::new();

std::thread_local! {
    /// Whether the observer is hearing of a block of C's.
    static IS_FOREIGN: Cell<bool> = const { Cell::new(false) };
}

/// Whether the block that the observer is hearing of is one of C's.
pub fn is_foreign_block() -> bool {
    is_counted() && IS_FOREIGN.get()
}

/// Why the macro does not count all that it should, as a sentence.
pub fn notice() -> Option<&'static str> {
    NOTICE.get().copied()
}

/// Runs before `main`.
pub extern "C" fn start() {
    #[cfg(can_count_malloc)]
    let notice = glibc::start().err();
    #[cfg(not(can_count_malloc))]
    let notice = Some(
        "count_malloc!() counts nothing in this build. It needs Linux with glibc, linked \
         dynamically, and no sanitizer.",
    );
    _ = notice.map(|notice| NOTICE.set(notice));
}

/// Counts what C and C++ libraries take with `malloc` and `new` as part of the heap, by pass and by line.
///
/// Write it once, among the items of an executable:
///
/// ```
/// # use regionscope_tally as regionscope;
/// regionscope::count_malloc!();
/// # fn main() {}
/// ```
///
/// It covers static and shared libraries, and passes each call on to the `malloc` that the program would
/// have had. A block counts with the size that `malloc_usable_size` gives it, and `realloc` counts as a
/// new block. Rust's own blocks still count once.
///
/// It needs Linux with glibc, linked dynamically, and no sanitizer. Anywhere else it counts nothing, and
/// each report says so. It cannot be linked with another definition of `malloc`.
#[macro_export]
macro_rules! count_malloc {
    () => {
        const _: () = {
            #[used]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(
                not(any(target_vendor = "apple", windows)),
                unsafe(link_section = ".init_array.00099")
            )]
            static START: extern "C" fn() = $crate::malloc::start;

            $crate::define_malloc! {
                malloc(size: usize) -> *mut u8;
                calloc(count: usize, size: usize) -> *mut u8;
                realloc(block: *mut u8, size: usize) -> *mut u8;
                free(block: *mut u8) -> ();
                posix_memalign(block: *mut *mut u8, align: usize, size: usize) -> i32;
                aligned_alloc(align: usize, size: usize) -> *mut u8;
                memalign(align: usize, size: usize) -> *mut u8;
                valloc(size: usize) -> *mut u8;
                pvalloc(size: usize) -> *mut u8;
            }
        };
    };
}

#[cfg(can_count_malloc)]
#[doc(hidden)]
#[macro_export]
macro_rules! define_malloc {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller's promises are passed on.
            unsafe { $crate::malloc::glibc::$name($($argument),*) }
        }
    )*};
}

#[cfg(not(can_count_malloc))]
#[doc(hidden)]
#[macro_export]
macro_rules! define_malloc {
    ($($functions:tt)*) => {};
}
