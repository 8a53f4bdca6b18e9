//! CSV: several tables under one header, told apart by the first column.

use std::fmt::Display;

use anyhow::Result;
use clap::ValueEnum;
use indexmap::IndexSet;
use regionscope_report::internal::{self, COLUMNS, NESTED, PERCENTILES, spreads};
use regionscope_report::{Report, Row, StatisticValue, View, Waste};

/// One of the tables.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Sheet {
    Passes,
    Types,
    Units,
    Statistics,
    Distributions,
    Sites,
    Growth,
    Waste,
    Process,
}

const STATISTICS: &str = "hits visits current count sum min p50 p90 p99 max calls wall_nanos self_nanos user_nanos system_nanos";

impl Sheet {
    /// Its columns, with spaces between them.
    fn columns(self) -> String {
        let figures = Vec::from_iter(COLUMNS.iter().map(|column| column.field)).join(" ");
        let spread = |kind| PERCENTILES.map(|(name, _)| format!("{kind}{name}")).join(" ");
        let spreads = ["", "heap_", "region_"].map(spread).join(" ");
        let passes = format!("path name depth {figures} {spreads} marks");
        let statistics = format!("name kind description {STATISTICS} text");
        String::from(match self {
            Self::Passes => &passes,
            Self::Types => "path region name count allocated released",
            Self::Units => "path name allocated heap_allocated region_allocated",
            Self::Statistics => &statistics,
            Self::Distributions => "path name up_to count heap_count region_count",
            Self::Sites => {
                "path file line function bytes requests held_at_peak held_at_end temporary sampled_every callers"
            }
            Self::Growth => "path exponent size_from units sum_of_sizes bytes name size allocated",
            Self::Waste => "region segment_bytes allocated left_behind tails free headers",
            Self::Process => "name bytes path text",
        })
    }
}

/// Takes the cells of a line in the order of its table's columns, in groups. Any that are left stay empty.
type Out<'a> = &'a mut dyn FnMut(&[&[String]]);

pub(super) fn csv(report: &Report, view: &View, only: Option<Sheet>) -> Result<Vec<u8>> {
    let sheets = only.as_ref().map_or(Sheet::value_variants(), std::slice::from_ref);
    let columns = Vec::from_iter(sheets.iter().map(|sheet| sheet.columns()));
    let all = columns.iter().flat_map(|it| it.split(' '));
    let header = IndexSet::<_>::from_iter(["table"].into_iter().chain(all));
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(&header)?;
    for (&sheet, columns) in sheets.iter().zip(&columns) {
        let name = format!("{sheet:?}").to_lowercase();
        let places = Vec::from_iter(columns.split(' ').filter_map(|it| header.get_index_of(it)));
        let out: Out<'_> = &mut |cells| {
            let mut line = [vec![&*name], vec![""; header.len() - 1]].concat();
            places.iter().zip(cells.iter().copied().flatten()).for_each(|(&at, it)| line[at] = it);
            file.write_record(line).expect("lines of one length go to memory");
        };
        for ((path, row), (depth, _)) in internal::paths(report.walk(), NESTED).zip(report.walk()) {
            of_row(sheet, (report, view), (text(path), depth, row), out);
        }
        of_run(sheet, report, out);
    }
    Ok(file.into_inner()?)
}

fn of_row(
    sheet: Sheet,
    (report, view): (&Report, &View),
    row: (String, usize, &Row),
    out: Out<'_>,
) {
    let (path, depth, row) = ([row.0], row.1, row.2);
    // Both kinds of memory together, the heap and regions each have columns of their own.
    let kinds = spreads(row)
        .map(|(kind, spread, units)| (kind.map_or(0, |it| 1 + it as usize), spread, units));
    match sheet {
        Sheet::Passes => {
            let mut spreads = <[[String; 4]; 3]>::default();
            kinds
                .filter(|it| it.1.count() > 0)
                .for_each(|it| spreads[it.0] = numbers(it.1.percentiles()));
            let figures = Vec::from_iter(COLUMNS.iter().map(|it| known((it.read)(row))));
            let name = [text(row.name()), depth.to_string()];
            out(&[&path, &name, &figures, spreads.as_flattened(), &[internal::letters(row)]]);
        }
        Sheet::Types => internal::tallies(row).for_each(|(region, key, of)| {
            out(&[
                &path,
                &[text(region), text(key)],
                &numbers([of.count, of.allocated, of.released]),
            ]);
        }),
        Sheet::Units => kinds.for_each(|(kind, _, units)| {
            units
                .iter()
                .for_each(|it| out(&[&path, &[text(it.0)], &blanks(kind), &numbers([it.1])]));
        }),
        Sheet::Distributions => kinds.for_each(|(kind, spread, _)| {
            let buckets = spread.buckets().map(|it| (numbers([it.0]), numbers([it.1])));
            buckets.for_each(|(up_to, count)| {
                out(&[&path, &blanks(1), &up_to, &blanks(kind), &count])
            });
        }),
        // A line has its direct callers in one cell.
        Sheet::Sites => {
            view.look_through.lines(row.figures.sites.iter(), 1).iter().for_each(|it| {
                let place =
                    [text(it.file().unwrap_or_default()), known(it.line()), text(it.function())];
                let figures =
                    [it.requests(), it.held_at_peak(), it.held_at_end(), it.temporary()].map(known);
                let callers =
                    Vec::from_iter(it.callers().iter().map(ToString::to_string)).join(" | ");
                let rest = [known(internal::run(report).site_interval), text(callers)];
                out(&[&path, &place, &numbers([it.bytes()]), &figures, &rest]);
            })
        }
        Sheet::Growth => row.figures.growth.classes().iter().for_each(|it| {
            let class = numbers([2u64.saturating_pow(it.bits), it.units, it.sizes, it.bytes]);
            let worst =
                [text(&it.worst.name), it.worst.size.to_string(), it.worst.bytes.to_string()];
            out(&[&path, &[known(row.growth().map(internal::exponent))], &class, &worst]);
        }),
        Sheet::Statistics | Sheet::Waste | Sheet::Process => {}
    }
}

