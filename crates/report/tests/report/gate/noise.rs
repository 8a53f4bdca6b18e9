//! How the gate tells growth from chance: margins, threads and repeats.

use super::*;

#[test]
fn estimates_fail_only_beyond_their_margin() {
    let run = |first: u64| {
        let holding = |name, bytes| Pass { held: held(0, bytes), ..pass(name, 20 * MB, []) };
        let margin = |run: &mut Run| run.margin = Held { at_peak: 0, at_end: 200 * KB };
        report_with([holding("a", first), holding("b", 10 * MB - first)], margin)
    };
    check(&run(MB), &run(MB + 500 * KB), "0%", &[]);
    assert!(run(MB).diff(&run(MB + 500 * KB)).changes().is_empty());
    assert_eq!(failures(&run(MB), &run(2 * MB)), ["a held at end"]);
}

#[test]
fn a_second_thread_excuses_nothing() {
    let run = |bytes, peak, leak| {
        report_with([scratch("lower", bytes * MB, peak * MB, leak * MB)], |run| {
            (run.threads, run.peak) = (2, process_peak(peak * MB));
        })
    };
    let old = run(400, 40, 0);
    assert_eq!(failures(&old, &run(400, 190, 0)), ["lower peak"]);
    assert_eq!(failures(&old, &run(600, 40, 0)), ["lower allocated"]);
    assert_eq!(failures(&old, &run(400, 40, 20)), ["lower retained"]);
    assert_eq!(remarks(&old, &run(400, 190, 0)), [REPEAT]);
    assert!(remarks(&old, &old).is_empty());
}

fn handing_out_jobs(peak: u64) -> Report {
    let jobs = vec![scratch("job", 90 * MB, 4 * MB, 0)];
    let all = Pass { is_shared: true, children: jobs, ..scratch("all", 0, peak * MB, 0) };
    on_four_threads([all], peak * MB)
}

#[test]
fn from_single_runs_a_peak_that_threads_made_together_is_named_and_not_judged() {
    let (old, new) = (handing_out_jobs(8), handing_out_jobs(16));
    let said = [
        "Not judged, since several threads made the peak together: the peak of total, all.",
        REPEAT,
    ];
    check(&old, &new, "5%", &[]);
    assert_eq!(remarks(&old, &new), said);
    assert_eq!(remarks(&old, &old), said);
}

#[test]
fn with_repeats_only_growth_beyond_the_noise_fails() {
    let runs = |peaks: [u64; 5]| Report::of_repeats(peaks.map(handing_out_jobs));
    let old = runs([10, 8, 9, 10, 8]);
    assert_eq!(old.process_peak(), Some(9 * MB));
    // Each side's standard deviation is 1 MB, so that of the means' difference is 0.63 MB.
    let sentence = "all: peak grew by 7.0 MB (77.8%) to 16.0 MB (give or take 3.2 MB: its runs gave \
        8.0 MB to 10.0 MB before, and 15.0 MB to 17.0 MB now).";
    check(&old, &runs([16, 15, 17, 15, 17]), "5%", &[sentence]);
    assert!(remarks(&old, &runs([16, 15, 17, 15, 17])).is_empty());
    assert_eq!(failures(&old, &runs([12, 11, 13, 11, 13])), ["total peak"]);

    let overlapping = runs([10, 9, 11, 9, 11]);
    check(&old, &overlapping, "0%", &[]);
    let said = "Not failed: total: peak grew by 1.0 MB (11.1%) to 10.0 MB (give or take 1.9 MB: its runs \
        gave 8.0 MB to 10.0 MB before, and 9.0 MB to 11.0 MB now). That is within its noise.";
    assert_eq!(remarks(&old, &overlapping)[1], said);
    let text = old.diff(&overlapping).figures([Figure::Peak]).to_string();
    assert!(text.contains("noise\n") && text.contains("10485760  +1048576  +11.1%  200"), "{text}");
    assert!(text.ends_with("no pass changed beyond its noise\n"), "{text}");
}

/// The peak is 100 MB, with a standard deviation of 5 MB, as for a `fold` and `reduce` on rayon.
#[test]
fn five_runs_tell_a_fifth_more_from_chance() {
    let mut rng = Rng::with_seed(6);
    let mut runs = |more: u64| {
        let mut peak = || 70 + more + (0..12).map(|_| rng.u64(..=5000)).sum::<u64>() / 1000;
        Report::of_repeats((0..5).map(|_| handing_out_jobs(peak())))
    };
    let mut failed =
        |more| (0..400).filter(|_| !failures(&runs(0), &runs(more)).is_empty()).count();
    let (unchanged, grown) = (failed(0), failed(20));
    assert!(unchanged <= 8 && grown >= 392, "{unchanged} {grown}");
}

#[test]
fn repeats_are_saved_and_a_merge_drops_them() {
    let runs = |peaks: [u64; 2]| Report::of_repeats(peaks.map(handing_out_jobs));
    let (old, mut new) = (runs([8, 9]), Report::default());
    new.merge(&runs([20, 21]));
    #[cfg(feature = "json")]
    assert_eq!(Report::from_json(&new.to_json()).as_ref(), Ok(&new));
    assert_eq!(failures(&old, &new), ["total peak"]);
    new.merge(&report([pass("other", 0, [])]));
    assert!(remarks(&old, &new)[0].starts_with("Not judged"));
}

