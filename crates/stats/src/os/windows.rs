//! Windows.

use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes,
};

use super::CpuTime;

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
    succeeded.then_some(CpuTime { total: user + system, system })
}
