//! Turns a stack of addresses into the frames that a compiler's author cares about.

use std::collections::HashMap;
use std::sync::Arc;

use regionscope_report::internal::Frame;

use super::paths::{Origin, Paths};
use super::unwind::{self, Symbol};

/// The most frames that a site keeps, with its own.
const MAX_FRAMES: usize = 24;

/// Crates that only pass a request on. The site is the innermost frame outside them.
const PLUMBING: [&str; 18] = [
    "alloc",
    "allocator_api2",
    "arrayvec",
    "backtrace",
    "bumpalo",
    "core",
    "hashbrown",
    "indexmap",
    "regionscope",
    "rustc_hash",
    "scopeguard",
    "slab",
    "smallvec",
    "std",
    "thin_vec",
    "tinyvec",
    "typed_arena",
    "__rustc",
];

/// regionscope's own crates are this followed by one of the words after it.
const OWN_PREFIX: &str = "regionscope_";
pub(super) const OWN_CRATES: [&str; 8] =
    ["memory", "profiler", "region", "report", "segment", "stacks", "stats", "tally"];

#[derive(Clone)]
enum Step {
    Program(Arc<Frame>),
    Plumbing,
    /// The entry to the global allocator. What runs inside it is not the site, whoever wrote it.
    Allocator,
    /// The last frame of a thread that is not the system's.
    Start,
}

/// What [`resolve`] found.
#[derive(Debug, Default)]
pub struct Resolved {
    /// The frames of each stack, innermost first. A stack with none of the program's is empty.
    pub stacks: Vec<Vec<Arc<Frame>>>,
    /// The bytes of memory that reading symbols took.
    pub memory: u64,
}

/// Finds the functions and lines of stacks that [`capture`](crate::capture) took.
pub fn resolve(stacks: &[&[usize]]) -> Resolved {
    let mut symbols = Symbols::default();
    Resolved { stacks: stacks.iter().map(|stack| symbols.frames(stack)).collect(), memory: 0 }
}

/// Remembers each address, for the time of one report.
#[derive(Default)]
struct Symbols {
    steps: HashMap<usize, Vec<Step>>,
    paths: Option<Paths>,
}

impl Symbols {
    /// The site of a stack and then its callers. It is empty if the stack is, or is all plumbing.
    fn frames(&mut self, stack: &[usize]) -> Vec<Arc<Frame>> {
        let (paths, mut frames) = (self.paths.get_or_insert_with(Paths::new), Vec::new());
        // Looking up an address is slow, so those past the last frame of use are left alone.
        'stack: for &address in stack {
            let look_up =
                || unwind::symbols(address).into_iter().map(|it| step(it, paths)).collect();
            for step in self.steps.entry(address).or_insert_with(look_up) {
                match step {
                    Step::Program(frame) => frames.push(Arc::clone(frame)),
                    Step::Plumbing => {}
                    Step::Allocator => frames.clear(),
                    Step::Start => break 'stack,
                }
            }
            if frames.len() >= MAX_FRAMES {
                break;
            }
        }
        frames.truncate(MAX_FRAMES);
        frames
    }
}

fn step(symbol: Symbol, paths: &Paths) -> Step {
    if symbol.is_start() {
        return Step::Start;
    }
    let Symbol { function, file, line } = symbol;
    if ["__rust_alloc", "__rust_realloc"].iter().any(|entry| function.contains(entry)) {
        return Step::Allocator;
    }
    // Whether the C library's frames have files differs from machine to machine.
    if file.as_ref().is_some_and(|file| file.extension().is_none_or(|ending| ending != "rs")) {
        return Step::Plumbing;
    }
    // An inlined function's name may lack its path, so its file is the better guide.
    let file = match file.map(|file| paths.origin(&file)) {
        Some(Origin::Package(name, _)) if is_plumbing(&name.replace('-', "_")) => {
            return Step::Plumbing;
        }
        Some(Origin::Package(_, file) | Origin::Workspace(file)) => Some(file),
        None if crate_of(&function).is_none_or(is_plumbing) => return Step::Plumbing,
        None => None,
    };
    let line = line.filter(|_| file.is_some());
    Step::Program(Arc::new(Frame { function: without_generics(&function).into(), file, line }))
}

/// An inlined function's name ends with its type arguments, which can fill several lines.
fn without_generics(function: &str) -> &str {
    match function.split_once('<') {
        Some((name, _)) if !name.is_empty() && function.ends_with('>') => {
            name.trim_end_matches(':')
        }
        _ => function,
    }
}

fn is_plumbing(name: &str) -> bool {
    PLUMBING.contains(&name)
        || name.strip_prefix(OWN_PREFIX).is_some_and(|it| OWN_CRATES.contains(&it))
}

/// The first crate that a function's name mentions: for `<&a::T as b::Trait>::f`, that is `a`. The
/// system's own functions mention none.
fn crate_of(function: &str) -> Option<&str> {
    function.split_once("::")?.0.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
}

#[cfg(test)]
mod tests {
    use super::without_generics;

    #[test]
    fn only_a_functions_own_type_arguments_are_dropped() {
        assert_eq!(without_generics("insert<(a::B, Vec<u8>)>"), "insert");
        assert_eq!(without_generics("a::insert::<u8>"), "a::insert");
        for name in ["a::Map<K>::insert", "<a::Map<K> as b::Grow>::grow", "main"] {
            assert_eq!(without_generics(name), name);
        }
    }
}
