//! Every call to the `backtrace` crate.

#![cfg_attr(
    not(feature = "sites"),
    expect(unused_variables, unused_mut, reason = "nothing unwinds")
)]

use std::path::PathBuf;

/// The most addresses that a stack keeps, from the innermost.
pub(super) const MAX_DEPTH: usize = 64;

/// A function at an address, as the debug information has it.
pub(super) struct Symbol {
    pub(super) function: String,
    pub(super) file: Option<PathBuf>,
    pub(super) line: Option<u32>,
}

/// The return addresses of the calling thread, innermost first.
pub(super) fn stack(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    let mut depth = 0;
    #[cfg(feature = "sites")]
    backtrace::trace(|frame| {
        buffer[depth] = frame.ip().addr();
        depth += 1;
        depth < MAX_DEPTH
    });
    &buffer[..depth]
}

/// The functions at a return address: those inlined there, innermost first, and then their caller.
pub(super) fn symbols(address: usize) -> Vec<Symbol> {
    let mut symbols = Vec::new();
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
