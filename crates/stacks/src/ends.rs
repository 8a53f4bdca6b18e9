//! Keeps both ends of a stack, however deep it is.
//!
//! The inner end says which line asked, and the outer end for which phase. What lies between in a deep
//! stack is mostly recursion, which would only make the stacks many and the report large.

/// The most addresses that a stack keeps.
pub const MAX_DEPTH: usize = INNER + OUTER;
const INNER: usize = 40;
const OUTER: usize = 24;

/// The walk gives up after this many frames, which bounds its cost.
const LONGEST_WALK: usize = 256;

/// The address that stands for the calls which were left out.
pub(crate) const GAP: usize = usize::MAX;

/// The addresses of a stack, as they come from the innermost.
pub(crate) struct Ends<'a> {
    /// Once it is full, its outer part is a ring.
    buffer: &'a mut [usize; MAX_DEPTH],
    next: usize,
    laps: usize,
}

impl<'a> Ends<'a> {
    const MOST_LAPS: usize = (LONGEST_WALK - INNER) / OUTER;

    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut [usize; MAX_DEPTH]) -> Self {
        Self { buffer, next: 0, laps: 0 }
    }

    /// Adds the next caller, and says whether the walk should go on.
    #[inline(always)]
    pub(crate) fn push(&mut self, address: usize) -> bool {
        if self.next >= MAX_DEPTH {
            (self.next, self.laps) = (INNER, self.laps + 1);
            if self.laps == Self::MOST_LAPS {
                return false;
            }
        }
        self.buffer[self.next] = address;
        self.next += 1;
        true
    }

    #[inline(always)]
    pub(crate) fn finish(self) -> &'a [usize] {
        if self.laps == 0 {
            return &self.buffer[..self.next];
        }
        self.buffer[INNER..].rotate_left(self.next - INNER);
        self.buffer[INNER] = GAP;
        &self.buffer[..if self.laps == Self::MOST_LAPS { INNER + 1 } else { MAX_DEPTH }]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_of_any_depth_keeps_its_ends_in_order() {
        for depth in 0..300 {
            let mut buffer = [0; MAX_DEPTH];
            let mut ends = Ends::new(&mut buffer);
            (0..depth).find(|&address| !ends.push(address));
            let cut = (0..INNER).chain([GAP]);
            let expected: Vec<_> = match depth {
                _ if depth <= MAX_DEPTH => (0..depth).collect(),
                ..=LONGEST_WALK => cut.chain(depth - OUTER + 1..depth).collect(),
                _ => cut.collect(),
            };
            assert_eq!(ends.finish(), expected, "{depth}");
        }
    }
}
