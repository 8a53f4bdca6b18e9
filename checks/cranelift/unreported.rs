//! Samples stacks but makes no report, which parts the cost of sampling from that of naming lines.

use cranelift_example::{Job, Result};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let _profile = ProcessProfile::start("sites".parse()?)?;
    job.add_passes_and_units()?;
    job.run()
}