fn of_run(sheet: Sheet, report: &Report, out: Out<'_>) {
    for statistic in report.statistics().iter() {
        let (name, value) = ([text(statistic.name())], statistic.value());
        let about = [internal::kind(value).into(), text(statistic.description())];
        let cells = |figures: &[(&str, i128)]| {
            let find = |column| known(figures.iter().find(|it| it.0 == column).map(|it| it.1));
            Vec::from_iter(STATISTICS.split(' ').map(find))
        };
        match (sheet, value) {
            (Sheet::Statistics, StatisticValue::Section { texts, .. }) => {
                texts.iter().for_each(|(body, &times)| {
                    out(&[&name, &about, &cells(&[("count", times.into())]), &[text(body)]]);
                })
            }
            (Sheet::Statistics, _) => {
                out(&[&name, &about, &cells(&internal::exact_figures(value))])
            }
            (Sheet::Distributions, StatisticValue::Distribution(values)) => {
                values.buckets().for_each(|it| out(&[&blanks(1), &name, &numbers(it.into())]));
            }
            _ => {}
        }
    }
    let peak = internal::peak_of_regions(report).filter(|_| sheet == Sheet::Waste);
    for (region, of) in peak.into_iter().flat_map(|peak| peak.waste_by_region()) {
        let Waste { allocated, left_behind, tails, free, headers } = of;
        out(&[
            &[text(region)],
            &numbers([of.segment_bytes(), allocated, left_behind, tails, free, headers]),
        ]);
    }
    if sheet == Sheet::Process {
        process(report, out);
    }
}

/// The figures of the whole run, and the report's notices.
fn process(report: &Report, out: Out<'_>) {
    if let Some(peak) = report.peak() {
        out(&[&["peak".into(), peak.live.to_string(), text(internal::path_label(&peak.path))]]);
    }
    let (run, has_holders) = (internal::run(report), report.total().held_at_peak().is_some());
    let levels = [
        ("live", report.process_live().or(has_holders.then_some(run.footprint.live))),
        ("resident", run.footprint.resident),
        ("peak_resident", run.resident_peak),
        ("mapped", Some(run.footprint.mapped).filter(|&bytes| bytes > 0)),
        ("cached", Some(run.footprint.cached).filter(|&bytes| bytes > 0)),
        ("profiler", run.footprint.profiler),
        ("symbols", run.footprint.symbols),
        ("cgroup_limit", run.footprint.cgroup.map(|group| group.limit)),
        ("cgroup_most_used", run.footprint.cgroup.map(|group| group.most_used)),
        ("margin_at_peak", has_holders.then_some(run.margin.at_peak)),
        ("margin_at_end", has_holders.then_some(run.margin.at_end)),
    ];
    levels.iter().filter(|it| it.1.is_some()).for_each(|it| out(&[&[it.0.into(), known(it.1)]]));
    let notes = internal::notices(report)
        .into_iter()
        .map(text)
        .chain(internal::peak_note(report).map(text));
    notes.for_each(|note| out(&[&["notice".into()], &blanks(2), &[note]]));
}

fn numbers<const N: usize>(figures: [u64; N]) -> [String; N] {
    figures.map(|figure| figure.to_string())
}

fn known(figure: Option<impl Display>) -> String {
    figure.map(|figure| figure.to_string()).unwrap_or_default()
}

fn blanks(count: usize) -> Vec<String> {
    vec![String::new(); count]
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number or a date.
///
/// Text that starts with an apostrophe gets one too, so dropping it always restores the name.
fn text(text: impl Display) -> String {
    let text = text.to_string();
    let guarded = text.starts_with(|c: char| !c.is_alphabetic() && !"_<[&\"".contains(c));
    if guarded { format!("'{text}") } else { text }
}
