//! What one row has added up.

use std::sync::Arc;

use regionscope_report::internal::{Growth, Marks};
use regionscope_tally::Flow;

use super::call_figures::CallFigures;
use super::room::Room;
use super::stacks::StackEntry;

#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) calls: u64,
    pub(crate) nanos: u64,
    pub(crate) marks: Marks,
    /// For each call that has closed after taken reports found it open: its ticket, and how many did.
    pub(crate) resumed: Vec<(u64, i64)>,
    /// What was charged to the row itself, without nested rows. Its peaks mean nothing.
    pub(crate) own: Flow,
    pub(crate) of_calls: CallFigures,
    /// The same without adopted work, once there has been any. A report takes these if it settles
    /// that the work was not this row's after all.
    pub(crate) without_adopted: Option<Box<CallFigures>>,
    pub(crate) growth: Growth,
    /// The bytes that it took for some unit, and whether any such unit opened inside one of its calls.
    pub(crate) bytes_in_units: i64,
    pub(crate) has_units_inside: bool,
    /// The largest stacks of the units that the row names, with their bytes.
    pub(crate) unit_stacks: Vec<(String, Vec<StackBytes>)>,
}

type StackBytes = (Arc<StackEntry>, u64);

/// What a call or a unit took, on all its threads.
#[derive(Clone, Copy)]
pub(super) struct Taken<'a> {
    pub(super) flow: &'a Flow,
    /// The same without adopted work, if there was any.
    pub(super) without_adopted: Option<&'a Flow>,
}

impl Totals {
    /// Applies `change` to both sets of figures, each with its own view of what was taken.
    #[inline(always)]
    pub(super) fn change_call_figures(
        &mut self,
        taken: Taken<'_>,
        room: &Room,
        change: impl Fn(&mut CallFigures, &Flow),
    ) {
        if taken.without_adopted.is_some() || self.without_adopted.is_some() {
            self.change_without_adopted(taken, room, &change);
        }
        change(&mut self.of_calls, taken.flow);
    }

    #[cold]
    fn change_without_adopted(
        &mut self,
        taken: Taken<'_>,
        room: &Room,
        change: &dyn Fn(&mut CallFigures, &Flow),
    ) {
        if self.without_adopted.is_none() {
            let has_room = room.probe(size_of::<CallFigures>() + self.of_calls.heap_bytes());
            self.without_adopted = has_room.map(|()| Box::new(self.of_calls.clone()));
        }
        if let Some(figures) = &mut self.without_adopted {
            change(figures, taken.without_adopted.unwrap_or(taken.flow));
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.calls == 0 && self.own.is_still() && self.marks == Marks::default()
    }

    pub(super) fn names_unit(&self, unit: &str) -> bool {
        self.of_calls.worst_units().chain(self.growth.units()).any(|named| named == unit)
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let figures = [&self.of_calls].into_iter().chain(self.without_adopted.as_deref());
        figures.map(CallFigures::heap_bytes).sum::<usize>() + size_of_val(self.growth.classes())
    }
}
