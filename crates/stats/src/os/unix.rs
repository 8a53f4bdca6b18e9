//! Linux, Android and Apple's systems.

use std::mem::MaybeUninit;
use std::time::Duration;

use super::{CpuTime, Resident};

pub(crate) fn process_cpu_time() -> Option<CpuTime> {
    cpu_time(libc::RUSAGE_SELF)
}

fn cpu_time(who: libc::c_int) -> Option<CpuTime> {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the call writes at most one `rusage`, and that type is all integers, so zeros are valid.
    let usage =
        unsafe { (libc::getrusage(who, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())? };
    let [user, system] = [usage.ru_utime, usage.ru_stime]
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000));
    Some(CpuTime { user, system })
}

#[cfg(not(target_vendor = "apple"))]
pub(crate) fn thread_cpu_time() -> Option<CpuTime> {
    cpu_time(libc::RUSAGE_THREAD)
}

/// Not from `getrusage`, whose peak may be that of the process that started this one.
#[cfg(not(target_vendor = "apple"))]
pub(crate) fn resident() -> Option<Resident> {
    // The file begins with the program's name, which need not be UTF-8.
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let bytes = |field: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024)
    };
    Some(Resident { current: bytes("VmRSS:")?, peak: bytes("VmHWM:")? })
}

#[cfg(target_vendor = "apple")]
pub(crate) fn thread_cpu_time() -> Option<CpuTime> {
    let mut info = MaybeUninit::<libc::thread_basic_info>::zeroed();
    let (flavor, mut words) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
    // SAFETY: the thread is this one, `words` is the size of `info`, and that is all integers.
    let info = unsafe {
        let thread = libc::pthread_mach_thread_np(libc::pthread_self());
        let status = libc::thread_info(thread, flavor, info.as_mut_ptr().cast(), &mut words);
        (status == libc::KERN_SUCCESS).then(|| info.assume_init())?
    };
    let [user, system] = [info.user_time, info.system_time]
        .map(|time| Duration::new(time.seconds as u64, time.microseconds as u32 * 1000));
    Some(CpuTime { user, system })
}

#[cfg(target_vendor = "apple")]
pub(crate) fn resident() -> Option<Resident> {
    let mut info = MaybeUninit::<libc::mach_task_basic_info>::zeroed();
    let (flavor, mut words) = (libc::MACH_TASK_BASIC_INFO, libc::MACH_TASK_BASIC_INFO_COUNT);
    // SAFETY: the task is this one, `words` is the size of `info`, and that is all integers.
    let info = unsafe {
        #[allow(deprecated, reason = "libc points to another crate for the same call")]
        let task = libc::mach_task_self();
        let status = libc::task_info(task, flavor, info.as_mut_ptr().cast(), &mut words);
        (status == libc::KERN_SUCCESS).then(|| info.assume_init())?
    };
    Some(Resident { current: info.resident_size, peak: info.resident_size_max })
}
