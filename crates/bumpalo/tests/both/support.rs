//! What several topics need.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

pub(crate) fn panics<T>(work: impl FnOnce() -> T) -> bool {
    panic::catch_unwind(AssertUnwindSafe(work)).is_err()
}

/// The message that `work` panics with.
pub(crate) fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(work)).err().expect("no panic");
    let literal = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
    literal.unwrap_or_else(|| *payload.downcast().expect("no message"))
}

/// The numbers of the [`Token`]s dropped so far.
#[derive(Debug, Default)]
pub(crate) struct Drops(RefCell<Vec<usize>>);

impl Drops {
    pub(crate) fn token(&self, number: usize) -> Token<'_> {
        Token(number, self)
    }

    /// The numbers since the last call, in the order of their drops.
    pub(crate) fn take(&self) -> Vec<usize> {
        self.0.take()
    }
}

#[derive(Debug)]
pub(crate) struct Token<'a>(pub(crate) usize, &'a Drops);

impl Drop for Token<'_> {
    fn drop(&mut self) {
        self.1.0.borrow_mut().push(self.0);
    }
}
