use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, Ordering};

use regionscope_profiler::{Profile, RegionProfiler};
use regionscope_region::Region;
use regionscope_report::Mark;

use crate::{figures, fill, marks, total};

fn unwind(work: impl FnOnce()) {
    let work = || {
        work();
        unreachable!()
    };
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_err();
}

#[test]
fn a_guard_dropped_at_once_measures_nothing_and_loses_nothing() {
    let (profile, region) = (Profile::new(), Region::new());
    let _ = RegionProfiler::new(&region, &profile, "dropped");
    fill(&region, 80);
    profile.scope(&region, "next", || ());
    let report = profile.report();
    assert_eq!((figures(&report, &["dropped"]).1, figures(&report, &["next"]).1), (0, 0));
    assert_eq!(total(&report), 80);
}

#[test]
fn closing_out_of_order_cuts_the_inner_scope_short() {
    let (profile, region) = (Profile::new(), Region::new());
    let outer = RegionProfiler::new(&region, &profile, "outer");
    let inner = RegionProfiler::new(&region, &profile, "inner");
    fill(&region, 80);
    drop(outer);
    fill(&region, 8);
    drop(inner);
    profile.scope(&region, "later", || fill(&region, 16));
    let report = profile.report();
    assert_eq!(figures(&report, &["outer", "inner"]), (1, 80, 80, 80, 80));
    assert_eq!(marks(&report, &["outer", "inner"]), [Mark::OutOfOrder]);
    assert_eq!((figures(&report, &["later"]).1, total(&report)), (16, 104));
}

#[test]
fn a_panic_closes_and_marks_scopes_of_both_forms() {
    let (profile, region) = (Profile::new(), Region::new());
    unwind(|| {
        let _guard = RegionProfiler::new(&region, &profile, "guard");
        let _open = profile.pass("open");
        fill(&region, 80);
        panic::resume_unwind(Box::new(()));
    });
    profile.scope(&region, "later", || ());
    let report = profile.report();
    assert_eq!(figures(&report, &["guard", "open"]), (1, 80, 80, 80, 80));
    assert_eq!(marks(&report, &["guard"]), [Mark::Unwound]);
    assert_eq!(marks(&report, &["guard", "open"]), [Mark::Unwound]);
    assert_eq!(marks(&report, &["later"]), []);
}

#[test]
fn a_whole_scope_in_a_destructor_is_not_marked_by_the_panic_around_it() {
    struct CleanUp<'a>(&'a Profile, &'a Region);
    impl Drop for CleanUp<'_> {
        fn drop(&mut self) {
            self.0.scope(self.1, "clean up", || fill(self.1, 8));
        }
    }
    let (profile, region) = (Profile::new(), Region::new());
    unwind(|| {
        let _clean_up = CleanUp(&profile, &region);
        panic::resume_unwind(Box::new(()));
    });
    assert_eq!(marks(&profile.report(), &["clean up"]), []);
}

#[test]
fn a_forgotten_guard_ends_with_the_scope_around_it() {
    let (profile, mut region) = (Profile::new(), Region::new());
    profile.scope(&region, "outer", || {
        mem::forget(RegionProfiler::new(&region, &profile, "forgotten"));
        fill(&region, 80);
    });
    region.reset();
    profile.scope(&region, "later", || fill(&region, 8));
    let report = profile.report();
    assert_eq!(marks(&report, &["outer", "forgotten"]), [Mark::OutOfOrder]);
    assert_eq!(figures(&report, &["later"]), (1, 8, 8, 8, 8));
}

#[test]
fn a_report_says_which_scopes_are_open_and_does_not_disturb_them() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "outer", || {
        profile.scope(&region, "done", || fill(&region, 80));
        let report = profile.report();
        assert_eq!(figures(&report, &["outer"]), (0, 80, 0, 80, 80));
        assert_eq!(marks(&report, &["outer"]), [Mark::Open]);
        assert_eq!(marks(&report, &["outer", "done"]), []);
    });
    assert_eq!(figures(&profile.report(), &["outer"]), (1, 80, 0, 80, 80));
    assert_eq!(marks(&profile.report(), &["outer"]), []);
}

#[test]
fn a_region_or_profile_may_go_while_a_scope_is_open() {
    let (profile, region, survivor) = (Profile::new(), Region::new(), Region::new());
    let open = profile.pass("region gone");
    drop(region);
    drop(open);
    assert_eq!(marks(&profile.report(), &["region gone"]), []);
    let open = profile.pass("profile gone");
    drop(profile);
    fill(&survivor.child("after"), 8);
    drop(open);
}

#[test]
fn a_guard_that_is_dropped_on_another_thread_closes_its_scope_and_is_marked() {
    let profile = Profile::new();
    let moved = profile.pass("moves");
    std::thread::scope(|threads| _ = threads.spawn(|| drop(moved)));
    let _open = profile.pass("open");
    let report = std::thread::scope(|threads| threads.spawn(|| profile.report()).join().unwrap());
    assert_eq!(marks(&report, &["moves"]), [Mark::OtherThread]);
    assert_eq!(marks(&report, &["open"]), [Mark::Open]);
}

#[test]
fn a_forgotten_child_never_writes_to_where_its_root_was() {
    enum Place {
        Root(Region),
        Other([u8; 2 * size_of::<Region>()]),
    }
    const ONES: [u8; 2 * size_of::<Region>()] = [1; 2 * size_of::<Region>()];
    /// Points into the segment that the child leaks, which keeps a leak checker quiet.
    static LEAKED: AtomicPtr<u64> = AtomicPtr::new(std::ptr::null_mut());
    let mut place = Place::Root(Region::new());
    if let Place::Root(root) = &place {
        let child = root.child("forgotten");
        std::hint::black_box(&LEAKED).store(child.alloc(0u64), Ordering::Relaxed);
        mem::forget(child);
    }
    let Place::Root(root) = mem::replace(&mut place, Place::Other(ONES)) else { unreachable!() };
    // Here the child gets no account, as when the heap is full.
    let profile = Profile::new();
    regionscope_tally::uncounted(|| profile.scope(&root, "pass", || ()));
    assert!(matches!(std::hint::black_box(&place), Place::Other(ONES)));
}
