//! Turns symbols into the frames that a compiler's author cares about.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashSet};
use regionscope_report::internal::{CallTree, Frame, MAX_FRAMES, Stack};

use crate::ends::GAP;
use crate::methods::Methods;
use crate::names;
use crate::paths::{Paths, Source, is_own};
use crate::symbol::Symbol;

/// The frame that stands for the part of a deep stack which was not kept.
const CUT: &str = "<calls left out>";

/// The crates of the standard library, as symbols name them.
const STANDARD: [&str; 4] = ["alloc", "core", "std", "__rustc"];

/// What `count_malloc!` defines in the program's own source.
const ALLOCATORS: [&str; 8] = [
    "malloc",
    "calloc",
    "realloc",
    "posix_memalign",
    "aligned_alloc",
    "memalign",
    "valloc",
    "pvalloc",
];

/// What a symbol means for a stack that has it.
#[derive(Debug)]
enum Step {
    Frame(Arc<Frame>),
    /// The entry to the global allocator. What runs inside it is not the site, whoever wrote it.
    Allocator,
    /// The standard library calls `main` or a thread's closure here. All beyond is the system's.
    Start,
    /// The standard library is looking up a backtrace, which is then the site.
    Backtrace(Arc<Frame>),
}

/// Stacks of addresses, joined where their outer calls are the same. That leaves about a tenth of them.
pub(crate) struct AddressTree {
    /// Each comes after its caller. The first is the root, whose address is the gap's.
    nodes: Vec<Node>,
    /// The index of each stack's innermost node.
    leaves: Vec<usize>,
}

/// A node has few callees, so they are in a linked list. An index of 0 ends it.
struct Node {
    address: usize,
    caller: usize,
    first_callee: usize,
    sibling: usize,
}

impl AddressTree {
    pub(crate) fn new(stacks: &[&[usize]]) -> Self {
        let mut nodes = vec![Node { address: GAP, caller: 0, first_callee: 0, sibling: 0 }];
        // The nodes of the last stack, from the root. The next one mostly starts with the same.
        let (mut path, mut last, mut leaves) = (vec![0], &[][..], Vec::new());
        for &stack in stacks {
            let pairs = stack.iter().rev().zip(last.iter().rev());
            let same = pairs.take_while(|(own, other)| own == other).count();
            path.truncate(same + 1);
            for &address in stack[..stack.len() - same].iter().rev() {
                let caller = path[path.len() - 1];
                let sibling = nodes[caller].first_callee;
                let mut at = sibling;
                while at != 0 && nodes[at].address != address {
                    at = nodes[at].sibling;
                }
                if at == 0 {
                    (at, nodes[caller].first_callee) = (nodes.len(), nodes.len());
                    nodes.push(Node { address, caller, first_callee: 0, sibling });
                }
                path.push(at);
            }
            leaves.push(path[stack.len()]);
            last = stack;
        }
        Self { nodes, leaves }
    }
}

/// The frames at each address that has been looked up.
#[derive(Debug, Default)]
pub(crate) struct FrameTable {
    steps: HashMap<usize, Box<[Step]>, FixedState>,
    distinct: HashSet<Arc<Frame>, FixedState>,
}

/// A source file, for the time of one reading of symbols.
struct File {
    source: Source,
    /// They are read when a function of the file first lacks its type.
    methods: Option<Methods>,
    /// By line and symbol. Inlining brings the same ones at many addresses, and naming them is slow.
    frames: HashMap<(Option<u32>, String), Arc<Frame>, FixedState>,
}

impl FrameTable {
    /// Gives each new address an entry with no frames, and returns those addresses, sorted.
    pub(crate) fn admit(&mut self, tree: &AddressTree) -> Vec<usize> {
        let cut = self.shared(Frame { function: CUT.into(), ..Frame::default() });
        self.steps.insert(GAP, Box::new([Step::Frame(cut)]));
        let mut new = Vec::new();
        for &Node { address, .. } in &tree.nodes {
            if !self.steps.contains_key(&address) {
                self.steps.insert(address, Box::default());
                new.push(address);
            }
        }
        new.sort_unstable();
        new
    }

