//! A tree and its region in one value.
//!
//! self_cell and yoke both lend the owner through `&self`, so neither could be shared between threads
//! with a region inside. yoke also rules out the cells that link a graph.

use alloc::rc::Rc;
use core::convert::Infallible;
use core::fmt;
use core::mem::MaybeUninit;

use crate::Region;
use crate::error::infallible;

/// Names a type that borrows a region, apart from the lifetime of that borrow. See [`Owned`].
pub trait Tree {
    /// The type, when it borrows its region for `'r`.
    type Of<'r>;
}

/// A tree together with the region `R` that it lives in. It has no lifetime, so it can be returned
/// from a function or kept in a cache.
///
/// It can be sent to another thread, or shared between threads, if the tree can. So one with a
/// region's collections stays on its thread, and so does one with a `Cell` behind a shared reference.
/// To send a linked graph, make its links `OnceLock`s, `Mutex`es or atomics.
///
/// ```
/// # use regionscope_region::{CompactRegion, Owned, Tree, compact::{Slice, Str}};
/// struct Ast<'r> {
///     words: Slice<'r, Str<'r>>,
/// }
///
/// impl Tree for Ast<'_> {
///     type Of<'r> = Ast<'r>;
/// }
///
/// type Module = Owned<Ast<'static>, CompactRegion>;
///
/// fn parse(words: &[&str]) -> Module {
///     Module::new(CompactRegion::new(), |ir| {
///         let words = words.iter().map(|word| ir.alloc_str_ref(word));
///         Ast { words: ir.alloc_slice_mut(words).freeze() }
///     })
/// }
///
/// let module = std::thread::spawn(|| parse(&["let", "x"])).join().unwrap();
/// let ast: &Ast = module.with(|ast| ast);
/// assert_eq!(ast.words, ["let", "x"]);
/// ```
pub struct Owned<T: Tree, R: 'static = Region> {
    /// Always initialised, and not really `'static`: it is only shown to closures that must work for
    /// every lifetime. `MaybeUninit` keeps the compiler from assuming that its references are valid for
    /// the whole of a call that drops the region.
    tree: MaybeUninit<T::Of<'static>>,
    /// No clone outlives a call. Unlike a box, it can be moved while its contents are borrowed.
    region: Rc<R>,
}

// SAFETY: the region moves together with all that borrows it, and each of the two may move.
unsafe impl<T: Tree, R: Send> Send for Owned<T, R> where for<'r> T::Of<'r>: Send {}
// SAFETY: `&self` gives only a shared reference to the tree. It reaches the region only if the tree
// does, and a tree that is `Sync` does that only in ways that threads can share.
unsafe impl<T: Tree, R> Sync for Owned<T, R> where for<'r> T::Of<'r>: Sync {}

impl<T: Tree, R> Owned<T, R> {
    /// Has `build` make a tree in `region`. That may be of any kind, or a tuple of a region and the
    /// source text that the tree borrows too.
    pub fn new(region: R, build: impl for<'r> FnOnce(&'r R) -> T::Of<'r>) -> Self {
        infallible(Self::try_new(region, |region| Ok::<_, Infallible>(build(region))))
    }

    /// Like [`new`](Self::new), for a `build` that can fail. The region is then dropped.
    pub fn try_new<E>(
        region: R,
        build: impl for<'r> FnOnce(&'r R) -> Result<T::Of<'r>, E>,
    ) -> Result<Self, E> {
        let region = Rc::new(region);
        // SAFETY: `build` can keep the borrow only in the tree, which is dropped before the region.
        let tree = build(unsafe { &*Rc::as_ptr(&region) })?;
        Ok(Self { tree: MaybeUninit::new(tree), region })
    }

    /// Lends the tree to `read`, whose result may borrow from it. If the tree is covariant, as one
    /// without cells of references is, `with(|tree| tree)` returns a plain reference to it.
    #[inline]
    pub fn with<'a, O>(&'a self, read: impl for<'r> FnOnce(&'a T::Of<'r>) -> O) -> O {
        // SAFETY: the tree is initialised. `read` knows of its lifetime only that it outlasts `'a`.
        read(unsafe { self.tree.assume_init_ref() })
    }

    /// Lends the tree and its region to `change`, for a pass that adds to the tree.
    #[inline]
    pub fn with_mut<O>(&mut self, change: impl for<'r> FnOnce(&mut T::Of<'r>, &'r R) -> O) -> O {
        // SAFETY: the tree is initialised, and `change` can keep the region's borrow only in the tree.
        unsafe { change(self.tree.assume_init_mut(), &*Rc::as_ptr(&self.region)) }
    }

    /// Drops the tree and returns its region, which can then be reset and used again.
    pub fn into_region(self) -> R {
        let region = Rc::clone(&self.region);
        drop(self);
        Rc::into_inner(region).expect("the other reference was in `self`")
    }
}

impl<T: Tree, R> Drop for Owned<T, R> {
    fn drop(&mut self) {
        // SAFETY: the tree is initialised, and its region is dropped only after this.
        unsafe { self.tree.assume_init_drop() }
    }
}

impl<T: Tree, R> fmt::Debug for Owned<T, R>
where
    for<'r> T::Of<'r>: fmt::Debug,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with(|tree| f.debug_tuple("Owned").field(tree).finish())
    }
}
