//! What the other crates need to know of the process, on every target.

mod exit;
mod resident;
mod stderr;

pub use exit::at_exit;
pub(crate) use exit::at_unload;
pub use resident::{Glance, Resident, glance, resident};
pub use stderr::write_stderr;

pub use crate::pool::pooled;
