//! Results that are kept once they have been worked out.

use std::sync::OnceLock;

use regionscope_tally::Uncounted;

/// A value that follows from its neighbours, and so takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cached<T: Default>(OnceLock<Uncounted<T>>);

impl<T: Default> Cached<T> {
    pub(crate) fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Uncounted::new(make))
    }
}

impl<T: Default> PartialEq for Cached<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Default> Eq for Cached<T> {}
