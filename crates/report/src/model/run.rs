//! What a report knows of the run as a whole, and of its moment of most live bytes.

use super::{
    Escaped, Held, Map, Moments, Order, RegionKey, RowKind, RowPath, Set, TypeKey, add, counts,
    list, raise, sparse, sum,
};

sparse! {
    pub struct Run {
        /// `None` in a merge of several runs, and in a report of an older format.
        pub origin: Option<Origin>,
        /// How many runs the report covers, and in a merge of several, the ids of those that had one.
        pub runs: u64,
        pub merged_ids: Set<u64>,
        pub targets: Set<Target>,
        /// How many threads allocated inside passes, or 0 if that is not known.
        pub threads: u64,
        /// The bytes allocated on threads that had no pass, no context and no leader to follow.
        pub unfollowed: u64,
        /// By the name of a thread, with `#` for each number in it. Threads with no name have "".
        pub by_thread: Map<String, ThreadFigures>,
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
        pub notices: Set<Notice>,
        /// The most bytes of each type live at once. It is empty without the census.
        #[cfg_attr(feature = "json", serde(with = "crate::format::pairs"))]
        pub most_live: Map<TypeKey, u64>,
        /// How often the program was run to measure its noise, or 0.
        pub repeats: u64,
        /// By the label of a row and the word of a figure, what it was in each of those runs. A
        /// figure that did not vary is left out.
        pub varied: Map<String, Map<String, Vec<i64>>>,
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

impl ThreadFigures {
    pub(crate) fn merge(&mut self, other: &Self) {
        add(&mut self.allocated, other.allocated);
        self.held.merge(&other.held);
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

    /// The threads by the labels of their names, with the largest holder of the peak first.
    #[inline]
    pub fn threads_by_name(&self) -> Vec<(String, ThreadFigures)> {
        let label =
            |it: &str| if it.is_empty() { "<unnamed>".into() } else { Escaped(it).to_string() };
        let mut threads = list(self.by_thread.iter().map(|it| (label(&it.0), it.1)));
        let rank = |of: ThreadFigures| (of.held.at_peak, of.allocated);
        threads.order_by(|a, b| rank(b.1).cmp(&rank(a.1)));
        threads
    }

    /// The moments that this part of a run knows better than another part does.
    #[inline]
    pub(crate) fn moments(&self, other: &Self) -> Moments {
        let sequence = |run: &Self| run.origin.map(|origin| origin.sequence);
        Moments { peak: self.peak >= other.peak, end: sequence(self) >= sequence(other) }
    }

    /// Clears the held bytes of the other moments, and their margins.
    #[inline]
    pub(crate) fn keep_held(&mut self, kept: Moments) {
        let all = self.by_thread.values_mut().map(|it| &mut it.held).chain([&mut self.margin]);
        all.for_each(|held| kept.apply(&mut held.at_peak, &mut held.at_end));
    }

    /// Two parts of one run must first [keep](Self::keep_held) only the moments that each knows.
    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        if *self == Self::default() {
            return *self = other;
        } else if other == Self::default() {
            return;
        }
        if !self.is_same(&other) {
            self.merge_run(&other);
        } else if !self.moments(&other).end {
            (self.origin, self.footprint) = (other.origin, other.footprint);
            (self.cut_short, self.open) = (other.cut_short, other.open);
        }
        self.runs = self.runs.max(other.runs);
        self.margin.merge(&other.margin);
        self.by_thread.merge(&other.by_thread, ThreadFigures::merge);
        // Repeats are of one report's figures, and say nothing of a sum.
        (self.repeats, self.varied) = Default::default();
        add(&mut self.unfollowed, other.unfollowed);
        self.threads = self.threads.max(other.threads);
        self.peak = self.peak.take().max(other.peak);
        self.peak_bound = self.peak_bound.max(other.peak_bound);
        self.family_peak = self.family_peak.take().max(other.family_peak);
        self.resident_peak = self.resident_peak.max(other.resident_peak);
        self.counts_malloc &= other.counts_malloc;
        self.heap_peak = self.heap_peak.max(other.heap_peak);
        self.regions_peak = self.regions_peak.max(other.regions_peak);
        self.segment_peak = self.segment_peak.max(other.segment_peak);
        self.site_interval = self.site_interval.max(other.site_interval);
        self.notices.extend(other.notices.iter().cloned());
        self.targets.extend(other.targets.iter().cloned());
        self.most_live.merge(&other.most_live, raise);
    }

    #[inline]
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
        self.cut_short = self.cut_short.take().max(other.cut_short.clone());
        self.open.extend_from_slice(&other.open);
        self.open.order_by(Ord::cmp);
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
        /// How far the main thread's stack had grown by then, since the profile began.
        pub stack: u64,
        /// About the most that the pool had beyond the segments in use.
        pub cached: u64,
        /// The most that reading symbols took for earlier reports, which the resident peak may include.
        pub earlier_symbols: u64,
    }
}

counts! {
    /// The memory limit of the process's control group, and the most that the whole group used.
    Cgroup { limit, most_used }
}

/// Why a report was taken before its run had finished.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Cause {
    /// It was saved on the way, and the process is still running or was killed.
    Running,
    /// The name is such as `SIGTERM`.
    Signal { name: String },
    /// As when a panic cannot unwind.
    Abort,
    /// The thread that owned the profile panicked.
    Panic,
    /// The allocator refused a request of this size.
    Refused { size: u64 },
    /// A request of this size would have taken live bytes past the profile's `limit`. With a size of 0,
    /// resident memory passed it.
    Limit { limit: u64, request: u64 },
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

sparse! {
    /// The moment at which heap and regions together held most live bytes.
    ///
    /// [`Row::held_at_peak`](crate::Row::held_at_peak) says which passes had asked for them.
    // A merge keeps the greater, so `live` must stay the first field.
    #[derive(PartialOrd, Ord)]
    pub struct Peak {
        pub live: u64,
        pub extent: Extent,
        /// Whether several threads made it together, so that it depends on their scheduling.
        pub is_shared: bool,
        pub path: RowPath,
        pub unit: Option<String>,
        /// When it came, in microseconds since 1970.
        pub micros: Option<u64>,
        #[cfg_attr(feature = "json", serde(with = "crate::format::pairs"))]
        pub regions: Map<RegionKey, Waste>,
        /// What a reader must know of a peak from an older format, in whole sentences.
        pub caveat: Option<String>,
    }
}

/// Whose bytes a peak counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Extent {
    /// One family of regions, without the heap. Only formats 1 and 2 recorded this.
    Family,
    /// All that a plain profile saw.
    #[default]
    Profile,
    Process,
}

