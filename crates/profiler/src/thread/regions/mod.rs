//! How a thread counts what regions do.
//!
//! Each counted region owns an `account`, which remembers the `runs` of bytes that each holder has in
//! it. The thread lists the `leases` through which the fast path runs uncounted. With `sites` or
//! `types`, an account also keeps some `detail`, which has the `census`.

mod account;
mod census;
mod detail;
mod leases;
mod runs;

use regionscope_region::accounting::Observer;
use regionscope_report::internal::Mark;
use regionscope_tally::is_counting;

pub(super) use self::account::RegionAccount;
pub(crate) use self::census::{TypeCounts, TypeLabel};
pub(crate) use self::leases::Leases;
use super::{alarm, with};

pub(super) static OBSERVER: Observer = Observer {
    is_recording,
    open_account: account::open,
    before_segment: |size| alarm::before_request(size, size),
    hit_limit: || _ = is_recording().then(|| with(|state| state.mark(Mark::HitLimit))),
};

#[inline(always)]
fn is_recording() -> bool {
    is_counting() && with(|state| state.records.current.is_some()) == Some(true)
}
