//! The `export` command: reports in other tools' formats.

mod csv;
mod stacks;
mod trace;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use regionscope_report::{Sort, View};

use crate::{files, page};

const FIGURES: [&str; 6] =
    ["allocated", "held-at-peak", "held-at-end", "requests", "temporary", "resident"];

#[derive(Debug, Args)]
pub(crate) struct Export {
    /// A saved report, or `-` for standard input
    file: PathBuf,
    /// What to write
    #[arg(short, long)]
    format: Format,
    /// Write only this table of the CSV
    #[arg(long, value_parser = csv::SHEETS.map(|(name, _)| name))]
    table: Option<String>,
    /// What folded stacks count [default: allocated]
    #[arg(long, value_parser = PossibleValuesParser::new(FIGURES).try_map(|it| it.parse::<Sort>()))]
    figure: Option<Sort>,
    /// Let folded stacks go on from each pass into its sampled call stacks
    #[arg(long)]
    sites: bool,
    /// Give the bytes of a dependency's lines to the lines that called them, as for `show`
    #[arg(long, value_name = "CRATE", value_delimiter = ',')]
    look_through: Vec<String>,
    /// Show on the HTML page what changed since this report
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// One page that works offline
    Html,
    /// Passes, lines, types, units, statistics and more, for spreadsheets and scripts
    Csv,
    /// Stacks with their self bytes, for flame-graph tools
    Folded,
    /// Held and allocated bytes and objects by stack, for pprof
    Pprof,
    /// The timeline as Chrome trace events, for Perfetto
    Trace,
}

impl Export {
    pub(crate) fn run(self) -> Result<()> {
        let Self { file, format, table, figure, sites, look_through, baseline, output } = self;
        ensure!(table.is_none() || format == Format::Csv, "--table needs --format csv");
        ensure!(baseline.is_none() || format == Format::Html, "--baseline needs --format html");
        ensure!(figure.is_none() || format == Format::Folded, "--figure needs --format folded");
        ensure!(!sites || format == Format::Folded, "--sites needs --format folded");
        let inputs = || [&file].into_iter().chain(&baseline);
        files::check_inputs(inputs())?;
        if let Some(input) = inputs().find(|input| files::same(input, &output)) {
            bail!("{}: would overwrite the report", files::name(input));
        }
        let report = files::read(&file)?;
        let old = baseline.as_deref().map(files::read).transpose()?;
        let baseline = old.as_ref().zip(baseline.as_deref());
        let view = look_through.into_iter().fold(View::new(), View::look_through);
        let figure = figure.unwrap_or(Sort::Allocated);
        let bytes = match format {
            Format::Html => Ok(page::html(&report, &file, &view, baseline).into()),
            Format::Csv => csv::csv(&report, &view, table.as_deref()),
            Format::Folded => stacks::folded(&report, &view, figure, sites),
            Format::Pprof => stacks::pprof(&report, &view),
            Format::Trace => trace::trace(&report),
        };
        let bytes = bytes.with_context(|| files::name(&file))?;
        files::warn(&report);
        files::write(&output, &bytes)
    }
}
