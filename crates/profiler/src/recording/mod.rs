//! What all the threads of one profile share.
//!
//! Nothing here calls the program's code, and nothing panics or aborts: when the heap has no room for
//! a detail, it does without, and the report says so. Every lock here is taken only under a thread's
//! lock, which `fork` waits for, and all memory is allocated and freed uncounted.

mod call;
mod call_figures;
mod room;
mod rows;
pub(crate) mod samples;
mod stacks;
mod totals;
mod unit;
mod whole;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::{mem, ptr};

use regionscope_segment::process::{Resident, resident};
use regionscope_tally::{Flow, Tally};

pub(crate) use self::call::{Call, Place, Scope, ScopeKind, only_frees};
pub(crate) use self::call_figures::Peaks;
pub(crate) use self::room::Room;
pub(crate) use self::rows::{Evidence, NodeKind, RowNode, RowTree};
use self::samples::FreedSincePeak;
pub(crate) use self::stacks::{StackEntry, StackTable};
pub(crate) use self::totals::Totals;
pub(crate) use self::unit::Unit;
pub(crate) use self::whole::{HAS_CLOCK, STEP, Whole, WholeState};
use crate::meter::LastLevels;
use crate::options::ProfileOptions;

/// Ignores poisoning, since scopes are closed by destructors, which must not panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The most names of regions that one profile tells apart.
const MAX_REGION_NAMES: usize = 256;

/// The state of one enabled profile.
pub(crate) struct Recording {
    /// A later profile has a higher one. Each is even and above zero, which leaves room for stamps
    /// between them.
    pub(crate) id: u64,
    pub(crate) options: ProfileOptions,
    /// Whether it follows every thread, and not only those that open its scopes.
    pub(crate) is_process: bool,
    pub(crate) counts_heap: bool,
    pub(crate) has_ended: AtomicBool,
    pub(crate) room: Arc<Room>,
    /// The number of the thread that made it.
    pub(crate) starter: u64,
    /// The thread whose passes other threads may join, and the address of its tally.
    leader: Mutex<&'static Tally>,
    leader_address: AtomicUsize,
    /// The row for bytes in no pass. It also stands for the top of the tree.
    pub(crate) outside: Arc<RowNode>,
    pub(crate) rows: Mutex<RowTree>,
    pub(crate) whole: Whole,
    /// Every shared call, and perhaps some that are gone.
    calls: Mutex<Vec<Weak<Call>>>,
    pub(crate) stacks: Mutex<StackTable>,
    pub(crate) freed_since_peak: Mutex<FreedSincePeak>,
    pub(crate) region_names: Mutex<Vec<String>>,
    pub(crate) foreign_levels: Mutex<LastLevels>,
    /// The resident memory of the process when it began.
    earlier_resident: Option<Resident>,
}

impl Recording {
    /// The thread with this tally and number is the one that starts it.
    pub(crate) fn new(
        options: ProfileOptions,
        is_process: bool,
        tally: &'static Tally,
        starter: u64,
    ) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        // This allocates, after which it is known whether `Heap` is installed.
        let room = Arc::<Room>::default();
        let outside = RowNode::outside(&room);
        Self {
            id: LAST_ID.fetch_add(2, Relaxed) + 2,
            is_process,
            counts_heap: regionscope_tally::is_heap_counted(),
            has_ended: AtomicBool::new(false),
            room,
            starter,
            leader: Mutex::new(tally),
            leader_address: AtomicUsize::new(ptr::from_ref(tally).addr()),
            outside,
            rows: Mutex::new(RowTree::new(options.max_rows)),
            whole: Whole::new(is_process, options.spans > 0),
            calls: Mutex::default(),
            stacks: Mutex::default(),
            freed_since_peak: Mutex::default(),
            region_names: Mutex::default(),
            foreign_levels: Mutex::default(),
            earlier_resident: is_process.then(resident).flatten(),
            options,
        }
    }

    /// Whether a thread that has not yet published `flow` to the whole should do so now.
    #[inline(always)]
    pub(crate) fn wants(&self, flow: &Flow) -> bool {
        flow.retained().abs() > STEP
            || self.whole.level().wrapping_add(flow.peak) > self.whole.peak()
            || self.options.sites == Some(1)
    }

    pub(crate) fn leader(&self) -> &'static Tally {
        *lock(&self.leader)
    }

    /// The answer holds for as long as the caller has the lock of that tally's thread.
    #[inline]
    pub(crate) fn is_led_by(&self, tally: &Tally) -> bool {
        self.leader_address.load(Relaxed) == ptr::from_ref(tally).addr()
    }

    /// The caller must have the lock of the present leader's thread.
    pub(crate) fn hand_lead_to(&self, tally: &'static Tally) {
        let mut leader = lock(&self.leader);
        *leader = tally;
        self.leader_address.store(ptr::from_ref(tally).addr(), Relaxed);
    }

    /// Lets reports find a call while it is open.
    pub(crate) fn list_call(&self, call: &Arc<Call>) {
        let mut calls = lock(&self.calls);
        if calls.len() == calls.capacity() {
            calls.retain(|call| call.strong_count() > 0);
            // With room for as many again, this sweep takes constant time for each call.
            let count = calls.len();
            _ = calls.try_reserve(count);
        }
        self.room.push(&mut calls, Arc::downgrade(call));
    }

    pub(crate) fn shared_calls(&self) -> Vec<Arc<Call>> {
        let listed = lock(&self.calls).clone();
        listed.iter().filter_map(Weak::upgrade).collect()
    }

    /// The index of a name of regions, or `None` if there is no room for another.
    pub(crate) fn region_index(&self, name: &str) -> Option<usize> {
        let mut names = lock(&self.region_names);
        names.iter().position(|known| known == name).or_else(|| {
            let index = Some(names.len()).filter(|&count| count < MAX_REGION_NAMES)?;
            self.room.push(&mut names, self.room.copy(name)?).map(|()| index)
        })
    }

    /// The most resident memory while it ran. The system knows only the most since the process began,
    /// so if that was reached earlier, and given back, it is not known.
    pub(crate) fn peak_resident(&self, now: Resident) -> Option<u64> {
        let (earlier, peak) = (self.earlier_resident?, now.peak);
        let was_given_back = earlier.peak > earlier.current + earlier.current / 16;
        (peak > earlier.peak || !was_given_back).then_some(peak)
    }

    /// Forgets the samples and stacks so far, as a report that starts afresh does.
    pub(crate) fn forget_samples(&self) {
        samples::remove_all_of(self.id);
        drop(mem::take(&mut *lock(&self.freed_since_peak)));
        drop(mem::take(&mut *lock(&self.stacks)));
    }
}
