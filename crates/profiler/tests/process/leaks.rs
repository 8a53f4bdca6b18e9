//! What a process that keeps running holds, and which lines and threads that is blamed on.

use std::hint::black_box;

use regionscope_profiler::pass;
use regionscope_region::{Region, collections};
use regionscope_report::{Figure, Gate, Report, Site, Threshold};

use crate::{block, row, start};

const MB: usize = 1 << 20;

#[track_caller]
fn line(report: &Report, number: u32) -> Site {
    let is_it =
        |site: &Site| site.line() == Some(number) && site.file().unwrap().ends_with("leaks.rs");
    report
        .sites()
        .into_iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no line {number} in\n{report}"))
}

#[test]
fn a_leak_is_found_beside_a_cache_that_is_refilled() {
    alone!();
    let running = start("sites");
    let tree = || Vec::from_iter((0..100).map(|_| block(1000)));
    let mut cache = (pass("load"), Vec::from_iter((0..300).map(|_| tree()))).1;
    let (mut leaked, leak) = (Vec::with_capacity(10_000), line!() + 4);
    let mut edit = |file: usize| {
        let _pass = pass("recompile");
        cache[file] = tree();
        (0..40).for_each(|_| leaked.push(Box::new([2_u8; 100])));
    };
    (0..50).for_each(&mut edit);
    let early = running.report();
    (50..250).for_each(&mut edit);
    let late = running.report();

    let text = early.diff(&late).to_string();
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains(".rs:")));
    assert!(matches!(lines[..], [only] if only.contains(&format!("leaks.rs:{leak} "))), "{text}");
    let diff = early.diff(&late).figures([Figure::HeldAtEnd]);
    let breaches = diff.check(&Gate::new().fail_above(Threshold::Bytes(64 << 10))).unwrap();
    let blamed = Vec::from_iter(breaches.iter().filter_map(|breach| breach.line.as_ref()?.line()));
    assert!(!blamed.is_empty() && blamed.iter().all(|&line| line == leak), "{blamed:?}");
}

#[test]
fn a_leak_that_starts_under_a_large_heap_is_shared_out_rightly() {
    alone!();
    let (mut leaked, running) = (Vec::with_capacity(3000), start("on"));
    let ir = block(800 * MB);
    for _ in 0..1000 {
        for (name, leak) in [("check", 6000), ("lower", 3000), ("emit", 1000)] {
            let _pass = pass(name);
            (0..20).for_each(|index| drop(block(1000 + 37 * index)));
            leaked.push(block(leak));
        }
    }
    drop(ir);
    let report = running.report();
    for (name, percent) in [("check", 60), ("lower", 30), ("emit", 10)] {
        let held = row(&report, &[name]).held_at_end().unwrap();
        assert!(held.abs_diff(percent * 100_000) < 400_000, "{name}: {held}");
    }
}

#[test]
fn a_small_leak_and_tiny_blocks_have_their_lines_beside_a_large_heap() {
    alone!();
    let (mut tiny, mut leaked) = (Vec::with_capacity(36_000), Vec::with_capacity(10_000));
    let running = start("sites");
    let _heap = Vec::from_iter((0..100).map(|_| block(MB)));
    let first = line!() + 1;
    (0..12_000).for_each(|_| tiny.push(black_box(Box::new(1_u8))));
    (0..12_000).for_each(|_| tiny.push(black_box(Box::new(2_u8))));
    (0..12_000).for_each(|_| tiny.push(black_box(Box::new(3_u8))));
    (0..10_000).for_each(|_| leaked.push(black_box(Box::new([0_u8; 100]))));
    let report = running.report();
    for number in first..first + 3 {
        assert!(line(&report, number).requests().unwrap().abs_diff(12_000) < 2000, "{report}");
    }
    assert!(line(&report, first + 3).held_at_end().unwrap().abs_diff(1_000_000) < 100_000);
}

#[test]
fn a_buffer_that_a_later_pass_shrinks_stays_with_the_pass_that_filled_it() {
    alone!();
    let running = start("sites");
    let filling = pass("fill");
    let (mut buffers, number) = (Vec::from_iter((0..4000).map(|_| vec![1_u8; 5000])), line!());
    drop(filling);
    let _pass = pass("shrink");
    for buffer in &mut buffers {
        buffer.truncate(4750);
        buffer.shrink_to_fit();
    }
    let report = running.report();
    assert_eq!(row(&report, &["shrink"]).held_at_end(), Some(0));
    assert!(
        line(&report, number).held_at_end().unwrap().abs_diff(19_100_000) < 200_000,
        "{report}"
    );
}

#[test]
fn the_advice_names_the_line_whose_vectors_strand_buffers() {
    alone!();
    let running = start("sites");
    let (region, scratch) = (Region::new(), &mut Region::new());
    // What a reset has released is no part of the peak.
    for _ in 0..200 {
        let mut vectors = [(); 2].map(|()| collections::Vec::new_in(&*scratch));
        (0..4000).for_each(|index| vectors[index % 2].push([0_u64; 2]));
        drop(vectors);
        scratch.reset();
    }
    let mut vectors = Vec::from_iter((0..2000).map(|_| collections::Vec::new_in(&region)));
    let number = line!() + 1;
    (0..64).for_each(|_| vectors.iter_mut().for_each(|vector| vector.push([0_u64; 16])));
    let report = running.report();
    assert!(line(&report, number).held_at_peak().unwrap() > 30 * MB as u64, "{report}");
    let text = report.to_string();
    let item = text.split_once("came from:\n").and_then(|it| it.1.lines().next()).unwrap_or(&text);
    assert!(
        item.contains(&format!("leaks.rs:{number}")) && item.trim().starts_with("15."),
        "{text}"
    );
}

#[test]
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn bytes_are_counted_by_the_name_of_the_thread_that_asked_for_them() {
    use regionscope_report::internal::run;

    alone!();
    let running = start("on");
    let work = |name: String, kept: usize| {
        let work = move || (block(MB), Vec::from_iter((0..kept * 1024).map(|_| block(1000)))).1;
        std::thread::Builder::new().name(name).spawn(work).unwrap().join().unwrap()
    };
    let mut kept = Vec::from_iter((8..12).map(|index| work(format!("worker-{index}"), 2)));
    let _index = work("indexer".into(), 3);
    kept.pop();
    let report = running.report();
    for (name, allocated, at_peak, at_end) in [("worker-#", 12, 8, 6), ("indexer", 4, 4, 3)] {
        let figures = run(&report).by_thread.get(name).unwrap();
        let found = [figures.allocated, figures.held.at_peak, figures.held.at_end];
        let is_near =
            |(found, megabytes): (&u64, usize)| found.abs_diff((megabytes * MB) as u64) < 100_000;
        assert!(found.iter().zip([allocated, at_peak, at_end]).all(is_near), "{name}: {figures:?}");
    }
    let all: u64 =
        run(&report).by_thread.iter().map(|it| &it.1).map(|figures| figures.allocated).sum();
    assert_eq!(all, report.total().allocated());
    let view = regionscope_report::View::new().sections([regionscope_report::Section::Threads]);
    assert!(report.display(&view).to_string().contains("\nworker-# "));
}
