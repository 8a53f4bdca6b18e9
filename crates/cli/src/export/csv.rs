//! CSV: several tables under one header, told apart by the first column.

use std::borrow::Cow;

use anyhow::Result;
use clap::ValueEnum;
use regionscope_report::internal::{
    COLUMNS, NESTED, PERCENTILES, exact_figures, exponent, figures_of, kind, letters, look_through,
    notices, path_label, paths, peak_note, peak_of_regions, run, spreads, tallies,
};
use regionscope_report::{Distribution, Report, Row, StatisticValue, View};

/// One of the tables.
#[derive(Clone, Copy, Debug, ValueEnum)]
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

/// What starts the columns of both kinds of memory together, of the heap, and of regions.
const PREFIXES: [&str; 3] = ["", "heap_", "region_"];

impl Sheet {
    /// Its columns, with spaces between them.
    fn columns(self) -> String {
        let spread =
            |prefix: &str| PERCENTILES.map(|(name, _)| format!("{prefix}{name}")).join(" ");
        match self {
            Self::Passes => {
                let figures = Vec::from_iter(COLUMNS.iter().map(|column| column.field)).join(" ");
                format!("path name depth {figures} {} marks", PREFIXES.map(spread).join(" "))
            }
            Self::Types => "path region name count allocated released".into(),
            Self::Units => "path name allocated heap_allocated region_allocated".into(),
            Self::Statistics => format!(
                "name kind description hits visits current count sum min {} calls wall_nanos \
                 self_nanos user_nanos system_nanos text",
                spread("")
            ),
            Self::Distributions => "path name up_to count heap_count region_count".into(),
            Self::Sites => "path file line function bytes requests held_at_peak held_at_end \
                            temporary sampled_every callers"
                .into(),
            Self::Growth => {
                "path exponent size_from units sum_of_sizes bytes name size allocated".into()
            }
            Self::Waste => "region segment_bytes allocated left_behind tails free headers".into(),
            Self::Process => "name bytes path text".into(),
        }
    }
}

/// The cells of one line by column. The others stay empty.
type CsvLine = Vec<Field>;
type Field = (Cow<'static, str>, String);

fn field(column: impl Into<Cow<'static, str>>, value: impl ToString) -> Field {
    (column.into(), value.to_string())
}

pub(super) fn csv(report: &Report, view: &View, only: Option<Sheet>) -> Result<Vec<u8>> {
    let sheets = only.as_ref().map_or(Sheet::value_variants(), std::slice::from_ref);
    let columns = Vec::from_iter(sheets.iter().map(|sheet| sheet.columns())).join(" ");
    let header =
        indexmap::IndexSet::<_>::from_iter(["table"].into_iter().chain(columns.split(' ')));
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(&header)?;
    for &sheet in sheets {
        let name = format!("{sheet:?}").to_lowercase();
        for fields in lines(report, view, sheet) {
            let cell =
                |column: &&str| fields.iter().find(|it| it.0 == *column).map_or("", |it| &it.1);
            out.write_record([&*name].into_iter().chain(header.iter().skip(1).map(cell)))?;
        }
    }
    Ok(out.into_inner()?)
}

fn lines<'a>(
    report: &'a Report,
    view: &'a View,
    sheet: Sheet,
) -> Box<dyn Iterator<Item = CsvLine> + 'a> {
    let rows = paths(report.walk(), NESTED).map(|(path, row)| (text("path", path), row));
    let statistics = report.statistics().iter();
    match sheet {
        Sheet::Passes => Box::new(
            rows.zip(report.walk()).map(|((path, row), (depth, _))| pass(path, depth, row)),
        ),
        Sheet::Types => Box::new(rows.flat_map(|(path, row)| {
            tallies(row).map(move |(region, key, tally)| {
                vec![
                    path.clone(),
                    text("region", region),
                    text("name", key),
                    field("count", tally.count),
                    field("allocated", tally.allocated),
                    field("released", tally.released),
                ]
            })
        })),
        Sheet::Units => Box::new(rows.flat_map(|(path, row)| {
            let units = calls(row)
                .flat_map(|(prefix, _, units)| units.into_iter().map(move |it| (prefix, it)));
            units.map(move |(prefix, (unit, bytes))| {
                vec![path.clone(), text("name", unit), field(format!("{prefix}allocated"), bytes)]
            })
        })),
        Sheet::Sites => Box::new(rows.flat_map(|(path, row)| sites(path, row, report, view))),
        Sheet::Growth => Box::new(rows.flat_map(|(path, row)| growth(path, row))),
        Sheet::Waste => Box::new(
            peak_of_regions(report).into_iter().flat_map(|peak| peak.waste_by_region()).map(
                |(region, of)| {
                    vec![
                        text("region", region),
                        field("segment_bytes", of.segment_bytes()),
                        field("allocated", of.allocated()),
                        field("left_behind", of.left_behind()),
                        field("tails", of.tails()),
                        field("free", of.free()),
                        field("headers", of.headers()),
                    ]
                },
            ),
        ),
        Sheet::Process => Box::new(process(report)),
        Sheet::Statistics => Box::new(statistics.flat_map(|statistic| {
            let value = statistic.value();
            let mut fields = vec![
                text("name", statistic.name()),
                field("kind", kind(value)),
                text("description", statistic.description()),
            ];
            fields.extend(exact_figures(value).iter().map(|(name, figure)| field(*name, figure)));
            let StatisticValue::Section { texts, .. } = value else { return vec![fields] };
            let line = |(body, times)| {
                [&fields[..], &[text("text", body), field("count", times)]].concat()
            };
            texts.iter().map(line).collect()
        })),
        Sheet::Distributions => {
            let named = statistics.filter_map(|statistic| match statistic.value() {
                StatisticValue::Distribution(values) => {
                    Some((text("name", statistic.name()), "", values))
                }
                _ => None,
            });
            let of_rows = rows.flat_map(|(path, row)| {
                calls(row).map(move |(prefix, values, _)| (path.clone(), prefix, values))
            });
            Box::new(of_rows.chain(named).flat_map(|(owner, prefix, values)| {
                values.buckets().map(move |(up_to, count)| {
                    vec![
                        owner.clone(),
                        field("up_to", up_to),
                        field(format!("{prefix}count"), count),
                    ]
                })
            }))
        }
    }
}