impl Peak {
    /// The live bytes.
    pub fn live(&self) -> u64 {
        self.live
    }

    /// The kind and name of the row that was running and of those around it, from the top down.
    ///
    /// With several threads, it is the row of the one that last raised the peak. A rise of under 128 kB, and under an
    /// eighth, does not take the peak from another thread, since the order of the two is not known.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &str)> {
        self.path.iter().map(|(kind, name)| (*kind, name.as_str()))
    }

    /// The unit that was being compiled there, if one was set.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// Live bytes by region name, largest first. The rest of [`live`](Self::live) was on the heap.
    pub fn holders(&self) -> Vec<(&RegionKey, u64)> {
        let holders = self.regions.iter().map(|(key, waste)| (key, waste.allocated));
        let mut holders = list(holders.filter(|&(_, live)| live > 0));
        holders.largest_first(|&(_, live)| live);
        holders
    }

    /// How the segments of all regions were used. Foreign arenas do not tell, so it is `None` if
    /// there were no others.
    pub fn waste(&self) -> Option<Waste> {
        let mut waste = Waste::default();
        self.regions.iter().for_each(|(_, part)| waste.merge(part));
        (waste.segment_bytes() > waste.allocated).then_some(waste)
    }

    /// The same for the regions of each name, most segment bytes first. Formats 1 and 2 know it only
    /// for several names together, under [`RegionKey::Other`].
    pub fn waste_by_region(&self) -> Vec<(&RegionKey, Waste)> {
        if self.extent == Extent::Family && self.regions.iter().count() > 1 {
            return list(self.waste().map(|all| (&RegionKey::Other, all)));
        }
        let mut regions = list(self.regions.iter().map(|(key, waste)| (key, *waste)));
        regions.largest_first(|(_, waste)| waste.segment_bytes());
        regions
    }
}

counts! {
    /// Where the segment bytes of some regions had gone at the [`Peak`].
    Waste {
        /// Bytes handed out and not yet released.
        allocated,
        /// The part of [`allocated`](Self::allocated) in buffers that collections outgrew or dropped.
        left_behind,
        /// The ends of segments that were abandoned because a request did not fit.
        tails,
        /// Bytes still available in the regions' current segments.
        free,
        /// The segments' own bookkeeping.
        headers,
    }
}

impl Waste {
    /// Bytes held from the provider: allocated, tails, free and headers together.
    pub fn segment_bytes(&self) -> u64 {
        sum([self.allocated, self.tails, self.free, self.headers])
    }
}
