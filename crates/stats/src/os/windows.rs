//! Windows.

use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes,
};

use super::{CpuTime, Of};

pub(crate) fn cpu_time(of: Of) -> Option<CpuTime> {
    let mut times = [FILETIME::default(); 4];
    let [a, b, c, d] = &mut times;
    // SAFETY: the handles are always valid, and each call writes one `FILETIME` to each reference.
    let succeeded = unsafe {
        match of {
            Of::Process => GetProcessTimes(GetCurrentProcess(), a, b, c, d) != 0,
            Of::Thread => GetThreadTimes(GetCurrentThread(), a, b, c, d) != 0,
        }
    };
    let [_created, _exited, system, user] = times.map(|time| {
        let ticks = u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        Duration::from_nanos(ticks) * 100
    });
    succeeded.then_some(CpuTime { total: user + system, system })
}
