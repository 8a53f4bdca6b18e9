//! Platforms that give only wall time.

use super::CpuTime;

pub(crate) fn process_cpu_time() -> Option<CpuTime> {
    None
}

pub(crate) fn thread_cpu_time() -> Option<CpuTime> {
    None
}
