//! The rows of the page: their columns, stacks, types and growth, and what changed since an older report.

use regionscope_report::internal::{self, COLUMNS, Column, Escaped, Fit, Memory, SiteChange};
use regionscope_report::{Change, Figure, Report, Row, RowKind, Sides, Sort, UnusualUnit};
use serde_json::{Value, json};

use super::Page;

const MOST_UNITS: usize = 3;

/// The figures that the page switches between have columns of their own, and one kind of memory alone would only repeat them.
pub(super) fn columns(report: &Report) -> Vec<&'static Column> {
    let (total, memories) = (report.total(), internal::memories(report));
    let is_wanted = |column: &Column| match column.sort {
        Sort::HeldAtPeak | Sort::HeldAtEnd | Sort::Requests => false,
        Sort::Allocated | Sort::SelfAllocated | Sort::ResidentRise => false,
        Sort::MappedRise => total.figures.mapped_rise > Some(internal::NOTABLE_RISE),
        Sort::Adopted => total.adopted() > 0,
        Sort::SegmentPeak | Sort::SegmentBytes => memories.contains(&Memory::Regions),
        _ => column.memory.is_none() || memories.len() > 1,
    };
    // A pass that is still open has no time yet, and then neither has the total.
    let is_known = |column: &Column| report.walk().any(|(_, row)| (column.read)(row).is_some());
    COLUMNS.iter().filter(|it| is_wanted(it) && is_known(it)).collect()
}

pub(super) fn column(column: &&Column) -> Value {
    json!({
        "word": column.word,
        "heading": if column.sort == Sort::Time { "time" } else { column.heading },
        "memory": column.memory.map(Memory::name),
        "unit": column.unit,
        "coversNested": column.is_nested(),
        "isPeak": column.word.ends_with("peak"),
    })
}

/// The figures that the page switches between.
fn figures([peak, end, allocated, requests]: [Option<u64>; 4], resident: Option<u64>) -> Value {
    json!({"peak": peak, "end": end, "allocated": allocated, "requests": requests, "resident": resident})
}

