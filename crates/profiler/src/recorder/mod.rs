//! Turns readings into rows. It calls no user's code, and never panics on a misused scope.
//!
//! Each opening and closing of a scope brings a reading, which gives the *interval* since the last.
//! The interval is charged to the innermost open scope that watches that memory, or else to the
//! outside row. So every byte is charged once, and the tree adds up.
//!
//! Its callers keep its own memory uncounted. When the heap has no room for a new row or other
//! detail, it does without, and the report says so.

mod calls;
mod census;
mod charge;
mod clock;
mod deferred;
mod foreign;
mod frame;
mod peak;
mod room;
mod snapshot;
mod tree;
mod unit;

use std::num::NonZeroU64;
use std::thread;

use regionscope_report::internal::{Mark, Marks, RowKind};

use self::census::Census;
use self::clock::Clock;
pub(crate) use self::deferred::Deferred;
use self::foreign::{Foreign, LastSeen};
pub(crate) use self::frame::Source;
use self::frame::{Bytes, Frame, Levels};
use self::peak::{FamilyPeak, Highest};
use self::room::Room;
use self::snapshot::Resumed;
use self::tree::{RowId, TOP, Tree};
use self::unit::Units;
#[cfg(feature = "tracing")]
pub(crate) use self::unit::{SharedBytes, Unit};
use crate::ProfileOptions;
use crate::sites::Samples;

/// Identifies one scope of one recorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(NonZeroU64);

/// What the log line of a scope needs.
#[derive(Clone, Copy)]
pub(crate) struct Closed {
    row: RowId,
    pub(crate) bytes: Bytes,
    pub(crate) heap_allocated: u64,
}

/// All that a report is made from.
#[derive(Clone)]
pub(crate) struct Recorder {
    tree: Tree,
    /// The open scopes, outermost first. Only the last can be in an overflow row: scopes inside
    /// that one have no frame, which bounds the stack.
    stack: Vec<Frame>,
    next_ticket: NonZeroU64,
    /// The name of the scope that last went to an overflow row.
    overflow_name: String,
    units: Units,
    peak: FamilyPeak,
    /// The most that the whole process held while this thread looked.
    process_peak: Highest,
    /// The heap and the regions of the thread, since this recorder started.
    heap: Levels,
    thread_regions: Levels,
    /// The family that first allocated, and whether another has since.
    first_family: Option<usize>,
    saw_several_families: bool,
    /// The part of the outside row that another profile has counted too.
    shared: regionscope_report::internal::Shared,
    /// For the frames on foreign arenas, and perhaps some that have since closed.
    foreign: Vec<Foreign>,
    last_seen: LastSeen,
    /// For the frames that were open in an earlier report.
    resumed: Vec<Resumed>,
    census: Census,
    samples: Samples<RowId>,
    clock: Option<Box<Clock>>,
    room: Room,
}

impl Recorder {
    pub(crate) fn new(options: &ProfileOptions) -> Self {
        Self {
            // This allocates, after which it is known whether `Heap` is installed.
            stack: Vec::with_capacity(4),
            tree: Tree::new(options.max_rows, regionscope_tally::is_heap_counted()),
            next_ticket: NonZeroU64::MIN,
            overflow_name: String::new(),
            units: Units::default(),
            peak: FamilyPeak::default(),
            process_peak: Highest::default(),
            heap: Levels::default(),
            thread_regions: Levels::default(),
            first_family: None,
            saw_several_families: false,
            shared: Default::default(),
            foreign: Vec::new(),
            last_seen: LastSeen::default(),
            resumed: Vec::new(),
            census: Census::default(),
            samples: Samples::default(),
            clock: Clock::new(options),
            room: Room::default(),
        }
    }

    #[inline]
    pub(crate) fn counts_heap(&self) -> bool {
        self.tree.counts_heap()
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.stack.is_empty()
    }

    #[inline(always)]
    pub(crate) fn is_innermost(&self, ticket: Ticket) -> bool {
        self.stack.last().is_some_and(|top| top.ticket == ticket)
    }

