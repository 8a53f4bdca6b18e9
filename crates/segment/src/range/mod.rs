//! The one range of addresses that every compact region lies in, and offsets into it.
//!
//! Only 64-bit Unix and Windows have a range. Elsewhere an offset is a plain pointer.

#[cfg(reserves)]
mod reserved;

#[cfg(not(reserves))]
pub use self::plain::{Offset, provider};
#[cfg(reserves)]
pub use self::reserved::{Offset, provider};

/// What an [`Offset`] counts in, and so the least size and alignment of what it points to.
pub const GRAIN: usize = 4;

#[cfg(not(reserves))]
#[expect(missing_docs, reason = "`reserved` documents each item")]
mod plain {
    use core::ptr::NonNull;

    pub use crate::default_provider as provider;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Offset(NonNull<u8>);

    // SAFETY: an offset gives no access to what it points to.
    unsafe impl Send for Offset {}
    // SAFETY: as for `Send`.
    unsafe impl Sync for Offset {}

    impl Offset {
        pub const NOWHERE: Self = Self(NonNull::dangling());

        #[inline(always)]
        pub unsafe fn of(pointer: NonNull<u8>) -> Self {
            Self(pointer)
        }

        #[inline(always)]
        pub unsafe fn pointer(self) -> NonNull<u8> {
            self.0
        }
    }
}
