//! The `alloc` methods. Each panicking form and its `try_` form wrap one body.

mod growing;
pub(crate) mod slices;
mod values;
