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
    let levels: Vec<_> = (track.spans.iter())
        .map(|span| (track.names_of(span).0, span.regions))
        .map(|(name, bytes)| (name, bytes.live_at_entry, bytes.most_live, bytes.live_at_exit))
        .collect();
    assert_eq!(levels, [("outer", 0, 160, 80), ("inner", 0, 88, 8), ("inner", 8, 96, 16)]);
    let first = &track.spans[1];
    assert_eq!((track.dropped, track.names_of(first).1), (8, Some("main")));
    assert_eq!(first.regions.allocated + first.heap.unwrap_or_default().allocated, 88);
    let [outer, first, second] = [0, 1, 2].map(|at| track.times(&track.spans[at]));
    assert!(first.1 <= second.0 && second.1 <= outer.1);
}
