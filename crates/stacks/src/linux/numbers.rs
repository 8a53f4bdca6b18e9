//! DWARF's numbers of varying length, for the two loops that read millions of them.

#![forbid(unsafe_code)]

/// The bytes that are still to be read. `gimli`'s reader is not inlined, and so takes twice as long.
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(super) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline(always)]
    pub(super) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(length)?;
        Some(taken)
    }

    #[inline(always)]
    pub(super) fn unsigned(&mut self) -> Option<u64> {
        Some(self.bits()?.0)
    }

    #[inline(always)]
    pub(super) fn signed(&mut self) -> Option<i64> {
        let (value, width) = self.bits()?;
        let unused = u64::BITS.saturating_sub(width);
        Some((value << unused).cast_signed() >> unused)
    }

    /// A number and its width. Each byte has seven bits of it, and a top bit that says if more follow.
    #[inline(always)]
    fn bits(&mut self) -> Option<(u64, u32)> {
        let mut byte = self.byte()?;
        let (mut value, mut width) = (u64::from(byte & 0x7f), 7);
        while byte >= 0x80 {
            byte = self.byte()?;
            value |= u64::from(byte & 0x7f).checked_shl(width)?;
            width += 7;
        }
        Some((value, width))
    }
}

#[cfg(test)]
mod tests {
    use super::Cursor;

    #[test]
    fn numbers_are_read_with_their_sign_and_never_past_the_end() {
        let mut cursor = Cursor(&[0xac, 0x02, 0x7f, 0xd4, 0x7d, 0xc0, 0x00, 0x80]);
        assert_eq!(cursor.unsigned(), Some(300));
        assert_eq!([(); 4].map(|()| cursor.signed()), [Some(-1), Some(-300), Some(64), None]);
        assert_eq!(Cursor(&[0xff; 20]).unsigned(), None);
    }
}
