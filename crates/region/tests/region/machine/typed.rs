//! The `alloc` methods, each called in the same words on a region and on bumpalo.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::{iter, panic, slice};

use regionscope_region::{AllocErr, Region};

use super::Machine;
use super::member::Block;

/// A type with no padding and no invalid bytes.
trait Plain: Copy + Default {}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([u64; 8]);

impl Plain for () {}
impl Plain for u8 {}
impl Plain for [u8; 3] {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for u128 {}
impl Plain for Line {}

fn bytes_of<T: Plain>(items: &[T]) -> Vec<u8> {
    // SAFETY: a plain type has no padding.
    unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }.to_vec()
}

fn block<T: Plain>(ours: &mut [T], theirs: &mut [T], model: &[T]) -> Block {
    assert_eq!((ours.len(), theirs.len()), (model.len(), model.len()));
    let [ours, theirs] = [ours, theirs].map(|items| NonNull::from(items).cast());
    Block { ours, theirs, layout: Layout::for_value(model), contents: bytes_of(model) }
}

/// Calls the method numbered `$form`: 6 for a value, 10 for a slice of `$items`, 6 for a slice of
/// `$len` times `$first`. `$refused` is the arena's `AllocOrInitError::Alloc`.
macro_rules! call {
    ($arena:expr, $refused:path, $form:expr, $items:ident, $first:ident, $len:ident) => {{
        let (good, one) = (Ok::<T, ()>, slice::from_mut);
        match $form {
            0 => Ok(one($arena.alloc($first))),
            1 => $arena.try_alloc($first).map(one),
            2 => Ok(one($arena.alloc_with(|| $first))),
            3 => $arena.try_alloc_with(|| $first).map(one),
            4 => Ok(one($arena.alloc_try_with(|| good($first)).unwrap())),
            5 => $arena.try_alloc_try_with(|| good($first)).map(one).map_err(|error| match error {
                $refused(error) => error,
                _ => panic!("the initialiser did not fail"),
            }),
            6 => Ok($arena.alloc_slice_copy($items)),
            7 => $arena.try_alloc_slice_copy($items),
            8 => Ok($arena.alloc_slice_clone($items)),
            9 => $arena.try_alloc_slice_clone($items),
            10 => Ok($arena.alloc_slice_fill_with($len, |at| $items[at])),
            11 => $arena.try_alloc_slice_fill_with($len, |at| $items[at]),
            12 => Ok($arena.alloc_slice_try_fill_with($len, |at| good($items[at])).unwrap()),
            13 => Ok($arena.alloc_slice_fill_iter($items.iter().copied())),
            14 => $arena.try_alloc_slice_fill_iter($items.iter().copied()),
            15 => Ok($arena.alloc_slice_try_fill_iter($items.iter().copied().map(good)).unwrap()),
            16 => Ok($arena.alloc_slice_fill_copy($len, $first)),
            17 => $arena.try_alloc_slice_fill_copy($len, $first),
            18 => Ok($arena.alloc_slice_fill_clone($len, &$first)),
            19 => $arena.try_alloc_slice_fill_clone($len, &$first),
            20 => Ok($arena.alloc_slice_fill_default($len)),
            _ => $arena.try_alloc_slice_fill_default($len),
        }
    }};
}

/// Runs `request`, whether it returns its refusal or unwinds with it.
pub(super) fn attempt<T>(
    region: &Region,
    request: impl FnOnce() -> Result<T, AllocErr>,
) -> Result<T, AllocErr> {
    region.catch_limit(request)?
}

/// The payload of an initialiser's panic.
struct GaveUp;

