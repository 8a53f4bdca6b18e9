//! Address space that is set aside, so that a report has room when the program has used up the rest.

use memmap2::MmapMut;

const LEAST: usize = 1 << 20;
const MOST: usize = 64 << 20;

/// A sixteenth of the process's limit at most. Windows would charge the program for it as if it were memory.
fn most() -> usize {
    if cfg!(unix) { MOST.min(limit() / 16) } else { 0 }
}

/// It is never touched, and so takes no memory. But it is writable, so that it also counts against a
/// limit on data.
pub(super) fn take() -> Option<MmapMut> {
    let sizes = (0..).map(|halvings| most() >> halvings);
    sizes.take_while(|&size| size >= LEAST).find_map(|size| MmapMut::map_anon(size).ok())
}

/// Whether the process can map little more than the spare, which the keeper may have just given back.
/// A signal handler may ask.
#[cfg(unix)]
#[inline(never)]
pub(super) fn is_address_space_full() -> bool {
    MmapMut::map_anon(most() + LEAST).is_err()
}

fn limit() -> usize {
    #[cfg(all(unix, not(target_os = "openbsd")))]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is writable.
        if unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0 {
            return usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX);
        }
    }
    usize::MAX
}
