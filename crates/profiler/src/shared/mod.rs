//! What the threads of one profile share. Any of them may write here, seldom and under a lock.
//!
//! Each lock here is taken only under a thread's lock, which `fork` and reports wait for. Nothing here
//! calls the program's code, and nothing panics or aborts: when the heap has no room for a detail, it
//! does without, and the report says so. All memory is allocated and freed uncounted.

mod call;
mod details;
mod lead;
mod level;
mod part;
mod replacements;
mod resident;
mod room;
mod rows;
pub(crate) mod samples;
mod sort;
mod stacks;
mod types;
mod unit;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Instant;

use regionscope_report::internal::Map;
use regionscope_tally::lock::InnerLock;

pub(crate) use self::call::{Call, CallState};
pub(crate) use self::details::{CallTotals, Details};
pub(crate) use self::level::{DEVIATIONS, Level, LevelState, Movement, Place, Publisher, STEP};
pub(crate) use self::part::Part;
pub(crate) use self::replacements::LARGE;
pub(crate) use self::resident::ResidentLog;
pub(crate) use self::room::{Room, push_within};
pub(crate) use self::rows::{NodeKind, OUTSIDE, RowId, Rows};
pub(crate) use self::sort::sort_by_key;
pub(crate) use self::stacks::{NO_STACK, StackEntry, StackId, StackTable};
pub(crate) use self::types::{TypeLabel, TypeLevels};
pub(crate) use self::unit::Unit;
use crate::flow::Sums;
use crate::meter::LastLevels;
use crate::options::ProfileOptions;

/// The profiles that have not ended.
pub(crate) static PROFILES: InnerLock<Vec<Arc<Recording>>> = InnerLock::new(Vec::new());

/// Reading the clock panics in a browser, where the standard library has none.
pub(crate) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Each profile has its own, and 0 stands for none.
pub(crate) type ProfileId = u32;

/// Stands for all the regions of one name.
pub(crate) type RegionId = u16;
pub(crate) const ROOT_REGIONS: RegionId = 0;
/// The names past the cap. Each name before it has its index in the list, plus 2.
pub(crate) const OTHER_REGIONS: RegionId = 1;
const MAX_REGION_NAMES: usize = 256;

/// The index of a thread's name in its profile's list. What the first name holds is worked out from
/// the others, so a program with one thread pays nothing for it.
pub(crate) type ThreadNameId = u16;

/// Who asked for some live bytes. It is only numbers, so it may outlive its profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(crate) struct Holder {
    pub(crate) row: RowId,
    pub(crate) thread: ThreadNameId,
    /// The name of the region that they are in, if they are in one.
    pub(crate) region: RegionId,
    /// 0 if no profile recorded the request.
    pub(crate) profile: ProfileId,
    /// The row and the stack mean nothing once the profile has started afresh, and has a later epoch.
    pub(crate) epoch: u32,
    pub(crate) stack: StackId,
}

/// The bits of a ticket below the number of its thread.
pub(crate) const TICKET_BITS: u32 = 40;

/// What a row has allocated, with the rows nested in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub(crate) sums: Sums,
    /// The part that its calls did not see, since other threads were adopted.
    pub(crate) unseen: Sums,
}

