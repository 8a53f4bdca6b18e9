//! CPU clocks. A figure that the platform does not give is `None`.

use std::time::Duration;

#[cfg_attr(
    any(target_os = "linux", target_os = "android", target_vendor = "apple"),
    path = "unix.rs"
)]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)),
    path = "other.rs"
)]
mod platform;

pub(crate) use platform::{process_cpu_time, thread_cpu_time};

/// Whether `Instant::now` and `SystemTime::now` work. In a browser they panic.
pub(crate) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[derive(Clone, Copy, Default)]
pub(crate) struct CpuTime {
    /// User and system time together.
    pub(crate) total: Duration,
    /// The system's part, which may be far coarser.
    pub(crate) system: Duration,
}

#[cfg(test)]
#[cfg(any(target_os = "linux", target_vendor = "apple", windows))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_not_charged_for_the_work_of_another() {
        let total = |time: Option<CpuTime>| time.map(|time| time.total).unwrap();
        let work = Duration::from_millis(100);
        let worker = std::thread::spawn(move || while total(thread_cpu_time()) < work {});
        worker.join().unwrap();
        assert!(total(thread_cpu_time()) < work && work <= total(process_cpu_time()));
    }
}
