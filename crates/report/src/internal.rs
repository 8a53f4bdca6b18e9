//! What the other regionscope crates share with this one. It is not part of the public API.

pub use crate::analysis::{
    columns::*, diff::*, levels::*, numbers::*, statistics::*, type_names::*, view::*,
};
pub use crate::analysis::{
    comparable::*, gate::*, line_diff::*, memory::*, notices::*, sentence::*,
};
#[cfg(feature = "json")]
pub use crate::format::{read_report, replace_file, replaceable, swap_in};
pub use crate::model::{census::*, distribution::*, figures::*, keys::*, mark::*, name::*};
pub use crate::model::{growth::*, run::*, sites::*, stacks::*, tree::*, trend::Fit};
pub use crate::model::{
    peak::*, report::*, row::*, statistic_value::*, statistics::*, timeline::*,
};
pub use crate::render::Printout;
pub use crate::sections::{diff::*, report_tables, table::*};
pub use crate::summary::{finding::*, *};
