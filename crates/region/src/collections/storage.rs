//! The buffer inside a vector or a string, and the ways of adding to it.
//!
//! It is allocator-api2's vector, but it grows only through this module. An outgrown buffer stays in
//! the region, and most vectors in a syntax tree hold one or two items. So the first buffer is no
//! larger than the first request needs, where allocator-api2 would make room for four.

use core::alloc::Layout;
use core::hint;
use core::mem::{self, ManuallyDrop};
use core::ops::{Bound::Unbounded, Range, RangeBounds};
use core::ptr::{self, NonNull};

use allocator_api2::alloc::{AllocError, Allocator, handle_alloc_error};
use allocator_api2::vec::Vec as Inner;
use scopeguard::{ScopeGuard, guard};

use super::CollectionAllocErr;
use crate::Region;
use crate::allocator::Buffer;
use crate::error::{AllocErr, Failure};
use crate::patch::without_panic;
use crate::raw::{HUGE, WORD, label_of, unlikely};

/// The census counts its blocks under the name of `C`.
pub type Storage<'r, T, C> = Inner<T, Buffer<'r, C>>;

/// What a collection's constructors borrow: a region, or the `Bump` of the patch.
pub trait Arena {
    /// Whether freezing a vector or a string gives up its spare capacity.
    const SHRINKS_TO_FREEZE: bool;

    /// The region that holds the blocks.
    fn region(&self) -> &Region;

    /// The reverse of [`region`](Self::region).
    fn of(region: &Region) -> &Self;
}

impl Arena for Region {
    const SHRINKS_TO_FREEZE: bool = true;

    #[inline(always)]
    fn region(&self) -> &Region {
        self
    }

    #[inline(always)]
    fn of(region: &Region) -> &Self {
        region
    }
}

/// The allocator for a new buffer.
#[inline(always)]
pub fn allocator<C: ?Sized>(arena: &impl Arena) -> Buffer<'_, C> {
    Buffer::new(arena.region())
}

/// The arena that holds a buffer.
#[inline(always)]
pub fn arena_of<'r, A: Arena, T, C>(vec: &Storage<'r, T, C>) -> &'r A {
    A::of(vec.allocator().region)
}

/// Hands a buffer from one type of collection to another.
#[inline]
pub fn rename<'r, T, Old, New>(vec: Storage<'r, T, Old>) -> Storage<'r, T, New> {
    let mut old = ManuallyDrop::new(vec);
    let allocator = Buffer::new(old.allocator().region);
    // SAFETY: the old vector is not dropped, and both allocators are the same region.
    unsafe { Inner::from_raw_parts_in(old.as_mut_ptr(), old.len(), old.capacity(), allocator) }
}

/// Leaves the elements in the arena, never to be dropped.
#[inline]
pub fn freeze<'r, A: Arena, T, C: ?Sized>(mut vec: Storage<'r, T, C>) -> &'r mut [T] {
    if A::SHRINKS_TO_FREEZE {
        vec.shrink_to_fit();
    }
    let mut vec = ManuallyDrop::new(vec);
    // SAFETY: the elements are initialised and last for `'r`, and the vector is not used again.
    unsafe { core::slice::from_raw_parts_mut(vec.as_mut_ptr(), vec.len()) }
}

/// `range` as indices into `items`, or a panic. It is asked for its bounds only once, since it might
/// not answer the same twice; allocator-api2 would ask again, and trust the answer.
#[inline]
pub fn in_bounds<T>(items: &[T], range: impl RangeBounds<usize>) -> Range<usize> {
    let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
    let head = &items[(Unbounded, end)];
    head.len() - head[(start, Unbounded)].len()..head.len()
}

/// The elements that fill the smallest block.
const fn least_capacity<T>() -> usize {
    match size_of::<T>() {
        size @ 1..WORD => WORD / size,
        _ => 1,
    }
}

/// The spare room to ask for, so that `more` elements fit and the capacity at least doubles.
#[inline(always)]
fn ample_room<T>(vec: &Inner<T, impl Allocator>, more: usize) -> usize {
    more.max(vec.capacity().saturating_mul(2).max(least_capacity::<T>()) - vec.len())
}

/// Makes room for at least `more` elements.
#[inline(always)]
pub fn reserve<T>(vec: &mut Inner<T, impl Allocator + Clone>, more: usize) {
    #[cold]
    #[inline(never)]
    fn grow<T>(vec: &mut Inner<T, impl Allocator>, more: usize) {
        vec.reserve_exact(ample_room(vec, more));
    }

    #[inline(never)]
    fn start<T>(vec: &mut Inner<T, impl Allocator + Clone>, more: usize) {
        let first =
            Inner::with_capacity_in(more.max(least_capacity::<T>()), vec.allocator().clone());
        // It has no buffer to free.
        mem::forget(mem::replace(vec, first));
    }

    if more > vec.capacity() - vec.len() {
        unlikely();
        if vec.capacity() == 0 { start(vec, more) } else { grow(vec, more) }
    }
}

