//! What a report knows of the run as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fmt};

use super::arithmetic::{add, merge_maxima};
use super::figures::Held;
use super::keys::{RowPath, TypeKey};
use super::moments::Moments;
use super::name::prose;
use super::peak::Peak;
use super::saved::sparse;

sparse! {
    pub struct Run {
        /// `None` in a merge of several runs, and in a report of an older format.
        pub origin: Option<Origin>,
        /// How many runs the report covers, and in a merge of several, the ids of those that had one.
        pub runs: u64,
        pub merged_ids: BTreeSet<u64>,
        pub targets: BTreeSet<Target>,
        /// How many threads allocated inside passes, or 0 if that is not known.
        pub threads: u64,
        /// The bytes allocated on threads that had no pass, no context and no leader to follow.
        pub unfollowed: u64,
        /// By the name of a thread, with `#` for each number in it. Threads with no name have "".
        pub by_thread: BTreeMap<String, ThreadFigures>,
        pub peak: Option<Peak>,
        /// How far any peak of heap and regions together may be from the truth.
        pub peak_bound: u64,
        /// The peak of one family of regions, which format 2 has beside that of the process.
        pub family_peak: Option<Peak>,
        pub resident_peak: Option<u64>,
        /// Whether the heap's figures include what C and C++ took with `malloc`.
        pub counts_malloc: bool,
        pub footprint: Footprint,
        /// The most live bytes of the heap alone and of regions alone, and the most segment bytes held.
        pub heap_peak: u64,
        pub regions_peak: u64,
        pub segment_peak: u64,
        /// How far a row's held bytes may be from the truth, 19 times in 20. Zero means exact.
        pub margin: Held,
        /// The most bytes between two sampled stacks, on average. With 1, every request was taken.
        pub site_interval: Option<u64>,
        pub cut_short: Option<Cause>,
        /// The innermost open pass of each thread or task that had one.
        pub open: Vec<OpenPass>,
        pub notices: BTreeSet<Notice>,
        /// The most bytes of each type live at once. It is empty without the census.
        #[cfg_attr(feature = "json", serde(with = "super::saved::pairs"))]
        pub most_live: BTreeMap<TypeKey, u64>,
        /// How often the program was run to measure its noise, or 0.
        pub repeats: u64,
        /// By the label of a row and the word of a figure, what it was in each of those runs. A
        /// figure that did not vary is left out.
        pub varied: BTreeMap<String, BTreeMap<String, Vec<i64>>>,
    }
}

sparse! {
    /// What the threads of one name asked for, on the heap and in regions, whoever freed it.
    #[derive(Copy)]
    pub struct ThreadFigures {
        pub allocated: u64,
        pub held: Held,
    }
}

/// Which run a report is of, and its place among the reports of that run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Origin {
    /// A random number that each profile draws once.
    pub id: u64,
    /// A later report has a higher one.
    pub sequence: u64,
}

impl Run {
    /// Whether both are reports of one run.
    pub fn is_same(&self, other: &Self) -> bool {
        self.origin.zip(other.origin).is_some_and(|(own, other)| own.id == other.id)
    }

    /// The moments that this part of a run knows better than another part does.
    pub(crate) fn moments(&self, other: &Self) -> Moments {
        let sequence = |run: &Self| run.origin.map(|origin| origin.sequence);
        Moments { peak: self.peak >= other.peak, end: sequence(self) >= sequence(other) }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if *self == Self::default() {
            return self.clone_from(other);
        } else if *other == Self::default() {
            return;
        }
        self.merge_threads(other);
        if self.is_same(other) {
            self.merge_part(other);
        } else {
            self.merge_run(other);
        }
        // Repeats are of one report's figures, and say nothing of a sum.
        (self.repeats, self.varied) = Default::default();
        add(&mut self.unfollowed, other.unfollowed);
        self.threads = self.threads.max(other.threads);
        self.peak = self.peak.take().max(other.peak.clone());
        self.peak_bound = self.peak_bound.max(other.peak_bound);
        self.family_peak = self.family_peak.take().max(other.family_peak.clone());
        self.resident_peak = self.resident_peak.max(other.resident_peak);
        self.counts_malloc &= other.counts_malloc;
        self.heap_peak = self.heap_peak.max(other.heap_peak);
        self.regions_peak = self.regions_peak.max(other.regions_peak);
        self.segment_peak = self.segment_peak.max(other.segment_peak);
        self.site_interval = self.site_interval.max(other.site_interval);
        self.notices.extend(other.notices.iter().cloned());
        self.targets.extend(other.targets.iter().cloned());
        merge_maxima(&mut self.most_live, &other.most_live);
    }

