//! Passes by name wherever they ran, rolled up on `/`.

use std::collections::HashMap;
use std::mem;

use super::{Amounts, View};
use crate::model::{Figures, Key, Order, Report, Row, RowKind};

/// A name is cut into at most this many parts.
const MOST_PARTS: usize = 16;

/// A tree with a row for each name, under a row for each of its prefixes, such as `opt/`.
///
/// Calls and self bytes add up over the scopes of a row. The other figures cover nested scopes, so
/// they count only the outermost scopes of a row: a pass that calls itself counts once.
pub(crate) fn flatten(report: &Report, view: &View) -> Vec<Row> {
    let mut trie = Trie { nodes: vec![NameNode::default()], index: HashMap::new() };
    trie.add(report.rows(), view, &mut Vec::new());
    trie.take_children(0, view, Amounts::of_row(report.total_row()))
}

struct Trie<'a> {
    /// The first is the root.
    nodes: Vec<NameNode>,
    /// A node by its parent, kind and part.
    index: HashMap<(usize, RowKind, &'a str), usize>,
}

#[derive(Default)]
struct NameNode {
    row: Row,
    /// How many of the rows around the current one belong to this node.
    open: usize,
    /// Whether one of its names passes the filters.
    matched: bool,
    children: Vec<usize>,
}

impl<'a> Trie<'a> {
    fn add(&mut self, rows: &'a [Row], view: &View, around: &mut Vec<Key<'a>>) {
        for row in rows {
            around.push(row.key());
            let (path, matched) = (self.path(row), view.matches(around));
            for &index in &path {
                let node = &mut self.nodes[index];
                row.add_self_to(&mut node.row.figures);
                if node.open == 0 {
                    node.row.figures.merge_levels(&row.figures);
                    node.row.sums.merge(row.sums);
                }
                node.open += 1;
                node.matched |= matched;
            }
            self.add(&row.children, view, around);
            around.pop();
            path.iter().for_each(|&index| self.nodes[index].open -= 1);
        }
    }

    /// The nodes of a row's prefixes and of its name.
    fn path(&mut self, row: &'a Row) -> Vec<usize> {
        let (kind, name) = row.key();
        let prefixes: Vec<_> = name.split_inclusive('/').take(MOST_PARTS - 1).collect();
        let prefixes = prefixes.into_iter().filter(|part| part.ends_with('/'));
        let last = &name[prefixes.clone().map(str::len).sum()..];
        let mut parent = 0;
        let nodes = prefixes.chain([last]).map(|part| {
            parent = *self.index.entry((parent, kind, part)).or_insert_with(|| {
                let row = Row { name: part.into(), kind, ..Row::default() };
                let index = self.nodes.len();
                self.nodes[parent].children.push(index);
                self.nodes.push(NameNode { row, ..NameNode::default() });
                index
            });
            parent
        });
        nodes.collect()
    }

    /// A remainder has only calls and self bytes, since its members may nest in each other.
    fn take_children(&mut self, parent: usize, view: &View, whole: Amounts) -> Vec<Row> {
        let (mut kept, mut folded) = (Vec::new(), None);
        for index in mem::take(&mut self.nodes[parent].children) {
            let row = mem::take(&mut self.nodes[index].row);
            if self.nodes[index].matched && !view.cuts(Amounts::of_row(&row), whole) {
                kept.push(Row { children: self.take_children(index, view, whole), ..row });
            } else {
                folded.get_or_insert_with(Figures::default).merge_self(&row.figures);
            }
        }
        kept.order_by_key(Row::kind);
        view.sort.apply(&mut kept, |row| row);
        kept.extend(folded.map(|figures| Row::new(RowKind::Remainder, figures)));
        kept
    }
}
