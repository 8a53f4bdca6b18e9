//! From stacks of addresses to stacks of frames.

use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use regionscope_report::internal::Stack;
use regionscope_tally::lock::Lock;

use crate::ends::MAX_DEPTH;
use crate::frames::{AddressTree, FrameTable};
use crate::loader;
use crate::paths::Paths;
use crate::system::{self, Program, capture};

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

/// What a [`Resolver`] found.
#[derive(Debug, Default)]
pub struct Resolved {
    /// The frames of each stack, innermost first. Those of the standard library, the C library, the
    /// allocator and regionscope are left out. Equal frames share one `Arc`.
    pub stacks: Vec<Stack>,
    /// The most bytes of memory that reading symbols has taken. They have been given back.
    pub memory: u64,
    /// A sentence for the report, if something that the build left out is why lines are missing.
    pub notice: Option<String>,
}

/// Finds the functions and lines of stacks that [`capture`] took. It remembers each address, so a
/// profile that keeps one reads symbols only for what is new since its last report.
#[derive(Debug, Default)]
pub struct Resolver(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    frames: FrameTable,
    /// It is worked out with the first addresses.
    paths: Option<Paths>,
    memory: u64,
    missing: Option<PathBuf>,
}

impl Resolver {
    /// Must not be called from inside the global allocator.
    pub fn resolve(&self, stacks: &[&[usize]]) -> Resolved {
        self.with_known(|known| {
            let tree = AddressTree::new(stacks);
            known.learn(&tree);
            known.resolved(&tree)
        })
    }

    /// The same, for a thread that is inside the global allocator. Where the program shares the
    /// symbolizer, the request may have come from there, so it is not entered again. A stack with a
    /// new address then gets no frames.
    pub fn resolve_in_allocator(&self, stacks: &[&[usize]]) -> Resolved {
        if system::SHARES_SYMBOLIZER {
            self.with_known(|known| known.resolved(&AddressTree::new(stacks)))
        } else {
            self.resolve(stacks)
        }
    }

    /// This never waits, since the thread that has the lock may be stopped, or be lost in a fork.
    fn with_known(&self, work: impl FnOnce(&mut Known) -> Resolved) -> Resolved {
        match self.0.try_lock() {
            Ok(mut known) => work(&mut known),
            Err(_) => work(&mut Known::default()),
        }
    }
}

impl Known {
    fn learn(&mut self, tree: &AddressTree) {
        let addresses = self.frames.admit(tree);
        if addresses.is_empty() {
            return;
        }
        let Prepared { program, file, stack } = prepared();
        let paths = self.paths.get_or_insert_with(|| {
            let (mut files, mut stack) = (Vec::new(), stack.clone());
            stack.sort_unstable();
            stack.dedup();
            let reading = program.look_up(&stack, &mut |_, symbols| {
                files.extend(symbols.iter().filter_map(|symbol| symbol.file.clone()));
            });
            self.memory = reading.memory;
            Paths::new(file, files.iter().map(|file| &**file))
        });
        let reading = program.look_up(&addresses, &mut self.frames.filler(paths));
        self.memory = self.memory.max(reading.memory);
        self.missing = self.missing.take().or(reading.missing);
    }

    fn resolved(&self, tree: &AddressTree) -> Resolved {
        let notice = if system::can_unwind() {
            self.missing.as_deref().and_then(Path::file_name).map(|name| {
                format!(
                    "Lines are missing because the build's debug information is split, and {} is \
                     gone or is from another build: keep the split files where the build put them.",
                    name.display()
                )
            })
        } else {
            Some(NO_UNWIND_TABLES.into())
        };
        Resolved { stacks: self.frames.stacks(tree), memory: self.memory, notice }
    }
}

const NO_UNWIND_TABLES: &str = "Lines are missing because the build has no unwind tables, which \
    Rust before 1.92 leaves out with panic = \"abort\": add -C force-unwind-tables=yes to RUSTFLAGS.";
