//! What to say of a run that did not finish.

use std::cmp::Reverse;

use super::numbers::size;
use super::sentence::{Part, Sentence};
use crate::model::order::Order;
use crate::model::run::{Cause, Run};

/// Why the run was cut short, and the passes that were open then, with most bytes first.
pub(super) fn cut_short(run: &Run) -> Vec<Sentence> {
    const SHOWN: usize = 4;
    let Some(cause) = &run.cut_short else { return Vec::new() };
    let who = if run.runs > 1 { "At least one of the merged runs" } else { "The run" };
    let start = Sentence::new(format!("{who} was cut short: "));
    let why = match cause {
        Cause::Running => start.text(
            "it was killed, or is still running. These figures are from the last time that it saved them.",
        ),
        Cause::Signal { name } => start.text("it received ").then(Part::Name(name.clone())).text("."),
        Cause::Abort => start.text("it aborted."),
        Cause::Panic => start.text("it panicked."),
        Cause::Refused { size: bytes } => {
            start.text(format!("the allocator refused a request for {}.", size(*bytes)))
        }
        Cause::Limit { limit, request: 0 } => {
            start.text(format!("its resident memory passed its limit of {}.", size(*limit)))
        }
        Cause::Limit { limit, request } => start.text(format!(
            "it reached its limit of {} with a request for {}.",
            size(*limit),
            size(*request)
        )),
    };
    let mut open = Vec::from_iter(&run.open);
    open.order_by_key(|open| Reverse(open.allocated));
    let more = (open.len() > SHOWN)
        .then(|| Sentence::new(format!("Smaller open calls: {}.", open.len() - SHOWN)));
    let open = open.into_iter().take(SHOWN).map(|open| {
        Sentence::new("It was in ")
            .then(Part::Pass(open.path.clone()))
            .on_unit(open.unit.as_deref())
            .text(format!(". That call had allocated {}.", size(open.allocated)))
    });
    [why].into_iter().chain(open).chain(more).collect()
}
