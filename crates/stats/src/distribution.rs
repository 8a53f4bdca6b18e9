//! How a quantity is spread.
#![forbid(unsafe_code)]

use std::fmt;

use regionscope_report::internal::Recorder;
use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use crate::header::Header;
use crate::registry::Declared;
use crate::{Statistic, StatisticValue};

/// The spread of a quantity, such as the size of basic blocks.
///
/// Count, sum, minimum and maximum are exact, and percentiles are within 1%. Recording takes a lock
/// of this statistic's own, and may allocate.
///
/// ```
/// # use regionscope_stats::{self as stats, StatisticValue};
/// stats::declare!(static BLOCKS: stats::Distribution = ("cfg/block", "Instructions in a block"));
///
/// # if !cfg!(feature = "stats") { return; }
/// stats::set_mask("cfg");
/// for size in [1, 2, 2, 3, 40] {
///     BLOCKS.record(size);
/// }
/// let snapshot = stats::snapshot();
/// let Some(StatisticValue::Distribution(sizes)) = snapshot.get("cfg/block") else { panic!() };
/// assert_eq!((sizes.count(), sizes.sum(), sizes.percentile(50.0)), (5, 48, 2));
/// ```
pub struct Distribution {
    header: Header,
    recorder: Lock<Recorder>,
}

impl Distribution {
    #[doc(hidden)]
    pub const fn __new(name: &'static str, description: &'static str) -> Self {
        Self { header: Header::new(name, description), recorder: Lock::new(Recorder::new()) }
    }

    /// Adds one value.
    #[inline]
    pub fn record(&self, value: u64) {
        if self.header.is_on() {
            self.insert(value);
        }
    }

    fn insert(&self, value: u64) {
        uncounted(|| self.recorder.lock_registered().record(value));
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Distribution").field("header", &self.header).finish_non_exhaustive()
    }
}

impl Declared for Distribution {
    #[inline]
    fn header(&self) -> &Header {
        &self.header
    }

    fn prepare(&'static self) {
        self.recorder.register();
    }

    fn read(&self) -> Vec<Statistic> {
        vec![
            self.header
                .with(StatisticValue::Distribution(self.recorder.lock_registered().snapshot())),
        ]
    }
}