impl Page<'_> {
    pub(super) fn row(&self, depth: usize, row: &Row, types: Option<Value>) -> Value {
        let all = [row.held_at_peak(), row.held_at_end(), Some(row.allocated()), row.requests()];
        let own = [Sort::HeldAtPeak, Sort::HeldAtEnd, Sort::Allocated, Sort::Requests];
        json!({
            "name": internal::label(row),
            "passName": (row.kind() == RowKind::Pass).then(|| row.name()),
            "depth": depth,
            "all": figures(all, row.rise_without_files()),
            "own": figures(own.map(|it| Some(it.of_self(row))), row.own_part(Row::rise_without_files)),
            "adopted": row.figures.self_adopted,
            "cells": Value::from_iter(self.columns.iter().map(|it| (it.read)(row).map(|it| it as f64))),
            "marks": internal::letters(row),
            "calls": calls(row),
            "stacks": self.stacks(row),
            "growth": self.growth(row),
            "types": types,
        })
    }

    /// All that `diff` reports.
    pub(super) fn baseline(&self, old: &Report, new: &Report, title: &str) -> Value {
        let diff = old.diff(new);
        let exponents = diff.exponent_changes();
        let exponents =
            exponents.map(|(of, it)| json!({"path": of.label(), "old": it.old, "new": it.new}));
        // Each figure has its own lines, in the order in which `diff` lists them.
        let lines_of = |figure: Figure| {
            let line = |it: &SiteChange| {
                let frame = self.frame(&it.site.frame().cloned().unwrap_or_default());
                json!({"frame": frame, "amounts": {figure.to_string(): sides(it.amounts(figure), 0)}})
            };
            let lines = diff.clone().figures([figure]).lines()?;
            Some((figure.to_string(), Value::from_iter(lines.iter().map(line))))
        };
        let of_lines = [Figure::Allocated, Figure::Peak, Figure::HeldAtEnd, Figure::Requests];
        let total = diff.change(internal::WHOLE);
        let figures = Figure::ALL.iter().filter(|&&figure| total.amounts(figure).is_some());
        json!({
            "title": title,
            "isSameRun": internal::run(old).is_same(internal::run(new)),
            "warnings": Value::from_iter(internal::diff_warnings(&diff).iter().map(|it| self.sentence(it))),
            "figures": Vec::from_iter(figures.map(Figure::to_string)),
            "total": change(&total),
            "passes": Value::from_iter(diff.changes().iter().filter(|it| it.path().next().is_some()).map(change)),
            "exponents": Value::from_iter(exponents),
            "lines": of_lines.into_iter().map(lines_of).collect::<Option<Value>>(),
        })
    }

    /// Each of the row's stacks with its figures. The frames are innermost first.
    fn stacks(&self, row: &Row) -> Value {
        Value::from_iter(row.figures.sites.iter().map(|sampled @ (_, figures)| {
            let mut frames = self.view.look_through.frames(sampled, usize::MAX);
            // A closure has its function's name, so one that is called on its own line would come twice.
            frames.dedup();
            frames.resize_with(frames.len().max(1), Default::default);
            json!({
                "frames": Vec::from_iter(frames.iter().map(|frame| self.frame(frame))),
                "peak": figures.held_at_peak.bytes,
                "end": figures.held_at_end.bytes,
                "allocated": figures.allocated.bytes,
                "requests": figures.allocated.count,
                "temporary": figures.temporary.bytes,
                "left behind": figures.stranded.bytes,
            })
        }))
    }

    /// A row's bytes by the size of its units. `None` if no unit with a size took any bytes.
    fn growth(&self, row: &Row) -> Option<Value> {
        let (fit, unusual) = (row.figures.growth.fit().filter(Fit::is_good), row.unusual_units());
        // An unusual unit has a point of its own, so the mean of its class leaves it out.
        let classes = Vec::from_iter(row.figures.growth.classes().iter().filter_map(|class| {
            let apart = unusual.iter().filter(|it| it.size().checked_ilog2() == Some(class.bits));
            let units = class.units.saturating_sub(apart.clone().count() as u64);
            let size = apart.clone().map(UnusualUnit::size).fold(class.sizes, u64::saturating_sub);
            let bytes = apart.map(UnusualUnit::bytes).fold(class.bytes, u64::saturating_sub);
            let (mean, is_fitted) = (|sum| sum as f64 / units as f64, fit.is_some_and(|it| class.bits >= it.first_class));
            let point = json!({"size": mean(size), "bytes": mean(bytes), "units": units, "isFitted": is_fitted});
            // A logarithmic axis has no place for zero.
            (units > 0 && size > 0 && bytes > 0).then_some(point)
        }));
        let own = row.own_unusual_units();
        let unusual = Value::from_iter(unusual.iter().map(|unit| {
            let line = row.line_of_unit(unit.name(), unit.bytes(), &self.view.look_through);
            json!({
                "name": Escaped(unit.name()).to_string(),
                "size": unit.size(),
                "bytes": unit.bytes(),
                "predicted": unit.predicted(),
                "line": line.map(|(frame, _)| self.frame(&frame)),
                "isOwn": own.contains(unit),
            })
        }));
        let fit = fit.map(|fit @ Fit { worst, .. }| {
            json!({
                "exponent": fit.exponent,
                "margin": fit.margin,
                "factor": fit.intercept.exp(),
                "isSteep": row.is_steep(),
                "worst": {"name": Escaped(&worst.name).to_string(), "size": worst.size, "bytes": worst.bytes},
                "tenfold": fit.tenfold(),
            })
        });
        (!classes.is_empty()).then(|| json!({"classes": classes, "fit": fit, "unusual": unusual}))
    }
}

/// The bytes per call, unless no call took any. A row of format 1 or 2 may have them only by kind.
fn calls(row: &Row) -> Value {
    let each = internal::spreads(row).into_iter().filter(|it| it.1.max() > 0).map(|(memory, spread, units)| {
        let units = units.into_iter().take(MOST_UNITS).map(|it| json!([Escaped(it.0).to_string(), it.1]));
        let (memory, units) = (memory.map(Memory::name), Value::from_iter(units));
        json!({"memory": memory, "calls": spread.count(), "percentiles": spread.percentiles(), "units": units})
    });
    each.take(if row.per_call().max() > 0 { 1 } else { 2 }).collect()
}

fn change(change: &Change<'_>) -> Value {
    let amounts =
        |&it: &Figure| Some((it.to_string(), sides(change.amounts(it)?, change.noise(it))));
    let amounts = Value::from_iter(Figure::ALL.iter().filter_map(amounts));
    json!({"path": change.label(), "news": change.news, "amounts": amounts})
}

fn sides(Sides { old, new }: Sides<i128>, noise: i128) -> Value {
    json!({"old": old as f64, "new": new as f64, "noise": noise as f64})
}
