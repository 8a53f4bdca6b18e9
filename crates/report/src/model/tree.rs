//! Trees of rows: joining them, and walking them.

use std::{iter, mem};

use super::merged::Tidy;
use super::order::Order;
use super::row::{Row, label};

impl Tidy for Row {
    fn tidy(rows: &mut Vec<Self>) {
        join(rows);
    }

    fn weight(rows: &[Self]) -> usize {
        rows.iter().map(|row| 1 + Self::weight(&row.children)).sum()
    }
}

/// At every depth, merges siblings of the same kind and name, adds them up and puts them in order.
fn join(rows: &mut Vec<Row>) {
    rows.order_by(|a, b| a.key().cmp(&b.key()));
    rows.dedup_by(|next, kept| {
        let same = next.key() == kept.key();
        if same {
            kept.order = kept.order.min(next.order);
            kept.figures.merge(&next.figures);
            kept.children.extend(mem::take(&mut next.children));
        }
        same
    });
    for row in rows.iter_mut() {
        join(&mut row.children);
        row.add_up();
    }
    rows.order_by(|a, b| a.rank().cmp(&b.rank()));
}

/// Every row with its depth, each parent just before its children.
pub(crate) fn walk(rows: &[Row]) -> impl Iterator<Item = (usize, &Row)> {
    let mut levels = vec![rows.iter()];
    iter::from_fn(move || {
        loop {
            if let Some(row) = levels.last_mut()?.next() {
                levels.push(row.children.iter());
                return Some((levels.len() - 2, row));
            }
            levels.pop();
        }
    })
}

/// Turns the depths of a walk into paths: the labels from the top down, joined by `separator`.
pub fn paths<'a>(
    walk: impl Iterator<Item = (usize, &'a Row)>,
    separator: &str,
) -> impl Iterator<Item = (String, &'a Row)> {
    let mut labels = Vec::new();
    walk.map(move |(depth, row)| {
        labels.truncate(depth);
        labels.push(label(row));
        (labels.join(separator), row)
    })
}
