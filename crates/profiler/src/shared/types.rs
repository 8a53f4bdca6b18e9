//! The live bytes of each type in all regions, whichever threads fill and drop those.

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::room::Room;
use crate::flow::raise;

/// What the census counts bytes under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TypeLabel {
    /// Bytes with no label, or from before the census began.
    Other,
    /// Alignment and rounding.
    Padding,
    /// A type's name or a user's label.
    Named(&'static str),
}

/// The live bytes of each type, and the most that there have been.
#[derive(Clone, Default)]
pub(crate) struct TypeLevels(pub(crate) HashMap<TypeLabel, [i64; 2], FixedState>);

impl TypeLevels {
    /// Adds a stretch in which a type's bytes rose by `rise`, and ended `change` from where they were.
    pub(crate) fn extend(&mut self, label: TypeLabel, [change, rise]: [i64; 2], room: &Room) {
        if room.note(self.0.try_reserve(1)).is_some() {
            let [live, most] = self.0.entry(label).or_default();
            raise(most, *live + rise);
            *live += change;
        }
    }

    /// Seeks the most of each type from its present bytes.
    pub(crate) fn restart(&mut self) {
        self.0.values_mut().for_each(|[live, most]| *most = 0.max(*live));
    }
}
