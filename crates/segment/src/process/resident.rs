//! How much of the process is in physical memory.

/// Bytes of the process that are in physical memory.
#[derive(Clone, Copy, Debug)]
pub struct Resident {
    /// The bytes now.
    pub current: u64,
    /// The most that there have been.
    pub peak: u64,
    /// The part of the bytes now that is code and other mapped files, or 0 if the system does not say.
    pub mapped: u64,
    /// How far the main thread's stack has grown, or 0 if the system does not say.
    pub stack: u64,
}

/// What can be learnt of the peak in a small part of the time that a [`resident`] takes.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    /// The peak is no higher than this. It may be that of the process that started this one.
    pub most: u64,
    /// The peak has not risen unless this has changed.
    pub faults: u64,
}

/// Glances at the process's resident peak.
pub fn glance() -> Option<Glance> {
    #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
    {
        // SAFETY: `usage` is all integers, and can be written.
        let usage = unsafe {
            let mut usage = core::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        // A kernel that only stands in for Linux may count no faults.
        if let faults @ 1.. = usage.ru_minflt as u64 + usage.ru_majflt as u64 {
            return Some(Glance { most: usage.ru_maxrss as u64 * 1024, faults });
        }
    }
    read().map(|Resident { peak, .. }| Glance { most: peak, faults: peak })
}

/// Reads the process's resident memory, on Linux, Android, Apple's systems and Windows. It allocates
/// nothing, and keeps no file open.
pub fn resident() -> Option<Resident> {
    read()
}

/// Not from `getrusage`, whose peak may be that of the process that started this one.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn read() -> Option<Resident> {
    use std::io::Read;

    let mut buffer = [0; 4096];
    let length = std::fs::File::open("/proc/self/status").ok()?.read(&mut buffer).ok()?;
    // The file begins with the program's name, which need not be UTF-8.
    let start = buffer.iter().position(|&byte| byte == b'\n')?;
    parse(str::from_utf8(buffer.get(start..length)?).ok()?)
}

/// Some kernels that stand in for Linux, such as gVisor, keep no peak. It is then the most that any
/// reading has seen.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn parse(status: &str) -> Option<Resident> {
    use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static MOST_SEEN: AtomicUsize = AtomicUsize::new(0);
    // The fields that are wanted come soon after this one.
    let status = &status[status.find("\nVm")?..];
    let bytes = |field: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024)
    };
    let current = bytes("VmRSS:")?;
    let most_seen = || current.max(MOST_SEEN.fetch_max(current as usize, Relaxed) as u64);
    let [mapped, stack] = ["RssFile:", "VmStk:"].map(|field| bytes(field).unwrap_or(0));
    Some(Resident { current, peak: bytes("VmHWM:").unwrap_or_else(most_seen), mapped, stack })
}

#[cfg(target_vendor = "apple")]
fn read() -> Option<Resident> {
    let mut info = core::mem::MaybeUninit::<libc::mach_task_basic_info>::zeroed();
    let (flavor, mut words) = (libc::MACH_TASK_BASIC_INFO, libc::MACH_TASK_BASIC_INFO_COUNT);
    // SAFETY: the task is this one, `words` is the size of `info`, and that is all integers.
    let info = unsafe {
        #[allow(deprecated, reason = "libc points to another crate for the same call")]
        let task = libc::mach_task_self();
        let status = libc::task_info(task, flavor, info.as_mut_ptr().cast(), &mut words);
        (status == libc::KERN_SUCCESS).then(|| info.assume_init())?
    };
    Some(Resident {
        current: info.resident_size,
        peak: info.resident_size_max,
        mapped: 0,
        stack: 0,
    })
}

#[cfg(windows)]
fn read() -> Option<Resident> {
    use windows_sys::Win32::System::ProcessStatus::{
        K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS,
    };
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the handle is always valid, and `size` is that of `counters`.
    let succeeded =
        unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) } != 0;
    let (current, peak) = (counters.WorkingSetSize as u64, counters.PeakWorkingSetSize as u64);
    succeeded.then_some(Resident { current, peak, mapped: 0, stack: 0 })
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)))]
fn read() -> Option<Resident> {
    None
}

#[cfg(test)]
#[cfg(any(target_os = "linux", target_vendor = "apple", windows))]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_kernel_that_keeps_no_peak_gives_the_highest_reading() {
        let read = |kb| parse(&alloc::format!("Name:\tcc\nVmRSS:\t{kb} kB\n")).unwrap();
        let figures = [4, 9, 2].map(read).map(|read| (read.current >> 10, read.peak >> 10));
        assert_eq!(figures, [(4, 4), (9, 9), (2, 9)]);
    }

    #[test]
    fn resident_memory_is_in_bytes() {
        let touched = core::hint::black_box(alloc::vec![1u8; 32 << 20]);
        let Resident { current, peak, mapped, .. } = resident().unwrap();
        assert!(mapped <= current - touched.len() as u64 && glance().unwrap().most >= 30 << 20);
        assert!(touched.len() as u64 <= current && current <= peak && peak < 16 << 30);
    }
}
