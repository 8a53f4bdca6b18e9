//! Random passes on the heap and in regions, with children and resets, in one profile, or in three whose
//! scopes nest in each other. Blocks and regions pass between threads, which work in each other's contexts.
//! Each report is held against plain [`books`].
//!
//! The test's own lists live inside `uncounted`, so any other byte in a row is regionscope's.

mod books;

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::{Barrier, Mutex};
use std::thread;

use fastrand::Rng;
use regionscope_profiler::{Context, Profile};
use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_report::Row;
use regionscope_segment::SystemProvider;
use regionscope_tally::{Uncounted, uncounted};

use self::books::{Books, Kind, Open};
use crate::{REFUSED, start};

#[derive(Debug)]
struct Case {
    seed: u64,
    options: &'static str,
    /// Which profiles run. One alone takes the recorder's short paths.
    profiles: Range<usize>,
    uses_heap: bool,
    uses_threads: bool,
    reports_on_the_way: bool,
}

struct Block(u64, *mut u8, Layout);

// SAFETY: a block is plain bytes with one owner.
unsafe impl Send for Block {}

/// All of it passes from thread to thread.
#[derive(Default)]
struct State {
    rng: Rng,
    last_id: u64,
    blocks: Vec<Block>,
    /// Each with the numbers of its live blocks.
    roots: Vec<(Region, Vec<u64>)>,
    /// Those of the process's profile, and of two plain ones.
    books: [Books; 3],
    /// Whose each open scope is, innermost last.
    nesting: Vec<usize>,
}

impl State {
    /// Gives the block `id` a new size, which is a request from `line`, or with `None` frees it.
    fn resize(&mut self, kind: Kind, id: u64, new: Option<(u32, u64)>) {
        let old = (0..3).find_map(|which| Some((which, self.books[which].live.remove(&id)?)));
        let bytes =
            new.map_or(0, |new| new.1) as i64 - old.as_ref().map_or(0, |old| old.1.2) as i64;
        if let Some((line, size)) = new {
            let innermost = *self.nesting.last().unwrap();
            let asker =
                (innermost, (self.books[innermost].open.last().unwrap().path.clone(), line, 0));
            let (which, (path, line, _)) = old.filter(|_| bytes <= 0).unwrap_or(asker);
            self.books[which].live.insert(id, (path, line, size));
        }
        let levels =
            self.books.each_ref().map(|it| it.live.values().map(|it| it.2 as i64).sum::<i64>());
        for (which, books) in self.books.iter_mut().enumerate() {
            [kind, Kind::Both]
                .into_iter()
                .for_each(|it| books.change(it, bytes, new.is_some().into()));
            books.note_level(if which == 0 { levels.iter().sum() } else { levels[which] });
        }
    }
}

/// A thread that runs steps in the context that it is handed, while the sender waits.
struct Helper {
    job: Mutex<Option<(Context, usize, Uncounted<State>)>>,
    turn: Barrier,
}

struct Run<'a> {
    state: Uncounted<State>,
    profiles: [&'a Profile; 3],
    helpers: &'a [Helper],
    case: &'a Case,
}