    pub(crate) fn is_in_overflow(&self) -> bool {
        self.stack.last().is_some_and(|top| top.overflowed)
    }

    /// Whether any scope, and any on the same arena, stays open when the innermost closes.
    #[inline(always)]
    pub(crate) fn what_stays_open(&self) -> (bool, bool) {
        (self.stack.len() > 1, self.stack.last().is_some_and(|top| top.is_covered))
    }

    pub(crate) fn name_of(&self, closed: &Closed) -> &str {
        match &self.tree[closed.row] {
            row if row.kind == RowKind::Pass => &row.name,
            _ => &self.overflow_name,
        }
    }

    /// Opens a scope on an arena that holds `live` bytes.
    #[inline(always)]
    pub(crate) fn open(&mut self, name: &str, source: Source, live: u64) -> Ticket {
        let ticket = self.new_ticket();
        self.push(ticket, name, source, live);
        ticket
    }

    #[inline(always)]
    fn new_ticket(&mut self) -> Ticket {
        let ticket = Ticket(self.next_ticket);
        self.next_ticket = self.next_ticket.saturating_add(1);
        ticket
    }

    /// Opens a scope that watches the whole thread.
    pub(crate) fn open_on_thread(&mut self, name: &str) -> Ticket {
        self.open(name, Source::Thread, self.thread_regions.retained.max(0).cast_unsigned())
    }

    /// Closes a scope and any still open inside it. It returns `None` if the scope has no frame.
    #[inline(always)]
    pub(crate) fn close(&mut self, ticket: Ticket, source: Source) -> Option<Closed> {
        let frame = self.uncover_for_exit(ticket)?;
        if frame.source != source {
            frame.mark(Mark::WrongRegion);
        }
        self.pop()
    }

    #[inline(always)]
    fn uncover_for_exit(&mut self, ticket: Ticket) -> Option<&mut Frame> {
        if self.stack.last()?.ticket != ticket {
            self.uncover(ticket)?;
        }
        let frame = self.stack.last_mut()?;
        if thread::panicking() && !frame.began_unwinding {
            frame.mark(Mark::Unwound);
        }
        Some(frame)
    }

    #[inline(always)]
    fn push(&mut self, ticket: Ticket, name: &str, source: Source, live: u64) -> Option<()> {
        let (parent, is_covered) = match self.stack.last() {
            Some(top) if top.overflowed => return self.count_in_overflow(source),
            Some(top) => (top.row, top.source == source || self.is_watched(source)),
            None => (TOP, false),
        };
        let row = match self.tree.expected_child(parent, name) {
            Some(row) => row,
            None => self.find_row(parent, name)?,
        };
        self.room.for_one_more(&mut self.stack)?;
        if let Some(clock) = &mut self.clock {
            clock.start(name, [live, self.heap.retained.max(0).cast_unsigned()], &mut self.room)?;
        }
        self.push_frame(ticket, row, source, is_covered, thread::panicking());
        Some(())
    }

    #[inline(always)]
    fn push_frame(
        &mut self,
        ticket: Ticket,
        row: RowId,
        source: Source,
        is_covered: bool,
        began_unwinding: bool,
    ) {
        self.stack.push(Frame {
            ticket,
            row,
            source,
            unit_changes: self.units.changes(),
            overflowed: self.tree[row].kind == RowKind::Overflow,
            began_unwinding,
            is_covered,
            is_eventful: false,
            marks: Marks::default(),
            bytes: Bytes::default(),
            levels: Levels::default(),
            heap_allocated: 0,
            heap_levels: Levels::default(),
        });
    }

    #[inline(never)]
    pub(crate) fn is_watched(&self, source: Source) -> bool {
        self.stack.iter().any(|frame| frame.source.may_be(source))
    }

