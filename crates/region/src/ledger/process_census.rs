//! The census of a process profile. That profile reads no ledger, so it is sent each change.

#[cfg(feature = "std")]
use regionscope_tally::regions as tally;

use super::census::{Kind, TypeCounts};
use super::moment::Names;

/// Is called with a family's names, a holder among them, a kind, and the change in its counts.
#[cfg_attr(not(feature = "std"), expect(unreachable_pub, reason = "nothing can set one"))]
pub type TypeSink = fn(&Names, usize, Kind, TypeCounts);

#[cfg(feature = "std")]
static SINK: std::sync::OnceLock<TypeSink> = std::sync::OnceLock::new();

/// Starts or stops the census of all regions that the tally counts. The first sink stays for good.
#[cfg(feature = "std")]
pub fn set_process_census(sink: Option<TypeSink>) {
    tally::set_in_census(sink.map(|sink| SINK.set(sink)).is_some());
}

pub(super) fn sink() -> Option<TypeSink> {
    #[cfg(feature = "std")]
    if tally::are_in_census() {
        return SINK.get().copied();
    }
    None
}
