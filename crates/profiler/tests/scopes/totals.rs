//! Totals and merges: over several families, profiles, threads and taken reports.

use std::collections::BTreeMap;
use std::thread;

use fastrand::Rng;
use regionscope_profiler::{OpenScope, Profile, Profiles};
use regionscope_region::Region;
use regionscope_report::{Mark, Report};

use crate::{figures, fill, marks, outside, profile_with};

fn merged(reports: impl IntoIterator<Item = Report>) -> Report {
    let mut all = Report::default();
    reports.into_iter().for_each(|report| all.merge(&report));
    all
}

#[test]
fn regions_that_pass_from_worker_to_worker_are_counted_once() {
    let (profiles, mut regions) = (Profiles::new(), [(); 64].map(|()| Region::new()));
    for (turn, pass) in ["a", "b", "c", "d"].into_iter().enumerate() {
        let mut workers = Vec::from_iter((0..4).map(|_| profiles.worker()));
        workers.rotate_left(turn % 2 + 1);
        thread::scope(|threads| {
            for (worker, regions) in workers.into_iter().zip(regions.chunks_mut(16)) {
                let run =
                    move |region: &mut Region| worker.scope(region, pass, || fill(region, 64_000));
                threads.spawn(move || regions.iter_mut().for_each(run));
            }
        });
        regions.rotate_left(7);
    }
    let report = profiles.report();
    assert_eq!((report.total().allocated(), report.total().retained()), (16_384_000, 16_384_000));
    assert!(outside(&report).is_none(), "{report}");
}

#[test]
fn a_profile_alone_never_frees_more_than_it_was_shown() {
    let (first, second, mut region) = (Profile::new(), Profile::new(), Region::new());
    first.scope(&region, "fill", || fill(&region, 8000));
    let open = second.enter(&region, "reset");
    region.reset();
    second.exit(open, &region);
    let totals = |report: Report| (report.total().allocated(), report.total().retained());
    assert_eq!(totals(second.report()), (8000, 0));
    assert_eq!(totals(merged([first.report(), second.report()])), (8000, 0));
    drop(region);
    assert_eq!((totals(first.report()), totals(second.report())), ((8000, 0), (8000, 0)));
    assert_eq!(totals(merged([first.report(), second.report()])), (8000, 0));
}

#[test]
fn finished_work_is_reported_while_a_worker_is_out() {
    let (profiles, region) = (Profiles::new(), Region::new());
    profiles.worker().scope(&region, "pass", || fill(&region, 1 << 20));
    let complete = profiles.report();
    let worker = profiles.worker();
    let partial = profiles.take_report();
    assert_eq!(figures(&partial, &["pass"]).1, 1 << 20);
    assert!(partial.to_string().contains("still out"), "{partial}");
    assert!(!complete.to_string().contains("still out"), "{complete}");
    worker.scope(&region, "pass", || fill(&region, 8));
    drop(worker);
    assert_eq!(figures(&profiles.report(), &["pass"]).1, 8);
}

#[test]
fn what_a_nested_scope_retains_in_another_family_is_in_the_total() {
    let (profile, a, mut b) = (Profile::new(), Region::new(), Region::new());
    for _ in 0..10 {
        profile.scope(&a, "outer", || profile.scope(&b, "inner", || fill(&b, 64_000)));
        assert_eq!(profile.report().total().retained(), 64_000);
        b.reset();
    }
}

#[test]
fn dropped_roots_retain_nothing_in_total() {
    let profile = Profile::new();
    for _ in 0..1000 {
        let region = Region::new();
        profile.scope(&region, "pass", || fill(&region, 64_000));
    }
    let report = profile.report();
    assert_eq!((figures(&report, &["pass"]).3, report.total().retained()), (64_000_000, 0));
}

#[test]
fn a_call_that_spans_taken_reports_is_one_closed_call_when_they_are_merged() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.set_unit("f");
    let open = profile.enter(&region, "pass");
    profile.scope(&region, "nested", || fill(&region, 64_000));
    let (first, second) = (profile.take_report(), profile.take_report());
    fill(&region, 640);
    profile.exit(open, &region);
    assert_eq!(marks(&merged([first.clone(), second.clone()]), &["pass"]), [Mark::Open]);
    let all = merged([profile.take_report(), first, second]);
    let row = all.pass(&["pass"]).unwrap();
    assert_eq!((row.calls(), row.per_call().max(), row.marks().count()), (1, 64_640, 0));
    assert_eq!(row.worst_units(), [("f", 64_640)]);
}

