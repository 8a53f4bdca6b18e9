//! hotpath, which counts by scope. Its optional counts by thread are left out.

#[global_allocator]
static HEAP: hotpath::CountingAllocator = hotpath::CountingAllocator::new();

fn main() {
    let _profiler = hotpath::HotpathGuardBuilder::new("main").build();
    compilers::churn::run(|work| hotpath::measure_block!("work", work()));
}
