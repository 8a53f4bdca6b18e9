//! Ends the command with a message when memory runs out, where Rust would abort it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;

#[global_allocator]
static ALLOCATOR: OrExit = OrExit;

struct OrExit;

fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        // Standard error has no buffer, so this asks for no memory.
        let cause = "the report is too large for the memory at hand";
        _ = writeln!(io::stderr(), "regionscope: out of memory: {cause}");
        process::exit(2);
    }
    block
}

// SAFETY: every call goes to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for OrExit {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        or_exit(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}
