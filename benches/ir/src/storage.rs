//! The ways to store IR. The parser, the graph and their walks are written once, over this trait.
//!
//! Each measurement is a process of its own, so arenas are leaked and everything is `'static`.

use std::hash::BuildHasher;

use bumpalo::Bump;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use regionscope_region::compact::{Ref, Slice, Str};
use regionscope_region::{CompactRegion, Interned, Interner, ListBuilder, Region, collections};
use smallvec::SmallVec;

use crate::tables::{Kept, Tables};

pub trait Storage: Sized + 'static {
    type Ref<T: 'static>: Copy;
    type List<T: 'static>;
    /// A list that is still being collected.
    type Draft<T: 'static>;
    type Name: Copy;

    fn new() -> Self;
    fn alloc<T: Kept<Self>>(&mut self, value: T) -> Self::Ref<T>;
    fn get<T: Kept<Self>>(&self, node: Self::Ref<T>) -> &T;
    fn draft<T: 'static>(&self) -> Self::Draft<T>;
    fn push<T: 'static>(draft: &mut Self::Draft<T>, item: T);
    fn finish<T: Kept<Self>>(&mut self, draft: Self::Draft<T>) -> Self::List<T>;
    /// Stores a list whose length is known.
    fn list<T: Kept<Self>>(&mut self, items: impl ExactSizeIterator<Item = T>) -> Self::List<T>;
    fn items<'a, T: Kept<Self>>(&'a self, list: &'a Self::List<T>) -> &'a [T];
    fn name(&mut self, text: &'static str) -> Self::Name;
    fn text(&self, name: Self::Name) -> &str;
}

fn leak<T: Default>() -> &'static T {
    Box::leak(Box::default())
}

/// References that need no table to be read, made by the arena's method `$alloc`.
macro_rules! references {
    ($reference:ty, $alloc:ident, |$node:ident| $get:expr) => {
        type Ref<T: 'static> = $reference;

        fn alloc<T: Kept<Self>>(&mut self, value: T) -> $reference {
            self.0.$alloc(value)
        }

        fn get<T: Kept<Self>>(&self, $node: $reference) -> &T {
            $get
        }
    };
}

/// Lists that are collected in a `$draft`, which becomes a `$list`.
macro_rules! lists {
    (
        $draft:ty => $list:ty, |$this:ident, $items:ident|
        draft: $new:expr, finish: $finish:expr, list: $exact:expr
    ) => {
        type List<T: 'static> = $list;
        type Draft<T: 'static> = $draft;

        fn draft<T: 'static>(&$this) -> $draft {
            $new
        }

        fn push<T: 'static>(draft: &mut $draft, item: T) {
            draft.push(item);
        }

        #[allow(unused_mut, reason = "only some drafts are drained")]
        fn finish<T: Kept<Self>>(&mut $this, mut $items: $draft) -> $list {
            $finish
        }

        fn list<T: Kept<Self>>(&mut $this, $items: impl ExactSizeIterator<Item = T>) -> $list {
            $exact
        }
    };
}

