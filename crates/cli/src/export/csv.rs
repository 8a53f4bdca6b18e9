//! CSV: several tables under one header, told apart by the first column.

use anyhow::Result;
use indexmap::IndexSet;
use regionscope_report::internal::{self, COLUMNS, PERCENTILES, Trail};
use regionscope_report::{Report, StatisticValue, View};
use serde_json::{Value, json};

/// The name and the columns of each table. A word in capitals stands for several.
pub(super) const SHEETS: [(&str, &str); 9] = [
    ("passes", "path name depth FIGURES PERCENTILES marks"),
    ("types", "path region name count allocated released"),
    ("units", "path name allocated heap_allocated region_allocated"),
    ("statistics", "name kind description STATISTICS text"),
    ("distributions", "path name up_to count heap_count region_count"),
    (
        "sites",
        "path file line function bytes requests held_at_peak held_at_end temporary sampled_every callers",
    ),
    ("growth", "path exponent size_from units sum_of_sizes bytes name size allocated"),
    ("waste", "region segment_bytes allocated left_behind tails free headers"),
    ("process", "name bytes path text"),
];
const STATISTICS: &str = "hits visits current count sum min p50 p90 p99 max calls wall_nanos self_nanos \
                          user_nanos system_nanos";

fn columns(header: &str) -> String {
    let figures = Vec::from_iter(COLUMNS.iter().map(|column| column.field)).join(" ");
    let spread = |kind| PERCENTILES.map(|(name, _)| format!("{kind}{name}")).join(" ");
    let header = header.replace("FIGURES", &figures).replace("STATISTICS", STATISTICS);
    header.replace("PERCENTILES", &["", "heap_", "region_"].map(spread).join(" "))
}

pub(super) fn csv(report: &Report, view: &View, only: Option<&str>) -> Result<Vec<u8>> {
    let sheets = SHEETS.iter().filter(|it| only.is_none_or(|only| it.0 == only));
    let sheets = Vec::from_iter(sheets.map(|&(name, header)| (name, columns(header))));
    let all = sheets.iter().flat_map(|it| it.1.split(' '));
    let header = IndexSet::<_>::from_iter(["table"].into_iter().chain(all));
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(&header)?;
    for &(sheet, ref columns) in &sheets {
        let places = Vec::from_iter(columns.split(' ').filter_map(|it| header.get_index_of(it)));
        let rows = internal::trails(report.walk()).flat_map(|it| of_row(sheet, report, view, it));
        for values in rows.chain(of_run(sheet, report)) {
            let mut line = vec![String::new(); header.len()];
            line[0] = sheet.into();
            places.iter().zip(cells(values)).for_each(|(&at, cell)| line[at] = cell);
            file.write_record(line)?;
        }
    }
    Ok(file.into_inner()?)
}

/// A line is a list of values in the order of its table's columns, in which a list stands for its items.
fn cells(value: Value) -> Vec<String> {
    match value {
        Value::Array(values) => values.into_iter().flat_map(cells).collect(),
        Value::String(text) => vec![text],
        Value::Null => vec![String::new()],
        number => vec![number.to_string()],
    }
}

/// Both kinds of memory together, the heap and regions each have columns of their own.
fn of_row(sheet: &str, report: &Report, view: &View, (keys, row): Trail<'_>) -> Vec<Value> {
    let (path, depth, mut lines) = (text(internal::path_label(&keys)), keys.len() - 1, Vec::new());
    let kinds = internal::spreads(row).into_iter();
    let kinds = kinds.map(|it| (it.0.map_or(0, |kind| 1 + kind as usize), it.1, it.2));
    match sheet {
        "passes" => {
            let mut spreads = [[None; 4]; 3];
            let kinds = kinds.filter(|(_, spread, _)| spread.count() > 0);
            kinds.for_each(|(kind, spread, _)| spreads[kind] = spread.percentiles().map(Some));
            let figures = Vec::from_iter(COLUMNS.iter().map(|it| (it.read)(row)));
            let marks = internal::letters(row);
            lines.push(json!([path, text(row.name()), depth, figures, spreads, marks]));
        }
        "types" => lines.extend(internal::tallies(row).into_iter().map(|(region, key, of)| {
            json!([path, text(region), text(key), of.count, of.allocated, of.released])
        })),
        "units" => kinds.for_each(|(kind, _, units)| {
            lines.extend(units.iter().map(|it| json!([path, text(it.0), vec![(); kind], it.1])));
        }),
        "distributions" => kinds.for_each(|(kind, spread, _)| {
            let line = |(most, count)| json!([path, null, most, vec![(); kind], count]);
            lines.extend(spread.buckets().map(line));
        }),
        // A line has its direct callers in one cell.
        "sites" => {
            for it in view.look_through.lines(&[&row.figures.sites], 1) {
                let place = json!([it.file().map(text), it.line(), text(it.function())]);
                let figures = [it.requests(), it.held_at_peak(), it.held_at_end(), it.temporary()];
                let callers = Vec::from_iter(it.callers().iter().map(ToString::to_string));
                let last = json!([internal::run(report).site_interval, text(callers.join(" | "))]);
                lines.push(json!([path, place, it.bytes(), figures, last]));
            }
        }
        "growth" => lines.extend(row.figures.growth.classes().iter().map(|it| {
            let class = [2u64.saturating_pow(it.bits), it.units, it.sizes, it.bytes];
            let worst = json!([text(&it.worst.name), it.worst.size, it.worst.bytes]);
            json!([path, row.growth().map(internal::exponent), class, worst])
        })),
        _ => {}
    }
    lines
}

