//! The profile of the whole process: its start, and its end.

mod output;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use regionscope_segment::process::{Lock, at_exit};
use regionscope_tally::{all_tallies, uncounted};

use self::output::Output;
use crate::ENABLED;
use crate::options::{ProfileOptions, StartError};
use crate::profile::{self, Profile};
use crate::recording::{Place, Recording};
use crate::snapshot::{self, Occasion};
use crate::thread::{ProfiledThread, locked, set_process_recording};

/// A [`Profile`] that sees every thread, and that the free functions [`pass`](crate::pass) and
/// [`unit`](crate::unit()) find by themselves. It derefs to that profile.
///
/// ```
/// # use regionscope_profiler::{ProcessProfile, ProfileOptions, pass};
/// # use regionscope_region::Region;
/// # use regionscope_tally::Heap;
/// #[global_allocator]
/// static HEAP: Heap = Heap::system();
///
/// # fn main() -> Result<(), regionscope_profiler::StartError> {
/// let profile = ProcessProfile::start(ProfileOptions::new())?;
/// {
///     let _pass = pass("parse");
///     let tokens = std::hint::black_box(vec![0u32; 1000]);
///     Region::new().alloc_slice_copy(&tokens[..500]);
/// }
/// let report = profile.report();
/// let row = report.pass(&["parse"]).unwrap();
/// assert_eq!((row.allocated(), row.regions().allocated()), (6000, 2000));
/// # Ok(())
/// # }
/// ```
///
/// Only one can run at a time. It ends when it is dropped.
#[derive(Debug)]
#[must_use = "the profile ends when this is dropped"]
pub struct ProcessProfile(Profile);

/// The running profile, and where its report goes. This is locked before any thread's lock.
static RUNNING: Lock<Running> = Lock::new(Running { current: None, has_exit_hook: false });

struct Running {
    current: Option<(Arc<Recording>, Output)>,
    has_exit_hook: bool,
}

impl ProcessProfile {
    /// Starts a profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `summary,sites`. It is disabled if the variable is unset.
    ///
    /// It prints its report to standard error when it is dropped, or when the process calls
    /// [`exit`](std::process::exit) on any system but Windows.
    #[track_caller]
    pub fn from_env() -> Result<Self, StartError> {
        Self::begin(ProfileOptions::from_env()?.unwrap_or_else(ProfileOptions::off), true)
    }

    /// Starts a profile with these options. It prints nothing by itself.
    #[track_caller]
    pub fn start(options: ProfileOptions) -> Result<Self, StartError> {
        Self::begin(options, false)
    }

    #[track_caller]
    fn begin(options: ProfileOptions, prints: bool) -> Result<Self, StartError> {
        if !(ENABLED && options.enabled) {
            return Ok(Self(Profile::disabled()));
        }
        // The caller's options are freed before the counting starts, and the copies are never counted.
        let counted = Output::new(&options, prints)?;
        let output = uncounted(|| counted.clone());
        drop(counted);
        let profile = Profile::begin(options, true);
        let is_first = uncounted(|| {
            let (mut running, output) = (RUNNING.lock(), output);
            let recording = profile.recording().filter(|_| running.current.is_none())?;
            if !std::mem::replace(&mut running.has_exit_hook, true) {
                at_exit(finish_at_exit);
            }
            follow_every_thread(recording);
            running.current = Some((Arc::clone(recording), output));
            Some(())
        });
        #[cfg(feature = "tracing")]
        crate::layer::refresh_call_sites();
        let message =
            "a ProcessProfile is already running, and a process can have only one at a time";
        is_first.map(|()| Self(profile)).ok_or_else(|| StartError::new(message))
    }
}

fn follow_every_thread(recording: &Arc<Recording>) {
    let threads = || all_tallies().filter_map(ProfiledThread::of);
    let own = ProfiledThread::current().map(std::ptr::from_ref);
    let join = |(thread, index): (&'static ProfiledThread, u64)| {
        let seed = if Some(std::ptr::from_ref(thread)) == own { 0 } else { index };
        thread.visit(|state| state.join_process(recording, seed))
    };
    let earlier = threads().zip(1..).map(join).sum();
    locked(|| recording.whole.add_earlier(earlier, &Place::new(&recording.outside)));
    set_process_recording(Some(recording));
    // A thread that began meanwhile may have found no profile, and would never look again.
    threads().for_each(|thread| thread.visit(|_| ()));
}

/// Ends the running profile if `is_meant` says so, and prints or saves its report.
fn finish(is_meant: impl FnOnce(&Recording) -> bool) {
    uncounted(|| {
        let mut running = RUNNING.lock();
        let Some((recording, output)) = running.current.take_if(|it| is_meant(&it.0)) else {
            return;
        };
        let snapshot = output.is_wanted().then(|| snapshot::take(&recording, Occasion::Asked));
        set_process_recording(None);
        profile::end(&recording);
        drop(running);
        if let Some(snapshot) = snapshot {
            output.write(&snapshot.with_lines().finish(), recording.options.view());
        }
    });
}

extern "C" fn finish_at_exit() {
    finish(|_| true);
}

impl Deref for ProcessProfile {
    type Target = Profile;

    #[inline]
    fn deref(&self) -> &Profile {
        &self.0
    }
}

impl Drop for ProcessProfile {
    #[inline]
    fn drop(&mut self) {
        if let Some(own) = self.0.recording() {
            finish(|running| running.id == own.id);
            #[cfg(feature = "tracing")]
            crate::layer::refresh_call_sites();
        }
    }
}

/// It displays as its report, in the view of its options. A disabled one displays as nothing.
impl fmt::Display for ProcessProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
