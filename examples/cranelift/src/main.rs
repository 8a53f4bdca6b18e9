//! Shows where Cranelift's memory goes as wasmtime compiles a module. Neither has been edited.
//!
//! ```sh
//! REGIONSCOPE=summary,sites,growth cargo run --release -- MODULE.wasm [THREADS]
//! ```

use job::{Job, Result};
use regionscope::{Heap, ProcessProfile};

#[global_allocator]
static HEAP: Heap = Heap::system();

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let profile = ProcessProfile::from_env()?;
    if profile.is_enabled() {
        job.add_passes_and_units()?;
    }
    job.run()
}
