//! Making accounts and their leases, and keeping them for later regions.

use regionscope_region::accounting::Lease;
use regionscope_tally::lock::InnerLock;

use super::{RegionAccount, Runs};
use crate::shared::Room;
use crate::thread::state::ThreadState;

/// How many accounts a thread keeps for its next regions, and how many runs each may have room for.
const SPARE_ACCOUNTS: usize = 32;
const SPARE_RUNS: usize = 64;

/// The leases that no account has, and how many there are in all. A lease is never freed, since a thread
/// may still have it listed. The list has room for every one, so giving one back needs no memory.
static LEASES: InnerLock<(Vec<&'static Lease>, usize)> = InnerLock::new((Vec::new(), 0));

impl RegionAccount {
    #[cold]
    pub(super) fn new(room: &Room) -> Option<Box<Self>> {
        let (spare, count) = &mut *LEASES.lock();
        if spare.is_empty() {
            room.note(spare.try_reserve(*count + 1))?;
            spare.push(Box::leak(room.boxed(Lease::default())?));
            *count += 1;
        }
        let (lease, runs) = (*spare.last()?, Runs::new(room)?);
        let (lessee, profile, region, process, posted, detail, moving, is_mixed) =
            Default::default();
        let account = Self {
            lease,
            lessee,
            runs,
            profile,
            region,
            process,
            posted,
            detail,
            moving,
            is_mixed,
        };
        room.boxed(account).inspect(|_| _ = spare.pop())
    }

    /// Keeps an account that has no runs for the thread's next region.
    #[inline(always)]
    pub(super) fn keep_for(self: Box<Self>, state: &mut ThreadState) {
        let spare = &mut state.spare_accounts;
        let is_small = spare.len() < SPARE_ACCOUNTS && self.runs.list.capacity() <= SPARE_RUNS;
        if is_small && (spare.len() < spare.capacity() || spare.try_reserve(1).is_ok()) {
            spare.push(self);
        } else {
            LEASES.lock().0.push(self.lease);
        }
    }
}
