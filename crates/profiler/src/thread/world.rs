//! What concerns all threads at once: which profiles there are, and stopping every recorder for a moment.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use regionscope_region::accounting::observe;
use regionscope_tally::lock::{Lock, LockGuard};
use regionscope_tally::{Tally, all_tallies, set_observer};

use super::state::ThreadState;
use super::{Thread, heap, regions, with};
use crate::ENABLED;
use crate::options::ProfileOptions;
use crate::shared::{Movement, OUTSIDE, PROFILES, ProfileId, Publisher, Recording, Room, samples};

/// A thread holds its lock for microseconds. One that has it for this long has been stopped inside the
/// recorder, as by a signal whose handler does not return.
const PATIENCE: Duration = Duration::from_secs(5);

struct World {
    process: Option<Arc<Recording>>,
    threads: u64,
    /// The first thread that has come to the recorder itself, and whether another has come since.
    first: Option<&'static Thread>,
    has_threads: bool,
}

/// It is taken before any thread's lock. Only its holder may have several of those.
static WORLD: Lock<World> =
    Lock::new(World { process: None, threads: 0, first: None, has_threads: false });

static PROCESS: AtomicU32 = AtomicU32::new(0);

/// The process's profile, if one is running. This is all that a scope costs while none is.
#[inline(always)]
pub(crate) fn process_profile() -> Option<ProfileId> {
    Some(if ENABLED { PROCESS.load(Relaxed) } else { 0 }).filter(|&id| id != 0)
}

#[inline(always)]
pub(crate) fn is_process_profiled() -> bool {
    process_profile().is_some()
}

/// Gives a tally its state.
#[cold]
pub(super) fn attach(tally: &'static Tally) -> Option<&'static Thread> {
    WORLD.lock().attach(tally)
}

/// The same for the calling thread's own tally. From the second such thread on, each ties its leases.
#[cold]
pub(super) fn enter(tally: &'static Tally) -> Option<&'static Thread> {
    let mut world = WORLD.lock();
    let thread = world.attach(tally)?;
    let first = *world.first.get_or_insert(thread);
    if first.number != thread.number {
        let untied = (!mem::replace(&mut world.has_threads, true)).then_some(first);
        for mut state in
            untied.iter().chain([&thread]).filter_map(|it| it.state.lock_within(PATIENCE))
        {
            state.accounts.tie_leases();
        }
    }
    Some(thread)
}

impl World {
    fn attach(&mut self, tally: &'static Tally) -> Option<&'static Thread> {
        if tally.attachment::<Thread>().is_none() {
            Room::default().probe(2 * size_of::<Thread>())?;
            set_observer(&heap::OBSERVER);
            self.threads += 1;
            // A forked child's new threads may look like the lessees that it does not have.
            let in_child = |state: &mut ThreadState| state.accounts.close_fast_paths();
            let state = Lock::with_child_hook(ThreadState::new(tally, self.threads), in_child);
            tally.attach(Thread { state, number: self.threads });
            let thread = tally.attachment::<Thread>()?;
            thread.state.register();
            thread.state.lock_registered().as_visitor(|state| match &self.process {
                Some(process) => state.join_process(process),
                // A tally restarts by itself until there is an observer, which no reader could tell.
                None => state.add_heap_change(),
            });
        }
        tally.attachment()
    }
}

/// The state of every thread, none of which can record anything until this is dropped. They still run,
/// and allocate on their short paths.
pub(crate) struct Stopped {
    pub(crate) threads: Vec<LockGuard<'static, ThreadState>>,
    /// Whether some thread is stuck, and so is left out.
    pub(crate) is_partial: bool,
    world: LockGuard<'static, World>,
}

/// The caller must be inside `uncounted`, and hold no thread's lock.
pub(crate) fn stop_all() -> Stopped {
    let mut world = WORLD.lock();
    let mut all = Vec::from_iter(all_tallies());
    all.reverse();
    let all = Vec::from_iter(all.into_iter().filter_map(|tally| world.attach(tally)));
    let threads =
        Vec::from_iter(all.iter().filter_map(|thread| thread.state.lock_within(PATIENCE)));
    Stopped { is_partial: threads.len() < all.len(), threads, world }
}

fn change_profiles(change: impl FnOnce(&mut Vec<Arc<Recording>>)) {
    let mut profiles = PROFILES.lock();
    change(&mut profiles);
    #[expect(unsafe_code, reason = "regions call the profiler in the middle of a request")]
    // SAFETY: the recorder neither unwinds nor uses a region, and each account has a lease to itself.
    unsafe {
        observe(&regions::OBSERVER, profiles.len());
    }
}

/// Makes a profile. A plain one records the calling thread from now on.
pub(crate) fn begin_profile(options: &ProfileOptions, is_process: bool) -> Option<Arc<Recording>> {
    with(|state| {
        let recording = Arc::new(Recording::new(options.clone(), is_process, state.number));
        change_profiles(|profiles| profiles.push(Arc::clone(&recording)));
        if !recording.is_process {
            state.settle();
            state.give_ground_to(recording.id);
            state.accounts.tie_leases();
        }
        recording
    })
}

/// Has a process profile record every thread, with the one that made it as the leader. The caller must be
/// inside `uncounted`.
pub(crate) fn start_process(recording: &Arc<Recording>) {
    let mut stopped = stop_all();
    let mut earlier = 0;
    for state in &mut stopped.threads {
        state.as_visitor(|state| {
            state.settle();
            earlier += state.reader.live();
            state.join_process(recording);
        });
    }
    let mut start = Movement::default();
    start.flow.move_heap(earlier, earlier);
    let mut starter = Publisher { thread: recording.starter, ..Publisher::default() };
    recording.level.publish(&start, &mut starter, (OUTSIDE, ""), recording);
    recording.level.state.lock().earlier = earlier.max(0);
    stopped.world.process = Some(Arc::clone(recording));
    PROCESS.store(recording.id, Relaxed);
}

/// Stops a profile's recording on every thread, and leaves nothing of it there. The caller must be
/// inside `uncounted`. Only the first call has an effect.
pub(crate) fn end_profile(id: ProfileId) {
    let Some(mut world) = WORLD.lock_unless_held() else { return };
    if world.process.take_if(|process| process.id == id).is_some() {
        PROCESS.store(0, Relaxed);
    }
    let mut ended = None;
    change_profiles(|profiles| {
        ended = profiles.iter().position(|it| it.id == id).map(|index| profiles.swap_remove(index));
        if profiles.is_empty() {
            drop(mem::take(profiles));
        }
    });
    if ended.is_some() {
        let threads = all_tallies().filter_map(Tally::attachment::<Thread>);
        for mut state in threads.filter_map(|thread| thread.state.lock_within(PATIENCE)) {
            state.as_visitor(|state| state.forget_profile(id));
        }
        samples::remove_all_of(id);
    }
}
