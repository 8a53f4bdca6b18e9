//! The arenas that a scope can name.

use std::rc::Rc;
use std::{mem, ptr};

use bumpalo::Bump;
use regionscope_region::compact::CompactChild;
use regionscope_region::{ChildRegion, CompactRegion, Region};

/// An arena that a scope can name.
///
/// A [`Region`] or [`ChildRegion`] stands for its whole family, and is measured exactly. So is a
/// [`Bump`] in a build that patches bumpalo, since it is then a region.
///
/// Any other arena is *foreign*: a bumpalo [`Bump`], or a closure that returns the bytes in use, or
/// those and the bytes reserved. It shows only its level at entry and exit, so its allocated and
/// peak bytes are lower bounds, and reports mark them so. They are shown as region bytes, and with `Heap`
/// installed, the heap memory behind them is not counted again.
///
/// ```
/// # use regionscope_profiler::Profile;
/// # use std::cell::RefCell;
/// let (profile, code) = (Profile::new(), RefCell::new(Vec::<u8>::new()));
/// let meter = || (code.borrow().len(), code.borrow().capacity());
/// profile.scope(&meter, "emit", || code.borrow_mut().extend([0x90; 100]));
/// assert_eq!(profile.report().pass(&["emit"]).unwrap().allocated(), 100);
/// ```
pub trait Meter {
    /// The arena's state now. A type that owns a region returns that region's reading.
    fn reading(&self) -> Reading<'_>;
}

/// What a [`Meter`] shows. A foreign arena's converts from its bytes in use, or from a pair of
/// those and its bytes reserved.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a>(pub(crate) Arena<'a>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Arena<'a> {
    Family(&'a Region),
    Foreign(ForeignLevel),
}

/// What a foreign arena shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ForeignLevel {
    /// Where the arena is, if that is known. Two at different addresses are different arenas.
    address: Option<usize>,
    pub(crate) used: i64,
    pub(crate) reserved: i64,
}

impl ForeignLevel {
    /// A closure can claim any level. No real one is above this, and sums of such cannot overflow.
    const MOST: u64 = 1 << 48;

    fn new(address: Option<usize>, used: usize, reserved: usize) -> Self {
        let [used, reserved] = [used, reserved].map(|bytes| (bytes as u64).min(Self::MOST) as i64);
        Self { address, used, reserved }
    }

    /// Whether both may be levels of one arena.
    pub(crate) fn may_be_of(self, other: Self) -> bool {
        self.address.zip(other.address).is_none_or(|(own, other)| own == other)
    }
}

/// The levels at which scopes left the last few arenas that have an address, oldest first.
#[derive(Default)]
pub(crate) struct LastLevels {
    levels: [Option<ForeignLevel>; 8],
    has_seen_any: bool,
}

impl LastLevels {
    /// The arena's earlier level. An unknown one may be a known one that has moved, so only the
    /// first that a profile sees is taken to have started empty.
    pub(crate) fn take(&mut self, level: ForeignLevel) -> Option<ForeignLevel> {
        let is_first = !mem::replace(&mut self.has_seen_any, true);
        if level.address.is_none() {
            self.levels = Default::default();
            return None;
        }
        let is_same = |seen: &mut ForeignLevel| seen.address == level.address;
        let known = self.levels.iter_mut().find_map(|seen| seen.take_if(is_same));
        known.or(is_first.then_some(ForeignLevel { used: 0, reserved: 0, ..level }))
    }

    pub(crate) fn put(&mut self, level: ForeignLevel) {
        self.take(level);
        let oldest = self.levels.iter().position(Option::is_none).unwrap_or(0);
        self.levels[oldest] = level.address.map(|_| level);
        self.levels[oldest..].rotate_left(1);
    }
}

impl From<usize> for Reading<'_> {
    fn from(used: usize) -> Self {
        Self::from((used, 0))
    }
}

impl From<(usize, usize)> for Reading<'_> {
    fn from((used, reserved): (usize, usize)) -> Self {
        Self(Arena::Foreign(ForeignLevel::new(None, used, reserved)))
    }
}

impl Meter for Region {
    #[inline]
    fn reading(&self) -> Reading<'_> {
        Reading(Arena::Family(self))
    }
}

impl<const MIN_ALIGN: usize> Meter for Bump<MIN_ALIGN> {
    #[inline]
    fn reading(&self) -> Reading<'_> {
        // The patch's `Bump` has an inherent method of this name, which is chosen over the trait's.
        BumpContents::into_reading(self.__regionscope_contents())
    }
}

/// Stands in for the method that only the patch's `Bump` has.
#[allow(dead_code, reason = "the patch uses its own")]
trait EitherBump {
    fn __regionscope_contents(&self) -> ForeignLevel;
}

impl<const MIN_ALIGN: usize> EitherBump for Bump<MIN_ALIGN> {
    /// `Bump::allocated_bytes` is the chunks' capacity, so their used lengths are summed here.
    #[allow(unsafe_code, reason = "bumpalo's safe iterator needs `&mut Bump`")]
    fn __regionscope_contents(&self) -> ForeignLevel {
        // SAFETY: nothing allocates in the arena during the sum, and no chunk's bytes are read.
        let used = unsafe { self.iter_allocated_chunks_raw() }.map(|(_, len)| len).sum();
        let address = Some(ptr::from_ref(self).addr());
        ForeignLevel::new(address, used, self.allocated_bytes_including_metadata())
    }
}

/// What a `Bump` holds. A region of another copy of this library is neither of these.
#[diagnostic::on_unimplemented(
    message = "the `bumpalo` patch and `regionscope` come from different sources",
    note = "give both the same `git` or `path`, or they cannot see each other's regions"
)]
trait BumpContents<'a> {
    fn into_reading(self) -> Reading<'a>;
}

impl<'a> BumpContents<'a> for ForeignLevel {
    fn into_reading(self) -> Reading<'a> {
        Reading(Arena::Foreign(self))
    }
}

impl<'a> BumpContents<'a> for &'a Region {
    #[inline]
    fn into_reading(self) -> Reading<'a> {
        Reading(Arena::Family(self))
    }
}

impl<F: Fn() -> R, R: Into<Reading<'static>>> Meter for F {
    fn reading(&self) -> Reading<'_> {
        self().into()
    }
}

/// A blanket implementation for references would overlap with the one for closures.
macro_rules! by_reference {
    ($([$($generics:tt)*] $arena:ty),*) => {$(
        by_reference!(@one [$($generics)*] &$arena);
        by_reference!(@one [$($generics)*] &mut $arena);
    )*};
    (@one [$($generics:tt)*] $reference:ty) => {
        impl<$($generics)*> Meter for $reference {
            #[inline]
            fn reading(&self) -> Reading<'_> {
                (**self).reading()
            }
        }
    };
}

by_reference!([] Region, [] ChildRegion<'_>, [const MIN_ALIGN: usize] Bump<MIN_ALIGN>);
by_reference!([] CompactRegion, [] CompactChild<'_>);
by_reference!(@one [] ChildRegion<'_>);
by_reference!(@one [] CompactRegion);
by_reference!(@one [] CompactChild<'_>);
by_reference!(@one [] Rc<Region>);
by_reference!(@one [] Box<Region>);
