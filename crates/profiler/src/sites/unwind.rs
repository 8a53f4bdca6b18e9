//! Every call to the `backtrace` crate.

#![cfg_attr(
    not(feature = "sites"),
    expect(unused_variables, unused_mut, reason = "nothing unwinds")
)]

use std::path::PathBuf;

use regionscope_segment::process::Lock;

/// The most addresses that a stack keeps, from the innermost.
pub(super) const MAX_DEPTH: usize = 64;

/// A function at an address, as the debug information has it.
pub(super) struct Symbol {
    pub(super) function: String,
    pub(super) file: Option<PathBuf>,
    pub(super) line: Option<u32>,
}

impl Symbol {
    /// Whether the standard library calls `main` or a thread's closure here. Only the system's
    /// frames are beyond it, and their debug information can take longer to read than the program's.
    pub(super) fn is_start(&self) -> bool {
        self.function.contains("__rust_begin_short_backtrace")
    }
}

/// The return addresses of the calling thread, innermost first.
pub(super) fn stack(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    let mut depth = 0;
    #[cfg(feature = "sites")]
    trace(|frame| {
        buffer[depth] = frame.ip().addr();
        depth += 1;
        depth < MAX_DEPTH
    });
    &buffer[..depth]
}

/// `backtrace::trace` takes one lock for the whole process. Threads would sample by turns and wait
/// for every report, and a forked child could inherit that lock from a thread that it does not have.
#[cfg(feature = "sites")]
#[allow(unsafe_code, reason = "the safe function takes that lock")]
#[inline(always)]
fn trace(visit: impl FnMut(&backtrace::Frame) -> bool) {
    if cfg!(unix) {
        // SAFETY: on Unix this only calls `_Unwind_Backtrace`, which threads may call at once.
        unsafe { backtrace::trace_unsynchronized(visit) }
    } else {
        backtrace::trace(visit);
    }
}

/// The functions at a return address: those inlined there, innermost first, and then their caller.
pub(super) fn symbols(address: usize) -> Vec<Symbol> {
    /// A fork waits for this, and so does not come while we hold the `backtrace` crate's own lock.
    static RESOLVING: Lock<()> = Lock::new(());
    let (_resolving, mut symbols) = (RESOLVING.lock(), Vec::new());
    #[cfg(feature = "sites")]
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        symbols.push(Symbol {
            function: symbol.name().map(|name| format!("{name:#}")).unwrap_or_default(),
            file: symbol.filename().map(Into::into),
            line: symbol.lineno().filter(|&line| line > 0),
        });
    });
    symbols
}
