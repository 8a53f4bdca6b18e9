//! Runs any string of bytes as operations on a family of regions, beside bumpalo and a model.
//!
//! The property tests and the fuzz target share it.

mod books;
mod checks;
mod input;
mod member;
mod raw;
mod typed;

use std::alloc::Layout;
use std::rc::Rc;
use std::sync::Arc;

use bumpalo::Bump;
use regionscope_region::accounting::Space;
use regionscope_region::{AllocErr, Region};
use regionscope_segment::{PoolProvider, Segment, SystemProvider};

pub(crate) use self::books::Watch;
use self::books::{Books, Reading};
use self::input::Input;
use self::member::{Handle, Member};
use crate::spy::Spy;

const MOST_MEMBERS: usize = 12;

/// Checks `program`, and that neither the provider nor being watched changes a figure.
pub(crate) fn check(program: &[u8]) -> Trace {
    let (trace, readings) = run(program, Watch::EveryStep, &Spy::new(SystemProvider::new(), 0..0));
    for watch in [Watch::Never, Watch::Profiled, Watch::WithCensus] {
        let again = run(program, watch, &Spy::new(PoolProvider, 0..0));
        assert_eq!(again.0, trace, "watched {watch:?}");
        assert!(
            watch == Watch::Never || again.1 == readings,
            "{watch:?}: {:?} {readings:?}",
            again.1
        );
    }
    trace
}

/// Checks one run of `program`.
pub(crate) fn run(program: &[u8], watch: Watch, spy: &Arc<Spy>) -> (Trace, Vec<Reading>) {
    let root = Member::new(Handle::Root(Box::new(Region::new_in(Arc::clone(spy)))));
    let mut machine = Machine {
        input: Input(program),
        spy,
        books: Books::new(watch, root.region()),
        members: vec![root],
        chosen: 0,
        before: Figures::default(),
        space: None,
        trace: Trace::default(),
    };
    machine.check_totals();
    while !machine.input.0.is_empty() {
        machine.step();
    }
    while let Some(member) = machine.members.pop() {
        member.end(drop);
    }
    assert_eq!(spy.lent_bytes(), 0, "segments were lost");
    (machine.trace, machine.books.readings)
}

/// What a run showed through the public API.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Trace {
    figures: Vec<Figures>,
    pub(crate) refusals: Vec<AllocErr>,
}

/// Sums over the family.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Figures {
    allocated: usize,
    segments: usize,
}

struct Machine<'p> {
    input: Input<'p>,
    spy: &'p Spy,
    books: Books,
    /// The root is first, and a child comes after its parent.
    members: Vec<Member>,
    /// The member that operations go to.
    chosen: usize,
    /// The figures before this step.
    before: Figures,
    /// The family's space before this step, if it is read at every one.
    space: Option<Space>,
    trace: Trace,
}

impl Machine<'_> {
    fn step(&mut self) {
        match self.input.below(64) {
            0..16 => self.allocate_typed(),
            16..24 => self.allocate_raw(),
            24..36 => self.resize(),
            36..42 => self.free(),
            42..45 => self.allocate_text(),
            45..48 => self.allocate_with_drop(),
            48..53 => self.chosen = self.input.below(self.members.len()),
            53..56 => self.make_child(),
            56 => self.drop_child(),
            57 => self.reset(),
            58 => self.set_limit(),
            59 => self.books.toggle_census(self.members[self.chosen].region()),
            _ => self.books.take_reading(self.members[self.chosen].region()),
        }
        self.check_limits();
        self.check_totals();
        self.before = self.figures();
        self.trace.figures.push(self.before);
    }

    fn member(&mut self) -> &mut Member {
        &mut self.members[self.chosen]
    }

    fn arenas(&self) -> (Rc<Handle>, Rc<Bump>) {
        let member = &self.members[self.chosen];
        (Rc::clone(&member.handle), Rc::clone(&member.bump))
    }

    fn figures(&self) -> Figures {
        let regions = self.members.iter().map(Member::region);
        Figures {
            allocated: regions.clone().map(Region::bytes_allocated).sum(),
            segments: regions.map(Region::segment_bytes).sum(),
        }
    }

    fn read_space(&self) -> Option<Space> {
        self.books.space(self.members[self.chosen].region())
    }

    /// The bytes from the newest block to the end of its segment, to aim requests at that edge.
    fn edge(&self) -> usize {
        let newest = self.members[self.chosen].blocks.last();
        // Where a block of larger alignment lies in its segment differs from run to run.
        let span =
            newest.filter(|block| block.span().start % Segment::ALIGN != 0).map(|b| b.span());
        span.filter(|span| !span.is_empty())
            .map_or(0, |span| self.spy.segment_of(span.clone()).end - span.end)
    }

    fn size(&mut self) -> usize {
        self.input.size(self.edge())
    }

    fn layout(&mut self) -> Layout {
        self.input.layout(self.edge())
    }

    fn make_child(&mut self) {
        if self.members.len() < MOST_MEMBERS {
            let name = ["", "scratch", "ir"][self.input.below(3)];
            let child = self.member().handle.child(name);
            assert_eq!(child.region().allocation_limit(), None);
            self.chosen = self.members.len();
            self.members.push(Member::new(child));
        }
    }

    /// Takes out the chosen member, once its descendants are gone.
    fn take_member(&mut self) -> Member {
        for index in (self.chosen + 1..self.members.len()).rev() {
            if self.members[index].handle.is_within(&self.members[self.chosen].handle) {
                self.members.remove(index).end(drop);
            }
        }
        self.members.remove(self.chosen)
    }

    fn drop_child(&mut self) {
        if self.chosen > 0 {
            self.take_member().end(drop);
            self.chosen -= 1;
        }
    }

    fn reset(&mut self) {
        let handle = self.take_member().end(|mut handle| {
            match &mut handle {
                Handle::Root(root) => {
                    root.reset();
                    let mut new_address = Box::default();
                    std::mem::swap(&mut **root, &mut *new_address);
                    *root = new_address;
                }
                Handle::Child(child, _) => child.reset(),
            }
            handle
        });
        assert_eq!((handle.region().bytes_allocated(), handle.region().segment_bytes()), (0, 0));
        self.members.insert(self.chosen, Member::new(handle));
    }

    fn set_limit(&mut self) {
        let limit = self.input.one_in(2).then(|| self.input.below(1 << 16) << self.input.below(5));
        self.member().region().set_allocation_limit(limit.filter(|_| cfg!(panic = "unwind")));
    }
}
