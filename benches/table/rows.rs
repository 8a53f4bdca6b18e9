//! From samples to the rows of the table.

use benches::{Against, Row, Sample, Target, Workload};

use crate::{Global, Series};

pub const HEADER: &str = "\
| workload | allocator | of | over | ratio | quartiles | target | met | the same ratio for others |
|---|---|---|---|--:|--:|--:|---|---|";

pub const COUNTS_HEADER: &str = "\
| workload | allocator | arena | instructions a step | the first arena's over these |
|---|---|---|--:|--:|";

/// The quartiles of some figures.
#[derive(Clone, Copy)]
struct Spread {
    low: f64,
    median: f64,
    high: f64,
}

impl Spread {
    fn of(figures: impl Iterator<Item = f64>) -> Self {
        let mut figures: Vec<_> = figures.collect();
        figures.sort_by(f64::total_cmp);
        let at = |share: f64| {
            let place = share * (figures.len() - 1) as f64;
            let (below, above) = (figures[place as usize], figures[place.ceil() as usize]);
            below + (above - below) * place.fract()
        };
        Self { low: at(0.25), median: at(0.5), high: at(0.75) }
    }
}

/// Prints each row of `workload` that these samples are enough for.
pub fn print(workload: &Workload, global: Global, series: &[Series]) {
    for row in &workload.rows {
        if let Some(cells) = cells(workload, row, row.targets[global as usize], series) {
            println!("| {} | {} | {} |", workload.name, global.name(), cells.join(" | "));
        }
    }
}

/// Prints each arena's instructions for one step, and the first arena's as a share of them.
pub fn print_counts(workload: &Workload, global: Global, counts: &[(&str, f64)]) {
    for (arena, count) in counts {
        let (name, global, ratio) = (workload.name, global.name(), counts[0].1 / count);
        println!("| {name} | {global} | {arena} | {} | {ratio:.3} |", short(*count));
    }
}

fn cells(workload: &Workload, row: &Row, target: Target, all: &[Series]) -> Option<[String; 7]> {
    let is_time = matches!(row.against, Against::Time(_));
    let figure = |sample: &Sample| if is_time { sample.nanos } else { sample.resident };
    let figures = |series: &Series| series.samples.iter().map(figure).collect::<Vec<_>>();
    let median = |series: &Series| Spread::of(figures(series).into_iter()).median;
    let describe = |name: &str, figure: f64| format!("{name} {}", amount(figure, is_time));

    let subject = all.iter().find(|series| series.arena == row.subject)?;
    let (base, divisors, complete) = match row.against {
        Against::Allocated(bytes) => ("allocated", vec![bytes as f64; subject.samples.len()], true),
        Against::Time(names) | Against::Memory(names) => {
            let rivals = all.iter().filter(|series| names.contains(&series.arena));
            let best = rivals.clone().min_by(|a, b| median(a).total_cmp(&median(b)))?;
            (best.arena, figures(best), rivals.count() == names.len())
        }
    };
    // Samples are paired by round, so that a slow spell of the machine falls on both sides.
    let ratios =
        |series| Spread::of(figures(series).into_iter().zip(&divisors).map(|(a, b)| a / b));
    let ratio = ratios(subject);
    let (target, met) = judge(target, ratio.median);

    // Where every arena has a row of its own, listing the others would only repeat those rows.
    let listed = workload.rows.iter().all(|other| other.subject == row.subject);
    let others = all.iter().filter(|other| listed && ![base, row.subject].contains(&other.arena));
    let others = others.map(|other| format!("{} {}", other.arena, short(ratios(other).median)));
    Some([
        describe(row.subject, median(subject)),
        describe(base, Spread::of(divisors.iter().copied()).median),
        short(ratio.median),
        format!("{}–{}", short(ratio.low), short(ratio.high)),
        target,
        match met {
            None => "",
            Some(false) => "**no**",
            Some(true) if complete => "yes",
            Some(true) => "of those run",
        }
        .into(),
        others.collect::<Vec<_>>().join(", "),
    ])
}

/// The target in words, and whether `ratio` meets it, if both exist.
fn judge(target: Target, ratio: f64) -> (String, Option<bool>) {
    let (text, met) = match target {
        Target::None => return (String::new(), None),
        Target::AtMost(bound) => (format!("≤ {bound}"), ratio <= bound),
        Target::AtLeast(bound) => (format!("≥ {bound}"), ratio >= bound),
    };
    (text, (!ratio.is_nan()).then_some(met))
}

/// Nanoseconds or bytes, in a unit that suits.
fn amount(figure: f64, is_time: bool) -> String {
    let (scale, unit) = match (is_time, figure) {
        (true, ..1e3) => (1.0, "ns"),
        (true, ..1e6) => (1e3, "µs"),
        (true, _) => (1e6, "ms"),
        (false, _) => (1024.0 * 1024.0, "MB"),
    };
    format!("{} {unit}", short(figure / scale))
}

/// Enough digits to see one part in a hundred.
fn short(figure: f64) -> String {
    let decimals = match figure {
        ..1.0 => 3,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}")
}
