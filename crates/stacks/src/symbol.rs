//! What every system's code gives to the rest of this crate.

use std::path::PathBuf;
use std::rc::Rc;

/// A function at an address, as the debug information has it. An address has one for each function
/// that was inlined there, innermost first, and then one for the function that they were put into.
#[derive(Clone, Debug, Default)]
pub(crate) struct Symbol<'a> {
    /// The name in the source, with its type arguments but with no path. It may be empty.
    pub(crate) name: &'a str,
    /// The name that the linker knows. With only line tables, an inlined function has none.
    pub(crate) mangled: Option<&'a str>,
    /// The path on the machine that built the program, with `/` between its parts.
    pub(crate) file: Option<Rc<str>>,
    pub(crate) line: Option<u32>,
}

/// How the reading of symbols went.
#[derive(Default)]
pub(crate) struct SymbolReading {
    /// The most bytes of memory that it held.
    pub(crate) memory: u64,
    /// A file of split debug information that was needed, and is gone or is of another build.
    pub(crate) missing: Option<PathBuf>,
}
