//! Turns readings into rows. It calls no user's code, and never panics on a misused scope.
//!
//! Each opening and closing of a scope reads its family's ledger, which gives the *interval* since
//! the last reading. The interval is charged to the innermost open scope on that family, or else to
//! the outside row. So every byte is charged once, and the tree adds up.

mod census;
mod foreign;
mod frame;
mod peak;
mod snapshot;
mod timeline;
mod tree;
mod unit;

use std::num::NonZeroU64;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use regionscope_region::Region;
use regionscope_region::ledger::{Interval, Watcher};
use regionscope_report::record::{Mark, Marks, RowKind};

use self::census::Census;
use self::foreign::LastSeen;
use self::frame::{Bytes, Frame, Source};
use self::peak::Record;
use self::timeline::Timeline;
use self::tree::{OUTSIDE, RowId, TOP, Tree};
use self::unit::Unit;
use crate::ProfileOptions;
use crate::meter::Arena;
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
    last_seen: LastSeen,
    census: Census,
    timeline: Option<Timeline>,
    time: bool,
}

impl Recorder {
    pub(crate) fn new(options: &ProfileOptions, mailbox: Arc<Mailbox>) -> Self {
        let (watcher, books) = (Watcher::new(options.census), Books::new(options));
        Self { watcher, mailbox, next_ticket: NonZeroU64::MIN, books }
    }

    pub(crate) fn set_unit(&mut self, name: Option<&str>) {
        self.close_dropped();
        self.books.unit.set(name);
    }

    pub(crate) fn name_of(&self, closed: &Closed) -> &str {
        match &self.books.tree[closed.row] {
            row if row.kind == RowKind::Pass => &row.name,
            _ => &self.books.overflow_name,
        }
    }

    #[inline]
    pub(crate) fn open(&mut self, arena: Arena<'_>, name: &str) -> Ticket {
        let ticket = Ticket(self.next_ticket);
        self.next_ticket = self.next_ticket.saturating_add(1);
        let (source, live) = match arena {
            Arena::Family(region) => {
                let (family, live) = self.read(region);
                self.close_dropped();
                (Source::Family(family), live)
            }
            Arena::Foreign(level) => {
                self.close_dropped();
                (self.books.enter_foreign(level), level.used)
            }
        };
        self.books.push(ticket, name, source, live);
        ticket
    }

    /// Closes a scope and any still open inside it. One with no frame only brings a reading.
    #[inline]
    pub(crate) fn close(&mut self, ticket: Ticket, arena: Arena<'_>) -> Option<Closed> {
        let family = match arena {
            Arena::Family(region) => Some(self.read(region).0),
            Arena::Foreign(_) => None,
        };
        self.close_dropped();
        let books = &mut self.books;
        let frame = books.uncover(ticket)?;
        if thread::panicking() && !frame.began_unwinding {
            frame.marks.insert(Mark::Unwound);
        }
        match (&frame.source, arena) {
            (&Source::Family(own), _) if family == Some(own) => {}
            (Source::Foreign(_), Arena::Foreign(level)) => books.exit_foreign(level),
            _ => frame.marks.insert(Mark::WrongRegion),
        }
        books.pop()
    }

    /// Charges the interval that ends now, and returns the family's id and live bytes.
    #[inline(always)]
    fn read(&mut self, region: &Region) -> (usize, u64) {
        region.read_ledger(&self.watcher, |interval| {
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
            timeline: (options.spans > 0).then(|| Timeline::new(options.spans)),
            time: options.time,
        }
    }

    #[inline(always)]
    fn charge(&mut self, interval: &Interval<'_>) {
        // With nothing allocated or released, there is nothing to charge and no new peak.
        let idle = interval.allocated == 0 && interval.live == interval.live_before;
        if !idle || interval.hit_limit || interval.segment_bytes > 0 {
            self.charge_change(interval);
        }
    }

    fn charge_change(&mut self, interval: &Interval<'_>) {
        let bytes = Bytes { allocated: interval.allocated, segments: interval.segment_bytes };
        let most_live = interval.peak.space.allocated as u64;
        let own = self.stack.iter().rposition(|frame| frame.watches(interval.family));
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
        self.peak.offer_family(interval, row, unit);
        if interval.types.is_some() {
            self.census.charge(interval, &mut self.tree[row].types);
        }
    }

    #[inline(always)]
    fn push(&mut self, ticket: Ticket, name: &str, source: Source, live: u64) {
        let parent = match self.stack.last_mut() {
            Some(top) if top.overflowed => {
                if matches!(source, Source::Foreign(_)) {
                    top.marks.insert(Mark::LowerBound);
                }
                self.tree[top.row].calls += 1;
                self.timeline.iter_mut().for_each(Timeline::skip);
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
        let started = (self.time || self.timeline.is_some()).then(Instant::now);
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
            started,
            span: self.timeline.as_mut().and_then(|timeline| timeline.begin(name)),
        });
    }

    /// Makes a scope the innermost, by cutting short any that are still open inside it.
    #[inline(always)]
    fn uncover(&mut self, ticket: Ticket) -> Option<&mut Frame> {
        let index = self.stack.iter().rposition(|frame| frame.ticket == ticket)?;
        while self.stack.len() > index + 1 {
            self.cut_short(Mark::OutOfOrder);
        }
        self.stack.last_mut()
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
        row.marks = row.marks.union(frame.marks);
        row.note_levels(frame.live_at_entry, frame.live, frame.most_live);
        if !frame.marks.contains(Mark::Open) {
            row.note_call(frame.bytes.allocated, unit);
        }
        if let Some(started) = frame.started {
            let elapsed = started.elapsed();
            if self.time {
                *row.nanos.get_or_insert(0) += elapsed.as_nanos() as u64;
            }
            if let Some(timeline) = &mut self.timeline {
                timeline.end(frame, started, elapsed, unit);
            }
        }
        frame.pass_outwards(outer);
        let closed = Closed { row: frame.row, bytes: frame.bytes };
        self.stack.pop();
        Some(closed)
    }
}