/// For each of the [`PREFIXES`], the row's bytes per call and its worst units.
fn calls(row: &Row) -> impl Iterator<Item = (&'static str, &Distribution, Vec<(&str, u64)>)> {
    spreads(row).map(|(memory, spread, units)| {
        (PREFIXES[memory.map_or(0, |memory| 1 + memory as usize)], spread, units)
    })
}

fn pass(path: Field, depth: usize, row: &Row) -> CsvLine {
    let mut fields =
        vec![path, text("name", row.name()), field("depth", depth), field("marks", letters(row))];
    fields.extend(COLUMNS.iter().filter_map(|of| Some(field(of.field, (of.read)(row)?))));
    for (prefix, spread, _) in calls(row).filter(|(_, spread, _)| spread.count() > 0) {
        fields.extend(
            PERCENTILES.map(|(name, at)| field(format!("{prefix}{name}"), spread.percentile(at))),
        );
    }
    fields
}

/// A line for each source line, with its direct callers in one cell.
fn sites(path: Field, row: &Row, report: &Report, view: &View) -> impl Iterator<Item = CsvLine> {
    look_through(view).lines(figures_of(row).sites.iter(), 1).into_iter().map(move |site| {
        let callers = Vec::from_iter(site.callers().iter().map(|caller| caller.to_string()));
        let mut fields = vec![
            path.clone(),
            text("file", site.file().unwrap_or_default()),
            text("function", site.function()),
            field("bytes", site.bytes()),
            text("callers", callers.join(" | ")),
        ];
        let known = [
            ("line", site.line().map(u64::from)),
            ("requests", site.requests()),
            ("held_at_peak", site.held_at_peak()),
            ("held_at_end", site.held_at_end()),
            ("temporary", site.temporary()),
            ("sampled_every", run(report).site_interval),
        ];
        fields
            .extend(known.into_iter().filter_map(|(column, figure)| Some(field(column, figure?))));
        fields
    })
}

/// A line for each class of size, with its worst unit.
fn growth(path: Field, row: &Row) -> impl Iterator<Item = CsvLine> {
    figures_of(row).growth.classes().iter().map(move |class| {
        vec![
            path.clone(),
            field("exponent", row.growth().map(exponent).unwrap_or_default()),
            field("size_from", 2u64.saturating_pow(class.bits)),
            field("units", class.units),
            field("sum_of_sizes", class.sizes),
            field("bytes", class.bytes),
            text("name", &class.worst.name),
            field("size", class.worst.size),
            field("allocated", class.worst.bytes),
        ]
    })
}

/// The figures of the whole run, and the report's notices.
fn process(report: &Report) -> impl Iterator<Item = CsvLine> {
    let figure = |name: &str, bytes: u64| vec![field("name", name), field("bytes", bytes)];
    let peak = report.peak().map(|peak| {
        [figure("peak", peak.live()), vec![text("path", path_label(peak.path()))]].concat()
    });
    let (run, has_holders) = (run(report), report.total().held_at_peak().is_some());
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
    let levels = levels.into_iter().filter_map(move |(name, bytes)| Some(figure(name, bytes?)));
    let notes = notices(report).into_iter().chain(peak_note(report));
    let notes = notes.map(|note| vec![field("name", "notice"), text("text", note)]);
    peak.into_iter().chain(levels).chain(notes)
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number or a date.
///
/// Text that starts with an apostrophe gets one too, so dropping it always restores the name.
fn text(column: &'static str, text: impl ToString) -> Field {
    let text = text.to_string();
    let guarded = text.starts_with(|c: char| !c.is_alphabetic() && !"_<[&\"".contains(c));
    (column.into(), if guarded { format!("'{text}") } else { text })
}
