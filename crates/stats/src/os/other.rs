//! Platforms that give only wall time.

use super::{CpuTime, Resident};

pub(crate) fn process_cpu_time() -> Option<CpuTime> {
    None
}

pub(crate) fn thread_cpu_time() -> Option<CpuTime> {
    None
}

pub(crate) fn resident() -> Option<Resident> {
    None
}
