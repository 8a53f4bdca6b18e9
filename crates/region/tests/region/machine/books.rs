//! Reading a profile of the run, and checking that it agrees with the regions.

use regionscope_profiler::{PassGuard, Profile, ProfileOptions};
use regionscope_region::Region;
use regionscope_region::accounting::Space;
use regionscope_report::Mark;

/// How closely a run is watched. None of these may change a figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Watch {
    /// There is no profile.
    Never,
    /// There is one, which is read where the program says.
    Profiled,
    /// The regions' space is read too, at every step.
    EveryStep,
    /// The same, and a second profile with a census comes and goes.
    WithCensus,
}

/// What happened between two of the program's readings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    allocated: u64,
    segment_bytes: u64,
    hit_limit: bool,
}

/// A profile, with a pass that is open for as long as it runs.
struct Running(PassGuard, Profile);

impl Running {
    fn new(options: ProfileOptions, member: &Region) -> Self {
        let profile = Profile::with_options(options);
        let running = Self(profile.pass("run"), profile);
        running.1.scope(member, "start", || ());
        running
    }
}

pub(super) struct Books {
    watch: Watch,
    profile: Option<Running>,
    census: Option<Running>,
    /// What the readings so far have retained.
    live: i64,
    pub(super) readings: Vec<Reading>,
}

impl Books {
    pub(super) fn new(watch: Watch, root: &Region) -> Self {
        let profile = (watch != Watch::Never).then(|| Running::new(ProfileOptions::new(), root));
        let mut books = Self { watch, profile, census: None, live: 0, readings: vec![] };
        books.toggle_census(root);
        books
    }

    pub(super) fn toggle_census(&mut self, member: &Region) {
        if let Some(Running(pass, census)) = self.census.take() {
            drop(pass);
            let report = census.report();
            let row = report.pass(&["run"]).unwrap();
            let types = row.types();
            let allocated: u64 = types.iter().map(|usage| usage.allocated()).sum();
            let released: u64 = types.iter().map(|usage| usage.released()).sum();
            assert_eq!(
                (allocated, allocated as i64 - released as i64),
                (row.allocated(), row.retained())
            );
        } else if self.watch == Watch::WithCensus {
            self.census = Some(Running::new(ProfileOptions::new().with_census(true), member));
        }
    }

    pub(super) fn take_reading(&mut self, member: &Region) {
        let Some(Running(_, profile)) = &self.profile else { return };
        let report = profile.take_report();
        let total = report.total();
        self.live += total.retained();
        assert_eq!(self.live, member.__family_space().allocated as i64);
        // The second profile takes the bytes that it holds out of this one's level.
        if let Some(peak) = report.peak().filter(|_| self.watch != Watch::WithCensus) {
            assert_eq!(peak.holders().iter().map(|holder| holder.1).sum::<u64>(), peak.live());
        }
        self.readings.push(Reading {
            allocated: total.allocated(),
            segment_bytes: total.segment_bytes(),
            hit_limit: total.marks().any(|mark| mark == Mark::HitLimit),
        });
    }

    /// How the family's segments are used now, if this run may look.
    pub(super) fn space(&self, member: &Region) -> Option<Space> {
        matches!(self.watch, Watch::EveryStep | Watch::WithCensus).then(|| member.__family_space())
    }
}
