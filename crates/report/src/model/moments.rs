//! Which held bytes a part of a run gives to a merge with its other parts.

/// The two moments for which a report knows its holders. A run has one peak and one end, so in a
/// merge of its parts, only one of them speaks for each moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moments {
    pub(crate) peak: bool,
    pub(crate) end: bool,
}

impl Moments {
    pub(crate) fn others(self) -> Self {
        Self { peak: !self.peak, end: !self.end }
    }

    /// Clears the figure of each moment that is not among these.
    pub(crate) fn apply<T: Default>(self, at_peak: &mut T, at_end: &mut T) {
        for (figure, is_kept) in [(at_peak, self.peak), (at_end, self.end)] {
            if !is_kept {
                *figure = T::default();
            }
        }
    }
}
