//! Call stacks, as indices into one list of frames.

use std::collections::BTreeMap;
use std::sync::Arc;

use regionscope_report::internal::{self, Frame, LookThrough, prose, without_modules};
use regionscope_report::{Row, Site};
use serde_json::{Value, json};

/// Each frame that the page shows, once.
pub(super) struct FrameList<'a> {
    look_through: &'a LookThrough,
    indices: BTreeMap<Arc<Frame>, usize>,
    list: Vec<Value>,
}

impl<'a> FrameList<'a> {
    pub(super) fn new(look_through: &'a LookThrough) -> Self {
        Self { look_through, indices: BTreeMap::new(), list: Vec::new() }
    }

    pub(super) fn index(&mut self, frame: Arc<Frame>) -> usize {
        *self.indices.entry(frame).or_insert_with_key(|frame| {
            let place = frame.file.as_ref().zip(frame.line);
            let place = place.map(|(file, line)| prose(&format!("{file}:{line}")));
            let is_remainder = place.is_none() && frame.function.is_empty();
            let name = if is_remainder { "<remainder>".into() } else { prose(&frame.function) };
            // A file says which module it is.
            let short = if place.is_some() { without_modules(&name) } else { name.clone() };
            self.list.push(json!({"place": place, "name": short, "fullName": name}));
            self.list.len() - 1
        })
    }

    /// Each of the row's stacks with its figures. The frames are innermost first.
    pub(super) fn stacks(&mut self, row: &Row) -> Value {
        let stacks = internal::figures_of(row).sites.iter().map(|(stack, figures)| {
            let mut frames = self.look_through.frames(stack, figures);
            // A closure has its function's name, so one that is called on its own line would come twice.
            frames.dedup();
            if frames.is_empty() {
                frames.push(Arc::default());
            }
            json!({
                "frames": Vec::from_iter(frames.into_iter().map(|frame| self.index(frame))),
                "peak": figures.held_at_peak.bytes,
                "end": figures.held_at_end.bytes,
                "allocated": figures.allocated.bytes,
                "requests": figures.allocated.count,
                "temporary": figures.temporary.bytes,
                "left behind": figures.stranded.bytes,
            })
        });
        stacks.collect()
    }

    /// The line that asked for most of one unit's bytes, if that was recorded.
    pub(super) fn largest_of_unit(&mut self, row: &Row, unit: &str) -> Option<usize> {
        let lines =
            self.look_through.lines(internal::figures_of(row).unit_sites.get(unit)?.iter(), 0);
        lines.iter().find(|site| !site.function().is_empty()).map(|site| self.of_site(site))
    }

    pub(super) fn of_site(&mut self, site: &Site) -> usize {
        let (function, file) = (site.function().into(), site.file().map(String::from));
        self.index(Arc::new(Frame { function, file, line: site.line(), package: None }))
    }

    pub(super) fn into_list(self) -> Value {
        self.list.into()
    }
}
