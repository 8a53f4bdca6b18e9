//! A group that adds up.
#![forbid(unsafe_code)]

use crate::header::Header;
use crate::registry::Declared;
use crate::{Statistic, StatisticValue};

/// Makes a group show the total of everything under its name, and each member's share.
///
/// Each kind is added up apart: counters by hits, gauges by current level, distributions by sum,
/// and timers by self time, so that nested timers are not counted twice. A mask that picks only
/// some members does not pick the sum, which would be short.
///
/// ```
/// # use regionscope_stats as stats;
/// stats::declare! {
///     static CALLS: stats::Sum = ("calls", "Call sites");
///     static INLINED: stats::Counter = ("calls/inlined", "Replaced by the callee");
///     static KEPT: stats::Counter = ("calls/kept", "Left as calls");
/// }
///
/// # if !cfg!(feature = "stats") { return; }
/// stats::set_mask("calls");
/// INLINED.add(3);
/// KEPT.hit();
/// assert!(stats::snapshot().to_string().contains("75.0%"));
/// ```
#[derive(Debug)]
pub struct Sum {
    header: Header,
}

impl Sum {
    #[doc(hidden)]
    pub const fn __new(name: &'static str, description: &'static str) -> Self {
        Self { header: Header::new(name, description) }
    }
}

impl Declared for Sum {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self) -> Vec<Statistic> {
        vec![self.header.with(StatisticValue::Sum)]
    }
}
