//! What a root and its descendants share, and the pointers between them.
//!
//! The state of each child is a [`Node`] on the heap, which lives as long as the family, so pointers
//! between nodes are always valid. The root can move, so the pointer to it is followed only *from a
//! usable child*, which borrows the root and so keeps it where it was when the child was made.

mod name;
mod node;
mod scratch;
mod spare;

use alloc::boxed::Box;
use core::cell::{Cell, OnceCell};
use core::iter;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use allocator_api2::boxed::Box as FallibleBox;
use regionscope_segment::SegmentProvider;
use regionscope_tally::uncounted;

pub(crate) use self::node::{Limit, Node};
pub(crate) use self::scratch::Scratch;
use self::spare::SpareNodes;
use crate::Region;
use crate::error::{AllocErr, Failure, infallible};
use crate::raw::unlikely;

/// The box is our memory, but what the provider owns is the program's, so they are dropped apart.
pub(crate) type OwnProvider = Box<ManuallyDrop<dyn SegmentProvider>>;

/// A region's place among its relatives.
pub(crate) struct Membership {
    /// Owned by the root, which makes it when it first needs one.
    family: Cell<Option<NonNull<Family>>>,
    /// The node that holds this region, or `None` for a root.
    node: Cell<Option<NonNull<Node>>>,
    /// Whether a refused collection panics instead of aborting, as those of a `Bump` do.
    pub(crate) panics_when_refused: Cell<bool>,
}

impl Membership {
    #[inline]
    pub(crate) const fn root() -> Self {
        Self {
            family: Cell::new(None),
            node: Cell::new(None),
            panics_when_refused: Cell::new(false),
        }
    }

    /// The family, if there is one yet.
    #[inline]
    pub(crate) fn family(&self) -> Option<&Family> {
        // SAFETY: the family lives until its root is dropped, and so outlives every member.
        self.family.get().map(|family| unsafe { family.as_ref() })
    }

    /// `None` for a root.
    #[inline]
    pub(crate) fn node(&self) -> Option<&Node> {
        // SAFETY: this membership is a part of that node.
        self.node.get().map(|node| unsafe { node.as_ref() })
    }

    /// Gives a lone root its family, unless the heap refuses.
    #[cold]
    pub(crate) fn start_family(&self, provider: Option<OwnProvider>) -> Option<&Family> {
        assert!(self.family.get().is_none());
        let is_constrained = Cell::new(provider.is_some());
        self.family.set(Some(try_leak(Family { provider, is_constrained, ..Family::default() })?));
        self.family()
    }

    /// Frees the family. A forgotten child's segments and values leak.
    ///
    /// # Safety
    ///
    /// This must be the membership of a root that holds no segment and is never used again.
    #[inline]
    pub(crate) unsafe fn free_family(&self) {
        #[inline(never)]
        unsafe fn free_all(family: NonNull<Family>) {
            // SAFETY: the family and its nodes came from `try_leak`, and no member is usable now.
            unsafe {
                for child in family.as_ref().children() {
                    child.settle_kept_segment();
                    child.close_account();
                }
                let provider = (*family.as_ptr()).provider.take();
                uncounted(|| {
                    let mut next = family.as_ref().newest_node.get();
                    while let Some(node) = next {
                        next = FallibleBox::from_raw(node.as_ptr()).made_before;
                    }
                    drop(FallibleBox::from_raw(family.as_ptr()));
                });
                if let Some(mut provider) = provider {
                    ManuallyDrop::drop(&mut provider);
                    uncounted(|| drop(provider));
                }
            }
        }
        if let Some(family) = self.family.take() {
            // SAFETY: the caller's promise is passed on.
            unsafe { free_all(family) };
        }
    }
}

/// Moves `value` to the heap, unless the heap refuses.
fn try_leak<T>(value: T) -> Option<NonNull<T>> {
    uncounted(move || NonNull::new(FallibleBox::into_raw(FallibleBox::try_new(value).ok()?)))
}

