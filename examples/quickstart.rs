//! Two passes, of which one is quadratic.
use regionscope::{Heap, ProcessProfile, Region, RegionProfiler, StartError, pass, unit};

#[global_allocator]
static HEAP: Heap = Heap::system(); // without this, only regions are counted

fn main() -> Result<(), StartError> {
    let profile = ProcessProfile::from_env()?; // keep it alive; `regionscope run` turns it on
    let ir = Region::new();
    for (name, size) in [("init", 500), ("run", 1000), ("eval", 2000)] {
        let _unit = unit(name, size as u64); // optional: shows how passes grow with their input
        let _pass = RegionProfiler::new(&ir, &profile, "compile");
        liveness(ir.alloc_slice_fill_copy(size, [0; 8]));
    }
    Ok(())
}

fn liveness(code: &[[u64; 8]]) {
    let _pass = pass("liveness"); // on any thread, in any crate that uses regionscope
    std::hint::black_box(vec![false; code.len() * code.len()]);
}