impl Machine<'_> {
    pub(super) fn allocate_typed(&mut self) {
        match self.input.below(7) {
            0 => self.allocate::<u8>(),
            1 => self.allocate::<[u8; 3]>(),
            2 => self.allocate::<u32>(),
            3 => self.allocate::<u64>(),
            4 => self.allocate::<u128>(),
            5 => self.allocate::<Line>(),
            _ => self.allocate::<()>(),
        }
    }

    fn items<T: Plain>(&mut self, len: usize) -> Vec<T> {
        let (mut items, noise) = (vec![T::default(); len], self.input.noise(len * size_of::<T>()));
        // SAFETY: the sizes match, and any bytes are a plain type's.
        unsafe { noise.as_ptr().copy_to(items.as_mut_ptr().cast(), noise.len()) };
        items
    }

    fn allocate<T: Plain>(&mut self) {
        let (form, len) = (self.input.below(28), self.size() / size_of::<T>().max(1));
        let (items, first) = (&self.items::<T>(len)[..], self.items::<T>(1)[0]);
        let model = match form {
            ..6 => vec![first],
            6..16 => items.to_vec(),
            16..20 => vec![first; len],
            20..22 => vec![T::default(); len],
            22..25 => return self.gather(items),
            _ => return self.interrupt(items),
        };
        let (handle, bump) = self.arenas();
        let region = handle.region();
        let ours = attempt(region, || {
            call!(region, regionscope_region::AllocOrInitError::Alloc, form, items, first, len)
        });
        let theirs = call!(bump, bumpalo::AllocOrInitError::Alloc, form, items, first, len);
        self.enter_one(
            Layout::for_value(&*model),
            ours.map(|ours| block(ours, theirs.unwrap(), &model)),
        );
    }

    /// A slice from an iterator of unknown length, which may allocate on the way.
    fn gather<T: Plain>(&mut self, items: &[T]) {
        let ((handle, bump), busy_at) = (self.arenas(), self.input.below(2 * items.len() + 1));
        let (region, returns) = (handle.region(), self.input.one_in(2));
        let mut inner = None;
        let mut source = items.iter().copied().enumerate();
        let source = iter::from_fn(|| {
            let (at, item) = source.next()?;
            if at == busy_at {
                inner = region.try_alloc(at as u64).ok().map(slice::from_mut);
            }
            Some(item)
        });
        let ours = attempt(region, || match returns {
            true => region.try_alloc_slice_from_iter(source),
            false => Ok(region.alloc_slice_from_iter(source)),
        });
        // The buffer is asked for again each time that it doubles.
        (0..=usize::BITS - items.len().leading_zeros())
            .for_each(|_| self.member().allow_padding(align_of::<T>()));
        self.enter_inner(inner, busy_at);
        self.enter(ours.map(|ours| block(ours, bump.alloc_slice_copy(items), items)));
    }

    /// An initialiser that may allocate, and then returns, fails or panics.
    fn interrupt<T: Plain>(&mut self, items: &[T]) {
        let (handle, bump) = self.arenas();
        let [busy_at, stop_at] = [(); 2].map(|()| self.input.below(2 * items.len() + 1));
        let (region, panics, mut inner) =
            (handle.region(), self.input.one_in(2) && cfg!(panic = "unwind"), None);
        let make = |at: usize| {
            if at == busy_at {
                inner = region.try_alloc(at as u64).ok().map(slice::from_mut);
            }
            match at == stop_at {
                true if panics => panic::resume_unwind(Box::new(GaveUp)),
                true => Err(GaveUp),
                false => Ok(items[at]),
            }
        };
        let request = || region.catch_limit(|| region.alloc_slice_try_fill_with(items.len(), make));
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(request))
            .unwrap_or_else(|payload| Ok(Err(*payload.downcast().unwrap())));
        self.member().allow_padding(align_of::<T>());
        self.enter_inner(inner, busy_at);
        match outcome.map(Result::ok).transpose() {
            Some(ours) => {
                self.enter(ours.map(|ours| block(ours, bump.alloc_slice_copy(items), items)))
            }
            None => assert!(stop_at < items.len()),
        }
    }

    fn enter_inner(&mut self, inner: Option<&mut [u64]>, value: usize) {
        if let Some(ours) = inner {
            let (model, (_, bump)) = ([value as u64], self.arenas());
            self.enter(Ok(block(ours, bump.alloc_slice_copy(&model), &model)));
        }
    }

    pub(super) fn allocate_text(&mut self) {
        let (form, len) = (self.input.below(4), self.size() / 2);
        let text: String = self.input.noise(len).iter().copied().map(char::from).collect();
        let (head, tail) = text.split_at(text.char_indices().nth(len / 3).map_or(0, |(at, _)| at));
        let (handle, bump) = self.arenas();
        let region = handle.region();
        let ours = attempt(region, || match form {
            0 => Ok(region.alloc_str(&text)),
            1 => region.try_alloc_str(&text),
            2 => Ok(region.alloc_fmt(format_args!("{head}{tail}"))),
            _ => region.try_alloc_fmt(format_args!("{head}{tail}")),
        });
        // SAFETY: the results are not used as text again.
        let outcome = ours.map(|ours| unsafe {
            block(ours.as_bytes_mut(), bump.alloc_str(&text).as_bytes_mut(), text.as_bytes())
        });
        match form {
            ..2 => self.enter_one(Layout::for_value(&*text), outcome),
            _ => self.enter(outcome),
        }
    }

    pub(super) fn allocate_with_drop(&mut self) {
        let ((handle, _), value) = (self.arenas(), self.member().next_noted());
        let (region, returns) = (handle.region(), self.input.one_in(2));
        let outcome = attempt(region, || match returns {
            true => region.try_alloc_with_drop(value),
            false => Ok(region.alloc_with_drop(value)),
        });
        let placed = outcome.map_err(|error| self.check_refusal(error)).is_ok();
        self.member().enter_noted(placed);
    }
}
