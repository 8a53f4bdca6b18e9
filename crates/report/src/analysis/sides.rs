//! A thing as each of two reports has it.

/// Something in the old report, and the same in the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    /// In the baseline.
    pub old: T,
    /// In the report that is compared with it.
    pub new: T,
}

impl<T> Sides<T> {
    pub(crate) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides { old: change(self.old), new: change(self.new) }
    }

    pub(crate) fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { old: (self.old, other.old), new: (self.new, other.new) }
    }

    pub(crate) fn as_ref(&self) -> Sides<&T> {
        Sides { old: &self.old, new: &self.new }
    }

    pub(crate) fn side_mut(&mut self, is_new: bool) -> &mut T {
        if is_new { &mut self.new } else { &mut self.old }
    }
}

impl<T> Sides<Option<T>> {
    pub(crate) fn both(self) -> Option<Sides<T>> {
        Some(Sides { old: self.old?, new: self.new? })
    }
}

impl Sides<i128> {
    /// The new amount minus the old.
    pub fn rise(self) -> i128 {
        self.new - self.old
    }
}
