//! Random passes on the heap and on regions, against a tally that is updated at every operation.
//!
//! The test's own lists live inside `uncounted`, so any other byte in a row is regionscope's.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::{panic, thread};

use fastrand::Rng;
use regionscope_profiler::{OpenScope, Profile, pass, unit};
use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_report::Report;
use regionscope_segment::SystemProvider;
use regionscope_tally::{Uncounted, uncounted};

use crate::{heap, refusing, regions, start};

const HEAP: usize = 0;
const REGIONS: usize = 1;

#[derive(Clone, Copy, Default)]
struct Figures {
    allocated: u64,
    self_allocated: u64,
    retained: i64,
    peak: u64,
    calls: u64,
}

type Path = Vec<&'static str>;

/// The scopes of one profile on one thread.
#[derive(Default)]
struct Tally {
    rows: BTreeMap<Path, [Figures; 2]>,
    /// Each with its change in live bytes so far.
    open: Vec<(Path, [i64; 2])>,
}

impl Tally {
    fn enter(&mut self, name: &'static str) {
        let mut path = self.open.last().map_or_else(Vec::new, |scope| scope.0.clone());
        path.push(name);
        self.rows.entry(path.clone()).or_default();
        self.open.push((path, [0; 2]));
    }

    fn change(&mut self, kind: usize, bytes: i64, calls: u64) {
        let depth = self.open.len();
        for (path, live) in &mut self.open {
            let row = &mut self.rows.get_mut(path).unwrap()[kind];
            live[kind] += bytes;
            row.allocated += bytes.max(0) as u64;
            row.self_allocated += if path.len() == depth { bytes.max(0) as u64 } else { 0 };
            row.retained += bytes;
            row.peak = row.peak.max(live[kind].max(0) as u64);
            row.calls += calls;
        }
    }

    fn check(&self, report: &Report, with_regions: bool, seed: u64) {
        for (path, [on_heap, in_regions]) in &self.rows {
            let Figures { allocated, self_allocated, retained, peak, calls } = *on_heap;
            let expected = (allocated, self_allocated, retained, peak, calls);
            assert_eq!(heap(report, path), expected, "seed {seed}, {path:?}");
            if with_regions {
                let expected = (in_regions.allocated, in_regions.retained, in_regions.peak);
                assert_eq!(regions(report, path), expected, "seed {seed}, {path:?}");
            }
        }
    }
}

struct Block(*mut u8, Layout);

// SAFETY: a block is plain bytes with one owner.
unsafe impl Send for Block {}

/// All of it passes from thread to thread.
#[derive(Default)]
struct State {
    rng: Rng,
    blocks: Vec<Block>,
    roots: Vec<Region>,
    passes: Tally,
    /// Plain profiles, whose scopes overlap the passes and each other.
    plain: [(Tally, Vec<OpenScope>); 2],
}

struct Run<'a> {
    state: &'a mut Uncounted<State>,
    profiles: &'a [Profile; 2],
    /// What the plain profiles' scopes watch. It stays empty.
    watched: &'a Region,
}

