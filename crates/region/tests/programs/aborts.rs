//! A collection is refused inside `catch_limit`, in a build that cannot unwind.

use regionscope_region::{Region, collections::Vec};

fn main() {
    let region = Region::new();
    region.set_allocation_limit(Some(8192));
    _ = region.catch_limit(|| Vec::<u8>::with_capacity_in(100_000, &region));
}
