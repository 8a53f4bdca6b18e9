//! Every call that gets memory from the system or gives it back.
//!
//! On Unix, small segments are cut from mappings called slabs, and large ones are mapped as they
//! are needed. Elsewhere they come from the heap.

#[cfg(feature = "std")]
pub(crate) mod free_list;
pub(crate) mod heap;
#[cfg(all(feature = "std", unix))]
pub(crate) mod huge;
#[cfg(all(feature = "std", unix))]
pub(crate) mod large;
#[cfg(feature = "std")]
mod lsan;
#[cfg(all(feature = "std", unix))]
pub(crate) mod pages;
#[cfg(all(feature = "std", target_pointer_width = "64", any(unix, windows)))]
pub(crate) mod reservation;
#[cfg(all(feature = "std", unix))]
mod slab;
#[cfg(all(feature = "std", unix))]
pub(crate) mod slabs;

#[cfg(feature = "std")]
pub(crate) const ARE_LARGE_SEGMENTS_MAPPED: bool = cfg!(all(unix, not(miri)));