/// The shared state of one enabled profile.
pub(crate) struct Recording {
    pub(crate) id: ProfileId,
    pub(crate) options: ProfileOptions,
    /// Whether it records every thread, and not only those that open its scopes.
    pub(crate) is_process: bool,
    pub(crate) counts_heap: bool,
    /// The number of the thread that made it.
    pub(crate) starter: u64,
    /// When it began, if it reads the clock.
    pub(crate) start: Option<Instant>,
    /// How often it has started afresh.
    pub(crate) epoch: AtomicU32,
    pub(crate) room: Room,
    pub(crate) rows: InnerLock<Rows>,
    pub(crate) level: Level,
    pub(crate) lead: lead::Lead,
    pub(crate) stacks: InnerLock<StackTable>,
    pub(crate) region_names: InnerLock<Vec<String>>,
    pub(crate) thread_names: InnerLock<Vec<String>>,
    pub(crate) foreign_levels: InnerLock<LastLevels>,
    /// The calls and units that a context has shared, which no thread may have open.
    pub(crate) calls: WeakList<Call>,
    pub(crate) units: WeakList<Unit>,
    /// A number that tells its reports from those of any other run, and how many there have been.
    pub(crate) run_id: u64,
    pub(crate) reports: AtomicU64,
    pub(crate) types: InnerLock<TypeLevels>,
    /// By the ticket of each call that the last taken report found open, what its row has had so far.
    pub(crate) carried: InnerLock<Map<u64, Work>>,
    #[cfg(feature = "sites")]
    pub(crate) resolver: regionscope_stacks::Resolver,
    /// The most memory that reading symbols has taken so far.
    pub(crate) symbols: AtomicU64,
    /// Only the process's profile has one.
    pub(crate) resident: Option<InnerLock<ResidentLog>>,
}

impl Recording {
    pub(crate) fn new(options: ProfileOptions, is_process: bool, starter: u64) -> Self {
        static LAST_ID: AtomicU32 = AtomicU32::new(0);
        // This allocates, after which it is known whether `Heap` is installed.
        let rows = Rows::new(options.max_rows);
        let id = LAST_ID.fetch_add(1, Relaxed) % ProfileId::MAX + 1;
        // A forked child has its parent's random state. Tools that read JSON keep 53 bits of a number.
        let pid = if cfg!(target_family = "wasm") { 0 } else { std::process::id() };
        let run_id = RandomState::new().hash_one((id, pid)) >> 11;
        Self {
            id,
            is_process,
            starter,
            counts_heap: regionscope_tally::is_heap_counted(),
            start: (HAS_CLOCK && (options.time || options.spans > 0)).then(Instant::now),
            epoch: AtomicU32::new(0),
            room: Room::default(),
            rows: InnerLock::new(rows),
            level: Level::default(),
            lead: lead::Lead::default(),
            stacks: InnerLock::default(),
            region_names: InnerLock::default(),
            thread_names: InnerLock::default(),
            foreign_levels: InnerLock::default(),
            calls: WeakList(InnerLock::default()),
            units: WeakList(InnerLock::default()),
            run_id,
            reports: AtomicU64::new(0),
            types: InnerLock::default(),
            carried: InnerLock::default(),
            #[cfg(feature = "sites")]
            resolver: Default::default(),
            symbols: AtomicU64::new(0),
            resident: is_process.then(ResidentLog::new).flatten().map(InnerLock::new),
            options,
        }
    }

    /// The nanoseconds since it began, or 0 if it does not read the clock.
    #[inline(always)]
    pub(crate) fn now(&self) -> u64 {
        self.start.map_or(0, |start| start.elapsed().as_nanos() as u64)
    }

    /// The id for a name of regions, or `None` if there is no room for another.
    pub(crate) fn region_id(&self, name: &str) -> Option<RegionId> {
        let mut names = self.region_names.lock();
        let index = names.iter().position(|known| known == name).or_else(|| {
            let index = Some(names.len()).filter(|&count| count < MAX_REGION_NAMES)?;
            self.room.push(&mut names, self.room.copy(name)?).map(|()| index)
        });
        index.map(|index| index as RegionId + 2)
    }
}

/// Lets a report find values without keeping them alive.
pub(crate) struct WeakList<T>(InnerLock<Vec<Weak<T>>>);

impl<T> WeakList<T> {
    fn add(&self, value: &Arc<T>, room: &Room) {
        let mut list = self.0.lock();
        if list.len() == list.capacity() {
            list.retain(|value| value.strong_count() > 0);
            // With room for as many again, this sweep takes constant time for each value.
            let count = list.len();
            _ = list.try_reserve(count);
        }
        room.push(&mut list, Arc::downgrade(value));
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
