//! Call stacks, as indices into one list of source lines.

use std::collections::HashMap;

use regionscope_report::internal::{self, prose};
use regionscope_report::{Row, Site};
use serde_json::{Value, json};

/// Each line once. Copies of a generic function share their lines, as they do in the text views.
#[derive(Default)]
pub(super) struct Frames {
    indices: HashMap<String, usize>,
    list: Vec<Value>,
}

impl Frames {
    fn index(&mut self, file: Option<&str>, line: Option<u32>, function: &str) -> usize {
        let place = file.zip(line).map(|(file, line)| prose(&format!("{file}:{line}")));
        let name = prose(function);
        *self.indices.entry(place.clone().unwrap_or_else(|| name.clone())).or_insert_with(|| {
            let name = if place.is_none() && name.is_empty() { "<remainder>" } else { &name };
            self.list.push(json!({"place": place, "name": name}));
            self.list.len() - 1
        })
    }

    /// Each of the row's stacks as its bytes and then its frames, innermost first.
    pub(super) fn stacks(&mut self, row: &Row) -> Value {
        let stacks = internal::figures_of(row).sites.iter().map(|(stack, figures)| {
            let mut frames = Vec::from_iter(
                stack.iter().map(|at| self.index(at.file.as_deref(), at.line, &at.function)),
            );
            if frames.is_empty() {
                frames.push(self.index(None, None, ""));
            }
            json!({"bytes": figures.allocated.bytes, "frames": frames})
        });
        stacks.collect()
    }

    pub(super) fn of_site(&mut self, site: &Site) -> usize {
        self.index(site.file(), site.line(), site.function())
    }

    pub(super) fn into_list(self) -> Value {
        self.list.into()
    }
}
