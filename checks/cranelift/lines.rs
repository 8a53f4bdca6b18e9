//! Prints the bytes that `sites` estimates for each line, to compare with dhat's.

use cranelift_example::{Job, Result};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let profile = ProcessProfile::start("sites".parse()?)?;
    job.run()?;
    for site in profile.report().sites() {
        println!("{} {}:{}", site.bytes(), site.file().unwrap_or("?"), site.line().unwrap_or(0));
    }
    Ok(())
}
