//! What is worked out from one report: selections, roll-ups, curves and notices.

#[allow(missing_docs)]
mod columns;
mod flat;
#[allow(missing_docs)]
mod levels;
#[allow(missing_docs)]
mod notices;
mod numbers;
mod select;
mod view;

pub use self::{columns::*, levels::*, notices::*, numbers::*, view::*};
pub(crate) use self::{flat::*, select::*};
