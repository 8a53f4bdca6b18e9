//! Collections whose buffers live in a region.
//!
//! Each drops its elements as usual. A buffer grows in place while it is the region's last block.
//! Otherwise the old one is left behind until the region is freed, so reserve room where you can.
//!
//! When a collection is refused memory it unwinds to
//! [`catch_limit`](crate::Region::catch_limit). Outside that it aborts, as Rust's own do.
//!
//! ```
//! # use regionscope_region::{Region, collections::{CollectIn, HashMap, Vec}};
//! let region = Region::new();
//! let blocks: Vec<_> = (0..3).map(|n| regionscope_region::format!(in &region, "bb{n}")).collect_in(&region);
//! let mut index = HashMap::new_in(&region);
//! index.extend(blocks.iter().map(|name| name.as_str()).zip(0..));
//! assert_eq!(index["bb2"], 2);
//! ```

mod collect;
mod error;
mod hash;
#[cfg(feature = "serde")]
mod serde;
#[doc(hidden)]
pub mod storage;
pub mod string;
pub mod vec;

pub use collect::{CollectIn, FromIteratorIn};
pub use error::CollectionAllocErr;
pub use hash::{FixedHasher, HashMap, HashSet};
pub use string::String;
pub use vec::Vec;

#[cfg(feature = "serde")]
pub use self::serde::{DeserializeIn, Seed};
pub use crate::allocator::Buffer;
