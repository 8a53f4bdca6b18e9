//! Linux, Android and Apple's systems.

use std::mem::MaybeUninit;
use std::time::Duration;

use super::CpuTime;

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
