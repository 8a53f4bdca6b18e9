//! Turns readings into rows. It calls no user's code, and never panics on a misused scope.
//!
//! Each opening and closing of a scope reads its family's ledger, which gives the *interval* since
//! the last reading. The interval is charged to the innermost open scope on that family, or else to
//! the outside row. So every byte is charged once, and the tree adds up.

mod census;
mod clock;
mod foreign;
mod frame;
mod peak;
mod snapshot;
mod tree;
mod unit;

use std::num::NonZeroU64;
use std::sync::Arc;
use std::thread;

use regionscope_region::Region;
use regionscope_region::ledger::{Interval, Query, Watcher};
use regionscope_report::internal::{Mark, Marks, RowKind};

use self::census::Census;
use self::clock::Clock;
use self::foreign::{Foreign, LastSeen};
use self::frame::{Bytes, Frame, Source};
use self::peak::Record;
use self::tree::{OUTSIDE, RowId, TOP, Tree};
use self::unit::Unit;
use crate::ProfileOptions;
use crate::meter::Level;
use crate::open::Mailbox;

/// Identifies one scope of one profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(NonZeroU64);

/// What the log line of a scope needs.
pub(crate) struct Closed {
    row: RowId,
    pub(crate) bytes: Bytes,
}

pub(crate) struct Recorder {
    watcher: Watcher,
    mailbox: Arc<Mailbox>,
    next_ticket: NonZeroU64,
    books: Books,
}

/// All that a report is made from.
#[derive(Clone)]
struct Books {
    tree: Tree,
    /// The open scopes, outermost first. Only the last can be in an overflow row: scopes inside
    /// that one have no frame, which bounds the stack.
    stack: Vec<Frame>,
    /// The name of the scope that last went to an overflow row.
    overflow_name: String,
    unit: Unit,
    peak: Record,
    /// For the frames on foreign arenas, and perhaps some that have since closed.
    foreign: Vec<Foreign>,
    last_seen: LastSeen,
    census: Census,
    clock: Option<Box<Clock>>,
}

impl Recorder {
    pub(crate) fn new(options: &ProfileOptions, mailbox: Arc<Mailbox>) -> Self {
        let (watcher, books) = (Watcher::new(options.census, false), Books::new(options));
        Self { watcher, mailbox, next_ticket: NonZeroU64::MIN, books }
    }

    pub(crate) fn set_unit(&mut self, name: Option<&str>) {
        // A dropped scope stays open until a reading brings its bytes. It is not of the new unit.
        if self.mailbox.has_mail() {
            self.books.unit.set(None);
        }
        self.books.unit.set(name);
    }

    pub(crate) fn name_of(&self, closed: &Closed) -> &str {
        match &self.books.tree[closed.row] {
            row if row.kind == RowKind::Pass => &row.name,
            _ => &self.books.overflow_name,
        }
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, region: &Region, name: &str) -> Ticket {
        let (source, live) = self.read(region);
        let ticket = self.begin();
        self.books.push(ticket, name, source, live);
        ticket
    }

    pub(crate) fn open_foreign(&mut self, level: Level, name: &str) -> Ticket {
        let ticket = self.begin();
        self.books.enter_foreign(ticket, name, level);
        ticket
    }

    #[inline(always)]
    fn begin(&mut self) -> Ticket {
        self.close_dropped();
        let ticket = Ticket(self.next_ticket);
        self.next_ticket = self.next_ticket.saturating_add(1);
        ticket
    }

    /// Closes a scope and any still open inside it. One with no frame only brings a reading.
    #[inline(always)]
    pub(crate) fn close(&mut self, ticket: Ticket, region: &Region) -> Option<Closed> {
        let (source, _) = self.read(region);
        let frame = self.end(ticket)?;
        if frame.source != source {
            frame.marks.insert(Mark::WrongRegion);
        }
        self.books.pop()
    }

    pub(crate) fn close_foreign(&mut self, ticket: Ticket, level: Level) -> Option<Closed> {
        self.end(ticket)?;
        self.books.exit_foreign(level);
        self.books.pop()
    }

    #[inline(always)]
    fn end(&mut self, ticket: Ticket) -> Option<&mut Frame> {
        self.close_dropped();
        if self.books.stack.last()?.ticket != ticket {
            self.books.uncover(ticket)?;
        }
        let frame = self.books.stack.last_mut()?;
        if thread::panicking() && !frame.began_unwinding {
            frame.marks.insert(Mark::Unwound);
        }
        Some(frame)
    }

    /// Charges the interval that ends now, and returns the family and its live bytes.
    #[inline(always)]
    fn read(&mut self, region: &Region) -> (Source, u64) {
        let query = Query { describe_from: self.books.peak.floor() as u64, stays_open: true };
        let unchanged = region.read_ledger_if_unchanged(&self.watcher, query);
        let (family, live) = unchanged.unwrap_or_else(|| self.read_changes(region, query));
        (Source::Family(family), live)
    }

