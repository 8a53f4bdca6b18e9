//! Units, from wasmtime's log, since the timing hook does not say which function it is timing.
//! Each also gets a pass, for the work that wasmtime does around Cranelift's.
//!
//! In a compiler of your own, call `regionscope::unit` where it starts on a function instead.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};
use regionscope::{PassGuard, UnitGuard, pass, unit};
use wasmparser::{Parser, Payload};

use crate::Result;

thread_local! {
    static OPEN: RefCell<Option<(PassGuard, Option<UnitGuard>)>> = const { RefCell::new(None) };
    /// Messages share one buffer, so that reading them adds next to nothing to the profile.
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
    static IS_IN_CRANELIFT: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is between a function's start and the end of its code generation.
///
/// Cranelift logs a great many messages in that time, and none is of use. So the log is off while all
/// the pool's threads are there.
pub(crate) fn set_in_cranelift(is_inside: bool) {
    static THREADS_INSIDE: Mutex<usize> = Mutex::new(0);
    if IS_IN_CRANELIFT.replace(is_inside) != is_inside {
        let mut inside = THREADS_INSIDE.lock().expect("nothing panics under this lock");
        *inside = if is_inside { *inside + 1 } else { *inside - 1 };
        let are_all_inside = *inside == rayon::current_num_threads();
        log::set_max_level(if are_all_inside { LevelFilter::Off } else { LevelFilter::Trace });
    }
}

struct Units {
    /// The bytes of each function's body.
    sizes: Vec<u64>,
}

pub(crate) fn follow_log(wasm: &[u8]) -> Result<()> {
    let mut sizes = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            sizes.push(body.as_bytes().len() as u64);
        }
    }
    log::set_logger(Box::leak(Box::new(Units { sizes }))).map_err(|error| error.to_string())?;
    log::set_max_level(LevelFilter::Trace);
    Ok(())
}

impl Log for Units {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "wasmtime_internal_cranelift::compiler"
    }

    fn log(&self, record: &Record) {
        // Most messages are Cranelift's own, so they get the shortest test first.
        if record.target().starts_with('w') {
            self.read(record);
        }
    }

    fn flush(&self) {}
}

impl Units {
    #[inline(never)]
    fn read(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        MESSAGE.with_borrow_mut(|message| {
            message.clear();
            let start = if record.level() == Level::Trace { "compiling " } else { "`" };
            _ = Starting(start, message).write_fmt(*record.args());
            if let Some((index, name)) = started_function(message) {
                let unit = unit(name, self.sizes[index]);
                OPEN.set(Some((pass("Compile a function"), Some(unit))));
                set_in_cranelift(true);
            } else if message.starts_with("compiling ") {
                OPEN.set(Some((pass("Compile a trampoline"), None)));
            } else if message.ends_with(END) {
                OPEN.set(None);
            }
        });
    }
}

/// What follows a function's name in the message about its end.
const END: &str = "` compiled in ";

/// Takes only a message with this start, and only as far as [`END`], so that little is formatted.
struct Starting<'a>(&'static str, &'a mut String);

impl Write for Starting<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if self.1.is_empty() && !piece.starts_with(self.0) {
            return Err(fmt::Error);
        }
        self.1.push_str(piece);
        if piece == END { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Reads `compiling Wasm function: ..DefinedFuncIndex(7)) = "wasm[0]::function[9]::main"`.
fn started_function(message: &str) -> Option<(usize, &str)> {
    let (key, name) = message.strip_prefix("compiling Wasm function: ")?.split_once('=')?;
    let (_, index) = key.strip_suffix(")) ")?.rsplit_once('(')?;
    Some((index.parse().ok()?, name.strip_prefix(" \"wasm[0]::")?.strip_suffix('"')?))
}
