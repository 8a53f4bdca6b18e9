//! The process's figures over many threads, and the profile's own memory.

use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use regionscope_profiler::{Context, Profile, pass, unit};
use regionscope_region::Region;
use regionscope_report::Mark;

use crate::{ALL_LIVE, block, heap, row, start};

const MB: u64 = 1 << 20;

/// The stated bound of 32 kB for each thread, the test harness's included.
const ERROR: u64 = 8 * (32 << 10);

#[test]
fn a_report_includes_running_threads_and_their_open_passes() {
    alone!();
    let running = start("on");
    let (before, step) = (running.report().process_live().unwrap(), Barrier::new(5));
    let during = thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let (unit, pass, region) = (unit("f", 1), pass("hold"), Region::new());
                let held = (block(MB as usize), region.alloc_slice_fill_copy(MB as usize, 0u8));
                step.wait();
                step.wait();
                drop(held);
                drop((region, pass, unit));
            });
        }
        step.wait();
        let during = running.report();
        step.wait();
        during
    });
    assert_eq!(heap(&during, &["hold"]), (4 * MB, 4 * MB, 4 * MB as i64, MB, 4));
    assert_eq!(Vec::from_iter(during.pass(&["hold"]).unwrap().marks()), [Mark::Open]);
    assert!(during.process_live().unwrap().abs_diff(before + 8 * MB) < ERROR);
    let after = running.report();
    assert_eq!(after.pass(&["hold"]).unwrap().marks().count(), 0);
    assert!(after.process_live().unwrap().abs_diff(before) < ERROR);
    assert!(after.process_peak().unwrap().abs_diff(before + 8 * MB) < ERROR);
}

#[test]
fn the_peak_names_the_pass_and_unit_that_were_running() {
    alone!();
    let running = start("peak");
    for (name, bytes) in [("small", MB), ("large", 9 * MB), ("middling", 3 * MB)] {
        let _unit = unit(format_args!("unit of {name}"), 1);
        let _pass = pass(name);
        drop(block(bytes as usize));
    }
    let text = running.to_string();
    assert!(text.lines().any(|line| line.contains("unit of large")), "{text}");
    assert!(!text.contains("unit of middling"), "{text}");
}

#[test]
fn threads_that_open_no_pass_and_free_each_others_blocks_leave_the_level_right() {
    alone!();
    let running = start("on");
    let before = running.report();
    let blocks = Vec::from_iter((0..300).map(|_| thread::spawn(|| block(10_000)).join().unwrap()));
    let peak = before.process_live().unwrap() + 3_000_000;
    assert!(running.report().process_live().unwrap().abs_diff(peak) < ERROR);
    drop(blocks);
    let after = running.report();
    assert!(after.process_peak().unwrap().abs_diff(peak) < ERROR);
    assert!(after.process_live().unwrap().abs_diff(before.process_live().unwrap()) < ERROR);
    assert!(after.total().heap().unwrap().allocated() > 3_000_000);
}

#[test]
fn a_pass_that_its_thread_forgot_takes_nothing_from_the_next_thread() {
    alone!();
    let running = start("on");
    thread::spawn(|| std::mem::forget(pass("forgotten"))).join().unwrap();
    thread::spawn(|| drop((pass("next"), block(8)))).join().unwrap();
    let report = running.report();
    assert_eq!(Vec::from_iter(report.pass(&["forgotten"]).unwrap().marks()), [Mark::NeverClosed]);
    assert_eq!(heap(&report, &["next"]).0, 8);
}

#[test]
fn ten_times_as_many_scopes_units_and_threads_take_no_more_memory() {
    alone!();
    let running = start("on");
    let compile = |job: u64| {
        let work = move || {
            for function in 0..100 {
                let _unit = unit(format_args!("f{job:06}/{function:03}"), function);
                let _pass = pass("pass");
                Region::new().alloc_slice_copy(&vec![0u8; function as usize]);
            }
        };
        thread::spawn(work).join().unwrap();
    };
    (0..100).for_each(compile);
    let warm = ALL_LIVE.load(Relaxed);
    (100..1100).for_each(compile);
    // A thread of the harness may start meanwhile, and bring one more lane. A leak of 100 bytes for
    // each thread, or of one for each unit, would be more than that.
    assert!(ALL_LIVE.load(Relaxed) - warm < 100_000, "{}", ALL_LIVE.load(Relaxed) - warm);
    assert_eq!(running.report().pass(&["pass"]).unwrap().calls(), 110_000);
}

#[test]
#[cfg(unix)]
fn the_level_starts_without_a_block_that_was_all_that_some_thread_ever_freed() {
    use std::ffi::c_void;
    use std::{mem, ptr};

    extern "C" fn free(block: *mut c_void) -> *mut c_void {
        // SAFETY: the vector is this thread's until it is joined.
        unsafe { *block.cast::<Vec<u8>>() = Vec::new() };
        ptr::null_mut()
    }
    alone!();
    let mut held = block(8 * MB as usize);
    // SAFETY: `held` outlives the thread. One of the standard library's would use the heap by itself.
    unsafe {
        let (mut thread, held) = (mem::zeroed(), (&raw mut held).cast());
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), free, held), 0);
        assert_eq!(libc::pthread_join(thread, ptr::null_mut()), 0);
    }
    assert!(start("on").report().process_live().unwrap() < MB);
}

#[test]
#[cfg(target_os = "linux")]
fn region_bytes_are_held_under_a_name_that_their_thread_took_late() {
    alone!();
    let running = start("on");
    let work = || {
        drop(pass("early"));
        // SAFETY: the name is a C string.
        unsafe { libc::prctl(libc::PR_SET_NAME, c"late".as_ptr()) };
        let region = Region::new();
        (0..4 * MB / 64).for_each(|_| _ = region.alloc([0u8; 64]));
        region
    };
    let (_region, report) = (thread::spawn(work).join().unwrap(), running.report());
    let held = regionscope_report::internal::run(&report).by_thread.get("late").unwrap().held;
    assert!(held.at_end > 3 * MB, "{held:?}");
}

