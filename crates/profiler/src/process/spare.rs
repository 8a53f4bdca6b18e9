//! Address space that is set aside, so that a report has room when the program has used up the rest.

/// A mapping that is never touched, and so takes no memory. Only Unix has one.
#[derive(Default)]
pub(super) struct Spare {
    /// Its address and size.
    #[cfg(unix)]
    mapping: Option<(usize, usize)>,
    /// Whether the process could map nothing more when this was given back.
    pub(super) was_last: bool,
}

#[cfg(unix)]
impl Spare {
    const LEAST: usize = 1 << 20;
    const MOST: usize = 64 << 20;

    /// Takes up to a sixteenth of the process's limit.
    pub(super) fn take() -> Self {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        #[cfg(not(target_os = "openbsd"))]
        // SAFETY: `limit` is writable.
        unsafe {
            libc::getrlimit(libc::RLIMIT_AS, &mut limit)
        };
        let most = Self::MOST.min(usize::try_from(limit.rlim_cur / 16).unwrap_or(usize::MAX));
        let sizes = (0..).map(|halvings| most >> halvings);
        sizes.take_while(|&size| size >= Self::LEAST).find_map(Self::map).unwrap_or_default()
    }

    /// It is writable, so that it also counts against a limit on data.
    fn map(size: usize) -> Option<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: the system chooses an address that nothing uses.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0) };
        let mapping = Some((start.expose_provenance(), size));
        (start != libc::MAP_FAILED).then(|| Self { mapping, was_last: false })
    }

    pub(super) fn give_back(&mut self) {
        *self = Self { mapping: None, was_last: Self::map(Self::LEAST).is_none() };
    }
}

#[cfg(unix)]
impl Drop for Spare {
    fn drop(&mut self) {
        if let Some((start, size)) = self.mapping {
            // SAFETY: the mapping is ours, and nothing refers to it.
            unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(start), size) };
        }
    }
}

#[cfg(not(unix))]
impl Spare {
    pub(super) fn take() -> Self {
        Self::default()
    }

    pub(super) fn give_back(&mut self) {}
}
