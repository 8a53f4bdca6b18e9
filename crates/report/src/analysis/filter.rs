//! Which passes a view's filters keep.

use super::view::View;
use crate::model::{glob, tree::walk};
use crate::{Row, RowKind};

impl View {
    /// Whether a filter names the last row of `path`, by its name or by the end of its path.
    pub(crate) fn matches(&self, path: &[(RowKind, &str)]) -> bool {
        let is_named = |glob: &str, &(kind, name): &(RowKind, &str)| {
            kind == RowKind::Pass && glob::matches(glob, name)
        };
        let mut filters = self.filters.iter();
        self.filters.is_empty()
            || filters.any(|filter| {
                let mut rows = path.iter().rev();
                path.last().is_some_and(|row| is_named(filter, row))
                    || filter.contains('>')
                        && filter
                            .rsplit('>')
                            .all(|glob| rows.next().is_some_and(|row| is_named(glob.trim(), row)))
            })
    }

    /// The rows that a filter names, and those nested in them.
    pub(crate) fn matching<'a>(&self, rows: &'a [Row]) -> Vec<&'a Row> {
        // The depth of the outermost row on the path that a filter names.
        let (mut path, mut named_at) = (Vec::new(), None);
        let kept = walk(rows).filter(|&(depth, row)| {
            path.truncate(depth);
            path.push(row.key());
            named_at =
                named_at.filter(|&at| at < depth).or_else(|| self.matches(&path).then_some(depth));
            named_at.is_some()
        });
        kept.map(|(_, row)| row).collect()
    }
}
