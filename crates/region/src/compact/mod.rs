//! References of 4 bytes, and the regions that hand them out.
//!
//! | in place of | write | made by |
//! |---|---|---|
//! | `&'r T` | [`Ref<'r, T>`] | [`alloc_ref`](CompactRegion::alloc_ref) |
//! | `&'r [T]` | [`Slice<'r, T>`] | [`alloc_slice_ref`](CompactRegion::alloc_slice_ref), [`ListBuilder`](crate::ListBuilder) |
//! | `&'r str` | [`Str<'r>`] | [`alloc_str_ref`](CompactRegion::alloc_str_ref) |
//! | `&'r mut T` | [`Mut<'r, T>`] | [`alloc_mut`](CompactRegion::alloc_mut) |
//!
//! Each is an offset into one range of 16 GiB, which all compact regions of the process share. So a
//! reference needs no region to be read, and may point from one compact region into another.
//!
//! The range takes addresses and no memory, and is reserved when a compact region first allocates.
//! If the process may not have so many addresses, as under `ulimit -v`, it gets half of those that
//! are left. When it is full, a request is refused as it is at a limit. Only 64-bit Unix and Windows
//! have a range: on other targets, and without `std`, each of these types is one plain pointer.

mod methods;
mod reference;
mod region;
mod traits;

pub use self::reference::{Id, Mut, Ref, Referent, Slice, Str};
#[cfg(feature = "std")]
pub use self::region::SharedCompactRegion;
pub use self::region::{CompactChild, CompactRegion};