impl Run<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.state.change(|state| state.rng.usize(..limit))
    }

    fn layout(&mut self) -> Layout {
        let most = [20, 300, 5000, 100_000][self.below(4)];
        Layout::from_size_align(1 + self.below(most), 1 << self.below(7)).unwrap()
    }

    fn new_id(&mut self) -> u64 {
        self.state.change(|state| state.last_id += 1);
        self.state.last_id
    }

    fn note(&mut self, change: impl Fn(&mut Books)) {
        self.state.change(|state| state.books.iter_mut().for_each(change));
    }

    fn steps(&mut self, depth: usize) {
        for _ in 0..self.below(12) {
            match self.below(14) {
                0..3 if depth < 4 => self.pass(depth),
                3 if depth < 4 && self.case.uses_threads => self.on_helper(depth),
                4..8 if self.case.uses_heap => self.on_heap(),
                4..12 => self.in_regions(),
                // A report is regionscope's own too, even when its user merges and drops it.
                12 if self.below(4) == 0 && self.case.reports_on_the_way => {
                    self.profiles[0].report();
                    self.profiles[1].report().merge(&self.profiles[2].report())
                }
                _ => {}
            }
        }
    }

    fn pass(&mut self, depth: usize) {
        let which = self.case.profiles.start + self.below(self.case.profiles.len());
        let name = [["a", "b"], ["c", "d"], ["e", "f"], ["g", "h"]][depth][self.below(2)];
        let profile = self.profiles[which];
        let _unit = profile.unit(format_args!("{:0200}", self.below(50)), 0);
        self.state.change(|state| (state.books[which].enter(name), state.nesting.push(which)));
        let _pass = profile.pass(format_args!("{name}"));
        self.steps(depth + 1);
        self.state.change(|state| (state.books[which].exit(), state.nesting.pop()));
    }

    fn on_helper(&mut self, depth: usize) {
        let Some(helper) = self.helpers.first() else { return };
        // A context is for the innermost profile. The scopes of the others see nothing of the work.
        let innermost = *self.state.nesting.last().unwrap();
        let mut hidden = Uncounted::<[Vec<Open>; 3]>::default();
        let mut swap = |state: &mut State| {
            for which in (0..3).filter(|&which| which != innermost) {
                hidden.change(|hidden| {
                    std::mem::swap(&mut hidden[which], &mut state.books[which].open)
                });
            }
        };
        self.state.change(&mut swap);
        let state = std::mem::take(&mut self.state);
        *helper.job.lock().unwrap() = Some((Context::current(), depth + 1, state));
        helper.turn.wait();
        helper.turn.wait();
        self.state = helper.job.lock().unwrap().take().unwrap().2;
        self.state.change(swap);
    }

    fn on_heap(&mut self) {
        let (layout, choice, id) = (self.layout(), self.below(6), self.new_id());
        let index = self.below(self.state.blocks.len().max(1));
        let take = |it: &mut State| {
            (choice > 2 && index < it.blocks.len()).then(|| it.blocks.swap_remove(index))
        };
        // SAFETY: no size is zero, and each block is used with its own layout and freed once.
        let (block, line) = unsafe {
            match (choice, self.state.change(take)) {
                (3, Some(Block(id, start, old))) => {
                    alloc::dealloc(start, old);
                    return self.state.change(|state| state.resize(Kind::Heap, id, None));
                }
                (4, Some(Block(id, start, old))) => {
                    let new = Layout::from_size_align(layout.size(), old.align()).unwrap();
                    (Block(id, alloc::realloc(start, old, new.size()), new), line!())
                }
                (_, Some(block)) => {
                    let refused = [
                        alloc::realloc(block.1, block.2, REFUSED),
                        alloc::alloc(Layout::new::<[u8; REFUSED]>()),
                    ];
                    assert!(std::hint::black_box(refused).iter().all(|start| start.is_null()));
                    return self.state.change(|state| state.blocks.push(block));
                }
                (0, None) => (Block(id, alloc::alloc_zeroed(layout), layout), line!()),
                (_, None) => (Block(id, alloc::alloc(layout), layout), line!()),
            }
        };
        self.state
            .change(|state| state.resize(Kind::Heap, block.0, Some((line, block.2.size() as u64))));
        self.state.change(|state| state.blocks.push(block));
    }

    fn in_regions(&mut self) {
        let old = self.state.change(|state| state.roots.pop_if(|_| state.rng.bool()));
        let (mut root, mut ids) = old.unwrap_or_else(|| match self.below(4) {
            0 => (Region::new_in(SystemProvider::new()), Vec::new()),
            _ => (Region::new(), Vec::new()),
        });
        self.fill(&root, &mut ids);
        let (child, mut in_child) = (root.child("a child with a name"), Vec::new());
        self.fill(&child, &mut in_child);
        self.note_emptied(&child, &mut in_child);
        drop(child);
        let fate = self.below(4);
        if fate < 2 {
            self.note_emptied(&root, &mut ids);
            root.reset();
        }
        if fate > 0 {
            self.state.change(|state| state.roots.push((root, ids)));
        }
    }

    fn note_emptied(&mut self, region: &Region, ids: &mut Vec<u64>) {
        self.state.change(|state| ids.iter().for_each(|&id| state.resize(Kind::Regions, id, None)));
        self.note(|books| books.change(Kind::Segments, -(region.segment_bytes() as i64), 0));
        uncounted(|| *ids = Vec::new());
    }

    fn fill(&mut self, region: &Region, ids: &mut Vec<u64>) {
        let levels = || [region.bytes_allocated(), region.segment_bytes()].map(|it| it as i64);
        for _ in 0..self.below(5) {
            let (layout, id, [allocated, segments]) = (self.layout(), self.new_id(), levels());
            let (start, line) = (region.alloc_layout(layout), line!());
            let size = (levels()[0] - allocated) as u64;
            self.state.change(|state| state.resize(Kind::Regions, id, Some((line, size))));
            self.note(|books| books.change(Kind::Segments, levels()[1] - segments, 0));
            if layout.align() > 8 || self.below(3) > 0 {
                uncounted(|| ids.push(id));
                continue;
            }
            let [_, segments] = levels();
            // SAFETY: the block is this region's, and is freed once.
            unsafe { region.deallocate(start, layout) };
            self.state.change(|state| state.resize(Kind::Regions, id, None));
            self.note(|books| books.change(Kind::Segments, levels()[1] - segments, 0));
        }
    }
}

