//! Every call to the `backtrace` crate.

use std::path::PathBuf;

/// The most addresses that a stack keeps, from the innermost.
pub const MAX_DEPTH: usize = 64;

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
pub fn capture(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    let mut depth = 0;
    trace(|frame| {
        buffer[depth] = frame.ip().addr();
        depth += 1;
        depth < MAX_DEPTH
    });
    &buffer[..depth]
}

/// `backtrace::trace` takes one lock for the whole process. Threads would sample by turns and wait
/// for every report, and a forked child could inherit that lock from a thread that it does not have.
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
    let mut symbols = Vec::new();
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        symbols.push(Symbol {
            function: symbol.name().map(|name| format!("{name:#}")).unwrap_or_default(),
            file: symbol.filename().map(Into::into),
            line: symbol.lineno().filter(|&line| line > 0),
        });
    });
    symbols
}
