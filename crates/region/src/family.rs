//! What a root and its descendants share, and the pointers between them.
//!
//! A root can move, and a child can be forgotten, so one rule governs these pointers: they are
//! followed only *from a usable region*. A usable child borrows all its ancestors, which are
//! therefore alive and where they were when it was made.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::cell::{Cell, OnceCell, RefCell};
use core::iter;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use regionscope_memory::SegmentProvider;
use regionscope_tally::uncounted;

use crate::Region;
use crate::ledger::Ledger;

/// A root's place in its family. Children have the slots after it.
pub(crate) const ROOT: usize = 0;

/// A region's place among its relatives.
pub(crate) struct Membership {
    /// Owned by the root, which makes it when it first needs one.
    family: Cell<Option<NonNull<Family>>>,
    parent: Cell<Option<NonNull<Region>>>,
    pub(crate) slot: usize,
    /// The segment bytes of this region and its descendants.
    pub(crate) held: Cell<usize>,
    /// The limit on `held`.
    pub(crate) allowed: Cell<Option<usize>>,
    /// Whether this is a child that no ledger is polling.
    pub(crate) is_parked: Cell<bool>,
    /// Whether a refused collection panics instead of aborting, as those of a `Bump` do.
    pub(crate) panics_when_refused: Cell<bool>,
}

impl Membership {
    #[inline]
    pub(crate) const fn root() -> Self {
        Self::new(None, ROOT)
    }

    #[inline]
    const fn new(family: Option<NonNull<Family>>, slot: usize) -> Self {
        let (parent, held, allowed) = (Cell::new(None), Cell::new(0), Cell::new(None));
        Self {
            family: Cell::new(family),
            parent,
            slot,
            held,
            allowed,
            is_parked: Cell::new(slot != ROOT),
            panics_when_refused: Cell::new(false),
        }
    }

    /// The family, if there is one yet.
    #[inline]
    pub(crate) fn family(&self) -> Option<&Family> {
        // SAFETY: the family lives until its root is dropped, and so outlives every member.
        self.family.get().map(|family| unsafe { family.as_ref() })
    }

    /// Gives a lone root its family.
    #[cold]
    pub(crate) fn set_family(&self, family: Family) -> &Family {
        assert!(self.family.get().is_none());
        self.family.set(Some(NonNull::from(Box::leak(uncounted(|| Box::new(family))))));
        self.family().expect("just set")
    }

    /// Frees the family.
    ///
    /// # Safety
    ///
    /// This must be the membership of a root that holds no segment and is never used again.
    #[inline]
    pub(crate) unsafe fn free_family(&self) {
        if let Some(family) = self.family.take() {
            // SAFETY: `set_family` leaked this box, and no member is usable any more.
            let family = unsafe { Box::from_raw(family.as_ptr()) };
            uncounted(|| drop(family));
        }
    }
}

pub(crate) struct Family {
    /// `None` for the default provider, which is called directly.
    pub(crate) provider: Option<Box<dyn SegmentProvider>>,
    /// Whether it has a provider of its own, or any member has ever had a limit.
    pub(crate) is_constrained: Cell<bool>,
    /// Where the root was when it last made a child.
    root: Cell<Option<NonNull<Region>>>,
    /// Every child's state, in use or spare, by slot. They are freed only with the family.
    nodes: RefCell<Vec<NonNull<Node>>>,
    /// The first of the nodes that no child is using.
    spare: Cell<Option<NonNull<Node>>>,
    /// Whether a `catch_limit` is running.
    #[cfg(feature = "std")]
    pub(crate) catching: Cell<bool>,
    /// It is made when a profile first looks, so a family that nobody watches records nothing.
    pub(crate) ledger: OnceCell<RefCell<Ledger>>,
}

/// The state of a child, at an address that stays valid if the child is moved or forgotten.
pub(crate) struct Node {
    pub(crate) region: ManuallyDrop<Region>,
    pub(crate) name: RefCell<String>,
    next_spare: Cell<Option<NonNull<Node>>>,
}

impl Family {
    pub(crate) fn new(provider: Option<Box<dyn SegmentProvider>>) -> Self {
        Self {
            is_constrained: Cell::new(provider.is_some()),
            provider,
            root: Cell::new(None),
            nodes: RefCell::default(),
            spare: Cell::new(None),
            #[cfg(feature = "std")]
            catching: Cell::new(false),
            ledger: OnceCell::new(),
        }
    }

    /// Every child, with those that are spare or forgotten.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Region> {
        (1..self.slots()).map(|slot| &*self.node(slot).region)
    }

    /// How many slots there are, the root's included.
    fn slots(&self) -> usize {
        self.nodes.borrow().len() + 1
    }

    /// The child in `slot`. It may be spare or forgotten, so its lineage must not be walked.
    #[inline]
    pub(crate) fn node(&self, slot: usize) -> &Node {
        // SAFETY: nodes live as long as the family.
        unsafe { self.nodes.borrow()[slot - 1].as_ref() }
    }

    #[cold]
    fn new_node(&self) -> NonNull<Node> {
        let membership = Membership::new(Some(NonNull::from(self)), self.slots());
        let region = ManuallyDrop::new(Region::with_membership(membership));
        let node = Node { region, name: RefCell::default(), next_spare: Cell::new(None) };
        uncounted(|| {
            let node = NonNull::from(Box::leak(Box::new(node)));
            self.nodes.borrow_mut().push(node);
            node
        })
    }
}

impl Drop for Family {
    /// A forgotten child's segments and values leak.
    fn drop(&mut self) {
        for node in self.nodes.get_mut().drain(..) {
            // SAFETY: `new_node` leaked this box, and no child is usable any more.
            drop(unsafe { Box::from_raw(node.as_ptr()) });
        }
    }
}

impl Node {
    /// Leaves this node, whose region is empty, to the family's next child.
    #[inline]
    pub(crate) fn make_spare(&self) {
        if let Some(family) = self.region.membership.family() {
            self.next_spare.set(family.spare.replace(Some(NonNull::from(self))));
        }
    }
}

impl Region {
    /// The family, which is made now if this is a lone root.
    #[inline]
    pub(crate) fn family(&self) -> &Family {
        self.membership.family().unwrap_or_else(|| self.membership.set_family(Family::new(None)))
    }

    /// An empty node for a new child of this region.
    #[inline(always)]
    pub(crate) fn new_child_node(&self) -> &Node {
        let (family, this) = (self.family(), Some(NonNull::from(self)));
        if self.membership.slot == ROOT {
            family.root.set(this);
        }
        let node = family.spare.get().unwrap_or_else(|| family.new_node());
        // SAFETY: nodes live as long as the family.
        let node = unsafe { node.as_ref() };
        family.spare.set(node.next_spare.get());
        let membership = &node.region.membership;
        membership.parent.set(this);
        membership.held.set(0);
        membership.allowed.set(None);
        node
    }

    /// The membership of this usable region and of each ancestor, nearest first.
    #[inline]
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Membership> {
        iter::successors(Some(&self.membership), |membership| {
            // SAFETY: a usable child borrows its parent, and so on up.
            membership.parent.get().map(|parent| unsafe { &parent.as_ref().membership })
        })
    }

    /// The root of this usable region's family.
    #[inline]
    pub(crate) fn family_root(&self) -> &Region {
        match self.membership.family().and_then(|family| family.root.get()) {
            // SAFETY: the root noted its address when it made this child's eldest ancestor, and
            // has been borrowed ever since.
            Some(root) if self.membership.slot != ROOT => unsafe { root.as_ref() },
            _ => self,
        }
    }
}
