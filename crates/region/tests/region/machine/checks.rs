//! What must hold after a request, and after every step.

use std::alloc::Layout;
use std::ops::Range;

use regionscope_region::AllocErr;
use regionscope_region::accounting::Space;
use regionscope_segment::Segment;

use super::Machine;
use super::member::{Block, Handle, Member, WORD};

/// What the other figures leave of the segment bytes.
fn tails(space: Space) -> usize {
    let used = space.allocated + space.free + space.headers;
    space.segments.checked_sub(used).expect("more bytes are used than held")
}

impl Machine<'_> {
    /// Adds the outcome of any operation to the model.
    pub(super) fn enter(&mut self, outcome: Result<Block, AllocErr>) {
        let block = match outcome {
            Ok(block) => block,
            Err(error) => return self.check_refusal(error),
        };
        block.check();
        let span = block.span();
        if !span.is_empty() {
            self.spy.segment_of(span.clone());
            for other in self.members.iter().flat_map(|member| &member.blocks).map(Block::span) {
                assert!(span.start.max(other.start) >= span.end.min(other.end), "blocks overlap");
            }
        }
        self.member().live += span.len().next_multiple_of(WORD);
        self.member().blocks.push(block);
    }

    /// Adds the outcome of an operation that made one request, and checks its figures exactly.
    pub(super) fn enter_one(&mut self, layout: Layout, outcome: Result<Block, AllocErr>) {
        match &outcome {
            Ok(block) if layout.size() > 0 => self.check_placement(block.span(), layout.align()),
            Ok(_) => self.check_unchanged(),
            Err(error) => {
                assert_eq!(error.requested(), layout.size());
                if let Some(allowed) = error.allowed() {
                    let most_needed = layout.size() + layout.align() + 2 * Segment::ALIGN;
                    assert!(error.held() + most_needed > allowed, "needless: {error}");
                }
                self.check_unchanged();
            }
        }
        self.member().allow_padding(layout.align());
        self.enter(outcome);
    }

    /// The accounting identity, for one request: the addresses say what each figure must become.
    fn check_placement(&mut self, span: Range<usize>, align: usize) {
        let (Some(before), Some(after)) = (self.space, self.read_space()) else { return };
        let (segment, free) = (self.spy.segment_of(span.clone()), self.member().free);
        let (size, taken) = (span.len().next_multiple_of(WORD), after.allocated - before.allocated);
        let (acquired, header) = (after.segments - before.segments, after.headers - before.headers);
        let (expected_taken, expected_free, abandoned) = if acquired > 0 && header == 0 {
            let taken = size + align.saturating_sub(Segment::ALIGN);
            (taken, free, taken.next_multiple_of(Segment::ALIGN) - taken)
        } else {
            let cursor = if acquired > 0 { segment.start + header } else { segment.end - free };
            assert_eq!(span.start, cursor.next_multiple_of(align));
            let end = span.start + size;
            (end - cursor, segment.end - end, if acquired > 0 { free } else { 0 })
        };
        assert!(acquired == 0 || acquired == segment.len(), "one request took several segments");
        assert_eq!(taken, expected_taken);
        assert_eq!(after.free + free, before.free + expected_free);
        assert_eq!(tails(after), tails(before) + abandoned);
    }

    pub(super) fn check_unchanged(&mut self) {
        assert_eq!(self.figures(), self.before);
        assert_eq!(self.read_space(), self.space);
    }

    pub(super) fn check_refusal(&mut self, error: AllocErr) {
        self.trace.refusals.push(error);
        let (handle, _) = self.arenas();
        match error.allowed() {
            None => assert!(self.spy.has_refused(), "needless: {error}"),
            limit => assert!(handle.lineage().any(|h| h.region().allocation_limit() == limit)),
        }
    }

    fn held_under(&self, ancestor: &Handle) -> usize {
        let within = self.members.iter().filter(|member| member.handle.is_within(ancestor));
        within.map(|member| member.region().segment_bytes()).sum()
    }

    /// A step that took segments left every limit above it intact.
    pub(super) fn check_limits(&self) {
        if self.figures().segments > self.before.segments {
            for handle in self.members[self.chosen].handle.lineage() {
                let limit = handle.region().allocation_limit().unwrap_or(usize::MAX);
                assert!(self.held_under(handle) <= limit, "past a limit of {limit}");
            }
        }
    }

    /// The model, the regions and the provider all tell the same story.
    pub(super) fn check_totals(&mut self) {
        let figures = self.figures();
        assert_eq!(figures.segments, self.spy.lent_bytes());
        let Some(space) = self.read_space() else { return };
        assert_eq!((space.allocated, space.segments), (figures.allocated, figures.segments));
        let sum = |figure: fn(&Member) -> usize| self.members.iter().map(figure).sum::<usize>();
        let (live, padding) = (sum(|member| member.live), sum(|member| member.padding));
        let in_use = space.allocated - space.left_behind;
        assert!((live..=live + padding).contains(&in_use), "{space:?}, with {live} bytes live");
        assert!(tails(space) < space.segments.max(1));
        // Only the chosen member has allocated, so its room is what the others leave.
        self.member().free = 0;
        self.member().free = space.free - self.members.iter().map(|m| m.free).sum::<usize>();
        self.space = Some(space);
    }
}
