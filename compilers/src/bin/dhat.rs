//! The compile under dhat, with stacks deep enough to get past containers. It writes dhat-heap.json.

use compilers::{Result, job_from_args};

#[global_allocator]
static HEAP: dhat::Alloc = dhat::Alloc;

fn main() -> Result<()> {
    let job = job_from_args()?;
    let _profiler = dhat::Profiler::builder().trim_backtraces(Some(16)).build();
    job.run()
}
