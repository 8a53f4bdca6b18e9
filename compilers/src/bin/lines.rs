//! Prints what each line allocated and what it held at the peak, to compare with dhat's figures.

use compilers::{Result, job_from_args};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = job_from_args()?;
    let profile = ProcessProfile::start("sites".parse()?)?;
    job.run()?;
    for site in profile.report().sites() {
        let (file, line) = (site.file().unwrap_or("?"), site.line().unwrap_or(0));
        println!("{} {} {file}:{line}", site.bytes(), site.held_at_peak().unwrap_or(0));
    }
    Ok(())
}
