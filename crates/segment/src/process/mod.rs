//! What the other crates need to know of the process, on every target.

mod exit;
mod resident;
mod stderr;

pub use exit::{holds_a_lock, tell_runtime};
pub use resident::{Glance, Resident, glance, resident};
pub use stderr::write_stderr;

pub use crate::__at_exit as at_exit;
pub use crate::pool::pooled;
