//! Reading the ledger, and checking that it agrees with itself.

use regionscope_region::Region;
use regionscope_region::ledger::{Interval, Query, Space, Watcher};

const QUERY: Query = Query { describe_from: 0, stays_open: true };

/// How closely a run is watched. None of these may change a figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Watch {
    /// The family has no ledger.
    Never,
    /// The ledger is read only where the program says, so it must notice changes by itself.
    Sometimes,
    EveryStep,
    /// At every step, and a census comes and goes.
    WithCensus,
}

/// What happened between two of the program's readings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    allocated: u64,
    segment_bytes: u64,
    peak: usize,
    hit_limit: bool,
    live: u64,
}

pub(super) struct Books {
    watch: Watch,
    watcher: Watcher,
    census: Option<Watcher>,
    since_reading: Reading,
    pub(super) readings: Vec<Reading>,
}

impl Books {
    pub(super) fn new(watch: Watch, root: &Region) -> Self {
        let (watcher, since_reading) = (Watcher::new(false, false), Reading::default());
        let mut books = Self { watch, watcher, census: None, since_reading, readings: vec![] };
        books.toggle_census();
        books.take_reading(root);
        books
    }

    pub(super) fn toggle_census(&mut self) {
        if self.watch == Watch::WithCensus && self.census.take().is_none() {
            self.census = Some(Watcher::new(true, false));
        }
    }

    pub(super) fn take_reading(&mut self, member: &Region) {
        if self.watch != Watch::Never {
            self.poll(member);
            self.readings.push(std::mem::take(&mut self.since_reading));
        }
    }

    /// How the family's segments are used now, if this run may look.
    pub(super) fn space(&mut self, member: &Region) -> Option<Space> {
        matches!(self.watch, Watch::EveryStep | Watch::WithCensus).then(|| {
            self.poll(member);
            // Nothing has happened since that poll, so the peak is the present.
            member.read_ledger(&self.watcher, QUERY, |interval| interval.peak.unwrap().space)
        })
    }

    fn poll(&mut self, member: &Region) {
        let sum = &mut self.since_reading;
        member.read_ledger(&self.watcher, QUERY, |interval| {
            let peak = interval.peak.unwrap();
            assert_eq!(peak.holders.iter().sum::<usize>(), peak.space.allocated);
            assert!(peak.space.allocated as u64 >= interval.live.max(interval.live_before));
            sum.allocated += interval.allocated;
            sum.segment_bytes += interval.segment_bytes;
            sum.peak = sum.peak.max(peak.space.allocated);
            sum.hit_limit |= interval.hit_limit;
            sum.live = interval.live;
        });
        if let Some(census) = &self.census {
            member.read_ledger(census, QUERY, check_census);
        }
    }
}

fn check_census(interval: &Interval<'_>) {
    let tallies = interval.types.expect("the census is on").values();
    let allocated: u64 = tallies.clone().map(|tally| tally.allocated).sum();
    let released: u64 = tallies.map(|tally| tally.released).sum();
    assert_eq!(allocated, interval.allocated);
    assert_eq!(interval.live_before + allocated - released, interval.live);
}