fn help(helpers: &[Helper], profiles: [&Profile; 3], case: &Case) {
    let [helper, helpers @ ..] = helpers else { return };
    helper.turn.wait();
    loop {
        helper.turn.wait();
        let Some((context, depth, state)) = helper.job.lock().unwrap().take() else { break };
        let (entered, mut run) = (context.enter(), Run { state, profiles, helpers, case });
        run.steps(depth);
        drop(entered);
        *helper.job.lock().unwrap() = Some((context, depth, run.state));
        helper.turn.wait();
    }
}

/// All that a row says of bytes. Which blocks are sampled, and so the level, repeats only on one thread.
fn describe(rows: &[Row], with_levels: bool) -> String {
    let one = |row: &Row| {
        let bytes = (row.allocated(), row.retained(), row.per_call(), row.worst_units());
        let levels = with_levels.then(|| (row.peak(), row.held_at_peak(), row.held_at_end()));
        format!("{} {bytes:?} {levels:?} [{}]\n", row.name(), describe(row.children(), with_levels))
    };
    rows.iter().filter(|row| !row.name().is_empty()).map(one).collect()
}

/// Checks the reports, and describes those of the plain profiles.
fn run(case @ &Case { seed, options, .. }: &Case) -> Uncounted<String> {
    let options = |which| if case.profiles.contains(&which) { options } else { "off" };
    let (process, plain) = (
        start(options(0)),
        [1, 2].map(|which| Profile::with_options(options(which).parse().unwrap())),
    );
    let profiles = [&*process, &plain[0], &plain[1]];
    let helpers = [(); 2].map(|()| Helper { job: Mutex::default(), turn: Barrier::new(2) });
    thread::scope(|threads| {
        let spawn = |first: usize| {
            let helpers = &helpers[first..];
            (threads.spawn(move || help(helpers, profiles, case)), helpers[0].turn.wait()).0
        };
        // A thread frees memory as it ends, which the next run's profile must not adopt.
        let _handles = scopeguard::guard([0, 1].map(spawn), |handles| {
            helpers.iter().for_each(|helper| _ = helper.turn.wait());
            handles.into_iter().for_each(|handle| _ = handle.join());
        });
        // The process's peak must come in the run, whatever was allocated and freed before it.
        let _ballast = crate::block(1 << 20);
        let state = Uncounted::new(|| State { rng: Rng::with_seed(seed), ..State::default() });
        let mut run = Run { state, profiles, helpers: &helpers, case };
        run.note(|books| books.enter("all"));
        run.state.change(|state| state.nesting.extend(case.profiles.clone()));
        let guards = profiles.map(|profile| profile.pass("all"));
        (0..4).for_each(|_| run.steps(0));
        drop(guards);
        run.note(Books::exit);
        let reports = profiles.map(Profile::report);
        for which in case.profiles.clone() {
            uncounted(|| {
                run.state.books[which].check(&reports[which], case, run.state.books[0].peak)
            });
        }
        while let Some(Block(_, start, layout)) = run.state.change(|state| state.blocks.pop()) {
            // SAFETY: the block is live, and this is its layout.
            unsafe { alloc::dealloc(start, layout) };
        }
        while let Some((root, ids)) = run.state.change(|state| state.roots.pop()) {
            drop((root, uncounted(|| drop(ids))));
        }
        Uncounted::new(|| {
            reports[1..].iter().map(|it| describe(it.rows(), !case.uses_threads)).collect()
        })
    })
}

fn check_with_and_without_reports_on_the_way(
    seed: u64,
    options: &'static str,
    profiles: &Range<usize>,
) {
    let (uses_heap, uses_threads) = (!seed.is_multiple_of(5), !seed.is_multiple_of(4));
    let [without, with] = [false, true].map(|reports_on_the_way| {
        run(&Case {
            seed,
            options,
            profiles: profiles.clone(),
            uses_heap,
            uses_threads,
            reports_on_the_way,
        })
    });
    assert_eq!(*without, *with, "seed {seed}, {profiles:?}");
}

#[test]
fn every_figure_of_every_row_matches_plain_books() {
    alone!();
    for (seed, options) in (0..60).zip(["on", "time,timeline", "types"].into_iter().cycle()) {
        for profiles in [0..3, 0..1, 1..2] {
            check_with_and_without_reports_on_the_way(seed, options, &profiles);
        }
    }
}

#[test]
#[cfg(feature = "sites")]
fn with_every_request_sampled_the_holders_match_a_plain_table_of_live_blocks() {
    alone!();
    for seed in 101..111 {
        run(&Case {
            seed,
            options: "sites=1",
            profiles: 0..3,
            uses_heap: true,
            uses_threads: true,
            reports_on_the_way: false,
        });
    }
}
