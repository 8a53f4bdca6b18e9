//! `Heap`, which is idle unless `REGIONSCOPE` is set.

#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

fn main() -> Result<(), regionscope::StartError> {
    let _profile = regionscope::ProcessProfile::from_env()?;
    heap_bench::run(|work| {
        let _pass = regionscope::pass("work");
        work();
    });
    Ok(())
}
