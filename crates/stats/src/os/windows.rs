//! Windows.

use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes,
};

use super::{CpuTime, Resident};

pub(crate) fn process_cpu_time() -> Option<CpuTime> {
    // SAFETY: the handle is always valid, and the call writes one `FILETIME` to each reference.
    cpu_time(|[a, b, c, d]| unsafe { GetProcessTimes(GetCurrentProcess(), a, b, c, d) })
}

pub(crate) fn thread_cpu_time() -> Option<CpuTime> {
    // SAFETY: the handle is always valid, and the call writes one `FILETIME` to each reference.
    cpu_time(|[a, b, c, d]| unsafe { GetThreadTimes(GetCurrentThread(), a, b, c, d) })
}

fn cpu_time(get_times: impl FnOnce(&mut [FILETIME; 4]) -> i32) -> Option<CpuTime> {
    let mut times = [FILETIME::default(); 4];
    let succeeded = get_times(&mut times) != 0;
    let [_created, _exited, system, user] = times.map(|time| {
        let ticks = u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        Duration::from_nanos(ticks) * 100
    });
    succeeded.then_some(CpuTime { user, system })
}

pub(crate) fn resident() -> Option<Resident> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the handle is always valid, and `size` is that of `counters`.
    let succeeded =
        unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) } != 0;
    let (current, peak) = (counters.WorkingSetSize as u64, counters.PeakWorkingSetSize as u64);
    succeeded.then_some(Resident { current, peak })
}