/// Like [`reserve`], but reports a refusal as a region's own methods do.
#[inline]
pub(crate) fn reserve_or_refuse<T, C: ?Sized, X: Failure>(
    vec: &mut Storage<'_, T, C>,
    more: usize,
) -> Result<(), X> {
    let (region, len) = (vec.allocator().region, vec.len());
    if more <= vec.capacity() - len {
        return Ok(());
    }
    let capacity = len.checked_add(ample_room(vec, more));
    let capacity = capacity.ok_or_else(|| X::refuse(region, AllocErr::too_large(region, !0)))?;
    let (old, new) = (region.array::<T, X>(vec.capacity())?, region.array::<T, X>(capacity)?);
    // SAFETY: the buffer is a block of the region with the old layout, and is replaced at once.
    unsafe {
        let start = NonNull::new_unchecked(vec.as_mut_ptr()).cast();
        let start = region.grow(start, old, new, label_of::<C>())?.cast().as_ptr();
        ptr::write(vec, Inner::from_raw_parts_in(start, len, capacity, Buffer::new(region)));
    }
    Ok(())
}

/// Makes room for `more` elements, and no spare if `is_exact`. A refusal is an error, unless it
/// unwinds to `catch_limit`.
#[inline]
pub fn try_reserve<T, C>(
    vec: &mut Storage<'_, T, C>,
    more: usize,
    is_exact: bool,
) -> Result<(), CollectionAllocErr> {
    if more <= vec.capacity() - vec.len() {
        return Ok(());
    }
    let room = if is_exact { more } else { ample_room(vec, more) };
    without_panic(vec.allocator().region, || vec.try_reserve_exact(room))
        .map_err(CollectionAllocErr::new)
}

/// The capacity that follows that of a full vector. It wraps only for elements of size zero.
#[inline(always)]
fn doubled<T>(len: usize) -> usize {
    if len < least_capacity::<T>() { least_capacity::<T>() } else { len.wrapping_mul(2) }
}

/// Appends an element. A first buffer and growth in place take a few instructions each, and are done
/// here. Any other growth is out of line, where allocator-api2 would put it in the caller's loop.
#[inline(always)]
pub fn push<T, C>(vec: &mut Storage<'_, T, C>, element: T) {
    let (len, buffer) = (vec.len(), vec.allocator().clone());
    // SAFETY: a full vector's elements fill its block, and the grown buffer replaces that at once.
    // Either way there is then room at `len`.
    unsafe {
        if len == vec.capacity() {
            unlikely();
            let (region, start) = (buffer.region, NonNull::new_unchecked(vec.as_mut_ptr()).cast());
            let capacity = doubled::<T>(len);
            let quickly = match len {
                0 => region.reserve_quickly(Layout::array::<T>(doubled::<T>(0)).unwrap_unchecked()),
                _ => {
                    // The optimiser would otherwise keep multiples of `len` up to date in the caller's loop.
                    let (len, size) = (hint::black_box(len), size_of::<T>());
                    hint::assert_unchecked(len > 0 && Layout::array::<T>(len).is_ok());
                    region.extend_quickly(start, len * size, doubled::<T>(len) * size)
                }
            };
            let start =
                quickly.unwrap_or_else(|| moved::<T, C>(start, len, region)).cast().as_ptr();
            ptr::write(vec, Inner::from_raw_parts_in(start, len, capacity, buffer));
        }
        push_within_capacity(vec, element);
    }
}

/// # Safety
///
/// The vector must not be full.
#[inline(always)]
pub(crate) unsafe fn push_within_capacity<T>(vec: &mut Inner<T, impl Allocator>, element: T) {
    let len = vec.len();
    // SAFETY: the place at `len` is in the buffer, and is then initialised.
    unsafe {
        vec.as_mut_ptr().add(len).write(element);
        vec.set_len(len + 1);
    }
}

/// Gives a full vector a buffer of the [`doubled`] capacity. It takes the vector's parts by value, so
/// that those can stay in the caller's registers.
///
/// # Safety
///
/// The `len` elements at `start` must fill a block of `region`, which the result replaces.
#[inline(never)]
unsafe fn moved<T, C>(start: NonNull<u8>, len: usize, region: &Region) -> NonNull<u8> {
    #[cold]
    #[inline(never)]
    unsafe fn slowly<T, C>(start: NonNull<u8>, len: usize, region: &Region) -> NonNull<u8> {
        let new = Layout::array::<T>(doubled::<T>(len)).ok().filter(|new| new.size() > 0);
        let new = new.expect("capacity overflow");
        // SAFETY: the elements exist, so their layout is valid. The caller's promise is passed on.
        let grown = unsafe {
            let old = Layout::array::<T>(len).unwrap_unchecked();
            region.grow::<AllocError>(start, old, new, label_of::<C>())
        };
        grown.unwrap_or_else(|_| handle_alloc_error(new))
    }

    let (least, most) = (least_capacity::<T>(), HUGE.checked_div(size_of::<T>()).unwrap_or(0));
    // SAFETY: twice so small a size is valid. The caller's promise is passed on.
    unsafe {
        let layout = |len| Layout::array::<T>(2 * len).unwrap_unchecked();
        let moved = match len {
            _ if !(least..=most).contains(&len) => None,
            // The first move is the commonest, and its sizes are constants.
            _ if len == least => region.move_quickly(start, least * size_of::<T>(), layout(least)),
            _ => region.move_quickly(start, len * size_of::<T>(), layout(len)),
        };
        moved.unwrap_or_else(|| slowly::<T, C>(start, len, region))
    }
}

