//! Text that the user's own code adds to a snapshot.
#![forbid(unsafe_code)]

use std::panic;

use regionscope_report::internal;

use crate::Statistic;
use crate::header::Header;
use crate::registry::Declared;

/// A section of the output that a callback writes, for what fits no other kind.
///
/// The callback is the third part of the declaration. It runs for each [`snapshot`](crate::snapshot)
/// while the mask picks it, with no lock held, and must not take a snapshot itself. If it panics,
/// its section says so and the other statistics are kept.
///
/// ```
/// # use regionscope_stats as stats;
/// stats::declare!(static SYMBOLS: stats::Section = ("symbols", "The symbol table", describe));
///
/// fn describe() -> String {
///     format!("{} of {} buckets in use", 48, 64)
/// }
///
/// # if !cfg!(feature = "stats") { return; }
/// stats::set_mask("symbols");
/// assert!(stats::snapshot().to_string().contains("48 of 64 buckets in use"));
/// ```
#[derive(Debug)]
pub struct Section {
    header: Header,
    callback: fn() -> String,
}

impl Section {
    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        description: &'static str,
        callback: fn() -> String,
    ) -> Self {
        Self { header: Header::new(name, description), callback }
    }
}

impl Declared for Section {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self) -> Vec<Statistic> {
        let text = panic::catch_unwind(self.callback);
        let text = text.unwrap_or_else(|_| "(the callback panicked)".to_owned());
        vec![self.header.with(internal::section([(text, 1)].into()))]
    }
}
