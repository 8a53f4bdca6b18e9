//! Short names for types.

use std::collections::HashMap;

use crate::model::name::{Escaped, without_modules};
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
            let name = without_modules(full);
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
