//! A thread's records, one for each profile that it has had to do with.

use super::record::Record;
use crate::shared::{PROFILES, ProfileId};

pub(crate) struct Records {
    /// That of the innermost scope's profile, which the thread records for.
    pub(crate) current: Option<Box<Record>>,
    current_id: ProfileId,
    /// This has room for the current one too.
    #[expect(clippy::vec_box, reason = "each may become the current one")]
    others: Vec<Box<Record>>,
    /// The number of the thread.
    thread: u64,
}

impl Records {
    pub(super) fn new(thread: u64) -> Self {
        Self { current: None, current_id: 0, others: Vec::new(), thread }
    }

    /// The profile that the thread records for, or 0.
    #[inline(always)]
    pub(crate) fn current_id(&self) -> ProfileId {
        self.current_id
    }

    #[inline(always)]
    pub(super) fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// The current one comes first.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.current.iter_mut().chain(&mut self.others).map(|record| &mut **record)
    }

    pub(crate) fn get(&self, profile: ProfileId) -> Option<&Record> {
        self.current
            .iter()
            .chain(&self.others)
            .map(|record| &**record)
            .find(|record| record.id() == profile)
    }

    /// The record for a profile, which is made now if need be. `None` if the profile has ended.
    #[inline(always)]
    pub(crate) fn of(&mut self, profile: ProfileId) -> Option<&mut Record> {
        if self.current_id == profile {
            self.current.as_deref_mut()
        } else {
            self.of_other(profile)
        }
    }

    #[cold]
    fn of_other(&mut self, profile: ProfileId) -> Option<&mut Record> {
        if profile != 0 && self.get(profile).is_none() {
            let recording = PROFILES.lock().iter().find(|it| it.id == profile).cloned()?;
            recording.room.note(self.others.try_reserve(2))?;
            self.others.push(recording.room.boxed(Record::new(recording.clone(), self.thread)?)?);
        }
        self.iter_mut().find(|record| record.id() == profile)
    }

    pub(super) fn make_current(&mut self, profile: ProfileId) {
        self.others.extend(self.current.take());
        let index = self.others.iter().position(|record| record.id() == profile);
        self.current = index.map(|index| self.others.swap_remove(index));
        self.current_id = index.map_or(0, |_| profile);
    }

    /// Drops a record, and leaves none current.
    pub(super) fn remove(&mut self, profile: ProfileId) {
        self.make_current(profile);
        (self.current, self.current_id) = (None, 0);
    }
}
