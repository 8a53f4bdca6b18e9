//! dhat, which takes a stack for every block.

#[global_allocator]
static HEAP: dhat::Alloc = dhat::Alloc;

fn main() {
    // In this mode it writes no file.
    let _profiler = dhat::Profiler::builder().testing().build();
    compilers::churn::run(|work| work());
}
