//! What every kind of statistic has: a name, a description and a switch.
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use regionscope_report::internal;

use crate::{ENABLED, Statistic, StatisticValue};

/// Has a cache line to itself: were the switch beside a contended count, every hit would fetch that
/// line twice, once to read and once to write.
#[derive(Debug)]
#[repr(align(64))]
pub struct Header {
    pub(crate) name: &'static str,
    description: &'static str,
    on: AtomicBool,
}

impl Header {
    pub(crate) const fn new(name: &'static str, description: &'static str) -> Self {
        assert!(
            is_valid(name),
            "a statistic's name is parts joined by `/`, none empty, padded with spaces or holding a comma"
        );
        Self { name, description, on: AtomicBool::new(false) }
    }

    /// Whether the mask picks this statistic.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        ENABLED && self.on.load(Relaxed)
    }

    pub(crate) fn switch(&self, on: bool) {
        self.on.store(on, Relaxed);
    }

    pub(crate) fn with(&self, value: StatisticValue) -> Statistic {
        self.with_note("", value)
    }

    /// This statistic's row, with `note` after its description.
    pub(crate) fn with_note(&self, note: &str, value: StatisticValue) -> Statistic {
        internal::statistic(self.name, &[self.description, note].concat(), value)
    }
}

/// Whether a mask can spell `name` and each group around it.
const fn is_valid(name: &str) -> bool {
    let (mut rest, mut previous) = (name.as_bytes(), b'/');
    loop {
        let byte = if let Some(byte) = rest.first() { *byte } else { b'/' };
        let bad_start = previous == b'/' && (byte == b'/' || byte.is_ascii_whitespace());
        let bad_end = byte == b'/' && previous.is_ascii_whitespace();
        if byte == b',' || bad_start || bad_end {
            return false;
        }
        let [_, tail @ ..] = rest else { return true };
        (rest, previous) = (tail, byte);
    }
}

#[cfg(test)]
mod tests {
    use super::is_valid;

    #[test]
    fn only_names_that_a_mask_can_spell_are_valid() {
        for name in ["a", "a/b", "code bytes/größe"] {
            assert!(is_valid(name), "{name:?}");
        }
        for name in ["", "/", "/a", "a/", "a//b", "a,b", " a", "a ", "a /b", "a/\tb"] {
            assert!(!is_valid(name), "{name:?}");
        }
    }
}