    #[inline(never)]
    fn read_changes(&mut self, region: &Region, query: Query) -> (usize, u64) {
        region.read_ledger(&self.watcher, query, |interval| {
            self.books.charge(interval);
            (interval.family, interval.live)
        })
    }

    #[inline(always)]
    fn close_dropped(&mut self) {
        if self.mailbox.has_mail() {
            self.books.close_dropped(self.mailbox.collect());
        }
    }
}

impl Books {
    fn new(options: &ProfileOptions) -> Self {
        Self {
            tree: Tree::new(options.max_rows),
            stack: Vec::new(),
            overflow_name: String::new(),
            unit: Unit::default(),
            peak: Record::default(),
            last_seen: LastSeen::default(),
            census: Census::default(),
            clock: Clock::new(options),
            foreign: Vec::new(),
        }
    }

    #[inline(always)]
    fn charge(&mut self, interval: &Interval<'_>) {
        if let Some(shared) = interval.shared {
            let outside = &mut self.tree[OUTSIDE];
            outside.own += Bytes { allocated: shared.allocated, segments: shared.segment_bytes };
            outside.retained += shared.retained;
        }
        let bytes = Bytes { allocated: interval.allocated, segments: interval.segment_bytes };
        let (source, most_live) = (Source::Family(interval.family), interval.most_live);
        let own = self.stack.iter().rposition(|frame| frame.source == source);
        if let Some(index) = own {
            self.stack[index].reach(interval.live, most_live);
        }
        // Scopes inside an overflow scope have no frames, so it stands in for them all.
        let overflow = self.stack.last().filter(|top| top.overflowed).map(|_| self.stack.len() - 1);
        let (row, unit) = match overflow.or(own) {
            Some(index) => {
                let frame = &mut self.stack[index];
                frame.bytes += bytes;
                if own != Some(index) {
                    frame.marks.insert(Mark::OtherFamily);
                }
                (frame.row, self.unit.since(frame.unit_changes))
            }
            None => {
                self.tree[OUTSIDE].note_levels(interval.live_before, interval.live, most_live);
                (OUTSIDE, None)
            }
        };
        self.tree[row].own += bytes;
        if interval.hit_limit {
            self.tree[row].marks.insert(Mark::HitLimit);
        }
        // A level that is only carried over from an earlier report is no peak of this one.
        if bytes.allocated > 0 && self.peak.offer(most_live, row, unit) {
            self.peak.describe(interval);
        }
        if interval.types.is_some() {
            self.census.charge(interval, &mut self.tree[row].types);
        }
    }

    #[inline(always)]
    fn push(&mut self, ticket: Ticket, name: &str, source: Source, live: u64) {
        let parent = match self.stack.last_mut() {
            Some(top) if top.overflowed => {
                if source.is_foreign() {
                    top.marks.insert(Mark::LowerBound);
                }
                self.tree[top.row].calls += 1;
                self.clock.iter_mut().for_each(|clock| clock.skip());
                return;
            }
            Some(top) => top.row,
            None => TOP,
        };
        let row = self.tree.child(parent, name, self.stack.len());
        let overflowed = self.tree[row].kind == RowKind::Overflow;
        if overflowed {
            name.clone_into(&mut self.overflow_name);
        }
        if let Some(clock) = &mut self.clock {
            clock.start(name);
        }
        self.stack.push(Frame {
            ticket,
            row,
            overflowed,
            began_unwinding: thread::panicking(),
            marks: Marks::default(),
            source,
            bytes: Bytes::default(),
            live_at_entry: live,
            live,
            most_live: live,
            unit_changes: self.unit.changes(),
        });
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
            top.marks.insert(mark);
        }
        self.pop();
    }

    /// Closes scopes whose `OpenScope` was dropped, innermost first.
    #[cold]
    fn close_dropped(&mut self, mut dropped: Vec<(Ticket, Mark)>) {
        dropped.sort_unstable_by_key(|(ticket, _)| ticket.0);
        for (ticket, mark) in dropped.into_iter().rev() {
            if self.uncover(ticket).is_some() {
                self.cut_short(mark);
            }
        }
    }

    /// Closes the innermost scope with the figures that it has.
    #[inline(always)]
    fn pop(&mut self) -> Option<Closed> {
        let (frame, outer) = self.stack.split_last_mut()?;
        let row = &mut self.tree[frame.row];
        let unit = self.unit.since(frame.unit_changes);
        let is_eventful = frame.is_eventful();
        if is_eventful {
            row.marks = row.marks.union(frame.marks);
            row.note_levels(frame.live_at_entry, frame.live, frame.most_live);
        }
        if !frame.marks.contains(Mark::Open) {
            row.note_call(frame.bytes.allocated, unit);
        }
        if let Some(clock) = &mut self.clock {
            clock.stop(frame, row, unit);
        }
        if is_eventful {
            frame.pass_outwards(outer);
        }
        let closed = Closed { row: frame.row, bytes: frame.bytes };
        self.stack.pop();
        Some(closed)
    }
}
