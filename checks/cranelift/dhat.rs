//! The compile under dhat, as it is normally used. It writes dhat-heap.json.

use cranelift_example::{Job, Result};

#[global_allocator]
static HEAP: dhat::Alloc = dhat::Alloc;

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let _profiler = dhat::Profiler::new_heap();
    job.run()
}
