//! What every statistic has, and the list of them all. The list is put together before `main`, not
//! on first use, so a statistic that is never hit is known all the same.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use regionscope_report::internal;

use crate::{ENABLED, Statistic, StatisticValue, Statistics};

/// Has a cache line to itself: were the switch beside a contended count, every hit would fetch that
/// line twice, once to read and once to write.
#[derive(Debug)]
#[repr(align(64))]
pub struct Header {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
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
        Statistic { name: self.name.into(), description: self.description.into(), value }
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

/// Defines a kind of statistic: a [`Header`], the fields that a declaration gives, in parentheses,
/// and the other fields with their first values.
macro_rules! kind {
    ($(#[$doc:meta])* pub struct $name:ident $(<$key:ident: $bound:ident>)? $(($given:ident: $as:ty))?
        { $($field:ident: $type:ty = $first:expr),* $(,)? }) => {
        $(#[$doc])*
        pub struct $name $(<$key: $bound>)? {
            header: crate::registry::Header,
            $($given: $as,)?
            $($field: $type,)*
        }

        impl $(<$key: $bound>)? $name $(<$key>)? {
            #[doc(hidden)]
            pub const fn __new(name: &'static str, about: &'static str, $($given: $as)?) -> Self {
                let header = crate::registry::Header::new(name, about);
                Self { header, $($given,)? $($field: $first),* }
            }
        }

        impl $(<$key: $bound>)? crate::registry::Headed for $name $(<$key>)? {
            #[inline]
            fn header(&self) -> &crate::registry::Header {
                &self.header
            }
        }

        impl $(<$key: $bound>)? std::fmt::Debug for $name $(<$key>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.header).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use kind;

/// The part of a statistic that is alike for all kinds.
pub trait Headed: std::fmt::Debug + Sync {
    /// Its name and switch.
    fn header(&self) -> &Header;
}

/// A statistic of any kind.
pub trait Declared: Headed {
    /// The figures of its own row.
    fn value(&self) -> StatisticValue {
        StatisticValue::Sum
    }

    /// Its rows in a snapshot.
    fn read(&self) -> Vec<Statistic> {
        vec![self.header().with(self.value())]
    }

    /// Called each time before it is switched on.
    fn prepare(&'static self) {}

    /// The names of the rows that it has under its own.
    fn members(&self) -> &'static [&'static str] {
        &[]
    }
}

/// A statistic's entry in the list. Reading the list takes no lock, so a forked child always can.
#[derive(Debug)]
pub struct Registration(pub &'static dyn Declared);

inventory::collect!(Registration);

pub(crate) fn declared() -> impl Iterator<Item = &'static dyn Declared> {
    ENABLED.then_some(inventory::iter::<Registration>).into_iter().flatten().map(|entry| entry.0)
}

/// Reads every statistic that the mask picks, used or not.
///
/// The figures are those of the whole process since it began, and reading does not reset them. So
/// attach one snapshot to one report only. They are exact once the threads
/// that record have been joined; until then a snapshot may hold part of an update.
#[must_use]
pub fn snapshot() -> Statistics {
    let on = declared().filter(|statistic| statistic.header().is_on());
    internal::statistics(on.flat_map(Declared::read))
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
