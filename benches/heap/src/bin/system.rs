//! The system's allocator alone.

fn main() {
    heap_bench::run(|work| work());
}