/// A plain profile's level leaves out blocks that are older than it, but a pass's does not.
#[test]
fn the_peak_of_a_shared_call_knows_that_a_waiting_thread_has_freed_older_blocks() {
    alone!();
    for (count, size) in [(1, 4 << 20), (4 << 10, 1 << 10)] {
        let mut older = Vec::from_iter((0..count).map(|_| block(size)));
        let (profile, turn) = (Profile::new(), Barrier::new(2));
        let pass = profile.pass("replace");
        let context = Context::current();
        thread::scope(|threads| {
            threads.spawn(|| {
                let _visit = context.enter();
                older.clear();
                turn.wait();
                turn.wait();
            });
            turn.wait();
            drop(block(4 << 20));
            turn.wait();
        });
        drop((pass, context));
        let peak = row(&profile.report(), &["replace"]).peak();
        assert!(peak <= 64 << 10, "{peak} after {count} blocks");
    }
}

/// The tally is driven by hand, to take a report between a request's count and its live bytes.
#[test]
fn a_report_that_is_taken_in_the_middle_of_a_request_loses_none_of_it() {
    alone!();
    let (running, work) = (start("on"), pass("work"));
    drop(block(8));
    let tally = regionscope_tally::current_tally().unwrap();
    tally.count_request(0, 40);
    tally.count_free(40);
    let mut merged = running.take_report();
    tally.count_free(40_usize.wrapping_neg());
    drop(work);
    merged.merge(&running.take_report());
    assert_eq!(row(&merged, &["work"]).retained(), 40);
}

/// The figures are right in every order of events. Timing only decides how soon a fault would show.
#[test]
fn a_request_stays_in_its_pass_when_another_thread_ends_its_lease() {
    alone!();
    let (profile, slot) = (start("on"), std::sync::Mutex::new(Region::new()));
    let work = || {
        for _ in 0..30_000 {
            let (mut region, fill) = (Region::new(), pass("fill"));
            (0..8).for_each(|_| _ = region.alloc(0u64));
            drop(fill);
            // Dropping the other thread's region ends all the leases of that thread.
            let _swap = pass("swap");
            std::mem::swap(&mut region, &mut slot.lock().unwrap());
            drop(region);
        }
    };
    thread::scope(|threads| _ = [threads.spawn(work), threads.spawn(work)]);
    let report = profile.report();
    let bytes = ["fill", "swap"].map(|name| row(&report, &[name]).regions().allocated());
    assert_eq!(bytes, [2 * 30_000 * 64, 0]);
}

fn filled_with_a_megabyte() -> Region {
    let region = Region::new();
    region.alloc_slice_fill_copy(MB as usize, 0u8);
    region
}

#[test]
fn the_most_live_bytes_of_a_type_are_those_of_all_threads_together() {
    alone!();
    let profile = start("types");
    let most_live = || profile.take_report().types()[0].most_live();
    for _ in 0..5 {
        drop(thread::spawn(filled_with_a_megabyte).join());
    }
    assert_eq!(most_live(), Some(MB));
    let both = (filled_with_a_megabyte(), thread::spawn(filled_with_a_megabyte).join());
    drop(both);
    assert_eq!(most_live(), Some(2 * MB));
}

#[test]
fn a_type_is_released_by_a_thread_that_is_not_in_its_profile() {
    alone!();
    let profile = Profile::with_options("types".parse().unwrap());
    for _ in 0..5 {
        let region = filled_with_a_megabyte();
        thread::spawn(|| drop(region)).join().unwrap();
    }
    let report = profile.report();
    let usage = report.types()[0];
    assert_eq!((usage.most_live(), usage.released()), (Some(MB), 5 * MB));
}

#[test]
fn a_type_stays_live_while_a_thread_that_is_not_in_its_profile_fills_the_region() {
    alone!();
    let profile = Profile::with_options("types".parse().unwrap());
    let check = |most_live, released| {
        let report = profile.report();
        let usage = report.types()[0];
        assert_eq!((usage.most_live(), usage.released()), (Some(most_live), released));
    };
    let fill_elsewhere = |region: Region| {
        let fill = move || {
            region.alloc(0u64);
            region
        };
        thread::spawn(fill).join().unwrap()
    };
    for round in 0..3 {
        let region = fill_elsewhere(filled_with_a_megabyte());
        region.alloc_slice_fill_copy(MB as usize, 0u8);
        let region = fill_elsewhere(region);
        check(2 * MB, round * 2 * MB);
        drop(region);
        check(2 * MB, (round + 1) * 2 * MB);
    }
}

#[test]
fn a_worst_unit_has_its_largest_call_while_contexts_refer_to_the_calls() {
    alone!();
    let (profile, unit) = (start("on"), unit("f", 1));
    let _contexts = [1000, 3000, 2000].map(|bytes| {
        let _pass = pass("lower");
        drop(block(bytes));
        Context::current()
    });
    drop(unit);
    assert_eq!(row(&profile.report(), &["lower"]).worst_units(), [("f", 3000)]);
}

#[test]
fn a_worst_unit_has_the_call_that_outlasts_it() {
    alone!();
    let (profile, unit) = (start("on"), unit("f", 1));
    drop((pass("lower"), block(1000)));
    let open = (pass("lower"), block(5000));
    drop((unit, open));
    assert_eq!(row(&profile.report(), &["lower"]).worst_units(), [("f", 5000)]);
}
