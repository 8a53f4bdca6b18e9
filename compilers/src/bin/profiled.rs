//! Shows where the memory of Cranelift or grass goes. Neither has been edited.
//!
//! ```sh
//! REGIONSCOPE=sites cargo run --release -F cranelift --bin profiled -- MODULE.wasm [THREADS]
//! ```

use compilers::{Result, job_from_args};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = job_from_args()?;
    let profile = ProcessProfile::from_env()?;
    if profile.is_enabled() {
        job.add_passes_and_units()?;
    }
    job.run()
}