#[derive(Default)]
pub(crate) struct Family {
    /// `None` for the default provider, which is called directly.
    pub(crate) provider: Option<OwnProvider>,
    /// Whether it has a provider of its own, or any member has ever had a limit.
    pub(crate) is_constrained: Cell<bool>,
    pub(crate) root_limit: Limit,
    pub(crate) root_name: OnceCell<Box<str>>,
    /// Where the root was when it last made a child.
    root: Cell<Option<NonNull<Region>>>,
    /// It leads to every child's state, in use or spare. They are freed only with the family.
    newest_node: Cell<Option<NonNull<Node>>>,
    spare: SpareNodes,
    pub(crate) scratch: Scratch,
    /// Whether `catch_limit` is running.
    #[cfg(feature = "std")]
    pub(crate) is_catching: Cell<bool>,
    /// Unwinding itself takes a little heap, so this is freed for it when memory has run out.
    #[cfg(feature = "std")]
    pub(crate) set_aside: Cell<alloc::vec::Vec<u8>>,
}

impl Family {
    /// Every child. It may be spare or forgotten, so it must not be asked for the root.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Region> {
        // SAFETY: nodes live as long as the family.
        let follow = |node: Option<NonNull<Node>>| node.map(|node| unsafe { node.as_ref() });
        iter::successors(follow(self.newest_node.get()), move |node| follow(node.made_before))
            .map(|node| &*node.region)
    }

    fn new_node(&self) -> Option<&Node> {
        let mut pointer = try_leak(Node::default())?;
        // SAFETY: the node is new, and lives as long as the family.
        let node = unsafe {
            pointer.as_mut().made_before = self.newest_node.replace(Some(pointer));
            pointer.as_ref()
        };
        node.region.membership.family.set(Some(NonNull::from(self)));
        node.region.membership.node.set(Some(pointer));
        Some(node)
    }
}

impl Region {
    /// The family, which is made now if this is a lone root.
    #[inline]
    pub(crate) fn try_family<X: Failure>(&self) -> Result<&Family, X> {
        let family = self.membership.family().or_else(|| self.membership.start_family(None));
        family.ok_or_else(|| X::refuse(self, AllocErr::out_of_memory(self, size_of::<Family>())))
    }

    #[inline]
    pub(crate) fn family(&self) -> &Family {
        infallible(self.try_family())
    }

    /// An empty node for a new child of this region.
    #[inline(always)]
    pub(crate) fn open_child(&self, name: &str) -> &Node {
        let family = self.family();
        let node = family.spare.take_recent().unwrap_or_else(|| infallible(self.take_other_node()));
        match self.membership.node() {
            // Even a pointer to the same address is renewed, since a `&mut` to the root has ended its use.
            None => family.root.set(Some(NonNull::from(self))),
            Some(parent) => {
                unlikely();
                node.link_under(parent);
            }
        }
        node.name.set(name);
        node
    }

    #[cold]
    fn take_other_node<X: Failure>(&self) -> Result<&Node, X> {
        let family = self.family();
        let node = family.spare.take_older().or_else(|| family.new_node());
        node.ok_or_else(|| X::refuse(self, AllocErr::out_of_memory(self, size_of::<Node>())))
    }

    /// The root of this usable region's family.
    #[inline]
    pub(crate) fn family_root(&self) -> &Region {
        match self.membership.node().and(self.membership.family()).and_then(|f| f.root.get()) {
            // SAFETY: the root noted its address when it made this child's eldest ancestor, and
            // has been borrowed ever since.
            Some(root) => unsafe { root.as_ref() },
            None => self,
        }
    }

    /// The segment bytes of this region and its descendants.
    pub(crate) fn held(&self) -> usize {
        let Some(family) = self.membership.family() else { return self.segment_bytes() };
        self.limit_in(family).held.get().unwrap_or_else(|| {
            let of_descendants: usize = match self.membership.node() {
                None => family.children().map(Region::segment_bytes).sum(),
                Some(node) => node.descendants().map(|node| node.region.segment_bytes()).sum(),
            };
            self.segment_bytes() + of_descendants
        })
    }
}
