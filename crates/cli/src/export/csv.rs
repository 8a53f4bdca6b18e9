//! CSV: several tables under one header, told apart by the first column.

use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use regionscope_report::internal::{
    COLUMNS, Memory, NESTED, PERCENTILES, exact_figures, exponent, figures_of, kind, letters,
    notices, path_label, paths, peak_note, run, tallies,
};
use regionscope_report::{Distribution, Report, Row, StatisticValue};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Table {
    Passes,
    Types,
    Units,
    Statistics,
    Distributions,
    Sites,
    Growth,
    Process,
}

impl Table {
    /// Its name and its columns.
    fn layout(self, with_heap: bool) -> (&'static str, Vec<&'static str>) {
        let (figures, spread) = (
            COLUMNS
                .iter()
                .filter(|column| with_heap || column.memory != Some(Memory::Heap))
                .map(|column| column.field),
            PERCENTILES.map(|p| p.0),
        );
        let heap = |columns: &'static str| columns.split(' ').filter(move |_| with_heap);
        let words = |words: &'static str| words.split(' ');
        match self {
            Self::Passes => (
                "passes",
                words("path name depth")
                    .chain(figures)
                    .chain(spread)
                    .chain(HEAP_PERCENTILES.iter().map(String::as_str).filter(|_| with_heap))
                    .chain(["marks"])
                    .collect(),
            ),
            Self::Types => ("types", words("path region name count allocated released").collect()),
            Self::Units => {
                ("units", words("path name allocated").chain(heap("heap_allocated")).collect())
            }
            Self::Statistics => {
                let before = words("name kind description hits visits current count sum min");
                let after = words("calls wall_nanos self_nanos user_nanos system_nanos text");
                ("statistics", before.chain(spread).chain(after).collect())
            }
            Self::Distributions => (
                "distributions",
                words("path name up_to count").chain(heap("heap_count")).collect(),
            ),
            Self::Sites => {
                ("sites", words("path file line function bytes sampled_every callers").collect())
            }
            Self::Growth => (
                "growth",
                words("path exponent size_from units sum_of_sizes bytes name size allocated")
                    .collect(),
            ),
            Self::Process => ("process", words("name bytes path text").collect()),
        }
    }

    /// Whether the header has its columns even if it has no lines.
    fn is_always_there(self) -> bool {
        !matches!(self, Self::Sites | Self::Growth | Self::Process)
    }
}

static HEAP_PERCENTILES: LazyLock<[String; PERCENTILES.len()]> =
    LazyLock::new(|| PERCENTILES.map(|(name, _)| format!("heap_{name}")));

/// The cells of one line by column. The others stay empty.
type Cells = Vec<Cell>;
type Cell = (&'static str, String);

pub(super) fn csv(report: &Report, only: Option<Table>) -> Result<Vec<u8>> {
    let wanted = |&table: &Table| table.is_always_there() || lines(report, table).next().is_some();
    let all = || Table::value_variants().iter().copied().filter(wanted).collect();
    let (tables, with_heap) =
        (only.map_or_else(all, |table| vec![table]), report.total().heap().is_some());
    let mut header = vec!["table"];
    for column in tables.iter().flat_map(|table| table.layout(with_heap).1) {
        if !header.contains(&column) {
            header.push(column);
        }
    }
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(&header)?;
    for table in tables {
        let (name, _) = table.layout(with_heap);
        for cells in lines(report, table) {
            let cell =
                |column| cells.iter().find(|cell| cell.0 == column).map_or("", |cell| &cell.1);
            let cells = header[1..].iter().copied().map(cell);
            out.write_record([name].into_iter().chain(cells))?;
        }
    }
    Ok(out.into_inner()?)
}

fn lines(report: &Report, table: Table) -> Box<dyn Iterator<Item = Cells> + '_> {
    let rows = paths(report.walk(), NESTED).map(|(path, row)| (("path", text(&path)), row));
    let statistics = report.statistics().iter();
    match table {
        Table::Passes => Box::new(
            rows.zip(report.walk()).map(|((path, row), (depth, _))| pass(path, depth, row)),
        ),
        Table::Types => Box::new(rows.flat_map(|(path, row)| {
            tallies(row).map(move |(region, key, tally)| {
                vec![
                    path.clone(),
                    ("region", text(&region.to_string())),
                    ("name", text(&key.to_string())),
                    ("count", tally.count.to_string()),
                    ("allocated", tally.allocated.to_string()),
                    ("released", tally.released.to_string()),
                ]
            })
        })),
        Table::Units => Box::new(rows.flat_map(|(path, row)| {
            let regions = row.regions().worst_units().into_iter().map(|unit| ("allocated", unit));
            let heap =
                Memory::Heap.worst_units(row).into_iter().map(|unit| ("heap_allocated", unit));
            regions.chain(heap).map(move |(column, (unit, bytes))| {
                vec![path.clone(), ("name", text(unit)), (column, bytes.to_string())]
            })
        })),
        Table::Sites => Box::new(rows.flat_map(|(path, row)| sites(path, row, report))),
        Table::Growth => Box::new(rows.flat_map(|(path, row)| growth(path, row))),
        Table::Process => Box::new(process(report)),
        Table::Statistics => Box::new(statistics.flat_map(|statistic| {
            let value = statistic.value();
            let mut cells = vec![
                ("name", text(statistic.name())),
                ("kind", kind(value).into()),
                ("description", text(statistic.description())),
            ];
            cells.extend(
                exact_figures(value).iter().map(|(name, figure)| (*name, figure.to_string())),
            );
            let StatisticValue::Section { texts, .. } = value else { return vec![cells] };
            let line = |(body, times): (&String, &u64)| {
                [&cells[..], &[("text", text(body)), ("count", times.to_string())]].concat()
            };
            texts.iter().map(line).collect()
        })),
        Table::Distributions => {
            let named = statistics.filter_map(|statistic| match statistic.value() {
                StatisticValue::Distribution(values) => {
                    Some((("name", text(statistic.name())), "count", values))
                }
                _ => None,
            });
            let calls = rows.flat_map(|(path, row)| {
                let heap =
                    Memory::Heap.per_call(row).map(|values| (path.clone(), "heap_count", values));
                [(path, "count", row.regions().per_call())].into_iter().chain(heap)
            });
            Box::new(calls.chain(named).flat_map(buckets))
        }
    }
}

