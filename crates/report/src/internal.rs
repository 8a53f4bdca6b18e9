//! What the other regionscope crates share with this one. It is not part of the public API.

// What a recorder fills in: `Figures` for each `row`, and a `Run`, which `Record` makes a report of.
pub use crate::model::{
    distribution::Recorder,
    figures::{Figures, Held, MemoryFigures, NOTABLE_RISE, TypeTally},
    growth::Growth,
    keys::RowPath,
    mark::{Mark, Marks},
    peak::Extent,
    report::Record,
    row::{MAX_DEPTH, row},
    run::{Cause, Cgroup, Footprint, Notice, OpenPass, Origin, Run, Target, ThreadFigures},
    stacks::{Blocks, Frame, MAX_FRAMES, SiteFigures, Sites, Stack},
    statistic_value::{counter, gauge, section, timer},
    statistics::{statistic, statistics},
    timeline::{Ends, SpanBytes, SpanRecord},
};

// Options, files and words that the recorder and the command have in common.
#[cfg(feature = "json")]
pub use crate::format::{read_report, replace_file, replaceable, swap_in};
pub use crate::{
    analysis::numbers::{Kb, exponent, size},
    analysis::sentence::{Part, Sentence},
    analysis::view::{section_words, set_view_option, view_options},
    model::name::{Escaped, NESTED, prose, quoted, without_modules},
    summary::finding::{Finding, Item, Topic},
    summary::findings,
};

/// `regionscope run` sets this variable to a folder, in which each process then saves its report.
pub const RUN_FOLDER: &str = "REGIONSCOPE_RUN";

// What the command's exports read.
pub use crate::analysis::{
    columns::{COLUMNS, Column, Dimension},
    levels::{levels, profile_levels},
    notices::{notices, peak_note, peak_of_regions},
    statistics::kind_tables,
    type_names::TypeNames,
    view::look_through,
};
pub use crate::model::{
    census::{has_census, tallies},
    distribution::PERCENTILES,
    keys::Memory,
    keys::path_label,
    report::{change_run, run},
    row::{figures_of, label, legend, letters, spreads},
    sites::LookThrough,
    statistic_value::{exact_figures, kind},
    tree::paths,
    trend::Fit,
};

// What it compares and prints.
pub use crate::{
    analysis::change::change_label,
    analysis::comparable::diff_warnings,
    analysis::diff::{diff_total, line_changes},
    analysis::gate::{BREACHES_SHOWN, ExponentChange, breach_sentence, exponent_changes},
    analysis::line_diff::SiteChange,
    analysis::remarks::remark_sentences,
    render::Printout,
    sections::table::{Cells, Line, Role, Table},
    sections::{diff::diff_tables, report_tables},
};
