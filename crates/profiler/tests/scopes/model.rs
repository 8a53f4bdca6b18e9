//! Random pass trees against a tally that is updated at every single operation.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;

use fastrand::Rng;
use regionscope_profiler::{Profile, RegionProfiler};
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::{ChildRegion, Region};
use regionscope_report::Report;
use regionscope_segment::{SegmentProvider, SystemProvider};

use crate::{outside, profile_with};

const FAMILIES: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Figures {
    calls: u64,
    allocated: u64,
    self_allocated: u64,
    retained: i64,
    peak: u64,
    segment_bytes: u64,
}

struct Scope {
    path: Vec<&'static str>,
    family: usize,
    live_at_entry: u64,
}

#[derive(Default)]
struct Tally {
    rows: BTreeMap<Vec<&'static str>, Figures>,
    open: Vec<Scope>,
    live: [u64; FAMILIES],
    most_live: u64,
    outside: u64,
}

impl Tally {
    fn change(&mut self, family: usize, bytes: i64, segments: u64) {
        let live = self.live[family].checked_add_signed(bytes).unwrap();
        (self.live[family], self.most_live) = (live, self.most_live.max(live));
        let allocated = bytes.max(0) as u64;
        let Some(innermost) = self.open.iter().rposition(|scope| scope.family == family) else {
            self.outside += allocated;
            return;
        };
        for (depth, scope) in self.open[..=innermost].iter().enumerate() {
            let row = self.rows.get_mut(&scope.path).unwrap();
            row.allocated += allocated;
            row.segment_bytes += segments;
            row.self_allocated += if depth == innermost { allocated } else { 0 };
            if scope.family == family {
                row.retained += bytes;
                row.peak = row.peak.max(live.saturating_sub(scope.live_at_entry));
            }
        }
    }
}

struct Run<'r> {
    rng: Rng,
    profile: &'r Profile,
    roots: &'r [Region; FAMILIES],
    provider: &'r SystemProvider,
    children: Vec<(usize, ChildRegion<'r>)>,
    tally: Tally,
}

impl Run<'_> {
    fn steps(&mut self) {
        for _ in 0..self.rng.usize(..12) {
            let family = self.rng.usize(..FAMILIES + 1) % FAMILIES;
            let root = &self.roots[family];
            match self.rng.u8(..10) {
                0..3 if self.tally.open.len() < 4 => self.scope(family),
                3 => self.children.push((family, root.child(["a", "b"][self.rng.usize(..2)]))),
                4..8 if !self.children.is_empty() => {
                    let (family, mut child) =
                        self.children.swap_remove(self.rng.usize(..self.children.len()));
                    self.blocks(family, &child);
                    let grandchild = child.child("grandchild");
                    self.blocks(family, &grandchild);
                    self.tally.change(family, -(grandchild.bytes_allocated() as i64), 0);
                    drop(grandchild);
                    let fate = self.rng.u8(..8);
                    if fate < 2 {
                        self.tally.change(family, -(child.bytes_allocated() as i64), 0);
                    }
                    if fate == 1 {
                        child.reset();
                    }
                    if fate > 0 {
                        self.children.push((family, child));
                    }
                }
                _ => self.blocks(family, root),
            }
        }
    }

    fn scope(&mut self, family: usize) {
        let mut path = self.tally.open.last().map_or_else(Vec::new, |scope| scope.path.clone());
        let name = ["parse", "opt", "emit"][self.rng.usize(..3)];
        path.push(name);
        self.tally.rows.entry(path.clone()).or_default().calls += 1;
        self.tally.open.push(Scope { path, family, live_at_entry: self.tally.live[family] });
        let _scope = RegionProfiler::new(&self.roots[family], self.profile, name);
        self.steps();
        self.tally.open.pop();
    }

    /// Takes a few blocks, and frees some in any order.
    fn blocks(&mut self, family: usize, region: &Region) {
        let mut blocks: Vec<(NonNull<u8>, Layout)> = Vec::new();
        for _ in 0..self.rng.usize(..5) {
            let (bytes, segments) = (region.bytes_allocated(), self.provider.usage().total());
            if !blocks.is_empty() && self.rng.u8(..3) == 0 {
                let (start, layout) = blocks.swap_remove(self.rng.usize(..blocks.len()));
                // SAFETY: the block is this region's, and is freed once.
                unsafe { region.deallocate(start, layout) };
            } else {
                let most = [20, 300, 5000, 100_000][self.rng.usize(..4)];
                let layout =
                    Layout::from_size_align(self.rng.usize(..most), 1 << self.rng.u32(..7))
                        .unwrap();
                blocks.push((region.alloc_layout(layout), layout));
            }
            let change = region.bytes_allocated() as i64 - bytes as i64;
            self.tally.change(family, change, self.provider.usage().total() - segments);
        }
    }
}

fn run(seed: u64, options: &str) -> (Report, Tally) {
    let (profile, provider) = (profile_with(options), Arc::new(SystemProvider::new()));
    let roots = [(); FAMILIES].map(|()| Region::new_in(Arc::clone(&provider)));
    let look = || roots.iter().for_each(|root| profile.scope(root, "look", || ()));
    let (rng, children, tally) = (Rng::with_seed(seed), Vec::new(), Tally::default());
    let mut run =
        Run { rng, profile: &profile, roots: &roots, provider: &provider, children, tally };
    look();
    (0..4).for_each(|_| run.steps());
    look();
    (profile.report(), run.tally)
}

#[test]
fn random_pass_trees_match_a_plain_tally_with_or_without_the_census() {
    for (seed, options) in (0..120).zip(["on", "types"].into_iter().cycle()) {
        let (report, tally) = run(seed, options);
        for (path, expected) in &tally.rows {
            let row = report.pass(path).unwrap();
            let recorded = Figures {
                calls: row.calls(),
                allocated: row.allocated(),
                self_allocated: row.self_allocated(),
                retained: row.retained(),
                peak: row.peak(),
                segment_bytes: row.segment_bytes(),
            };
            assert_eq!(recorded, *expected, "seed {seed}, {path:?}");
            assert_eq!(row.per_call().sum(), row.allocated(), "seed {seed}, {path:?}");
        }
        assert_eq!(outside(&report).map_or(0, |row| row.allocated()), tally.outside, "seed {seed}");
        assert_eq!(report.peak().map_or(0, |peak| peak.live()), tally.most_live, "seed {seed}");
        if options == "types" {
            let live: u64 =
                report.types().iter().map(|usage| usage.allocated() - usage.released()).sum();
            assert_eq!(live, tally.live.iter().sum::<u64>(), "seed {seed}");
        }
    }
}

#[test]
fn two_runs_give_the_same_report() {
    for seed in 0..10 {
        assert_eq!(run(seed, "types").0, run(seed, "types").0);
    }
}