fn pass(path: Cell, depth: usize, row: &Row) -> Cells {
    let mut cells = vec![
        path,
        ("name", text(row.name())),
        ("depth", depth.to_string()),
        ("marks", letters(row)),
    ];
    cells.extend(COLUMNS.iter().filter_map(|of| Some((of.field, (of.read)(row)?.to_string()))));
    for ((name, percent), heap_name) in PERCENTILES.into_iter().zip(&*HEAP_PERCENTILES) {
        let cell =
            |name, of: Memory| Some((name, of.per_call(row)?.percentile(percent).to_string()));
        cells.extend(cell(name, Memory::Regions).into_iter().chain(cell(heap_name, Memory::Heap)));
    }
    cells
}

fn buckets(
    (owner, column, values): (Cell, &'static str, &Distribution),
) -> impl Iterator<Item = Cells> {
    values.buckets().map(move |(up_to, count)| {
        vec![owner.clone(), ("up_to", up_to.to_string()), (column, count.to_string())]
    })
}

/// A line for each source line, with its direct callers in one cell.
fn sites(path: Cell, row: &Row, report: &Report) -> impl Iterator<Item = Cells> {
    row.sites().iter().map(move |site| {
        let callers = Vec::from_iter(site.callers().iter().map(|caller| caller.to_string()));
        let mut cells = vec![
            path.clone(),
            ("file", text(site.file().unwrap_or_default())),
            ("function", text(site.function())),
            ("bytes", site.bytes().to_string()),
            ("callers", text(&callers.join(" | "))),
        ];
        cells.extend(site.line().map(|line| ("line", line.to_string())));
        cells.extend(run(report).site_interval.map(|bytes| ("sampled_every", bytes.to_string())));
        cells
    })
}

/// A line for each class of size, with its worst unit.
fn growth(path: Cell, row: &Row) -> impl Iterator<Item = Cells> {
    figures_of(row).growth.classes().iter().map(move |class| {
        vec![
            path.clone(),
            ("exponent", row.growth().map(exponent).unwrap_or_default()),
            ("size_from", 2u64.saturating_pow(class.bits).to_string()),
            ("units", class.units.to_string()),
            ("sum_of_sizes", class.sizes.to_string()),
            ("bytes", class.bytes.to_string()),
            ("name", text(&class.worst.name)),
            ("size", class.worst.size.to_string()),
            ("allocated", class.worst.bytes.to_string()),
        ]
    })
}

/// The figures of the whole process, and the report's notices.
fn process(report: &Report) -> impl Iterator<Item = Cells> {
    let figure = |name: &str, bytes: u64, path: String| {
        vec![("name", name.into()), ("bytes", bytes.to_string()), ("path", text(&path))]
    };
    let mut lines = Vec::new();
    if let Some(peak) = report.peak() {
        let process = run(report).footprint;
        lines.push(figure("peak", peak.live(), path_label(peak.path())));
        let levels = [
            ("live", Some(process.live)),
            ("resident", process.resident),
            ("peak_resident", process.peak_resident),
        ];
        lines.extend(
            levels
                .into_iter()
                .filter_map(|(name, bytes)| Some(figure(name, bytes?, String::new()))),
        );
    }
    let notes = notices(report).into_iter().chain(peak_note(report));
    lines
        .into_iter()
        .chain(notes.map(|note| vec![("name", "notice".into()), ("text", text(&note))]))
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number or a date.
///
/// Text that starts with an apostrophe gets one too, so dropping it always restores the name.
fn text(text: &str) -> String {
    let guarded = text.starts_with(|c: char| !c.is_alphabetic() && !"_<[&\"".contains(c));
    if guarded { format!("'{text}") } else { text.into() }
}
