//! A child's name. A profile may first look long after the child was made, so it is always copied.

#![forbid(unsafe_code)]

use alloc::string::String;
use core::cell::{Cell, RefCell};

use regionscope_tally::uncounted;

/// A name of up to this many bytes needs no heap, and a literal one is copied by a few stores.
const SHORT: usize = 24;

#[derive(Default)]
pub(crate) struct Name {
    len: Cell<usize>,
    short: [Cell<u8>; SHORT],
    long: RefCell<String>,
}

impl Name {
    #[inline(always)]
    pub(super) fn set(&self, name: &str) {
        self.len.set(name.len());
        if name.len() <= SHORT {
            self.short.iter().zip(name.bytes()).for_each(|(cell, byte)| cell.set(byte));
        } else {
            self.set_long(name);
        }
    }

    /// Leaves the name empty if the heap refuses.
    fn set_long(&self, name: &str) {
        let mut long = self.long.borrow_mut();
        long.clear();
        if uncounted(|| long.try_reserve(name.len())).is_ok() {
            long.push_str(name);
        }
    }

    pub(crate) fn with<R>(&self, read: impl FnOnce(&str) -> R) -> R {
        match self.short.each_ref().map(Cell::get).get(..self.len.get()) {
            Some(bytes) => read(str::from_utf8(bytes).expect("copied from a str")),
            None => read(&self.long.borrow()),
        }
    }
}