/// Names of the type `$name`, with how to make one and read it.
macro_rules! names {
    () => {
        names!(&'static str, |self, name| name, name);
    };
    ($type:ty, |$this:ident, $name:ident| $make:expr, $read:expr) => {
        type Name = $type;

        fn name(&mut $this, $name: &'static str) -> $type {
            $make
        }

        fn text(&$this, $name: $type) -> &str {
            $read
        }
    };
}

macro_rules! lists_deref {
    () => {
        fn items<'a, T: Kept<Self>>(&'a self, list: &'a Self::List<T>) -> &'a [T] {
            list
        }
    };
}

/// A tree as most compilers write it: references, the arena's vectors, and slices of the source.
macro_rules! with_vectors {
    ($storage:ident($arena:ty), $vector:ty, |$this:ident| $handle:expr) => {
        pub struct $storage(&'static $arena);

        impl Storage for $storage {
            fn new() -> Self {
                Self(leak())
            }

            references!(&'static T, alloc, |node| node);
            lists!($vector => $vector, |$this, items|
                draft: <$vector>::new_in($handle),
                finish: items,
                list: <$vector>::from_iter_in(items, $handle)
            );
            lists_deref!();
            names!();
        }
    };
}

with_vectors!(Bumpalo(Bump), bumpalo::collections::Vec<'static, T>, |self| self.0);
with_vectors!(Oxc(oxc_allocator::Allocator), oxc_allocator::Vec<'static, T>, |self| &self.0);
with_vectors!(Plain(Region), collections::Vec<'static, T>, |self| self.0);

/// The interner that a compiler writes for itself: a name is an index into a list of source slices.
#[derive(Default)]
pub struct Symbols {
    table: HashTable<u32>,
    texts: Vec<&'static str>,
    hasher: RandomState,
}

impl Symbols {
    fn intern(&mut self, text: &'static str) -> u32 {
        let Self { table, texts, hasher } = self;
        let is_same = |&symbol: &u32| texts[symbol as usize] == text;
        let rehash = |&symbol: &u32| hasher.hash_one(texts[symbol as usize]);
        let entry = table.entry(hasher.hash_one(text), is_same, rehash);
        *entry
            .or_insert_with(|| {
                texts.push(text);
                texts.len() as u32 - 1
            })
            .get()
    }
}

/// bumpalo, tuned by hand: exact slices, and names of 4 bytes.
pub struct Tuned(&'static Bump, Symbols);

impl Storage for Tuned {
    fn new() -> Self {
        Self(leak(), Symbols::default())
    }

    references!(&'static T, alloc, |node| node);
    lists!(SmallVec<[T; 8]> => &'static [T], |self, items|
        draft: SmallVec::new(),
        finish: self.list(items.drain(..)),
        list: self.0.alloc_slice_fill_iter(items)
    );
    lists_deref!();
    names!(u32, |self, name| self.1.intern(name), self.1.texts[name as usize]);
}

/// A region with exact lists.
pub struct Exact(&'static Region);

impl Storage for Exact {
    fn new() -> Self {
        Self(leak())
    }

    references!(&'static T, alloc, |node| node);
    lists!(ListBuilder<'static, T> => &'static [T], |self, items|
        draft: ListBuilder::new_in(self.0),
        finish: items.finish(),
        list: self.0.alloc_slice_fill_iter(items)
    );
    lists_deref!();
    names!();
}

macro_rules! compact {
    () => {
        references!(Ref<'static, T>, alloc_ref, |node| node.to_ref());
        lists!(ListBuilder<'static, T, CompactRegion> => Slice<'static, T>, |self, items|
            draft: ListBuilder::new_in(self.0),
            finish: items.finish(),
            list: self.0.alloc_slice_mut(items).freeze()
        );
        lists_deref!();
    };
}

/// A compact region, with a copy of each name.
pub struct Copied(&'static CompactRegion);

impl Storage for Copied {
    fn new() -> Self {
        Self(leak())
    }

    compact!();
    names!(Str<'static>, |self, name| self.0.alloc_str_ref(name), name.as_str());
}

/// A compact region, with interned names in a second one.
pub struct Compact(&'static CompactRegion, Interner<'static, str, CompactRegion>);

impl Storage for Compact {
    fn new() -> Self {
        Self(leak(), Interner::new_in(leak()))
    }

    compact!();
    names!(Interned<Str<'static>>, |self, name| self.1.intern(name), name.into_inner().as_str());
}

/// A vector for each type. A reference is an index, and a list a range of them.
pub struct Indexed(Tables<Self>, Symbols);

impl Storage for Indexed {
    /// One more than the index, so that an `Option` takes no more room.
    type Ref<T: 'static> = std::num::NonZeroU32;

    fn new() -> Self {
        Self(Tables::default(), Symbols::default())
    }

    fn alloc<T: Kept<Self>>(&mut self, value: T) -> Self::Ref<T> {
        let table = T::table_mut(&mut self.0);
        table.push(value);
        (table.len() as u32).try_into().expect("the table has an item")
    }

    fn get<T: Kept<Self>>(&self, node: Self::Ref<T>) -> &T {
        &T::table(&self.0)[node.get() as usize - 1]
    }

    lists!(SmallVec<[T; 8]> => (u32, u32), |self, items|
        draft: SmallVec::new(),
        finish: self.list(items.drain(..)),
        list: {
            let table = T::table_mut(&mut self.0);
            let start = table.len() as u32;
            table.extend(items);
            (start, table.len() as u32)
        }
    );

    fn items<'a, T: Kept<Self>>(&'a self, &(start, end): &'a (u32, u32)) -> &'a [T] {
        &T::table(&self.0)[start as usize..end as usize]
    }

    names!(u32, |self, name| self.1.intern(name), self.1.texts[name as usize]);
}
