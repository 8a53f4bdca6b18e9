//! A child's name. A profile may first look long after the child was made, so it is always copied.

use alloc::string::String;
use core::cell::{Cell, RefCell};

use regionscope_tally::uncounted;

/// A name of up to this many bytes needs no heap, and a literal one is copied by a store or two.
const SHORT: usize = 31;

#[derive(Default)]
pub(crate) struct ChildName {
    /// The name's length and then its bytes, or a length over [`SHORT`] if it is in `long`.
    words: [Cell<[u8; 8]>; 4],
    long: RefCell<String>,
}

impl ChildName {
    #[inline(always)]
    pub(super) fn set(&self, name: &str) {
        if name.len() > SHORT {
            return self.set_long(name);
        }
        let mut bytes = [0; 1 + SHORT];
        bytes[0] = name.len() as u8;
        bytes[1..=name.len()].copy_from_slice(name.as_bytes());
        let used = bytes.as_chunks().0.iter().take(name.len() / 8 + 1);
        self.words.iter().zip(used).for_each(|(cell, word)| cell.set(*word));
    }

    /// Leaves the name empty if the heap refuses.
    fn set_long(&self, name: &str) {
        self.words[0].set([u8::MAX; 8]);
        let mut long = self.long.borrow_mut();
        long.clear();
        if uncounted(|| long.try_reserve(name.len())).is_ok() {
            long.push_str(name);
        }
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(&str) -> R) -> R {
        let words = self.words.each_ref().map(Cell::get);
        let (&len, bytes) = words.as_flattened().split_first().expect("there are four words");
        match bytes.get(..len.into()) {
            // SAFETY: `set` copied exactly these bytes from a `str`.
            Some(bytes) => read(unsafe { str::from_utf8_unchecked(bytes) }),
            None => read(&self.long.borrow()),
        }
    }
}
