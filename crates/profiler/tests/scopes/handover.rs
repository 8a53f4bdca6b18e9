//! Regions that change thread while the thread that they leave goes on opening and closing scopes.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;

use regionscope_profiler::Profile;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::{CompactRegion, Region};

use crate::{figures, fill, total};

#[test]
fn no_byte_is_lost_or_counted_twice_though_a_lease_ends_in_the_middle_of_a_request() {
    const REGIONS: u64 = 2000;
    let (profile, (sender, receiver)) = (Profile::new(), mpsc::sync_channel::<Region>(0));
    thread::scope(|threads| {
        threads.spawn(|| {
            let _pass = profile.pass("consume");
            for region in receiver {
                (0..200).for_each(|_| fill(&region, 8));
            }
        });
        for round in 0..REGIONS {
            let (_pass, region) = (profile.pass("produce"), Region::new());
            fill(&region, 8);
            sender.send(region).unwrap();
            if round % 100 == 0 {
                assert!(total(&profile.report()) <= (round + 1) * 201 * 8);
            }
        }
        drop(sender);
    });
    let report = profile.report();
    assert_eq!((total(&report), report.total().retained()), (REGIONS * 201 * 8, 0));
    assert_eq!(report.total().held_at_end(), Some(0));
    assert_eq!(figures(&report, &["produce"]).1, REGIONS * 8);
}

/// The other thread's bytes are too few to be published, and it makes no peak itself.
#[test]
fn the_peak_has_the_segments_that_a_waiting_thread_has_taken_and_not_those_it_gave_back() {
    for (regions, capacity, replaces) in
        [(1, 32 << 20, false), (1, 32 << 20, true), (200, 60_000, false)]
    {
        let (profile, turn) = (Profile::new(), Barrier::new(2));
        let own = Region::new();
        let held = thread::scope(|threads| {
            let worker = threads.spawn(|| {
                let pass = profile.pass("worker");
                fill(&Region::new(), 100_000);
                let roomy = || {
                    let region = Region::with_capacity(capacity);
                    fill(&region, 8);
                    region
                };
                if replaces {
                    drop(roomy());
                }
                let all = Vec::from_iter((0..regions).map(|_| roomy()));
                drop(pass);
                turn.wait();
                turn.wait();
                all.iter().map(Region::segment_bytes).sum::<usize>()
            });
            turn.wait();
            profile.scope(&own, "main", || fill(&own, 1_000_000));
            turn.wait();
            worker.join().unwrap()
        });
        let shown = profile.report().peak().unwrap().waste().unwrap().segment_bytes() as usize;
        assert!(shown.abs_diff(held + own.segment_bytes()) <= 128 << 10, "{shown} of {held}");
    }
}

/// The bytes that two passes allocate and retain. Both are open throughout, and the second has the region in between.
fn by_turns<R: Send>(
    mut region: R,
    own: impl Fn(&R),
    lent: impl FnOnce(&R) + Send,
) -> [(u64, i64); 2] {
    let (profile, turn, (sender, receiver)) = (Profile::new(), Barrier::new(2), mpsc::channel());
    let pass = profile.pass("send");
    thread::scope(|threads| {
        let (profile, turn) = (&profile, &turn);
        let worker = threads.spawn(move || {
            let _pass = profile.pass("receive");
            turn.wait();
            let region: &mut R = receiver.recv().unwrap();
            lent(region);
            region
        });
        turn.wait();
        own(&region);
        sender.send(&mut region).unwrap();
        own(worker.join().unwrap());
    });
    drop(pass);
    let report = profile.report();
    ["send", "receive"].map(|name| figures(&report, &[name])).map(|it| (it.1, it.3))
}

#[test]
fn each_thread_has_its_own_requests_to_a_region_that_moves_in_the_middle_of_their_passes() {
    let small = |region: &Region| fill(region, 8);
    let push = |region: &Region| RegionVec::new_in(region).extend([0u64; 10]);
    assert_eq!(by_turns(Region::new(), small, |it| fill(it, 80)), [(16, 16), (80, 80)]);
    assert_eq!(by_turns(Region::new(), small, push), [(16, 16), (80, 0)]);
    let pack = |region: &CompactRegion| _ = region.alloc_ref([0u32; 2]);
    assert_eq!(by_turns(CompactRegion::new(), pack, pack), [(16, 16), (8, 8)]);
}

#[test]
fn so_has_it_its_own_changes_to_the_last_block() {
    let words = |count| Layout::array::<u64>(count).unwrap();
    for (new, expected) in [(5, (24, 24)), (1, (0, -8))] {
        let last = AtomicPtr::default();
        let own = |region: &Region| last.store(region.alloc_layout(words(2)).as_ptr(), Relaxed);
        let resize = |region: &Region| {
            let start = NonNull::new(last.load(Relaxed)).unwrap();
            // SAFETY: the block is this region's, has that layout, and is not used again.
            let resized = unsafe {
                match new {
                    1 => region.shrink(start, words(2), words(new)),
                    _ => region.grow(start, words(2), words(new)),
                }
            };
            assert_eq!(resized.unwrap().cast(), start);
        };
        assert_eq!(by_turns(Region::new(), own, resize), [(32, 32), expected]);
    }
}
