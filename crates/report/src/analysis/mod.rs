//! What is worked out from one report: selections, roll-ups, curves and notices.

mod columns;
mod notices;
mod numbers;
mod select;
mod view;

pub(crate) use self::select::*;
pub use self::{columns::*, notices::*, numbers::*, view::*};