    /// A function that takes the symbols at an address, and fills in its entry.
    pub(crate) fn filler(&mut self, paths: &Paths) -> impl FnMut(usize, &[Symbol<'_>]) {
        let mut files = HashMap::<Rc<str>, File, FixedState>::default();
        move |address, symbols| {
            let step = |index: usize| {
                let file = symbols[index].file.as_ref().map(|path| {
                    let (methods, frames) = Default::default();
                    let open = || File { source: paths.source(path), methods, frames };
                    files.entry(Rc::clone(path)).or_insert_with(open)
                });
                self.step(&symbols[index], &symbols[index + 1..], file)
            };
            let steps = (0..symbols.len()).filter_map(step).collect();
            self.steps.insert(address, steps);
        }
    }

    /// The stack that ends at each leaf. One that has an address which was never looked up is empty.
    pub(crate) fn stacks(&self, addresses: &AddressTree) -> Vec<Stack> {
        // For each node, its innermost call, and whether the frames inside that are left out.
        let (mut tree, mut calls) = (CallTree::default(), vec![(0, false)]);
        for node in &addresses.nodes[1..] {
            let steps = self.steps.get(&node.address);
            let (mut call, mut is_closed) =
                if steps.is_some() { calls[node.caller] } else { (0, true) };
            for step in steps.map_or(&[][..], |steps| steps).iter().rev() {
                match step {
                    Step::Frame(frame) if !is_closed => call = tree.enter(call, frame),
                    Step::Frame(_) => {}
                    Step::Allocator => is_closed = true,
                    Step::Backtrace(frame) => (call, is_closed) = (tree.enter(0, frame), true),
                    Step::Start => (call, is_closed) = (0, false),
                }
            }
            calls.push((call, is_closed));
        }
        let leaves = addresses.leaves.iter().map(|&leaf| self.shorten(&mut tree, calls[leaf].0));
        let (leaves, tree) = (Vec::from_iter(leaves), Arc::new(tree));
        leaves.into_iter().map(|call| Stack { tree: Arc::clone(&tree), call }).collect()
    }

    /// With much inlining, even the addresses that were kept can have too many frames.
    fn shorten(&self, tree: &mut CallTree, call: usize) -> usize {
        let cut = if tree.depth(call) > MAX_FRAMES { self.steps.get(&GAP) } else { None };
        let Some([Step::Frame(cut)]) = cut.map(|steps| &**steps) else { return call };
        let mut frames = Vec::from_iter(tree.frames(call).cloned());
        frames.splice(MAX_FRAMES / 2..=frames.len() - MAX_FRAMES / 2, [Arc::clone(cut)]);
        frames.iter().rfold(0, |caller, frame| tree.enter(caller, frame))
    }

    fn step(
        &mut self,
        symbol: &Symbol<'_>,
        callers: &[Symbol<'_>],
        file: Option<&mut File>,
    ) -> Option<Step> {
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
        let counts_c = regionscope_tally::malloc::is_counted() && symbol.mangled.is_some();
        if counts_c && symbol.mangled.is_some_and(|name| ALLOCATORS.contains(&name)) {
            return Some(Step::Allocator);
        }
        // An inlined function's name may lack its path, so its file is the better guide.
        let Some(File { source, methods, frames }) = file else {
            let function = names::function(symbol, callers);
            // A function of C's is in no crate, and matters only where it can be a site.
            let is_site = |name: &str| {
                !name.starts_with("operator new") && !name.starts_with('_') && name != "main"
            };
            let package = names::crate_of(&function).map(str::to_owned);
            let is_kept = match &package {
                Some(package) => !STANDARD.contains(&&**package) && !is_own(package),
                None => counts_c && is_site(&function),
            };
            let frame = Frame { function, package, ..Frame::default() };
            return is_kept.then(|| Step::Frame(self.shared(frame)));
        };
        let (package, path) = match source {
            Source::Hidden => return None,
            Source::StdBacktrace => {
                let name = String::from("std::backtrace");
                let frame =
                    Frame { function: name.clone(), package: Some(name), ..Frame::default() };
                return Some(Step::Backtrace(self.shared(frame)));
            }
            Source::Package(name, path) => (Some(&*name), path),
            Source::Workspace(path) => (None, path),
        };
        // The name of a closure depends on its callers.
        let of_closure = symbol.mangled.is_none() && symbol.name.starts_with('{');
        let name = if of_closure {
            names::function(symbol, callers)
        } else {
            symbol.mangled.unwrap_or(symbol.name).into()
        };
        let frame = frames.entry((symbol.line, name)).or_insert_with(|| {
            let mut function = names::function(symbol, callers);
            if let Symbol { mangled: None, file: Some(whole_path), line: Some(line), .. } = symbol {
                let methods = methods.get_or_insert_with(|| Methods::read(whole_path));
                function = methods.with_type(&function, *line).unwrap_or(function);
            }
            let (file, package) = (Some(path.clone()), package.cloned());
            self.shared(Frame { function, file, line: symbol.line, package })
        });
        Some(Step::Frame(Arc::clone(frame)))
    }

    fn shared(&mut self, frame: Frame) -> Arc<Frame> {
        Arc::clone(self.distinct.get_or_insert(Arc::new(frame)))
    }
}