/// Appends with one `memcpy`, where allocator-api2 would push each element.
#[inline]
pub fn append_copies<T: Copy>(vec: &mut Inner<T, impl Allocator + Clone>, source: &[T]) {
    reserve(vec, source.len());
    // SAFETY: there is room for the copies, apart from `source`, and they are then initialised.
    unsafe {
        vec.as_mut_ptr().add(vec.len()).copy_from_nonoverlapping(source.as_ptr(), source.len());
        vec.set_len(vec.len() + source.len());
    }
}

/// Appends clones, with one check of the capacity.
#[inline(always)]
pub fn append_clones<T: Clone>(vec: &mut Inner<T, impl Allocator + Clone>, source: &[T]) {
    reserve(vec, source.len());
    let (start, len) = (vec.as_mut_ptr(), vec.len());
    // SAFETY: that room has just been made, and the first `filled` elements are initialised.
    unsafe { write_clones(start, source, &mut guard(len, |filled| vec.set_len(filled))) };
}

/// Writes clones after the `filled` elements at `start`. It counts each at once, since the next may panic.
///
/// # Safety
///
/// There must be room for all of `source`.
#[inline(always)]
unsafe fn write_clones<T: Clone>(start: *mut T, source: &[T], filled: &mut usize) {
    for element in source {
        // SAFETY: the caller has made room.
        unsafe { start.add(*filled).write(element.clone()) };
        *filled += 1;
    }
}

/// A copy in the same region, with no spare room. It is put together last, so that its parts stay in registers.
#[inline]
pub fn clone<'r, T: Clone, C>(vec: &Storage<'r, T, C>) -> Storage<'r, T, C> {
    let (capacity, buffer) = (vec.len(), vec.allocator());
    // SAFETY: the elements exist, so their size is valid. This spares the check for overflow.
    unsafe { hint::assert_unchecked(Layout::array::<T>(capacity).is_ok()) };
    let start = ManuallyDrop::new(Inner::with_capacity_in(capacity, buffer.clone())).as_mut_ptr();
    // SAFETY: it is called once, after a panic or at the end, with the number of initialised elements.
    let assemble =
        move |len| unsafe { Inner::from_raw_parts_in(start, len, capacity, buffer.clone()) };
    let mut filled = guard(0, move |filled| drop(assemble(filled)));
    // SAFETY: the buffer was made with that room.
    unsafe { write_clones(start, vec, &mut filled) };
    assemble(ScopeGuard::into_inner(filled))
}

/// Appends items, and does not check the capacity for each of those that the iterator promises.
#[inline]
pub fn extend<T, C>(vec: &mut Storage<'_, T, C>, mut items: impl Iterator<Item = T>) {
    let promised = items.size_hint().0;
    reserve(vec, promised);
    let (start, len) = (vec.as_mut_ptr(), vec.len());
    // SAFETY: the first `filled` elements are initialised, even if the iterator panics.
    let mut filled = guard(len, |filled| unsafe { vec.set_len(filled) });
    for index in len..len + promised {
        let Some(item) = items.next() else { return };
        // SAFETY: room for `promised` more elements was reserved.
        unsafe { start.add(index).write(item) };
        *filled = index + 1;
    }
    drop(filled);
    for item in items {
        push(vec, item);
    }
}

/// Keeps the characters that `keep` accepts. If it panics, those that it has accepted are left.
///
/// # Safety
///
/// The bytes must be UTF-8, and are so afterwards.
pub unsafe fn retain_chars<C>(bytes: &mut Storage<'_, u8, C>, mut keep: impl FnMut(char) -> bool) {
    let mut next = 0;
    let mut state = guard((bytes, 0), |(bytes, kept)| bytes.truncate(kept));
    let (bytes, kept) = &mut *state;
    loop {
        // SAFETY: `next` is between characters, and nothing from there on has been overwritten.
        let unseen = unsafe { str::from_utf8_unchecked(&bytes[next..]) };
        let Some(character) = unseen.chars().next() else { return };
        next += character.len_utf8();
        if keep(character) {
            *kept += character.encode_utf8(&mut bytes[*kept..]).len();
        }
    }
}
