//! The census of a process profile. That profile reads no ledger, so it is sent each change.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::census::{Kind, TypeCounts};
use super::moment::Names;

/// Is called with a family's names, a holder among them, a kind, and the change in its counts.
#[cfg_attr(not(feature = "std"), expect(unreachable_pub, reason = "nothing can set one"))]
pub type TypeSink = fn(&Names, usize, Kind, TypeCounts);

static IS_ON: AtomicBool = AtomicBool::new(false);

#[cfg(feature = "std")]
static SINK: std::sync::OnceLock<TypeSink> = std::sync::OnceLock::new();

/// Starts or stops the census of all regions that the tally counts. The first sink stays for good.
#[cfg(feature = "std")]
pub fn set_process_census(sink: Option<TypeSink>) {
    IS_ON.store(sink.map(|sink| SINK.set(sink)).is_some(), Relaxed);
}

#[inline(always)]
pub(crate) fn is_process_census_on() -> bool {
    IS_ON.load(Relaxed)
}

pub(super) fn sink() -> Option<TypeSink> {
    #[cfg(feature = "std")]
    if is_process_census_on() {
        return SINK.get().copied();
    }
    None
}
