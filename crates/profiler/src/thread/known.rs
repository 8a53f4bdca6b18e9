//! The ids that a thread has found for names, so that it seldom asks the shared tables.

use crate::shared::Room;

const PLACES: usize = 256;

/// A name is in one of this many places, from its own on.
const WAYS: usize = 4;

/// The most bytes of a name that its key has whole.
const SHORT: usize = 16;

/// A name's length and its two ends, which may overlap, with the row in which it was used.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key {
    first: u64,
    last: u64,
    /// The length is in the upper half. All bits are inverted, so that no key is the default.
    around_and_length: u64,
}

impl Key {
    #[inline(always)]
    fn new(around: u32, name: &[u8]) -> Self {
        let length = name.len();
        let eight = |at: usize| name[at..].first_chunk().map_or(0, |&it| u64::from_ne_bytes(it));
        let four = |at: usize| name[at..].first_chunk().map_or(0, |&it| u32::from_ne_bytes(it));
        let (first, last) = match length {
            8.. => (eight(0), eight(length - 8)),
            4.. => (four(0).into(), four(length - 4).into()),
            1.. => {
                (name[0].into(), u16::from_ne_bytes([name[length / 2], name[length - 1]]).into())
            }
            0 => (0, 0),
        };
        Self { first, last, around_and_length: !((length as u64) << 32 | u64::from(around)) }
    }

    #[inline(always)]
    fn place(self) -> usize {
        let mixed = self.first.wrapping_add(self.last.rotate_left(21)) ^ self.around_and_length;
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACES.ilog2())) as usize
    }
}

#[derive(Default)]
struct Known {
    key: Key,
    id: u32,
    /// Only a name that is not short is kept.
    name: String,
}

impl Known {
    #[inline(always)]
    fn is(&self, key: Key, name: &str) -> bool {
        self.key == key && (name.len() <= SHORT || self.has_words_of(name.as_bytes()))
    }

    /// Calling `memcmp` would make each caller save its registers, even for a short name.
    #[inline(always)]
    fn has_words_of(&self, name: &[u8]) -> bool {
        let mut words = name.as_chunks::<8>().0.iter().zip(self.name.as_bytes().as_chunks::<8>().0);
        words.all(|(one, other)| one == other)
    }
}

pub(super) struct KnownNames {
    places: Box<[Known; PLACES + WAYS]>,
    /// Picks the place to give up when all of a name's are taken.
    turn: usize,
}

impl KnownNames {
    pub(super) fn new(room: &Room) -> Option<Self> {
        Some(Self { places: room.array(Known::default)?, turn: 0 })
    }

    #[inline(always)]
    pub(super) fn get(&self, around: u32, name: &str) -> Option<u32> {
        let key = Key::new(around, name.as_bytes());
        // The optimiser does not always inline `find`.
        for known in &self.places[key.place()..][..WAYS] {
            if known.is(key, name) {
                return Some(known.id);
            }
        }
        None
    }

    pub(super) fn insert(&mut self, around: u32, name: &str, id: u32, room: &Room) {
        let key = Key::new(around, name.as_bytes());
        let places = &mut self.places[key.place()..][..WAYS];
        self.turn = (self.turn + 1) % WAYS;
        let known =
            &mut places[places.iter().position(|it| it.key == Key::default()).unwrap_or(self.turn)];
        let is_copied = name.len() <= SHORT || room.copy_into(name, &mut known.name).is_some();
        (known.key, known.id) = (if is_copied { key } else { Key::default() }, id);
    }

    pub(super) fn clear(&mut self) {
        self.places.iter_mut().for_each(|known| known.key = Key::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_any_one_byte_or_in_length_are_told_apart() {
        let room = Room::default();
        for length in 0..40 {
            let (mut names, name) = (KnownNames::new(&room).unwrap(), "a".repeat(length));
            names.insert(0, &name, 7, &room);
            assert_eq!([0, 1].map(|around| names.get(around, &name)), [Some(7), None]);
            assert_eq!(names.get(0, &format!("{name}a")), None);
            for place in 0..length {
                assert_eq!(
                    names.get(0, &format!("{}b{}", &name[..place], &name[place + 1..])),
                    None
                );
            }
        }
    }
}
