//! The compile under dhat, with a resized block held as `sites` has it. It writes dhat-heap.json.
//!
//! dhat leaves a resized block with the line that first made it, and `sites` gives it to the line
//! that resized it. So here dhat sees the old block freed, and then a new one made.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::abort;

use compilers::{Result, job_from_args};

#[global_allocator]
static HEAP: LastResizer = LastResizer;

struct LastResizer;

// SAFETY: every block comes from dhat and goes back to it, and `realloc` keeps the contents.
unsafe impl GlobalAlloc for LastResizer {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { dhat::Alloc.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { dhat::Alloc.dealloc(block, layout) }
    }

    /// The contents wait where dhat cannot see them, so that it never counts both blocks at once.
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let or_abort = |block: *mut u8| if block.is_null() { abort() } else { block };
        let kept = layout.size().min(new_size);
        // SAFETY: the caller promises a live block and a valid new size. Each copy is between two
        // live blocks of at least `kept` bytes, and each block is freed with its own layout.
        unsafe {
            let aside = or_abort(System.alloc(layout));
            aside.copy_from_nonoverlapping(block, kept);
            self.dealloc(block, layout);
            let new =
                or_abort(self.alloc(Layout::from_size_align_unchecked(new_size, layout.align())));
            new.copy_from_nonoverlapping(aside, kept);
            System.dealloc(aside, layout);
            new
        }
    }
}

fn main() -> Result<()> {
    let job = job_from_args()?;
    let _profiler = dhat::Profiler::builder().trim_backtraces(Some(16)).build();
    job.run()
}
