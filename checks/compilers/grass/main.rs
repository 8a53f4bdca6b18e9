//! Shows where grass's memory goes as it compiles a stylesheet.

use job::{Job, Result};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let _profile = ProcessProfile::from_env()?;
    job.run()
}