#[test]
fn buffers_and_segments_that_vary_between_runs_pass_once_that_is_measured() {
    let run = |(buffers, taken): (u64, u64)| {
        let segment_peak = Some(taken * MB);
        let ra = Pass { segment_peak, ..scratch("ra", (20 + buffers) * MB, 4 * MB, buffers * MB) };
        on_four_threads([ra], 12 * MB)
    };
    let runs = |each: [(u64, u64); 3]| Report::of_repeats(each.map(run));
    let old = runs([(8, 0), (8, 0), (11, 2)]);
    check(&old, &runs([(11, 2), (12, 2), (10, 0)]), "5%", &[]);
    assert_eq!(failures(&old, &runs([(25, 0), (25, 0), (26, 2)])), ["ra allocated"]);
    assert_eq!(failures(&old, &runs([(8, 12), (8, 12), (8, 14)])), ["ra segments"]);
}

#[test]
fn what_workers_share_may_be_freed_in_a_pass_or_outside() {
    let run = |in_pass: i64, bare: i64| {
        let freeing = |row, megabytes: i64| {
            let figures = MemoryFigures { retained: -(megabytes << 20), ..heap(KB, 1) };
            Pass { heap: Some(figures), ..row }
        };
        report([freeing(pass("drop", 0, []), in_pass), freeing(outside(0), bare)])
    };
    check(&run(6, 0), &run(4, 2), "5%", &[]);
    check(&run(4, 2), &run(6, 0), "5%", &[]);
    assert!(
        remarks(&run(6, 0), &run(4, 2))[0].starts_with("Not failed: drop: retained grew by 2.0 MB")
    );
    assert_eq!(failures(&run(6, 0), &run(2, 2)), ["drop retained"]);
}

#[test]
fn a_peak_of_both_kinds_may_be_off_by_its_bound() {
    let run = |peak| {
        let both = Pass { heap: Some(heap(KB, 1)), joint_peak: Some(peak), ..pass("a", KB, []) };
        report_with([both], |run| run.peak_bound = 16 * KB)
    };
    check(&run(100 * KB), &run(116 * KB), "0%", &[]);
    assert_eq!(failures(&run(100 * KB), &run(130 * KB)), ["a peak"]);
}

#[test]
fn a_parallel_pass_that_keeps_nothing_is_held_to_the_share() {
    let run = |bytes| on_four_threads([scratch("a", bytes, 4 * MB, 0)], 9 * MB);
    assert_eq!(failures(&run(20 * MB), &run(22 * MB)), ["a allocated"]);
}

/// Three passes intern each unit's names in one table, in an order that threads decide. The first
/// to meet a name pays for it, and for doubling the table. `power` is the first pass's own exponent.
fn sharing_an_interner(seed: u64, power: u32) -> Report {
    let mut rng = Rng::with_seed(1);
    let sizes = Vec::from_iter((0..200).map(|_| 4 + 200_000 / rng.u64(50..10_000)));
    let mut jobs =
        Vec::from_iter(sizes.iter().flat_map(|&size| (0..3).map(move |pass| (pass, size))));
    Rng::with_seed(seed).shuffle(&mut jobs);
    let mut passes = [(); 3].map(|()| (heap(0, 200), Growth::default()));
    let (mut names, mut table) = (0_u64, 0);
    for (pass, size) in jobs {
        let fresh = size * 20_000 / (20_000 + names);
        names += fresh;
        let old_table = std::mem::replace(&mut table, 64 * names.next_power_of_two());
        let kept = 24 * fresh + table - old_table;
        let own = 8 * size.pow(if pass == 0 { power } else { 1 });
        let bytes = own + 24 * fresh + if table > old_table { table } else { 0 };
        let (figures, growth) = &mut passes[pass];
        figures.self_allocated += bytes;
        figures.retained += kept as i64;
        figures.peak = figures.peak.max(bytes);
        growth.record_if_room("f", size, [bytes, 0], |_| true);
    }
    let passes = passes.into_iter().zip(["a", "b", "c"]).map(|((figures, growth), name)| Pass {
        calls: 200,
        held: held(0, figures.retained as u64),
        heap: Some(figures),
        growth,
        ..pass(name, 0, [])
    });
    on_four_threads(passes, table * 3 / 2)
}

#[test]
fn passes_that_share_an_interner_pass_until_one_turns_quadratic() {
    let exponents = Gate::new().fail_exponent_above(0.3);
    let gate = exponents.clone().fail_above(Threshold::Percent(5.0));
    let runs = |first: u64, power| {
        Report::of_repeats((5 * first..5 * first + 5).map(|seed| sharing_an_interner(seed, power)))
    };
    let mut passed = 0;
    for seed in 0..40 {
        let (old, new, worse) = (runs(seed, 1), runs(seed + 100, 1), runs(seed + 100, 2));
        passed += usize::from(old.diff(&new).check(&gate).unwrap().is_empty());
        let breaches = old.diff(&worse).check(&exponents).unwrap();
        assert!(
            matches!(&breaches[..], [a] if a.to_string().starts_with("a: its growth")),
            "{seed}"
        );
    }
    assert!(passed >= 38, "{passed}");
}
