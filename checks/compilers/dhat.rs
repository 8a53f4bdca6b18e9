//! The compile under dhat, with stacks deep enough to get past containers. It writes dhat-heap.json.

use job::{Job, Result};

#[global_allocator]
static HEAP: dhat::Alloc = dhat::Alloc;

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let _profiler = dhat::Profiler::builder().trim_backtraces(Some(16)).build();
    job.run()
}
