//! Looks for the mix that is furthest above bumpalo, and cuts it down to the steps that matter.

use std::ops::Range;

use crate::mix::draw;
use crate::process::compare;

/// Some of a mix's steps, and their peak on a region and on bumpalo, in MB.
struct Trial {
    seed: u64,
    steps: Vec<usize>,
    peaks: [f64; 2],
}

impl Trial {
    fn run(heap: &str, seed: u64, steps: Vec<usize>) -> Self {
        let job = ["mix".to_owned(), seed.to_string()].into_iter();
        let peaks = compare(heap, &Vec::from_iter(job.chain(steps.iter().map(usize::to_string))));
        Self { seed, steps, peaks }
    }

    /// How far the region is above the bound: 1.05 of bumpalo's peak, plus 1 MB.
    fn excess(&self) -> f64 {
        self.peaks[0] - (1.05 * self.peaks[1] + 1.0)
    }

    /// Leaves out each step without which most of the excess remains.
    fn cut_down(mut self, heap: &str) -> Self {
        let least = 0.75 * self.excess();
        for step in self.steps.clone() {
            let others = self.steps.iter().copied().filter(|&other| other != step).collect();
            let shorter = Self::run(heap, self.seed, others);
            if shorter.excess() > least {
                self = shorter;
            }
        }
        self
    }
}

/// Prints a summary and the `shown` worst mixes that are above the bound.
pub fn search(heap: &str, seeds: Range<u64>, shown: usize) {
    let whole = |seed| Trial::run(heap, seed, (0..draw(seed).len()).collect());
    let mut trials = Vec::from_iter(seeds.map(whole));
    let mut ratios = Vec::from_iter(trials.iter().map(|trial| trial.peaks[0] / trial.peaks[1]));
    ratios.sort_by(f64::total_cmp);
    trials.retain(|trial| trial.excess() > 0.0);
    trials.sort_by(|one, other| other.excess().total_cmp(&one.excess()));
    let (above, count, median) = (trials.len(), ratios.len(), ratios[ratios.len() / 2]);
    println!(
        "\nOn {heap}, {above} of {count} mixes are above the bound. The median ratio is {median:.2}."
    );
    for trial in trials.into_iter().take(shown) {
        let [region, bumpalo] = trial.peaks;
        let Trial { seed, steps, peaks } = trial.cut_down(heap);
        println!(
            "seed {seed}: {region:.1} MB against {bumpalo:.1}, and {peaks:.1?} for these steps alone:"
        );
        let mix = draw(seed);
        steps.iter().for_each(|&step| println!("    {:?}", mix[step]));
    }
}
