//! What several topics need.

use std::panic::{self, AssertUnwindSafe};
use std::process::{self, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::{env, thread};

use fastrand::Rng;
use regionscope_region::Region;
use regionscope_region::accounting::Space;
use regionscope_segment::{
    ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, SystemProvider,
};

use crate::spy::Spy;

pub(crate) const KB: usize = 1 << 10;
pub(crate) const MB: usize = 1 << 20;

/// Runs `test` with each of the first `count` seeds, and names the one that fails.
pub(crate) fn for_seeds(count: u64, mut test: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        assert!(!panics(|| test(&mut Rng::with_seed(seed))), "failed with seed {seed}");
    }
}

pub(crate) fn panics<T>(work: impl FnOnce() -> T) -> bool {
    panic::catch_unwind(AssertUnwindSafe(work)).is_err()
}

/// The message that `work` panics with.
pub(crate) fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(work)).err().expect("no panic");
    let literal = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
    literal.unwrap_or_else(|| *payload.downcast().expect("no message"))
}

/// A region, and its provider.
pub(crate) fn spied() -> (Region, Arc<Spy>) {
    let spy = Spy::new(SystemProvider::new(), 0..0);
    (Region::new_in(Arc::clone(&spy)), spy)
}

/// Bytes allocated and segment bytes.
pub(crate) fn figures(region: &Region) -> (usize, usize) {
    (region.bytes_allocated(), region.segment_bytes())
}

/// How the segments of a region's family are used now.
pub(crate) fn space(region: &Region) -> Space {
    region.__family_space()
}

/// Allocates until the current segment of a lone region has `free` bytes left.
pub(crate) fn fill_until(region: &Region, free: usize) {
    region.alloc([0u8; 512]);
    while space(region).free < free {
        region.alloc([0u8; 512]);
    }
    region.alloc_slice_fill_copy(space(region).free - free, 0u8);
    assert_eq!(space(region).free, free);
}

/// The numbers of the [`Token`]s dropped so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Drops(Arc<Mutex<Vec<usize>>>);

impl Drops {
    pub(crate) fn token(&self, number: usize) -> Token {
        Token { number, drops: self.clone() }
    }

    /// The numbers since the last call, in the order of their drops.
    pub(crate) fn take(&self) -> Vec<usize> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// A value whose clone has its number plus 100.
#[derive(Debug)]
pub(crate) struct Token {
    pub(crate) number: usize,
    drops: Drops,
}

impl Token {
    /// The number of a token that panics when it is cloned.
    pub(crate) const BAD_CLONE: usize = 66;
    /// The number of a token that panics when it is dropped.
    pub(crate) const BAD_DROP: usize = 99;
}

impl Clone for Token {
    fn clone(&self) -> Self {
        assert_ne!(self.number, Self::BAD_CLONE);
        self.drops.token(self.number + 100)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.drops.0.lock().unwrap().push(self.number);
        assert_ne!(self.number, Self::BAD_DROP);
    }
}

/// Runs `program` in a new process, as a copy of the calling test, which must call this once.
/// Returns how it ended, and its standard error.
pub(crate) fn in_subprocess(program: impl FnOnce()) -> (ExitStatus, String) {
    if env::var_os("IN_SUBPROCESS").is_some() {
        program();
        eprintln!("ran to the end");
        process::exit(0);
    }
    let mut words = env::var_os("EMULATOR").into_iter().chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    let output = command.env("IN_SUBPROCESS", "1").output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Runs a test where no other has used the pool.
pub(crate) fn alone(test: impl FnOnce()) {
    // WebAssembly has no processes, but runs one test at a time.
    if cfg!(target_family = "wasm") {
        regionscope_segment::PoolProvider.trim();
        return test();
    }
    let (status, errors) = in_subprocess(test);
    assert!(status.success() && errors.contains("ran to the end"), "{errors}");
}

/// A provider that frees what was never released when it is dropped, to keep a leak checker quiet.
#[derive(Default)]
pub(crate) struct Tidy {
    system: SystemProvider,
    lent: std::sync::Mutex<Vec<Segment>>,
}

// SAFETY: each segment is the system provider's, and goes back only on release or drop.
unsafe impl SegmentProvider for Tidy {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        let segment = self.system.acquire(size)?;
        // SAFETY: the copy is used only if the segment is never released.
        self.lent.lock().unwrap().push(unsafe { Segment::new(segment.start(), size) });
        Ok(segment)
    }

    unsafe fn release(&self, segment: Segment) {
        self.lent.lock().unwrap().retain(|lent| lent.start() != segment.start());
        // SAFETY: the caller's promise is passed on.
        unsafe { self.system.release(segment) };
    }

    fn usage(&self) -> ProviderUsage {
        self.system.usage()
    }
}

impl Drop for Tidy {
    fn drop(&mut self) {
        for segment in self.lent.get_mut().unwrap().drain(..) {
            // SAFETY: a segment ends with its provider.
            unsafe { self.system.release(segment) };
        }
    }
}
