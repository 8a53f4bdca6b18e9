//! `Send`, `Sync` and variance of every public type. These checks run when the file compiles.

use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::MutexGuard;

use regionscope_region::boxed::Box;
use regionscope_region::collections::{
    Buffer, CollectionAllocErr, FixedHasher, HashMap, HashSet, String, Vec, string, vec,
};
use regionscope_region::compact::{CompactChild, Id, Mut, Ref, Slice, Str};
use regionscope_region::{
    AllocErr, AllocOrInitError, ChildRegion, CompactRegion, Interned, Interner, ListBuilder, Named,
    Owned, Region, SharedCompactRegion, SharedRegion, Tree,
};

/// Its inherent constants exist only where their bound holds, and then hide those of [`Otherwise`].
struct Is<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized + Send> Is<T> {
    const SEND: bool = true;
}

impl<T: ?Sized + Sync> Is<T> {
    const SYNC: bool = true;
}

trait Otherwise {
    const SEND: bool = false;
    const SYNC: bool = false;
}

impl<T: ?Sized> Otherwise for Is<T> {}

macro_rules! check {
    (send: $send:literal, sync: $sync:literal; $($type:ty),*) => {$(
        const _: () = assert!(<Is<$type>>::SEND == $send && <Is<$type>>::SYNC == $sync, stringify!($type));
    )*};
}

type OnlySync = MutexGuard<'static, u8>;
type Iter<C> = <C as IntoIterator>::IntoIter;

check!(send: true, sync: true;
    AllocErr, AllocOrInitError<u8>, CollectionAllocErr, FixedHasher, string::FromUtf16Error,
    Box<'_, u8>, Box<'_, str>, SharedRegion, vec::Drain<'_, '_, u8>, string::Drain<'_, '_>
);
check!(send: true, sync: false; Region, Box<'_, Cell<u8>>, AllocOrInitError<Cell<u8>>);
check!(send: false, sync: true; Box<'_, OnlySync>, AllocOrInitError<OnlySync>);
check!(send: false, sync: false;
    &Region, ChildRegion<'_>, Named<'_>, Buffer<'_, u8>, Box<'_, Rc<u8>>,
    Vec<'_, u8>, vec::IntoIter<'_, u8>, vec::Drain<'_, '_, Rc<u8>>,
    vec::Splice<'_, '_, Iter<[u8; 1]>>, vec::DrainFilter<'_, '_, u8, fn(&mut u8) -> bool>,
    String<'_>, string::FromUtf8Error<'_>,
    HashMap<'_, u8, u8>, Iter<HashMap<'_, u8, u8>>, HashSet<'_, u8>, Iter<HashSet<'_, u8>>
);

struct Holding<T>(T);

impl<T> Tree for Holding<T> {
    type Of<'r> = T;
}

check!(send: true, sync: true;
    Ref<'_, u8>, Ref<'_, OnlySync>, Slice<'_, u8>, Str<'_>, Mut<'_, u8>, Id, Interned<Str<'_>>,
    SharedCompactRegion, Owned<Holding<u8>>
);
check!(send: true, sync: false;
    CompactRegion, Mut<'_, Cell<u8>>, Owned<Holding<Cell<u8>>>, Interner<'_, str, SharedRegion>
);
check!(send: false, sync: true; Mut<'_, OnlySync>, Owned<Holding<OnlySync>>, Owned<Holding<u8>, Rc<u8>>);
check!(send: false, sync: false;
    Ref<'_, Cell<u8>>, Slice<'_, Cell<u8>>, CompactChild<'_>, ListBuilder<'_, u8>, Interner<'_, str>
);

/// Each type may stand for itself with shorter lifetimes. The types that must not are in
/// `programs/lifetimes.rs`.
macro_rules! covariant {
    ($l:lifetime: $($type:ty),*) => {$(
        const _: () = {
            type _Of<$l> = $type;
            fn _shorten<'short, 'long: 'short>(long: _Of<'long>) -> _Of<'short> {
                long
            }
        };
    )*};
}

covariant!('l:
    ChildRegion<'l>, Named<'l>, Buffer<'l, &'l u8>, AllocOrInitError<&'l u8>, Box<'l, &'l u8>,
    Vec<'l, &'l u8>, vec::IntoIter<'l, &'l u8>, vec::Drain<'l, 'l, &'l u8>,
    String<'l>, string::Drain<'l, 'static>, string::FromUtf8Error<'l>,
    HashMap<'l, &'l u8, &'l u8>, HashSet<'l, &'l u8>,
    Ref<'l, &'l u8>, Slice<'l, &'l u8>, Str<'l>, Mut<'l, u8>, Interned<Str<'l>>, CompactChild<'l>
);

// IR is full of these, so their sizes are a promise too.
const _: () = assert!(size_of::<Option<Box<'_, u8>>>() == size_of::<usize>());
const _: () = assert!(size_of::<Option<Vec<'_, u8>>>() == 4 * size_of::<usize>());
const _: () = assert!(size_of::<Option<String<'_>>>() == 4 * size_of::<usize>());
const _: () =
    assert!(size_of::<(Option<Ref<'_, u64>>, Option<Slice<'_, u8>>, Option<Str<'_>>)>() == 12);
