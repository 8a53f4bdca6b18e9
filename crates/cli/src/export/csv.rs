//! CSV: several tables under one header, told apart by the first column.

use anyhow::Result;
use clap::ValueEnum;
use regionscope_report::internal::{
    COLUMNS, NESTED, PERCENTILES, exact_figures, kind, letters, paths, tallies,
};
use regionscope_report::{Distribution, Report, Row, StatisticValue};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Table {
    Passes,
    Types,
    Units,
    Statistics,
    Distributions,
}

impl Table {
    /// Its name and its columns.
    fn layout(self) -> (&'static str, Vec<&'static str>) {
        let (figures, spread) =
            (COLUMNS.iter().map(|column| column.field), PERCENTILES.map(|p| p.0));
        let words = |words: &'static str| words.split(' ');
        match self {
            Self::Passes => (
                "passes",
                words("path name depth").chain(figures).chain(spread).chain(["marks"]).collect(),
            ),
            Self::Types => ("types", words("path region name count allocated released").collect()),
            Self::Units => ("units", words("path name allocated").collect()),
            Self::Statistics => {
                let before = words("name kind description hits visits current count sum min");
                let after = words("calls wall_nanos self_nanos user_nanos system_nanos text");
                ("statistics", before.chain(spread).chain(after).collect())
            }
            Self::Distributions => ("distributions", words("path name up_to count").collect()),
        }
    }
}

/// The cells of one line by column. The others stay empty.
type Cells = Vec<(&'static str, String)>;

pub(super) fn csv(report: &Report, only: Option<Table>) -> Result<Vec<u8>> {
    let tables = only.as_ref().map_or(Table::value_variants(), std::slice::from_ref);
    let mut header = vec!["table"];
    for column in tables.iter().flat_map(|table| table.layout().1) {
        if !header.contains(&column) {
            header.push(column);
        }
    }
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(&header)?;
    for &table in tables {
        let (name, _) = table.layout();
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
            row.worst_units().into_iter().map(move |(unit, bytes)| {
                vec![path.clone(), ("name", text(unit)), ("allocated", bytes.to_string())]
            })
        })),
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
                    Some((("name", text(statistic.name())), values))
                }
                _ => None,
            });
            Box::new(rows.map(|(path, row)| (path, row.per_call())).chain(named).flat_map(buckets))
        }
    }
}

fn pass(path: (&'static str, String), depth: usize, row: &Row) -> Cells {
    let mut cells = vec![
        path,
        ("name", text(row.name())),
        ("depth", depth.to_string()),
        ("marks", letters(row)),
    ];
    cells.extend(COLUMNS.iter().filter_map(|of| Some((of.field, (of.read)(row)?.to_string()))));
    if row.per_call().count() > 0 {
        let percentile = |(name, percent)| (name, row.per_call().percentile(percent).to_string());
        cells.extend(PERCENTILES.map(percentile));
    }
    cells
}

fn buckets(
    (owner, values): ((&'static str, String), &Distribution),
) -> impl Iterator<Item = Cells> {
    values.buckets().map(move |(up_to, count)| {
        vec![owner.clone(), ("up_to", up_to.to_string()), ("count", count.to_string())]
    })
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number or a date.
///
/// Text that starts with an apostrophe gets one too, so dropping it always restores the name.
fn text(text: &str) -> String {
    let guarded = text.starts_with(|c: char| !c.is_alphabetic() && !"_<[&\"".contains(c));
    if guarded { format!("'{text}") } else { text.into() }
}
