//! What a report knows of the run as a whole.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::{env, fmt};

use super::figures::{add, merge_maxima};
use super::keys::{RowKind, TypeKey};
use super::name::{path_label, prose};
use super::peak::Peak;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub peak: Option<Peak>,
    /// The most bytes of each type live at once in one family. It is empty without the census.
    pub most_live: BTreeMap<TypeKey, u64>,
    /// The most heap bytes live on one thread, above the level at which its profile began.
    pub heap_peak: u64,
    pub process: Option<Process>,
    pub notices: Notices,
    /// The mean number of bytes between two sampled stacks. With 1, every request was taken.
    pub site_interval: Option<u64>,
    pub targets: BTreeSet<Target>,
}

impl Run {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.notices.merge(other.notices);
        self.notices.several_families |= self.peak.is_some() && other.peak.is_some();
        let peaks = self.peak.iter().chain(&other.peak);
        self.peak = peaks.min_by_key(|peak| (Reverse(peak.live()), &peak.0)).cloned();
        merge_maxima(&mut self.most_live, &other.most_live);
        self.heap_peak = self.heap_peak.max(other.heap_peak);
        self.process = self.process.take().max(other.process.clone());
        self.site_interval = self.site_interval.max(other.site_interval);
        self.targets.extend(other.targets.iter().cloned());
    }
}

/// The heap and region bytes of all threads together. A merge keeps the greater, so the peak must
/// stay the first field.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process {
    pub peak: u64,
    pub live: u64,
    /// The row that was running at the peak, from the top level down.
    pub path: Vec<(RowKind, String)>,
    pub unit: Option<String>,
    /// Resident memory when the report was taken.
    pub resident: Option<u64>,
    /// The most resident memory until then.
    pub peak_resident: Option<u64>,
}

impl Process {
    /// The row that was running at the peak, as text views show it.
    pub fn label(&self) -> String {
        path_label(self.path.iter().map(|(kind, name)| (*kind, name.as_str())))
    }
}

/// What a reader of the whole report should know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(default))]
pub struct Notices {
    /// Workers whose work is missing, because they had not been handed in.
    pub workers_out: u64,
    /// The profile dropped detail because memory ran out.
    pub out_of_memory: bool,
    /// Time was asked for on a target that has no clock.
    pub no_clock: bool,
    /// The peak is that of one family among several.
    pub several_families: bool,
    /// Reports with heap figures were merged with reports without them.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub partial_heap: bool,
}

impl Notices {
    fn merge(&mut self, other: Self) {
        add(&mut self.workers_out, other.workers_out);
        self.out_of_memory |= other.out_of_memory;
        self.no_clock |= other.no_clock;
        self.partial_heap |= other.partial_heap;
        self.several_families |= other.several_families;
    }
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

/// The part of the outside row's region figures that another profile has counted too, because both
/// saw one family by turns. A report shows it while it is alone, and loses it in a merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Shared {
    pub allocated: u64,
    pub segment_bytes: u64,
    pub retained: i64,
}
