//! From samples to the rows of the table.

use benches::{Against, Comparison, Sample, Target, Workload};

use crate::programs::Global;

pub const HEADER: &str = "\
| workload | allocator | of | over | ratio | quartiles | calm | instructions | the other's | their ratio | target | met | the same ratio for others |
|---|---|---|---|--:|--:|--:|--:|--:|--:|--:|---|---|";

pub const COUNTS_HEADER: &str = "\
| workload | allocator | arena | instructions a step | the first arena's over these |
|---|---|---|--:|--:|";

/// An arena's samples, in the order of the rounds that they were taken in.
pub struct Series {
    pub arena: &'static str,
    pub samples: Vec<Sample>,
    /// For one step, if they were counted.
    pub instructions: Option<f64>,
}

impl Series {
    /// Resident memory for a row about that, and otherwise time.
    fn figures(&self, row: &Comparison) -> impl Iterator<Item = f64> {
        self.samples.iter().map(|sample| if is_time(row) { sample.nanos } else { sample.resident })
    }

    fn median(&self, row: &Comparison) -> f64 {
        Spread::of(self.figures(row)).median
    }
}

/// The first decile and the quartiles of some figures.
#[derive(Clone, Copy)]
struct Spread {
    calm: f64,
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
        Self { calm: at(0.1), low: at(0.25), median: at(0.5), high: at(0.75) }
    }
}

/// Prints each row of `workload` that these samples are enough for.
pub fn print(workload: &Workload, global: Global, series: &[Series]) {
    for row in &workload.rows {
        let target = if global == Global::System { row.on_system } else { row.on_mimalloc };
        if let Some(cells) = cells(workload, row, target, series) {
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

fn is_time(row: &Comparison) -> bool {
    !matches!(row.against, Against::Memory(_) | Against::Bytes(_))
}

fn rivals(row: &Comparison) -> &[&'static str] {
    match &row.against {
        Against::Time(names) => names,
        Against::Memory(name) | Against::Instructions(name) | Against::Added(name) => {
            std::slice::from_ref(name)
        }
        Against::Bytes(_) => &[],
    }
}

fn best_rival<'a>(row: &Comparison, all: &'a [Series]) -> Option<&'a Series> {
    let sampled = all.iter().filter(|series| rivals(row).contains(&series.arena));
    sampled.min_by(|a, b| a.median(row).total_cmp(&b.median(row)))
}

/// The arenas on either side of any row.
pub fn compared(workload: &Workload, all: &[Series]) -> Vec<&'static str> {
    let sides = |row: &Comparison| [Some(row.subject), best_rival(row, all).map(|best| best.arena)];
    workload.rows.iter().flat_map(sides).flatten().collect()
}

fn cells(
    workload: &Workload,
    row: &Comparison,
    target: Target,
    all: &[Series],
) -> Option<[String; 11]> {
    let describe = |name: &str, figure: f64| format!("{name} {}", amount(figure, is_time(row)));
    let (subject, rival) = (all.iter().find(|s| s.arena == row.subject)?, best_rival(row, all));
    let (base, divisors) = match row.against {
        Against::Bytes(bytes) => ("", vec![bytes as f64; subject.samples.len()]),
        _ => (rival?.arena, rival?.figures(row).collect()),
    };
    let complete = rivals(row).iter().all(|&name| all.iter().any(|series| series.arena == name));
    // Samples are paired by round, so that a slow spell of the machine falls on both sides.
    let ratios =
        |series: &Series| Spread::of(series.figures(row).zip(&divisors).map(|(a, b)| a / b));
    let ratio = ratios(subject);
    // A busy host slows some samples by half, and can move a median by more than the arenas differ.
    let calm = |series: &Series| Spread::of(series.figures(row)).calm;
    let sampled = all.iter().filter(|series| is_time(row) && rivals(row).contains(&series.arena));
    let calm_ratio = calm(subject) / sampled.map(calm).fold(f64::NAN, f64::min);
    let counts = subject.instructions.zip(rival.and_then(|rival| rival.instructions));
    let (own, other) = counts.filter(|_| is_time(row)).unwrap_or((f64::NAN, f64::NAN));
    let (target, met) = match row.against {
        Against::Instructions(_) => judge("instructions ", target, own / other),
        Against::Added(_) => judge("added instructions ", target, own - other),
        _ => judge("", target, ratio.median),
    };

    // Where every arena has a row of its own, listing the others would only repeat those rows.
    let listed = workload.rows.iter().all(|other| other.subject == row.subject);
    let others = all.iter().filter(|other| listed && ![base, row.subject].contains(&other.arena));
    let others = others.map(|other| format!("{} {}", other.arena, short(ratios(other).median)));
    Some([
        describe(row.subject, subject.median(row)),
        describe(base, Spread::of(divisors.iter().copied()).median),
        short(ratio.median),
        format!("{}–{}", short(ratio.low), short(ratio.high)),
        short(calm_ratio),
        short(own),
        short(other),
        short(own / other),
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

/// The target in words, and whether `figure` meets it, if both exist.
fn judge(name: &str, target: Target, figure: f64) -> (String, Option<bool>) {
    let (text, met) = match target {
        Target::None => return (String::new(), None),
        Target::AtMost(bound) => (format!("{name}≤ {bound}"), figure <= bound),
        Target::AtLeast(bound) => (format!("{name}≥ {bound}"), figure >= bound),
    };
    (text, (!figure.is_nan()).then_some(met))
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
        _ if figure.is_nan() => return String::new(),
        ..1.0 => 3,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}")
}
