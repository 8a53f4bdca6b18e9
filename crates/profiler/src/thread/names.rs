//! Which name a thread's bytes are counted under.
//!
//! The name is the system's. The standard library's cannot be asked for inside the allocator, which may
//! be serving the very code that is about to set it.

use super::record::Record;
use crate::flow::{Balance, add_each};
use crate::shared::{OUTSIDE, Room, ThreadNameId};

/// A profile keeps this many names, and counts any further threads as unnamed.
const MOST_NAMES: usize = 256;

/// One thread's part of what the threads of one name have.
#[derive(Clone, Default)]
pub(crate) struct ThreadEntry {
    /// By threads that have ended.
    pub(crate) allocated: i64,
    /// For certain, and by estimate.
    pub(crate) held: Balance<2>,
}

#[derive(Default)]
pub(crate) struct ByThread {
    /// By the id of a name.
    entries: Vec<ThreadEntry>,
    /// How many more samples or segments the running thread may take before its name is read, and how many
    /// it may after that.
    countdown: u64,
    interval: u64,
}

impl ByThread {
    /// Counts one more use of the running thread's name, unless that is due to be read again.
    #[inline(always)]
    pub(super) fn is_name_current(&mut self) -> bool {
        self.countdown.checked_sub(1).map(|left| self.countdown = left).is_some()
    }

    /// Changes what the threads of a name hold, after the peak with this number.
    pub(super) fn hold(&mut self, name: ThreadNameId, peak: u64, bytes: [i64; 2], room: &Room) {
        if let Some(entry) = room.grow_to(&mut self.entries, name.into()) {
            entry.held.add(peak, bytes);
        }
    }

    /// Forgets what a taken report has.
    pub(super) fn restart(&mut self) {
        for entry in &mut self.entries {
            let held = std::mem::take(entry).held.now;
            add_each(&mut entry.held.now, held);
        }
    }
}

impl Record {
    /// A thread may get its name after its first request, so that is read again, ever more seldom.
    pub(super) fn keep_name_current(&mut self) {
        if !self.by_thread.is_name_current() {
            self.read_name();
        }
    }

    #[cold]
    fn read_name(&mut self) {
        let (mut buffer, own) = ([0; 64], &mut self.by_thread);
        (own.countdown, own.interval) = (own.interval, 2 * own.interval + 1);
        let name = without_numbers(system_name(&mut buffer));
        let (names, room) = (&mut *self.recording.thread_names.lock(), &self.recording.room);
        let name =
            if names.len() < MOST_NAMES || names.iter().any(|it| it == name) { name } else { "" };
        let index = names.iter().position(|known| known == name).or_else(|| {
            room.push(names, room.copy(name)?)?;
            Some(names.len() - 1)
        });
        self.holder.thread = index.unwrap_or(0) as ThreadNameId;
    }

    /// The entries by name, with what the running thread has allocated, but for `uncharged` bytes.
    pub(crate) fn thread_entries(
        &self,
        uncharged: i64,
    ) -> impl Iterator<Item = (ThreadNameId, ThreadEntry)> {
        let running =
            ThreadEntry { allocated: self.of_running_thread() + uncharged, ..Default::default() };
        (0..).zip(self.by_thread.entries.iter().cloned()).chain([(self.holder.thread, running)])
    }

    fn of_running_thread(&self) -> i64 {
        let all: i64 = self.entries().map(|entry| entry.own.allocated()).sum();
        all - self.by_thread.entries.iter().map(|entry| entry.allocated).sum::<i64>()
    }

    /// Publishes the calling thread's level, and leaves what it has allocated under its name, as it ends.
    pub(super) fn end_thread(&mut self) {
        self.publish((OUTSIDE, ""));
        self.types.publish(&self.recording);
        if std::mem::take(&mut self.is_starter) {
            self.entries.end_lead();
        }
        let allocated = self.of_running_thread();
        if allocated > 0 {
            self.read_name();
            if let Some(entry) =
                self.recording.room.grow_to(&mut self.by_thread.entries, self.holder.thread.into())
            {
                entry.allocated += allocated;
            }
        }
        (self.by_thread.countdown, self.by_thread.interval, self.units) = (0, 0, 0);
    }
}

/// Puts one `#` in the place of each number, so that the threads of a pool have one name.
fn without_numbers(name: &mut [u8]) -> &str {
    let (mut length, mut is_in_number) = (0, false);
    for index in 0..name.len() {
        let is_digit = name[index].is_ascii_digit();
        name[length] = if is_digit { b'#' } else { name[index] };
        length += usize::from(!(is_digit && is_in_number));
        is_in_number = is_digit;
    }
    // The system may have cut the name in the middle of a character.
    name[..length].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// It is empty on a system that cannot tell.
#[allow(unsafe_code, reason = "it asks the system")]
fn system_name(buffer: &mut [u8; 64]) -> &mut [u8] {
    // SAFETY: the call writes a C string of at most 16 bytes.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    unsafe {
        libc::prctl(libc::PR_GET_NAME, buffer.as_mut_ptr())
    };
    // SAFETY: the call writes a C string of at most the given length.
    #[cfg(any(target_vendor = "apple", target_os = "freebsd"))]
    unsafe {
        libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), buffer.len())
    };
    let length = buffer.iter().position(|&byte| byte == 0).unwrap_or(0);
    &mut buffer[..length]
}
