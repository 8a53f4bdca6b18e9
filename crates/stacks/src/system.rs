//! Stacks and symbols from the `backtrace` crate, on the targets that have no code of their own here.

use std::ptr;
use std::rc::Rc;

use regionscope_segment::process::resident;
use regionscope_tally::lock::Lock;

use crate::loader;
use crate::symbol::{MAX_DEPTH, Symbol, SymbolReading};

/// The return addresses of the calling thread, innermost first.
pub fn capture(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    let mut depth = 0;
    let visit = |frame: &backtrace::Frame| {
        buffer[depth] = frame.ip().addr();
        depth += 1;
        depth < MAX_DEPTH
    };
    // `backtrace::trace` takes one lock for the whole process, so threads would sample by turns.
    if !cfg!(unix) {
        backtrace::trace(visit);
    } else if loader::may_be_asked() {
        // SAFETY: on Unix this only calls `_Unwind_Backtrace`, which threads may call at once.
        unsafe { backtrace::trace_unsynchronized(visit) }
    }
    &buffer[..depth]
}

/// The program's files, which the `backtrace` crate opens when it needs them.
pub(crate) struct Program;

impl Program {
    pub(crate) fn open() -> Self {
        Self
    }

    /// Gives `visit` the symbols at each return address.
    pub(crate) fn look_up(
        &self,
        addresses: &[usize],
        visit: &mut dyn FnMut(usize, &[Symbol<'_>]),
    ) -> SymbolReading {
        /// A fork waits for this, and so does not come while we hold the `backtrace` crate's lock.
        static RESOLVING: Lock<()> = Lock::new(());
        let _resolving = RESOLVING.lock();
        let in_memory = || resident().map_or(0, |resident| resident.current);
        let before = in_memory();
        for &address in addresses.iter().filter(|_| loader::may_be_asked()) {
            let mut found = Vec::new();
            backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
                let name = symbol.name().and_then(|name| name.as_str()).map(String::from);
                let file = symbol.filename().map(|file| file.to_string_lossy().replace('\\', "/"));
                // Whether the C library's frames have files differs from machine to machine.
                if file.as_ref().is_none_or(|file| file.ends_with(".rs")) {
                    found.push((name, file, symbol.lineno().filter(|&line| line > 0)));
                }
            });
            let symbols = found.iter().map(|(name, file, line)| Symbol {
                name: name.as_deref().unwrap_or(""),
                mangled: name.as_deref(),
                file: file.as_deref().map(Rc::from),
                line: *line,
            });
            visit(address, &Vec::from_iter(symbols));
        }
        let memory = in_memory().saturating_sub(before);
        backtrace::clear_symbol_cache();
        SymbolReading { memory, missing: None }
    }
}