/// Three profiles take turns on three families.
struct Run {
    rng: Rng,
    profiles: [Profile; 3],
    roots: [Region; 3],
    /// The open scopes, each with its profile, its family and the bytes of its call so far.
    open: Vec<(OpenScope, usize, usize, u64)>,
    reports: Vec<Report>,
    allocated: u64,
    /// The sum of the calls' bytes, and the largest, by depth.
    calls: BTreeMap<usize, (u64, u64)>,
}

impl Run {
    fn step(&mut self) {
        let family = self.rng.usize(..3);
        // Scopes of two profiles that overlap do count the same bytes, so only one has any open.
        let profile = self.open.first().map_or_else(|| self.rng.usize(..3), |scope| scope.1);
        let watcher = self.open.iter().rposition(|scope| scope.2 == family);
        match self.rng.u8(..12) {
            0..3 if self.open.len() < 4 => {
                let open = self.profiles[profile].enter(&self.roots[family], "pass");
                self.open.push((open, profile, family, 0));
            }
            3..6 => self.close(),
            6 => self.roots[family].reset(),
            7 if self.open.is_empty() => {
                self.look(profile, family);
                self.roots[family] = Region::new();
                self.look(self.reports.len() % 3, family);
            }
            8 => self.reports.push(self.profiles[self.rng.usize(..3)].take_report()),
            _ => {
                let (bytes, root) = (8 * self.rng.usize(..2000), &self.roots[family]);
                if self.rng.bool() {
                    fill(root, bytes)
                } else {
                    fill(&root.child("scratch"), bytes)
                }
                self.allocated += bytes as u64;
                let around = &mut self.open[..watcher.map_or(0, |innermost| innermost + 1)];
                around.iter_mut().for_each(|scope| scope.3 += bytes as u64);
            }
        }
    }

    fn close(&mut self) {
        if let Some((open, profile, family, bytes)) = self.open.pop() {
            self.profiles[profile].exit(open, &self.roots[family]);
            let (sum, most) = self.calls.entry(self.open.len()).or_default();
            (*sum, *most) = (*sum + bytes, bytes.max(*most));
        }
    }

    /// A family is seen only from its first scope to its last, so each gets one at both ends.
    fn look(&self, profile: usize, family: usize) {
        self.profiles[profile].scope(&self.roots[family], "look", || ());
    }
}

#[test]
fn random_runs_merge_to_the_totals_of_a_plain_tally() {
    for (seed, options) in (0..200).zip(["on", "types"].into_iter().cycle()) {
        let mut run = Run {
            rng: Rng::with_seed(seed),
            profiles: [(); 3].map(|()| profile_with(options)),
            roots: Default::default(),
            open: Vec::new(),
            reports: Vec::new(),
            allocated: 0,
            calls: BTreeMap::new(),
        };
        (0..3).for_each(|family| run.look(family, family));
        for _ in 0..3 {
            thread::scope(|threads| _ = threads.spawn(|| (0..40).for_each(|_| run.step())));
        }
        (0..4).for_each(|_| run.close());
        (0..3).for_each(|family| run.look(seed as usize % 3, family));
        run.reports.extend(run.profiles.iter().map(Profile::report));
        run.rng.shuffle(&mut run.reports);
        let report = merged(run.reports);
        let live = run.roots.iter().map(|root| root.bytes_allocated() as i64).sum();
        let total = report.total();
        assert_eq!(
            (total.allocated(), total.retained()),
            (run.allocated, live),
            "seed {seed}\n{report}"
        );
        assert!(total.marks().all(|mark| mark == Mark::OtherFamily), "seed {seed}\n{report}");
        let by_type: u64 = report.types().iter().map(|usage| usage.allocated()).sum();
        assert_eq!(by_type, run.allocated, "seed {seed}");
        for (depth, (sum, most)) in run.calls {
            let row = report.pass(&vec!["pass"; depth + 1]).unwrap();
            let recorded = (row.allocated(), row.per_call().sum(), row.per_call().max());
            assert_eq!(recorded, (sum, sum, most), "seed {seed}, depth {depth}");
        }
    }
}

#[test]
fn the_peak_of_one_root_among_ten_is_not_taken_for_all_of_them() {
    let (profile, roots) = (Profile::new(), [(); 10].map(|()| Region::new()));
    for root in &roots {
        profile.scope(root, "fill", || root.alloc_slice_fill_copy(1024, 0u8).len());
    }
    assert_eq!(profile.report().total().peak(), 1024);
    assert!(profile.to_string().contains("one family's, not the whole process's"));
}
