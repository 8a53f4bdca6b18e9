//! Turns symbols into the frames that a compiler's author cares about.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use regionscope_report::internal::Frame;

use crate::names;
use crate::paths::{OWN_CRATES, Paths, STD_BACKTRACE, Source};
use crate::symbol::Symbol;

/// The most frames that a stack keeps, from the innermost.
const MAX_FRAMES: usize = 32;

/// Crates whose frames no reader wants: the standard library, and what takes the stack.
const HIDDEN: [&str; 6] = ["alloc", "core", "std", "__rustc", "backtrace", "regionscope"];

/// What a symbol means for a stack that has it.
enum Step {
    Frame(Arc<Frame>),
    /// The entry to the global allocator. What runs inside it is not the site, whoever wrote it.
    Allocator,
    /// The standard library calls `main` or a thread's closure here. All beyond is the system's.
    Start,
    /// The standard library is looking up a backtrace, which is then the site.
    Backtrace,
}

/// The frames at each address, for the time of one report.
pub(crate) struct FrameTable {
    paths: Paths,
    sources: HashMap<Rc<str>, Source, FixedState>,
    steps: HashMap<usize, Vec<Step>, FixedState>,
}

impl FrameTable {
    pub(crate) fn new(paths: Paths) -> Self {
        Self { paths, sources: HashMap::default(), steps: HashMap::default() }
    }

    pub(crate) fn add(&mut self, address: usize, symbols: &[Symbol<'_>]) {
        let step = |index| self.step(&symbols[index], &symbols[index + 1..]);
        let steps = (0..symbols.len()).filter_map(step).collect();
        self.steps.insert(address, steps);
    }

    /// The site of a stack and then its callers.
    pub(crate) fn of(&self, stack: &[usize]) -> Vec<Arc<Frame>> {
        let mut frames = Vec::new();
        for step in stack.iter().filter_map(|address| self.steps.get(address)).flatten() {
            match step {
                Step::Frame(frame) if frames.len() < MAX_FRAMES => frames.push(Arc::clone(frame)),
                Step::Allocator => frames.clear(),
                Step::Backtrace => {
                    let (function, package) = (STD_BACKTRACE.into(), Some(STD_BACKTRACE.into()));
                    return vec![Arc::new(Frame { function, package, ..Frame::default() })];
                }
                Step::Frame(_) | Step::Start => break,
            }
        }
        frames
    }

    fn step(&mut self, symbol: &Symbol<'_>, callers: &[Symbol<'_>]) -> Option<Step> {
        let is = |name| {
            symbol.name.starts_with(name) || symbol.mangled.is_some_and(|it| it.contains(name))
        };
        if is("__rust_") {
            if is("__rust_begin_short_backtrace") {
                return Some(Step::Start);
            } else if is("__rust_alloc") || is("__rust_realloc") {
                return Some(Step::Allocator);
            }
        }
        // An inlined function's name may lack its path, so its file is the better guide.
        let source = symbol.file.as_ref().map(|file| {
            &*self.sources.entry(Rc::clone(file)).or_insert_with(|| self.paths.source(file))
        });
        let function = || names::function(symbol, callers);
        let (function, file, package) = match source {
            Some(Source::Package(name, _)) if is_hidden(name) => return None,
            Some(Source::Package(name, _)) if name == STD_BACKTRACE => {
                return Some(Step::Backtrace);
            }
            Some(Source::Package(name, file)) => (function(), Some(file), Some(name.clone())),
            Some(Source::Workspace(file)) => (function(), Some(file), None),
            None => {
                let function = function();
                let package = names::crate_of(&function).filter(|name| !is_hidden(name))?.into();
                (function, None, Some(package))
            }
        };
        let line = file.and(symbol.line);
        Some(Step::Frame(Arc::new(Frame { function, file: file.cloned(), line, package })))
    }
}

/// Takes the name of a package or of a crate.
fn is_hidden(name: &str) -> bool {
    let own = name.strip_prefix("regionscope").and_then(|rest| rest.strip_prefix(['-', '_']));
    HIDDEN.contains(&name) || own.is_some_and(|name| OWN_CRATES.contains(&name))
}
