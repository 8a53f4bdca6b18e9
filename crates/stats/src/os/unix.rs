//! Linux, Android and Apple's systems.

use std::mem::MaybeUninit;
use std::time::Duration;

use super::{CpuTime, Of};

pub(crate) fn cpu_time(of: Of) -> Option<CpuTime> {
    if let Of::Thread = of { thread_cpu_time() } else { usage(libc::RUSAGE_SELF) }
}

fn usage(who: libc::c_int) -> Option<CpuTime> {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the call writes at most one `rusage`, and that type is all integers, so zeros are valid.
    let usage =
        unsafe { (libc::getrusage(who, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())? };
    let [user, system] = [usage.ru_utime, usage.ru_stime]
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000));
    Some(CpuTime { total: user + system, system })
}

/// The total is from the thread's precise clock. Only `getrusage` gives the system's part, and that
/// moves with the scheduler's tick, so it is read once a millisecond at most.
#[cfg(not(target_vendor = "apple"))]
fn thread_cpu_time() -> Option<CpuTime> {
    use std::cell::Cell;

    thread_local! {
        static LAST_SPLIT: Cell<CpuTime> = const { Cell::new(CpuTime { total: Duration::ZERO, system: Duration::ZERO }) };
    }
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the call writes at most one `timespec`, and that type is all integers.
    let time = unsafe {
        let status = libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, time.as_mut_ptr());
        (status == 0).then(|| time.assume_init())?
    };
    let total = Duration::new(time.tv_sec as u64, time.tv_nsec as u32);
    if total.abs_diff(LAST_SPLIT.get().total) >= Duration::from_millis(1) {
        LAST_SPLIT.set(CpuTime { total, ..usage(libc::RUSAGE_THREAD)? });
    }
    Some(CpuTime { total, ..LAST_SPLIT.get() })
}

#[cfg(target_vendor = "apple")]
fn thread_cpu_time() -> Option<CpuTime> {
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
    Some(CpuTime { total: user + system, system })
}