    #[inline(never)]
    fn find_row(&mut self, parent: RowId, name: &str) -> Option<RowId> {
        let row = self.tree.child(parent, name, self.stack.len(), &mut self.room)?;
        if self.tree[row].kind == RowKind::Overflow {
            self.room.copy(name, &mut self.overflow_name);
        }
        Some(row)
    }

    /// Counts a scope inside one that overflowed. It gets no frame.
    #[cold]
    fn count_in_overflow(&mut self, source: Source) -> Option<()> {
        let top = self.stack.last_mut()?;
        if source.is_foreign() {
            top.mark(Mark::LowerBound);
        }
        self.tree[top.row].figures.calls += 1;
        self.clock.iter_mut().for_each(|clock| clock.skip());
        None
    }

    /// Makes a scope the innermost, by cutting short any that are still open inside it.
    #[cold]
    fn uncover(&mut self, ticket: Ticket) -> Option<()> {
        let index = self.stack.iter().rposition(|frame| frame.ticket == ticket)?;
        while self.stack.len() > index + 1 {
            self.cut_short(Mark::OutOfOrder);
        }
        Some(())
    }

    #[cold]
    fn cut_short(&mut self, mark: Mark) {
        if let Some(top) = self.stack.last_mut() {
            top.mark(mark);
        }
        self.pop();
    }

    /// Closes a scope that will get no exit, with `mark` to say why.
    #[cold]
    pub(crate) fn abandon(&mut self, ticket: Ticket, mark: Mark) {
        if self.uncover(ticket).is_some() {
            self.cut_short(mark);
        }
    }

    /// Closes every scope and ends every unit, with `mark` to say why.
    #[cold]
    pub(crate) fn abandon_all(&mut self, mark: Mark) {
        while !self.stack.is_empty() {
            self.cut_short(mark);
        }
        self.end_all_units();
    }

    /// Closes the innermost scope with the figures that it has.
    #[inline(always)]
    fn pop(&mut self) -> Option<Closed> {
        let frame = self.stack.last()?;
        let closed =
            Closed { row: frame.row, bytes: frame.bytes, heap_allocated: frame.heap_allocated };
        if frame.is_eventful || self.clock.is_some() {
            self.record_top_frame();
        } else {
            self.tree[closed.row].note_call([0, 0], None, &mut self.room);
        }
        self.stack.pop();
        Some(closed)
    }

    #[inline(never)]
    fn record_top_frame(&mut self) {
        let earlier = self.take_resumed();
        let Some((frame, outer)) = self.stack.split_last_mut() else { return };
        let row = &mut self.tree[frame.row];
        let figures = &mut row.figures;
        frame.levels.add_to(&mut figures.retained, &mut figures.peak);
        if let Some(heap) = &mut figures.heap {
            frame.heap_levels.add_to(&mut heap.retained, &mut heap.peak);
        }
        if !frame.is_covered && !outer.is_empty() {
            figures.retained_elsewhere =
                figures.retained_elsewhere.saturating_add(frame.levels.retained);
        }
        if frame.marks != Marks::default() {
            // `open_scopes` stands for that one mark, so that a later report can cancel it.
            let lasting = frame.marks.iter().filter(|&mark| mark != Mark::Open);
            lasting.for_each(|mark| figures.marks.insert(mark));
        }
        let unit = self.units.since(frame.unit_changes);
        let allocated = [frame.bytes.allocated, frame.heap_allocated];
        if let Some(clock) = &mut self.clock {
            clock.stop(frame, figures, unit, &mut self.room);
        }
        if frame.marks.contains(Mark::Open) {
            *figures.detail.open_scopes.entry(frame.ticket.0.get()).or_default() += 1;
        } else {
            let whole = [0, 1].map(|kind| allocated[kind].saturating_add(earlier[kind]));
            row.note_call(whole, unit, &mut self.room);
            if unit.is_some() {
                let bytes = whole[0].saturating_add(whole[1]);
                self.units.add_bytes(frame.row, &mut row.place_in_unit, bytes, &mut self.room);
            }
        }
        frame.pass_outwards(outer);
    }
}
