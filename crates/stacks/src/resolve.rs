//! From stacks of addresses to stacks of frames.

use std::panic::Location;
use std::path::Path;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashSet;
use regionscope_report::internal::Frame;
use regionscope_tally::lock::Lock;

use crate::frames::FrameTable;
use crate::loader;
use crate::paths::Paths;
use crate::symbol::MAX_DEPTH;
use crate::system::{Program, capture};

/// What was noted when the first profile with sites started.
struct Prepared {
    program: Program,
    /// The file that started the profile, as the compiler was given it.
    file: &'static str,
    /// The stack at that moment, which has the same file with its whole path.
    stack: Vec<usize>,
}

#[track_caller]
fn prepared() -> &'static Prepared {
    static PREPARED: Lock<Option<&Prepared>> = Lock::new(None);
    let file = Location::caller().file();
    if let Some(prepared) = *PREPARED.lock() {
        return prepared;
    }
    // This waits for the loader, whose lock may be held by a thread that is about to come here.
    let program = Program::open();
    let stack = capture(&mut [0; MAX_DEPTH]).to_vec();
    PREPARED.lock().get_or_insert_with(|| Box::leak(Box::new(Prepared { program, file, stack })))
}

/// Call this when a profile with sites starts. It opens the executable, which may be replaced
/// before the report is made, and learns from its caller's file where the workspace is.
#[track_caller]
pub fn prepare() {
    loader::note_start();
    prepared();
}

/// What [`resolve`] found.
#[derive(Debug, Default)]
pub struct Resolved {
    /// The frames of each stack, innermost first. Those of the standard library, the C library, the
    /// allocator and regionscope are left out.
    pub stacks: Vec<Vec<Arc<Frame>>>,
    /// The bytes of memory that reading symbols took. They have been given back.
    pub memory: u64,
    /// A sentence for the report, if lines are missing because split debug information is.
    pub notice: Option<String>,
}

/// Finds the functions and lines of stacks that [`capture`] took.
pub fn resolve(stacks: &[&[usize]]) -> Resolved {
    let addresses = sorted(stacks.iter().copied().flatten());
    if addresses.is_empty() {
        return Resolved { stacks: vec![Vec::new(); stacks.len()], ..Resolved::default() };
    }
    let Prepared { program, file, stack } = prepared();
    let mut files = Vec::new();
    let first = program.look_up(&sorted(stack.iter()), &mut |_, symbols| {
        files.extend(symbols.iter().filter_map(|symbol| symbol.file.clone()));
    });
    let mut frames = FrameTable::new(Paths::new(file, files.iter().map(|file| &**file)));
    let reading = program.look_up(&addresses, &mut |address, symbols| frames.add(address, symbols));
    let stacks = stacks.iter().map(|stack| frames.of(stack)).collect();
    let notice = reading.missing.as_deref().and_then(Path::file_name).map(|name| {
        format!(
            "Lines are missing because the build's debug information is split, and {} is gone or \
             is from another build: keep the split files where the build put them.",
            name.display()
        )
    });
    Resolved { stacks, memory: reading.memory.max(first.memory), notice }
}

fn sorted<'a>(addresses: impl Iterator<Item = &'a usize>) -> Vec<usize> {
    let mut distinct = HashSet::with_hasher(FixedState::default());
    addresses.for_each(|&address| _ = distinct.insert(address));
    let mut addresses = Vec::from_iter(distinct);
    addresses.sort_unstable();
    addresses
}
