//! `Heap`, with a profile whose options are the third argument.

#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = std::env::args().nth(3).ok_or("the arguments are THREADS ROUNDS OPTIONS")?;
    let _profile = regionscope::ProcessProfile::start(options.parse()?)?;
    compilers::churn::run(|work| {
        let _pass = regionscope::pass("work");
        work();
    });
    Ok(())
}
