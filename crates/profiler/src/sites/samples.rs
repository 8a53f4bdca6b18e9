//! Bytes by stack, in bounded memory.

use std::hash::Hash;

use foldhash::fast::FixedState;
use hashbrown::{Equivalent, HashMap};

/// Past this many stacks, further ones count as the empty stack, which reports show as a remainder.
const MAX_STACKS: usize = 20_000;

/// Estimated bytes by `Owner` and stack.
#[derive(Clone, Default)]
pub(crate) struct Samples<Owner> {
    bytes: HashMap<(Owner, Vec<usize>), u64, FixedState>,
    ran_out_of_memory: bool,
}

#[derive(Hash)]
struct Key<'a, Owner>(Owner, &'a [usize]);

impl<Owner: PartialEq> Equivalent<(Owner, Vec<usize>)> for Key<'_, Owner> {
    fn equivalent(&self, key: &(Owner, Vec<usize>)) -> bool {
        self.0 == key.0 && self.1 == key.1
    }
}

impl<Owner: Copy + Eq + Hash> Samples<Owner> {
    pub(super) fn add(&mut self, owner: Owner, stack: &[usize], bytes: u64) {
        if let Some(sum) = self.bytes.get_mut(&Key(owner, stack)) {
            *sum += bytes;
        } else if self.bytes.len() >= MAX_STACKS && !stack.is_empty() {
            self.add(owner, &[], bytes);
        } else {
            let mut copy = Vec::new();
            if copy.try_reserve_exact(stack.len()).is_ok() && self.bytes.try_reserve(1).is_ok() {
                copy.extend_from_slice(stack);
                self.bytes.insert((owner, copy), bytes);
            } else {
                self.ran_out_of_memory = true;
            }
        }
    }

    /// Gives `samples` to `owner`, and returns false if any were ever lost for lack of memory.
    pub(crate) fn absorb(&mut self, owner: Owner, samples: Samples<()>) -> bool {
        samples.iter().for_each(|((), stack, bytes)| self.add(owner, stack, bytes));
        !(self.ran_out_of_memory || samples.ran_out_of_memory)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Owner, &[usize], u64)> {
        self.bytes.iter().map(|((owner, stack), &bytes)| (*owner, stack.as_slice(), bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacks_past_the_cap_keep_their_bytes_in_the_remainder() {
        let mut samples = Samples::default();
        (0..MAX_STACKS + 5).chain([0]).for_each(|address| samples.add((), &[address], 8));
        let bytes = |stack: &[usize]| samples.bytes[&Key((), stack)];
        assert_eq!((samples.bytes.len(), bytes(&[]), bytes(&[0])), (MAX_STACKS + 1, 40, 16));
    }
}
