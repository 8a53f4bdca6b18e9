//! Regions that change thread while the thread that they leave goes on opening and closing scopes.

use std::sync::{Barrier, mpsc};
use std::thread;

use regionscope_profiler::Profile;
use regionscope_region::Region;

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
}

#[test]
fn naming_a_region_takes_it_from_the_thread_that_has_it_on_lease() {
    let (profile, mut region) = (Profile::new(), Region::new());
    let sender = profile.pass("send");
    fill(&region, 8);
    let (profile, lent) = (&profile, &mut region);
    let receive = move || profile.scope(lent, "receive", || fill(lent, 80));
    thread::scope(|threads| _ = threads.spawn(receive));
    drop(sender);
    let report = profile.report();
    assert_eq!(["send", "receive"].map(|name| figures(&report, &[name]).1), [8, 80]);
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

#[test]
fn a_region_whose_sender_is_still_in_its_pass_is_exact_if_it_is_named_and_else_has_a_notice() {
    for is_named in [true, false] {
        let (profile, turn) = (Profile::new(), Barrier::new(2));
        let (sender, receiver) = mpsc::channel::<Region>();
        thread::scope(|threads| {
            threads.spawn(|| {
                for region in receiver {
                    let lower = || (0..1000).for_each(|_| fill(&region, 40));
                    if is_named {
                        profile.scope(&region, "lower", lower);
                    } else {
                        let _pass = profile.pass("lower");
                        lower();
                    }
                    turn.wait();
                }
            });
            for _ in 0..10 {
                let (_pass, region) = (profile.pass("parse"), Region::new());
                (0..500).for_each(|_| fill(&region, 40));
                sender.send(region).unwrap();
                turn.wait();
            }
            drop(sender);
        });
        let report = profile.report();
        let [parse, lower] = ["parse", "lower"].map(|name| figures(&report, &[name]).1);
        assert_eq!(parse + lower, 600_000);
        assert!(parse - 200_000 <= if is_named { 0 } else { 10 * (32 << 10) }, "{report}");
        assert_eq!(report.to_string().contains("went to another thread"), !is_named, "{report}");
    }
}
