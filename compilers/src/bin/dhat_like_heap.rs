//! The compile under dhat, with a `realloc` counted as `Heap` counts it. It writes dhat-heap.json.
//!
//! dhat charges a `realloc`'s whole new size to the line that first made the block. `Heap` charges
//! the growth to the line that grew it. So here dhat sees a new block of the size of the growth.

use std::alloc::{GlobalAlloc, Layout, System};

use compilers::{Result, job_from_args};

#[global_allocator]
static HEAP: GrowthOnly = GrowthOnly;

struct GrowthOnly;

fn show_to_dhat(size: usize) {
    let Ok(layout) = Layout::array::<u8>(size) else { return };
    if size > 0 {
        // SAFETY: the size is not zero, and the block is freed with the layout that it was made with.
        unsafe {
            let block = dhat::Alloc.alloc(layout);
            if !block.is_null() {
                dhat::Alloc.dealloc(block, layout);
            }
        }
    }
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for GrowthOnly {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        show_to_dhat(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        show_to_dhat(new_size.saturating_sub(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

fn main() -> Result<()> {
    let job = job_from_args()?;
    let _profiler = dhat::Profiler::builder().trim_backtraces(Some(16)).build();
    job.run()
}
