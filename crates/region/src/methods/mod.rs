//! The `alloc` methods. Each panicking form and its `try_` form wrap one body.

mod growing;
mod slices;
mod values;
