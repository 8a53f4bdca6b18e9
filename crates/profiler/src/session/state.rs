//! A profile's recorder, and the readings that each end of a scope gives it.

use std::sync::Arc;

use regionscope_region::Region;
use regionscope_region::ledger::{Query, Watcher};
use regionscope_report::internal::Record;
use regionscope_tally::HeapReader;

use super::open::DroppedScopes;
use crate::ProfileOptions;
use crate::meter::Level;
use crate::recorder::{Closed, Deferred, Recorder, Source, Ticket};
use crate::sites::{Sampler, Symbols};

pub(crate) struct State {
    pub(super) recorder: Recorder,
    pub(super) dropped: Arc<DroppedScopes>,
    watcher: Watcher,
    deferred: Option<Deferred>,
    /// Whether either of the next two is there.
    reads_thread: bool,
    heap: Option<HeapReader>,
    sampler: Option<Sampler>,
}

impl State {
    pub(super) fn new(options: &ProfileOptions) -> Self {
        let recorder = Recorder::new(options);
        let heap = recorder.counts_heap().then(HeapReader::start);
        let sampler = options.sites.map(Sampler::with_next_seed);
        Self {
            recorder,
            dropped: DroppedScopes::new(),
            watcher: Watcher::new(options.census, sampler.is_some()),
            deferred: None,
            reads_thread: heap.is_some() || sampler.is_some(),
            heap,
            sampler,
        }
    }

    /// Opens a scope by the short route, if nothing has happened since the last reading.
    #[inline(always)]
    pub(super) fn open_quickly(&mut self, region: &Region, name: &str) -> Option<Ticket> {
        if self.reads_thread || self.deferred.is_some() {
            return None;
        }
        let family = self.unchanged_family(region, true)?;
        let scope = self.recorder.defer(name, family)?;
        if !self.recorder.give_frame_if_busy(scope) {
            self.deferred = Some(scope);
        }
        Some(scope.ticket)
    }

    #[inline(always)]
    pub(super) fn is_deferred(&self, ticket: Ticket) -> bool {
        self.deferred.is_some_and(|scope| scope.ticket == ticket)
    }

    /// Closes the scope that opened by the short route, if nothing has happened since.
    #[inline(always)]
    pub(super) fn close_quickly(&mut self, region: &Region) -> Option<()> {
        let scope = self.deferred?;
        let family = self.unchanged_family(region, !self.recorder.is_idle())?;
        (family == scope.family && self.recorder.close_deferred(scope))
            .then(|| self.deferred = None)
    }

    #[inline(always)]
    fn unchanged_family(&mut self, region: &Region, stays_open: bool) -> Option<usize> {
        let query = Query { describe_from: self.recorder.next_peak(), stays_open };
        let (family, _) = region.read_ledger_if_unchanged(&self.watcher, query)?;
        (!self.dropped.is_any()).then_some(family)
    }

    /// This must come before every method but those above.
    #[inline(always)]
    pub(super) fn leave_short_route(&mut self) -> &mut Self {
        if let Some(scope) = self.deferred.take() {
            self.recorder.give_frame(scope);
        }
        self
    }

    pub(super) fn set_unit(&mut self, unit: Option<(&str, Option<u64>)>) {
        // A dropped scope stays open until a reading brings its bytes. It is not of the new unit.
        if self.dropped.is_any() {
            self.recorder.replace_unit(None);
        }
        self.recorder.replace_unit(unit);
    }

    #[inline(always)]
    pub(super) fn open(&mut self, region: &Region, name: &str) -> Ticket {
        let (source, live) = self.read_family(region, true);
        self.read_thread(true);
        self.recorder.open(name, source, live)
    }

    pub(super) fn open_foreign(&mut self, level: Level, name: &str) -> Ticket {
        self.read_thread(true);
        self.recorder.open_foreign(name, level)
    }

    #[inline(always)]
    pub(super) fn close(&mut self, ticket: Ticket, region: &Region) -> Option<Closed> {
        if !self.recorder.is_innermost(ticket) {
            return self.close_out_of_turn(ticket, region);
        }
        let (any_stays_open, family_stays_open) = self.recorder.what_stays_open();
        let (source, _) = self.read_family(region, family_stays_open);
        self.read_thread(any_stays_open);
        self.recorder.close(ticket, source)
    }

    /// Closes a scope that has no frame, or has others still open inside it. Only afterwards is it
    /// known which scopes stay open, so a second reading, of an empty interval, passes that on.
    #[cold]
    fn close_out_of_turn(&mut self, ticket: Ticket, region: &Region) -> Option<Closed> {
        let (source, _) = self.read_family(region, true);
        self.read_thread(true);
        let closed = self.recorder.close(ticket, source);
        if !self.recorder.is_watched(source) && !self.recorder.is_in_overflow() {
            self.read_family(region, false);
            self.read_thread(!self.recorder.is_idle());
        }
        closed
    }

    pub(super) fn close_foreign(&mut self, ticket: Ticket, level: Level) -> Option<Closed> {
        self.read_thread(true);
        let closed = self.recorder.close_foreign(ticket, level);
        self.read_thread(!self.recorder.is_idle());
        closed
    }

    /// Charges the family's interval that ends now, and returns the family and its live bytes.
    #[inline(always)]
    fn read_family(&mut self, region: &Region, stays_open: bool) -> (Source, u64) {
        let query = Query { describe_from: self.recorder.next_peak(), stays_open };
        let unchanged = region.read_ledger_if_unchanged(&self.watcher, query);
        let (family, live) = unchanged.unwrap_or_else(|| self.read_changes(region, query));
        (Source::Family(family), live)
    }

    #[inline(never)]
    fn read_changes(&mut self, region: &Region, query: Query) -> (usize, u64) {
        self.note_dropped_roots();
        region.read_ledger(&self.watcher, query, |interval| {
            self.recorder.charge_family(interval);
            (interval.family, interval.live)
        })
    }

    #[inline]
    fn note_dropped_roots(&mut self) {
        if let Some(bytes) = self.watcher.take_dropped_bytes() {
            self.recorder.charge_dropped_roots(bytes);
        }
    }

    /// Charges what the thread has done since the last reading, and then closes dropped scopes.
    #[inline(always)]
    fn read_thread(&mut self, stays_open: bool) {
        if self.reads_thread {
            self.read_heap_and_samples(stays_open);
        }
        if self.dropped.is_any() {
            self.dropped.close_in(&mut self.recorder, true);
        }
    }

    #[inline(never)]
    fn read_heap_and_samples(&mut self, stays_open: bool) {
        if let Some(heap) = &mut self.heap {
            let misses_peaks = heap.misses_peaks();
            let change = heap.read(stays_open);
            if let Some(change) = change.filter(|change| *change != Default::default()) {
                self.recorder.charge_heap(change);
            }
            if change.is_none() || misses_peaks {
                self.recorder.mark_heap_as_partial();
            }
        }
        if let Some(sampler) = &mut self.sampler {
            self.recorder.charge_samples(sampler.take_samples());
            sampler.follow(regionscope_tally::current_tally().filter(|_| stays_open));
        }
    }

    /// With `restart`, the next record begins where this one ends.
    pub(crate) fn record(
        &mut self,
        options: &ProfileOptions,
        restart: bool,
        symbols: &mut Symbols,
    ) -> Record {
        self.note_dropped_roots();
        if restart {
            self.dropped.close_in(&mut self.recorder, true);
        }
        let mut recorder = self.recorder.clone();
        if restart {
            self.recorder.restart(options);
        } else {
            self.dropped.close_in(&mut recorder, false);
        }
        recorder.into_record(options, symbols)
    }
}