    fn merge_threads(&mut self, other: &Self) {
        let all = Moments { peak: true, end: true };
        let own = Some(self.moments(other)).filter(|_| self.is_same(other));
        let keep = |kept: Moments, held: &mut Held| kept.apply(&mut held.at_peak, &mut held.at_end);
        self.by_thread.values_mut().for_each(|it| keep(own.unwrap_or(all), &mut it.held));
        for (name, &ThreadFigures { allocated, mut held }) in &other.by_thread {
            keep(own.map_or(all, Moments::others), &mut held);
            let figures = self.by_thread.entry(name.clone()).or_default();
            add(&mut figures.allocated, allocated);
            figures.held.merge(held);
        }
    }

    /// Takes what is known of each moment from the part that has that moment.
    fn merge_part(&mut self, other: &Self) {
        let own = self.moments(other);
        self.runs = self.runs.max(other.runs);
        if !own.peak {
            self.margin.at_peak = other.margin.at_peak;
        }
        if !own.end {
            (self.origin, self.footprint) = (other.origin, other.footprint);
            (self.cut_short, self.open) = (other.cut_short.clone(), other.open.clone());
            self.margin.at_end = other.margin.at_end;
        }
    }

    fn merge_run(&mut self, other: &Self) {
        add(&mut self.runs, other.runs);
        self.merged_ids.extend(self.origin.take().map(|origin| origin.id));
        for id in other.merged_ids.iter().copied().chain(other.origin.map(|origin| origin.id)) {
            if !self.merged_ids.insert(id) {
                self.runs = self.runs.saturating_sub(1);
                self.notices.insert(Notice::PartsApart);
            }
        }
        // A footprint is read against its own run's peak, so the two stay together.
        if (&other.peak, other.footprint) > (&self.peak, self.footprint) {
            self.footprint = other.footprint;
        }
        self.margin.merge(other.margin);
        self.cut_short = self.cut_short.take().max(other.cut_short.clone());
        for open in &other.open {
            self.open.insert(self.open.partition_point(|earlier| earlier <= open), open.clone());
        }
    }
}

sparse! {
    /// The memory of the process when the report was taken.
    #[derive(Copy, PartialOrd, Ord)]
    pub struct Footprint {
        /// Live bytes of heap and regions.
        pub live: u64,
        pub resident: Option<u64>,
        /// The profiler's own tables.
        pub profiler: Option<u64>,
        /// What reading symbols took, after the resident figures were read.
        pub symbols: Option<u64>,
        pub cgroup: Option<Cgroup>,
        /// The resident bytes of code and other mapped files, when the resident peak last rose.
        pub mapped: u64,
        /// About the most that the pool had beyond the segments in use.
        pub cached: u64,
        /// The most that reading symbols took for earlier reports, which the resident peak may include.
        pub earlier_symbols: u64,
    }
}

/// The memory limit of the process's control group, and the most that the whole group used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Cgroup {
    pub limit: u64,
    pub most_used: u64,
}

/// Why a report was taken before its run had finished.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Cause {
    /// It was saved on the way, and the process is still running or was killed.
    Running,
    /// The name is such as `SIGTERM`.
    Signal {
        name: String,
    },
    Abort,
    /// The thread that owned the profile panicked.
    Panic,
    /// The allocator refused a request of this size.
    Refused {
        size: u64,
    },
    /// A request of this size would have taken live bytes past the profile's `limit`. With a size of 0,
    /// resident memory passed it.
    Limit {
        limit: u64,
        request: u64,
    },
}

/// A pass that was open when the report was taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct OpenPass {
    pub path: RowPath,
    pub unit: Option<String>,
    /// The bytes of this call so far.
    pub allocated: u64,
}

/// Something that a reader of the whole report should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Notice {
    /// The profile dropped detail because memory ran out.
    OutOfMemory,
    /// Time was asked for on a target that has no clock.
    NoClock,
    /// The live level fell below zero.
    BelowZero,
    /// A real `bumpalo::Bump`, not the patch, took chunks from the heap.
    UnpatchedBumpalo,
    /// A run did not count the heap. That matters once it is merged with one that did.
    NoHeap,
    /// A run did not record holders. That too matters in a merge.
    NoHolders,
    /// A part of a run was added to a merge that held both that run and another.
    PartsApart,
    /// A whole sentence.
    Text(String),
}

/// What a recorded program was built for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Target {
    pub pointer_width: u32,
    pub arch: String,
    pub os: String,
}

impl Target {
    pub(crate) fn current() -> Self {
        Self {
            pointer_width: usize::BITS,
            arch: env::consts::ARCH.into(),
            os: env::consts::OS.into(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("{}-bit {} {}", self.pointer_width, self.arch, self.os);
        f.write_str(prose(&name).trim_end())
    }
}
