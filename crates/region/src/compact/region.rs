//! The regions whose segments lie in the range.

use core::ptr;

#[cfg(feature = "std")]
use regionscope_segment::BudgetProvider;
use regionscope_segment::range;

#[cfg(feature = "std")]
use crate::SharedRegion;
use crate::forward::{delegate, forward};
use crate::{ChildRegion, Region};

/// A region that also hands out [references of 4 bytes](crate::compact). It derefs to [`Region`], so
/// plain references, collections, limits and profiles work in it as in any other.
///
/// ```
/// # use regionscope_region::{CompactRegion, compact::Ref};
/// enum Node<'r> {
///     Const(i32),
///     Add(Ref<'r, Node<'r>>, Ref<'r, Node<'r>>),
/// }
///
/// fn value(node: &Node) -> i32 {
///     match node {
///         Node::Const(value) => *value,
///         Node::Add(left, right) => value(left) + value(right),
///     }
/// }
///
/// let ir = CompactRegion::new();
/// let one = ir.alloc_ref(Node::Const(1));
/// let two = ir.alloc_ref(Node::Add(one, one));
/// assert_eq!((value(&two), ir.bytes_allocated()), (2, 2 * size_of::<Node>()));
/// assert_eq!(size_of::<Option<Ref<Node>>>(), 4);
/// ```
// There is no `DerefMut`, since a swap would bring in a region that lies outside the range.
#[derive(Debug)]
#[repr(transparent)]
pub struct CompactRegion(Region);

impl CompactRegion {
    /// An empty region. It takes no segment until it is used.
    pub fn new() -> Self {
        Self(Region::new_in(range::provider()))
    }

    /// An empty region that reports show by `name`, as from [`Region::with_name`].
    pub fn with_name(name: &str) -> Self {
        Self(Region::with_name_in(name, range::provider()))
    }

    /// # Safety
    ///
    /// The region's segments must come from the range. It has a provider of its own then, and so keeps
    /// none over a reset, which would leave `packed_end` as it was.
    #[inline(always)]
    unsafe fn from_region(region: &Region) -> &Self {
        // SAFETY: the type is transparent.
        unsafe { &*ptr::from_ref(region).cast() }
    }

    delegate! {
        /// Frees everything, as [`Region::reset`] does.
        fn reset(&mut Self);
    }

    /// Makes a child, as [`Region::child`] does, that is compact too.
    #[inline]
    pub fn child(&self, name: &str) -> CompactChild<'_> {
        CompactChild(self.0.child(name))
    }
}

impl Default for CompactRegion {
    fn default() -> Self {
        Self::new()
    }
}

forward!(impl[] Deref for CompactRegion => Region, |self| &self.0);

/// The [`ChildRegion`] of a [`CompactRegion`], which it derefs to.
#[derive(Debug)]
pub struct CompactChild<'parent>(ChildRegion<'parent>);

impl CompactChild<'_> {
    delegate! {
        /// Frees everything in this child, as [`Region::reset`] does.
        fn reset(&mut Self);
    }
}

forward!(
    impl[] Deref for CompactChild<'_> => CompactRegion,
    // SAFETY: a child has its parent's provider.
    |self| unsafe { CompactRegion::from_region(&self.0) }
);

/// A [`SharedRegion`], which it derefs to, whose local regions are compact.
///
/// ```
/// # use regionscope_region::SharedCompactRegion;
/// let names = SharedCompactRegion::new();
/// let name = std::thread::scope(|threads| {
///     threads.spawn(|| names.local().alloc_str_ref("main")).join().unwrap()
/// });
/// assert_eq!(name, "main");
/// ```
#[cfg(feature = "std")]
#[derive(Debug)]
pub struct SharedCompactRegion(SharedRegion);

#[cfg(feature = "std")]
impl SharedCompactRegion {
    /// An empty arena. It takes no segment until it is used.
    pub fn new() -> Self {
        Self(SharedRegion::new_in(range::provider()))
    }

    /// An empty arena with a limit, as from [`SharedRegion::with_allocation_limit`].
    pub fn with_allocation_limit(limit: usize) -> Self {
        Self(SharedRegion::new_in(BudgetProvider::new(range::provider(), limit)))
    }

    /// The calling thread's region. Keep it in a variable for a loop, to look it up only once.
    #[inline]
    pub fn local(&self) -> &CompactRegion {
        // SAFETY: every local region has the arena's provider.
        unsafe { CompactRegion::from_region(self.0.local()) }
    }

    delegate! {
        /// The sum over all threads, as from [`SharedRegion::bytes_allocated`].
        fn bytes_allocated(&mut Self) -> usize;
        /// Frees everything, as [`SharedRegion::reset`] does.
        fn reset(&mut Self);
    }
}

#[cfg(feature = "std")]
impl Default for SharedCompactRegion {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(feature = "std")]
forward!(impl[] Deref for SharedCompactRegion => SharedRegion, |self| &self.0);
