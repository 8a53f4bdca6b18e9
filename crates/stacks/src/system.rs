//! Stacks and symbols from the `backtrace` crate, on the targets that have no code of their own here.

use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use regionscope_segment::process::resident;
use regionscope_tally::lock::Lock;

use crate::ends::{Ends, MAX_DEPTH};
use crate::loader;
use crate::symbol::{Symbol, SymbolReading};

/// The program may use the same `backtrace` crate. That has one lock, which its holder may take
/// again, and it allocates while it has that lock and is changing its caches.
pub(crate) const SHARES_SYMBOLIZER: bool = true;

static IS_WAITING: AtomicBool = AtomicBool::new(false);

/// Whether a resolver is waiting for a lock that the program may hold. A thread that is inside the
/// allocator may be the holder, so it must not wait for a report while this is true.
pub fn is_waiting_for_program() -> bool {
    IS_WAITING.load(Relaxed)
}

pub(crate) fn can_unwind() -> bool {
    true
}

/// The return addresses of the calling thread, innermost first.
pub fn capture(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    let mut ends = Ends::new(buffer);
    let visit = |frame: &backtrace::Frame| ends.push(frame.ip().addr());
    // `backtrace::trace` takes one lock for the whole process, so threads would sample by turns.
    if !cfg!(unix) {
        backtrace::trace(visit);
    } else if loader::may_be_asked() {
        // SAFETY: on Unix this only calls `_Unwind_Backtrace`, which threads may call at once.
        unsafe { backtrace::trace_unsynchronized(visit) }
    }
    ends.finish()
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
        let mut memory = 0;
        if loader::may_be_asked() {
            IS_WAITING.store(true, Relaxed);
            // A trace holds the crate's lock, so the program cannot take it between two addresses.
            backtrace::trace(|_| {
                IS_WAITING.store(false, Relaxed);
                let in_memory = || resident().map_or(0, |resident| resident.current);
                let before = in_memory();
                addresses.iter().for_each(|&address| visit_symbols(address, visit));
                memory = in_memory().saturating_sub(before);
                backtrace::clear_symbol_cache();
                false
            });
            IS_WAITING.store(false, Relaxed);
        }
        SymbolReading { memory, missing: None }
    }
}

fn visit_symbols(address: usize, visit: &mut dyn FnMut(usize, &[Symbol<'_>])) {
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
        // An inlined function may have only its bare name.
        mangled: name.as_deref().filter(|name| name.starts_with('_') || name.contains("::")),
        file: file.as_deref().map(Rc::from),
        line: *line,
    });
    visit(address, &Vec::from_iter(symbols));
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_resolver_that_waits_for_the_programs_backtrace_says_so_and_then_finishes() {
        let (stack, mut symbols) = (capture(&mut [0; MAX_DEPTH]).to_vec(), 0);
        thread::scope(|threads| {
            let mut look_up = Some(|| Program::open().look_up(&stack, &mut |_, _| symbols += 1));
            backtrace::trace(|_| {
                threads.spawn(look_up.take().unwrap());
                while !is_waiting_for_program() {
                    thread::yield_now();
                }
                false
            });
        });
        assert_eq!((symbols, is_waiting_for_program()), (stack.len(), false));
    }
}
