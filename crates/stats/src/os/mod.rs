//! CPU clocks. A figure that the platform does not give is `None`.

use std::time::Duration;

#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows))]
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)))]
mod platform {
    pub(crate) fn cpu_time(_: super::Of) -> Option<super::CpuTime> {
        None
    }
}

pub(crate) use platform::cpu_time;

pub(crate) enum Of {
    Process,
    Thread,
}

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
        let total = |of| cpu_time(of).unwrap().total;
        let work = Duration::from_millis(100);
        let worker = std::thread::spawn(move || while total(Of::Thread) < work {});
        worker.join().unwrap();
        assert!(total(Of::Thread) < work && work <= total(Of::Process));
    }
}