fn of_run(sheet: &str, report: &Report) -> Vec<Value> {
    let mut lines = if sheet == "process" { process(report) } else { Vec::new() };
    for statistic in report.statistics().iter() {
        let (name, value) = (text(&statistic.name), &statistic.value);
        let names = match value {
            StatisticValue::Counter { .. } => "hits",
            StatisticValue::Gauge { .. } => "visits current min max",
            StatisticValue::Timer { .. } => "calls wall_nanos self_nanos user_nanos system_nanos",
            _ => "count sum min p50 p90 p99 max",
        };
        let line = |figures: &[i128], body: Option<String>| {
            let find = |column| figures.get(names.split(' ').position(|it| it == column)?);
            let figures = Vec::from_iter(STATISTICS.split(' ').map(find));
            json!([name, internal::kind(value), text(&statistic.description), figures, body])
        };
        match (sheet, value) {
            ("statistics", StatisticValue::Section { texts, .. }) => {
                lines.extend(texts.iter().map(|it| line(&[it.1.into()], Some(text(&it.0)))));
            }
            ("statistics", _) => lines.push(line(&internal::exact_figures(value), None)),
            ("distributions", StatisticValue::Distribution(values)) => {
                lines.extend(values.buckets().map(|bucket| json!([null, name, bucket])));
            }
            _ => {}
        }
    }
    let peak = internal::peak_of_regions(report).filter(|_| sheet == "waste");
    for (region, of) in peak.into_iter().flat_map(|peak| peak.waste_by_region()) {
        let parts = [of.allocated, of.left_behind, of.tails, of.free, of.headers];
        lines.push(json!([text(region), of.segment_bytes(), parts]));
    }
    lines
}

/// The figures of the whole run, and the report's notices.
fn process(report: &Report) -> Vec<Value> {
    let peak =
        report.peak().map(|it| json!(["peak", it.live, text(internal::path_label(&it.path))]));
    let (run, has_holders) = (internal::run(report), report.total().held_at_peak().is_some());
    let levels = [
        ("live", report.process_live().or(has_holders.then_some(run.footprint.live))),
        ("resident", run.footprint.resident),
        ("peak_resident", run.resident_peak),
        ("mapped", Some(run.footprint.mapped).filter(|&bytes| bytes > 0)),
        ("stack", Some(run.footprint.stack).filter(|&bytes| bytes > 0)),
        ("cached", Some(run.footprint.cached).filter(|&bytes| bytes > 0)),
        ("profiler", run.footprint.profiler),
        ("symbols", run.footprint.symbols),
        ("cgroup_limit", run.footprint.cgroup.map(|group| group.limit)),
        ("cgroup_most_used", run.footprint.cgroup.map(|group| group.most_used)),
        ("margin_at_peak", has_holders.then_some(run.margin.at_peak)),
        ("margin_at_end", has_holders.then_some(run.margin.at_end)),
    ];
    let levels = levels.into_iter().filter(|it| it.1.is_some()).map(|it| json!(it));
    let notes = internal::notices(report).into_iter().map(|notice| notice.to_string());
    let notes = notes.chain(internal::peak_note(report)).map(text);
    peak.into_iter().chain(levels).chain(notes.map(|it| json!(["notice", (), (), it]))).collect()
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number or a date.
///
/// Text that starts with an apostrophe gets one too, so dropping it always restores the name.
fn text(text: impl ToString) -> String {
    let text = text.to_string();
    let guarded = text.starts_with(|c: char| !c.is_alphabetic() && !"_<[&\"".contains(c));
    if guarded { format!("'{text}") } else { text }
}
