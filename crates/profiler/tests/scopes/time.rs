use std::thread;
use std::time::Duration;

use regionscope_region::Region;

use crate::{fill, profile_with};

#[test]
fn time_and_the_timeline_are_recorded_only_when_asked_for() {
    let nap = Duration::from_millis(2);
    let [plain, timed] = ["on", "time"].map(|options| {
        let (profile, region) = (profile_with(options), Region::new());
        profile.scope(&region, "outer", || profile.scope(&region, "nap", || thread::sleep(nap)));
        profile.report()
    });
    assert_eq!(plain.pass(&["outer"]).unwrap().time(), None);
    let inner = timed.pass(&["outer", "nap"]).unwrap().time().unwrap();
    assert!(nap <= inner && inner <= timed.pass(&["outer"]).unwrap().time().unwrap());
    assert!(timed.tracks().is_empty());
}

#[test]
fn the_timeline_keeps_its_first_scopes_and_counts_the_rest() {
    let (profile, region) = (profile_with("timeline=3"), Region::new());
    let _unit = profile.unit("main", 0);
    profile.scope(&region, "outer", || {
        for _ in 0..10 {
            profile.scope(&region, "inner", || {
                fill(&region, 8);
                fill(&region.child("scratch"), 80);
            });
        }
    });
    let report = profile.report();
    let [track] = report.tracks() else { panic!("one profile has one track") };
    let spans: Vec<_> = track.spans().collect();
    let levels: Vec<_> = spans
        .iter()
        .map(|span| (span.name(), span.regions()))
        .map(|(name, bytes)| (name, bytes.live_at_entry, bytes.most_live, bytes.live_at_exit))
        .collect();
    assert_eq!(levels, [("outer", 0, 160, 80), ("inner", 0, 88, 8), ("inner", 8, 96, 16)]);
    assert_eq!((track.dropped(), spans[1].unit(), spans[1].allocated()), (8, Some("main"), 88));
    assert!(spans[1].start() + spans[1].time() <= spans[2].start());
    assert!(spans[2].start() + spans[2].time() <= spans[0].start() + spans[0].time());
}
