//! Every call that gets memory from the system or gives it back.
//!
//! On Unix, the pool's small segments are cut from mappings called slabs, and large ones are mapped
//! as they are needed. Elsewhere they come from the heap.

#[cfg(feature = "std")]
#[cfg_attr(not(maps), allow(dead_code, reason = "the pool then lists no pages"))]
pub(crate) mod free_list;
pub(crate) mod heap;
#[cfg(maps)]
pub(crate) mod huge;
#[cfg(maps)]
pub(crate) mod large;
#[cfg(maps)]
pub(crate) mod lsan;
#[cfg(maps)]
pub(crate) mod pages;
#[cfg(reserves)]
pub(crate) mod reservation;
#[cfg(maps)]
pub(crate) mod slabs;
