//! What a report knows of the run as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fmt};

use super::arithmetic::{add, merge_maxima};
use super::figures::Held;
use super::keys::{RowPath, TypeKey};
use super::name::prose;
use super::peak::Peak;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Run {
    /// How many recorded reports were merged into this one.
    pub runs: u64,
    /// How many threads allocated inside passes, or 0 if that is not known.
    pub threads: u64,
    pub peak: Option<Peak>,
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
    #[cfg_attr(feature = "json", serde(skip))]
    pub targets: BTreeSet<Target>,
    /// The most bytes of each type live at once. It is empty without the census.
    #[cfg_attr(feature = "json", serde(skip))]
    pub most_live: BTreeMap<TypeKey, u64>,
}

impl Run {
    pub(crate) fn merge(&mut self, other: &Self) {
        add(&mut self.runs, other.runs);
        self.threads = self.threads.max(other.threads);
        // A footprint is read against its own run's peak, so the two stay together.
        if (&other.peak, other.footprint) > (&self.peak, self.footprint) {
            (self.peak, self.footprint) = (other.peak.clone(), other.footprint);
        }
        self.heap_peak = self.heap_peak.max(other.heap_peak);
        self.regions_peak = self.regions_peak.max(other.regions_peak);
        self.segment_peak = self.segment_peak.max(other.segment_peak);
        self.margin.merge(other.margin);
        self.site_interval = self.site_interval.max(other.site_interval);
        self.cut_short = self.cut_short.take().max(other.cut_short.clone());
        for open in &other.open {
            self.open.insert(self.open.partition_point(|earlier| earlier <= open), open.clone());
        }
        self.notices.extend(other.notices.iter().cloned());
        self.targets.extend(other.targets.iter().cloned());
        merge_maxima(&mut self.most_live, &other.most_live);
    }
}

/// The memory of the process, beside the peak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Footprint {
    /// Live bytes of heap and regions when the report was taken.
    pub live: u64,
    /// Resident memory then, and the most until then.
    pub resident: Option<u64>,
    pub peak_resident: Option<u64>,
    /// The profiler's own tables.
    pub profiler: Option<u64>,
    /// What reading symbols took, after the resident figures were read.
    pub symbols: Option<u64>,
    pub cgroup: Option<Cgroup>,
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
    /// A request of this size would have taken live bytes past the profile's `limit`.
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