impl Run<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.state.change(|state| state.rng.usize(..limit))
    }

    fn layout(&mut self) -> Layout {
        let most = [20, 300, 5000, 100_000][self.below(4)];
        Layout::from_size_align(1 + self.below(most), 1 << self.below(7)).unwrap()
    }

    fn note(&mut self, kind: usize, bytes: i64, calls: u64) {
        self.state.change(|state| {
            state.passes.change(kind, bytes, calls);
            state.plain.iter_mut().for_each(|(tally, _)| tally.change(kind, bytes, calls));
        });
    }

    fn steps(&mut self, depth: usize) {
        for _ in 0..self.below(14) {
            match self.below(12) {
                0..2 if depth < 4 => self.pass(depth),
                2..4 => self.plain_scope(),
                4..8 => self.on_heap(),
                8..11 => self.in_regions(),
                // A report is regionscope's own too, even when its user merges and drops it.
                _ => self.profiles[0].report().clone().merge(&self.profiles[1].report()),
            }
        }
    }

    fn pass(&mut self, depth: usize) {
        let (name, panics) = (["parse", "opt", "emit"][self.below(3)], self.below(6) == 0);
        let _unit = unit(format_args!("{:0200}", self.below(50)), self.below(1000) as u64);
        self.state.change(|state| state.passes.enter(name));
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            let _pass = pass(format_args!("{name}"));
            self.steps(depth + 1);
            if panics {
                // The runtime's own record of the panic is made uncounted, and freed below.
                uncounted(|| panic::resume_unwind(Box::new(())));
            }
        }));
        self.state.change(|state| drop(state.passes.open.pop()));
        if outcome.is_err() {
            self.note(HEAP, -panic_record_size(), 0);
        }
    }

    fn plain_scope(&mut self) {
        let (which, opens) = (self.below(2), self.below(2) == 0);
        if opens && self.state.plain[which].1.len() < 3 {
            let open = self.profiles[which].enter(self.watched, "plain");
            self.state.change(|state| {
                state.plain[which].0.enter("plain");
                state.plain[which].1.push(open);
            });
        } else {
            self.close_plain(which);
        }
    }

    fn close_plain(&mut self, which: usize) -> bool {
        let open = self.state.change(|state| {
            state.plain[which].0.open.pop();
            state.plain[which].1.pop()
        });
        open.map(|open| self.profiles[which].exit(open, self.watched)).is_some()
    }

    fn on_heap(&mut self) {
        let (layout, choice) = (self.layout(), self.below(6));
        let size = layout.size() as i64;
        let old = self.state.change(|state| state.blocks.pop_if(|_| choice > 2));
        // SAFETY: no size is zero, and each block is used with its own layout and freed once.
        let kept = unsafe {
            match (choice, old) {
                (3, Some(Block(start, old))) => {
                    alloc::dealloc(start, old);
                    return self.note(HEAP, -(old.size() as i64), 0);
                }
                (4, Some(Block(start, old))) => {
                    let new = Layout::from_size_align(layout.size(), old.align()).unwrap();
                    self.note(HEAP, size - old.size() as i64, 1);
                    Block(alloc::realloc(start, old, new.size()), new)
                }
                (_, Some(block)) => {
                    let refused =
                        refusing(|| [alloc::realloc(block.0, block.1, 9), alloc::alloc(layout)]);
                    assert!(std::hint::black_box(refused).iter().all(|start| start.is_null()));
                    block
                }
                (_, None) => {
                    self.note(HEAP, size, 1);
                    Block([alloc::alloc, alloc::alloc_zeroed][choice % 2](layout), layout)
                }
            }
        };
        self.state.change(|state| state.blocks.push(kept));
    }

    fn in_regions(&mut self) {
        let old = self.state.change(|state| state.roots.pop_if(|_| state.rng.bool()));
        let mut root = old.unwrap_or_else(|| match self.below(4) {
            0 => Region::new_in(SystemProvider::new()),
            _ => Region::new(),
        });
        self.fill(&root);
        let child = root.child("a child with a name");
        self.fill(&child);
        self.note(REGIONS, -(child.bytes_allocated() as i64), 0);
        drop(child);
        let fate = self.below(4);
        if fate < 2 {
            self.note(REGIONS, -(root.bytes_allocated() as i64), 0);
        }
        match fate {
            0 => return,
            1 => root.reset(),
            _ => {}
        }
        self.state.change(|state| state.roots.push(root));
    }

    fn fill(&mut self, region: &Region) {
        let mut level = region.bytes_allocated() as i64;
        let mut note = |run: &mut Self| {
            let now = region.bytes_allocated() as i64;
            run.note(REGIONS, now - std::mem::replace(&mut level, now), 0);
        };
        for _ in 0..self.below(5) {
            let layout = self.layout();
            let start = region.alloc_layout(layout);
            note(self);
            if self.below(3) == 0 {
                // SAFETY: the block is this region's, and is freed once.
                unsafe { region.deallocate(start, layout) };
                note(self);
            }
        }
    }
}

/// The bytes that the runtime frees when it has caught a panic.
fn panic_record_size() -> i64 {
    static SIZE: std::sync::OnceLock<i64> = std::sync::OnceLock::new();
    *SIZE.get_or_init(|| {
        let tally = regionscope_tally::current_tally().unwrap();
        let before = tally.level();
        _ = panic::catch_unwind(|| uncounted(|| panic::resume_unwind(Box::new(()))));
        before - tally.level()
    })
}

#[test]
fn random_passes_match_a_plain_tally_on_threads_that_come_and_go() {
    panic_record_size();
    for (seed, options) in (0..60).zip(["on", "time,timeline", "types"].into_iter().cycle()) {
        let running = start(options);
        let mut state = Uncounted::new(|| State { rng: Rng::with_seed(seed), ..State::default() });
        let mut both =
            ([(); 2].map(|()| Profile::with_options(options.parse().unwrap())), Region::new());
        for _ in 0..3 {
            let (state, both) = (&mut state, &mut both);
            let work = move || {
                let mut run = Run { state, profiles: &both.0, watched: &both.1 };
                (0..4).for_each(|_| run.steps(0));
                (0..2).for_each(|which| while run.close_plain(which) {});
            };
            thread::scope(|threads| threads.spawn(work).join().unwrap());
        }
        state.passes.check(&running.report(), true, seed);
        for (profile, (tally, _)) in both.0.iter().zip(&state.plain) {
            tally.check(&profile.report(), false, seed);
        }
        while let Some(Block(start, layout)) = state.change(|state| state.blocks.pop()) {
            // SAFETY: the block is live, and this is its layout.
            unsafe { alloc::dealloc(start, layout) };
        }
    }
}
