//! stats_alloc, which keeps totals for the process.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() {
    let region = Region::new(HEAP);
    compilers::churn::run(|work| work());
    eprintln!("{:?}", region.change());
}
