//! The adaptor for parallel iterators.
//!
//! rayon cuts an iterator into pieces, and runs each piece from start to end on one thread. The
//! context is entered for a whole piece, so it covers the stages on both sides of the adaptor, and
//! costs nothing for each item.

use rayon::iter::plumbing::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer,
};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use crate::{Context, ContextGuard};

/// Adds [`in_context`](Self::in_context) to every parallel iterator.
pub trait ParallelIteratorExt: ParallelIterator {
    /// Runs the whole chain in the [`Context`] that is current now.
    ///
    /// Put it last, just before `for_each`, `collect` or the like. `flat_map` starts a parallel
    /// iterator of its own for each item, so a chain with one needs it before the `flat_map` too.
    fn in_context(self) -> ContextIter<Self> {
        ContextIter { base: self, context: Context::current() }
    }
}

impl<I: ParallelIterator> ParallelIteratorExt for I {}

/// The parallel iterator that [`ParallelIteratorExt::in_context`] returns. It is indexed if its base is.
#[derive(Clone, Debug)]
#[must_use = "iterators do nothing until they are consumed"]
pub struct ContextIter<I> {
    base: I,
    context: Context,
}

impl<I: ParallelIterator> ParallelIterator for ContextIter<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, consumer: C) -> C::Result {
        self.base.drive_unindexed(Carried { part: consumer, context: &self.context })
    }

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for ContextIter<I> {
    fn len(&self) -> usize {
        self.base.len()
    }

    fn drive<C: Consumer<Self::Item>>(self, consumer: C) -> C::Result {
        self.base.drive(Carried { part: consumer, context: &self.context })
    }

    fn with_producer<C: ProducerCallback<Self::Item>>(self, callback: C) -> C::Output {
        self.base.with_producer(Carried { part: callback, context: &self.context })
    }
}

/// One of rayon's parts that travel between threads, with the context in which it must work.
struct Carried<'a, P> {
    part: P,
    context: &'a Context,
}

/// A piece that is running. It stays on one thread, which is in the context until it is dropped.
struct RunningPiece<P> {
    part: P,
    entered: ContextGuard,
}

impl<'a, P> Carried<'a, P> {
    fn start<R>(self, start: impl FnOnce(P) -> R) -> RunningPiece<R> {
        let entered = self.context.enter_if_profiled();
        RunningPiece { part: start(self.part), entered }
    }
}

fn carry<P>(context: &Context, part: P) -> Carried<'_, P> {
    Carried { part, context }
}

impl<'a, T, C: Consumer<T>> Consumer<T> for Carried<'a, C> {
    type Folder = RunningPiece<C::Folder>;
    type Reducer = Carried<'a, C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right, reducer) = self.part.split_at(index);
        (carry(self.context, left), carry(self.context, right), carry(self.context, reducer))
    }

    fn into_folder(self) -> Self::Folder {
        self.start(C::into_folder)
    }

    fn full(&self) -> bool {
        self.part.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Carried<'_, C> {
    fn split_off_left(&self) -> Self {
        carry(self.context, self.part.split_off_left())
    }

    fn to_reducer(&self) -> Self::Reducer {
        carry(self.context, self.part.to_reducer())
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Carried<'_, R> {
    fn reduce(self, left: T, right: T) -> T {
        self.start(|reducer| reducer.reduce(left, right)).part
    }
}

impl<T, F: Folder<T>> Folder<T> for RunningPiece<F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Self { part: self.part.consume(item), entered: self.entered }
    }

    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Self { part: self.part.consume_iter(items), entered: self.entered }
    }

    fn complete(self) -> F::Result {
        self.part.complete()
    }

    fn full(&self) -> bool {
        self.part.full()
    }
}

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Carried<'_, C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Output {
        self.part.callback(carry(self.context, producer))
    }
}

impl<P: Producer> Producer for Carried<'_, P> {
    type Item = P::Item;
    type IntoIter = RunningPiece<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        self.start(P::into_iter)
    }

    fn min_len(&self) -> usize {
        self.part.min_len()
    }

    fn max_len(&self) -> usize {
        self.part.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.part.split_at(index);
        (carry(self.context, left), carry(self.context, right))
    }
}

impl<I: Iterator> Iterator for RunningPiece<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.part.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.part.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for RunningPiece<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.part.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for RunningPiece<I> {}
