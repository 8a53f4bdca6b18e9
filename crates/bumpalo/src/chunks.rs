//! Walking over the parts of an arena that are in use.

use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use core_alloc::vec::IntoIter;
use regionscope_region::patch;

use crate::{Bump, core_alloc};

impl<const MIN_ALIGN: usize> Bump<MIN_ALIGN> {
    /// The used part of each segment. The lengths add up to the bytes that the arena has handed out.
    ///
    /// **The bytes do not lie as bumpalo's do.** Within a chunk the oldest block comes first, and each
    /// is padded to a multiple of 8 with bytes that were never written. Large blocks come last, each
    /// as a chunk of its own.
    pub fn iter_allocated_chunks(&mut self) -> ChunkIter<'_, MIN_ALIGN> {
        // SAFETY: the result borrows the arena exclusively.
        ChunkIter { raw: unsafe { self.iter_allocated_chunks_raw() } }
    }

    /// Like [`iter_allocated_chunks`](Self::iter_allocated_chunks), as starts and lengths.
    ///
    /// # Safety
    ///
    /// The arena must not be used until the walk is over, and no chunk may be read while there is
    /// a mutable reference into it.
    pub unsafe fn iter_allocated_chunks_raw(&self) -> ChunkRawIter<'_, MIN_ALIGN> {
        ChunkRawIter { chunks: patch::used_parts(&self.0).into_iter(), arena: PhantomData }
    }
}

/// Made by [`Bump::iter_allocated_chunks`].
#[derive(Debug)]
pub struct ChunkIter<'a, const MIN_ALIGN: usize = 1> {
    raw: ChunkRawIter<'a, MIN_ALIGN>,
}

impl<'a, const MIN_ALIGN: usize> Iterator for ChunkIter<'a, MIN_ALIGN> {
    type Item = &'a [MaybeUninit<u8>];

    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the bytes are the arena's, which nothing else can use for `'a`, and they are not
        // claimed to be initialised.
        self.raw
            .next()
            .map(|(start, len)| unsafe { core::slice::from_raw_parts(start.cast(), len) })
    }
}

impl<const MIN_ALIGN: usize> FusedIterator for ChunkIter<'_, MIN_ALIGN> {}

/// Made by [`Bump::iter_allocated_chunks_raw`].
#[derive(Debug)]
pub struct ChunkRawIter<'a, const MIN_ALIGN: usize = 1> {
    chunks: IntoIter<NonNull<[u8]>>,
    arena: PhantomData<&'a Bump<MIN_ALIGN>>,
}

impl<const MIN_ALIGN: usize> Iterator for ChunkRawIter<'_, MIN_ALIGN> {
    type Item = (*mut u8, usize);

    fn next(&mut self) -> Option<Self::Item> {
        self.chunks.next().map(|chunk| (chunk.as_ptr().cast(), chunk.len()))
    }
}

impl<const MIN_ALIGN: usize> FusedIterator for ChunkRawIter<'_, MIN_ALIGN> {}
