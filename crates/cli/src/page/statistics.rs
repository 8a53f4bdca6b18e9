//! The statistics: a table for each kind, then histograms and texts.

use regionscope_report::internal::{self, Escaped, prose};
use regionscope_report::{Distribution, Report, StatisticValue};
use serde_json::{Value, json};

pub(super) fn data(report: &Report) -> Value {
    let statistics = report.statistics();
    let tables = internal::kind_tables(statistics).map(|table| {
        let rows = table.rows.iter().map(|row| {
            let (name, about) = (Escaped(row.name).to_string(), prose(row.statistic.description()));
            json!({"depth": row.depth, "name": name, "about": about, "cells": row.cells})
        });
        json!({"kind": table.kind, "headings": table.headings, "rows": Value::from_iter(rows)})
    });
    let details = statistics.iter().filter_map(|statistic| {
        let name = Escaped(statistic.name()).to_string();
        match statistic.value() {
            StatisticValue::Section { texts, .. } => {
                Some(json!({"name": name, "texts": Vec::from_iter(texts)}))
            }
            StatisticValue::Distribution(values) if values.count() > 0 => {
                Some(json!({"name": name, "buckets": buckets(values)}))
            }
            _ => None,
        }
    });
    json!({"tables": Value::from_iter(tables), "details": Value::from_iter(details)})
}

/// The count of values with each number of bits, from the smallest value's to the largest's.
fn buckets(values: &Distribution) -> Vec<(u32, u64)> {
    let bits = |value: u64| u64::BITS - value.leading_zeros();
    let count = |of| values.buckets().filter(move |bucket| bits(bucket.0) == of).map(|b| b.1);
    let range = bits(values.min())..=bits(values.max());
    range.map(|of| (of, count(of).fold(0, u64::saturating_add))).collect()
}
