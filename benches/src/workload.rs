//! What a workload is, and how its figures are judged.

use crate::sample::{Clock, Sample};

/// A name, and how to take a sample under it.
pub type Entry = (&'static str, fn(Clock) -> Sample);

/// What takes a sample.
#[derive(Clone, Copy)]
pub enum Sampler {
    /// A function in `on-system` and `on-mimalloc`.
    Function(fn(Clock) -> Sample),
    /// The command line of a program with a workspace of its own, which runs in the `target` folder
    /// and on the system allocator.
    Program(&'static str),
}

/// What a workload needs.
#[derive(Clone, Copy)]
pub enum Input {
    /// Nothing.
    None,
    /// A module of the corpus.
    Module(&'static str),
    /// The recording of `wasm_opt`'s allocations.
    Trace,
    /// Its programs, which this recipe builds.
    Recipe(&'static str),
}

/// One job, done in several ways.
pub struct Workload {
    /// What the command lines call it.
    pub name: &'static str,
    /// The arenas, or other ways, that do it.
    pub arenas: Vec<(&'static str, Sampler)>,
    /// The comparisons to print.
    pub rows: Vec<Comparison>,
    /// How many samples of each arena to take by default.
    pub rounds: u16,
    /// What it needs.
    pub input: Input,
    /// Whether instructions say anything about it. They do not if page faults or threads decide.
    pub is_countable: bool,
    /// Whether its time is that of the whole process, from start to exit.
    pub is_timed_whole: bool,
    /// Whether it also runs with mimalloc as the global allocator.
    pub runs_on_mimalloc: bool,
}

impl Workload {
    pub(crate) fn new(name: &'static str, arenas: Vec<Entry>, rows: &[Comparison]) -> Self {
        Self {
            name,
            arenas: arenas.into_iter().map(|(name, run)| (name, Sampler::Function(run))).collect(),
            rows: rows.to_vec(),
            rounds: 31,
            input: Input::None,
            is_countable: true,
            is_timed_whole: false,
            runs_on_mimalloc: true,
        }
    }

    /// A workload whose arenas are each a name and a command line.
    pub(crate) fn of_programs(
        name: &'static str,
        recipe: &'static str,
        programs: &[(&'static str, &'static str)],
        rows: &[Comparison],
    ) -> Self {
        let arenas = programs.iter().map(|&(name, line)| (name, Sampler::Program(line))).collect();
        let workload = Self::new(name, Vec::new(), rows).on_system_only();
        Self { arenas, input: Input::Recipe(recipe), ..workload }
    }

    /// For long samples, whose time goes to the kernel.
    pub(crate) fn uncountable(self, rounds: u16) -> Self {
        Self { rounds, is_countable: false, ..self }
    }

    pub(crate) fn on_system_only(self) -> Self {
        Self { runs_on_mimalloc: false, ..self }
    }
}

/// One row of a table: the subject's figure beside another.
#[derive(Clone, Copy)]
pub struct Comparison {
    /// The arena that is judged.
    pub subject: &'static str,
    /// What it is judged against.
    pub against: Against,
    /// The target on the system allocator.
    pub on_system: Target,
    /// The target on mimalloc.
    pub on_mimalloc: Target,
}

pub(crate) fn row(subject: &'static str, against: Against, target: Target) -> Comparison {
    Comparison { subject, against, on_system: target, on_mimalloc: target }
}

/// Which of the subject's figures is judged, and what it is divided by.
#[derive(Clone, Copy)]
pub enum Against {
    /// The time of the fastest of these.
    Time(&'static [&'static str]),
    /// The resident memory of this one.
    Memory(&'static str),
    /// These bytes, which resident memory is divided by.
    Bytes(usize),
    /// The instructions of this one.
    Instructions(&'static str),
    /// The instructions of this one, which are subtracted instead.
    Added(&'static str),
}

/// What the judged figure should be.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}
