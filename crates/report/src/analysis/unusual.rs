//! The units of a row that cost far more than their size predicts.

use crate::{Row, UnusualUnit};

impl Row {
    /// The units on which this pass took at least ten times what their size predicts, with the
    /// largest [excess](UnusualUnit::excess) first. Units need sizes, and eight others to go by.
    ///
    /// A unit is left out if the scatter among the pass's other units could explain it, or if it
    /// only paid for enlarging a table or a buffer that outlives it.
    pub fn unusual_units(&self) -> Vec<UnusualUnit<'_>> {
        self.figures.growth.unusual()
    }

    /// The unusual units, without those whose excess lies mostly in one nested pass.
    #[doc(hidden)]
    pub fn own_unusual_units(&self) -> Vec<UnusualUnit<'_>> {
        let mut units = self.unusual_units();
        if !units.is_empty() {
            for inner in self.children().iter().flat_map(Row::unusual_units) {
                units.retain(|unit| {
                    unit.name() != inner.name() || unit.excess() / 2 > inner.excess()
                });
            }
        }
        units
    }
}
