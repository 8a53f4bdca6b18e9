//! Short names for types.

use std::collections::HashMap;

use crate::model::name::Escaped;
use crate::{Report, TypeKey};

/// What views call a report's types: `Vec<Node>` for `alloc::vec::Vec<ir::Node<'_>>`.
///
/// Types that would then read alike keep their full names.
#[derive(Clone, Debug)]
pub struct TypeNames<'a>(HashMap<&'a TypeKey, String>);

impl<'a> TypeNames<'a> {
    /// The names of every type in `report`.
    pub fn new(report: &'a Report) -> Self {
        let (mut short, mut uses) = (HashMap::new(), HashMap::<String, usize>::new());
        for usage in report.types() {
            let TypeKey::Named(full) = usage.key() else { continue };
            let name = shorten(full);
            *uses.entry(full.clone()).or_default() += 1;
            *uses.entry(name.clone()).or_default() += usize::from(name != *full);
            short.insert(usage.key(), name);
        }
        short.retain(|_, name| uses[name] == 1);
        Self(short)
    }

    /// The name of `key`, as text views show it.
    pub fn label(&self, key: &TypeKey) -> String {
        self.0.get(key).map_or_else(|| key.to_string(), |name| Escaped(name).to_string())
    }
}

/// Drops modules and erased lifetimes.
fn shorten(name: &str) -> String {
    let pieces = name.split_inclusive("::").map(|piece| {
        let Some(path) = piece.strip_suffix("::") else { return piece };
        let before = path.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        if path[before.len()..].starts_with(char::is_lowercase) { before } else { piece }
    });
    pieces.collect::<String>().replace("'_, ", "").replace("<'_>", "")
}
