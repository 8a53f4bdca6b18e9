//! Every call that gets memory from the system or gives it back.
//!
//! On Unix, segments are cut from mappings called slabs. Elsewhere they come from the heap.

pub(crate) mod heap;
#[cfg(all(feature = "std", unix))]
pub(crate) mod huge;
#[cfg(all(feature = "std", unix))]
mod lsan;
#[cfg(all(feature = "std", unix))]
pub(crate) mod pages;
#[cfg(all(feature = "std", target_pointer_width = "64", any(unix, windows)))]
pub(crate) mod reservation;
#[cfg(all(feature = "std", unix))]
mod slab;
#[cfg(all(feature = "std", unix))]
pub(crate) mod slabs;
