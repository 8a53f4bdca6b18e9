//! The unit being compiled, and what each pass has taken for it, on whichever threads.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use super::lock;
use super::room::Room;
use super::rows::RowNode;
use super::stacks::StackEntry;
use super::totals::Totals;

/// How many of a unit's largest stacks a row keeps.
const KEPT_STACKS: usize = 4;

/// It is added to its rows' growth when the last scope in it is gone.
#[derive(Default)]
pub(crate) struct Unit {
    pub(crate) name: String,
    state: Mutex<UnitState>,
}

#[derive(Default)]
struct UnitState {
    /// Zero if it is not known.
    size: u64,
    /// Bytes by row, nested rows included.
    rows: Sums<Arc<RowNode>>,
    /// Sampled bytes by stack, with the row of that stack.
    stacks: Sums<Arc<StackEntry>, Arc<RowNode>>,
}

impl Unit {
    /// Makes a unit, in the memory of a `spare` one if there is one.
    pub(crate) fn new(
        name: &str,
        size: u64,
        spare: Option<Arc<Self>>,
        room: &Room,
    ) -> Option<Arc<Self>> {
        let mut unit = spare.or_else(|| room.share(Self::default()))?;
        room.copy_into(name, &mut Arc::get_mut(&mut unit)?.name)?;
        unit.set_size(size);
        Some(unit)
    }

    /// Finishes a unit and returns it for reuse, if nothing else refers to it.
    pub(crate) fn into_spare(mut self: Arc<Self>) -> Option<Arc<Self>> {
        Arc::get_mut(&mut self)?.finish();
        Some(self)
    }

    pub(crate) fn set_size(&self, size: u64) {
        lock(&self.state).size = size;
    }

    #[inline]
    pub(super) fn add_bytes(&self, row: &Arc<RowNode>, bytes: i64) {
        if bytes > 0 {
            lock(&self.state).rows.add(Arc::clone(row), (), bytes.cast_unsigned(), &row.room);
        }
    }

    pub(crate) fn add_sample(&self, row: &Arc<RowNode>, stack: &Arc<StackEntry>, bytes: u64) {
        lock(&self.state).stacks.add(Arc::clone(stack), Arc::clone(row), bytes, &row.room);
    }

    /// Adds what it has taken so far to its rows' growth.
    pub(crate) fn finish(&self) {
        let UnitState { size, rows, stacks } = &mut *lock(&self.state);
        rows.join();
        stacks.join();
        stacks.0.sort_unstable_by_key(|sum| Reverse(sum.bytes));
        for KeyedBytes { key: row, bytes, .. } in rows.0.drain(..) {
            let mut totals = lock(&row.totals);
            let has_room = |more| row.room.probe(more).is_some();
            totals.growth.record_if_room(&self.name, *size, bytes, has_room);
            if !stacks.0.is_empty() && totals.names_unit(&self.name) {
                let inside = |sum: &&KeyedBytes<_, Arc<RowNode>>| {
                    sum.extra.lineage().any(|it| it.id == row.id)
                };
                let largest = stacks.0.iter().filter(inside).take(KEPT_STACKS);
                keep_stacks(
                    &mut totals,
                    &self.name,
                    largest.map(|it| (&it.key, it.bytes)),
                    &row.room,
                );
            }
        }
        stacks.0.clear();
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Gives a row the stacks of a unit, and drops those of the units that it no longer names.
fn keep_stacks<'a>(
    totals: &mut Totals,
    unit: &str,
    stacks: impl Iterator<Item = (&'a Arc<StackEntry>, u64)>,
    room: &Room,
) -> Option<()> {
    let mut kept = Vec::new();
    stacks
        .into_iter()
        .try_for_each(|(stack, bytes)| room.push(&mut kept, (stack.clone(), bytes)))?;
    let mut all = mem::take(&mut totals.unit_stacks);
    all.retain(|(name, _)| totals.names_unit(name));
    totals.unit_stacks = all;
    let bytes = |stacks: &[(Arc<StackEntry>, u64)]| stacks.iter().map(|it| it.1).sum::<u64>();
    match totals.unit_stacks.iter_mut().find(|(name, _)| name == unit) {
        // A unit's name can come again, and its largest call is the one that the row shows.
        Some((_, earlier)) => (bytes(&kept) > bytes(earlier)).then(|| *earlier = kept),
        None => room.push(&mut totals.unit_stacks, (room.copy(unit)?, kept)),
    }
}

/// Bytes by the address of a key. Adding only appends, and equal keys are joined when it is full.
struct Sums<K, E = ()>(Vec<KeyedBytes<K, E>>);

struct KeyedBytes<K, E> {
    key: K,
    extra: E,
    bytes: u64,
}

impl<K, E> Default for Sums<K, E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, E> Sums<Arc<T>, E> {
    #[inline]
    fn add(&mut self, key: Arc<T>, extra: E, bytes: u64, room: &Room) {
        if self.0.len() == self.0.capacity() {
            self.join();
            _ = self.0.try_reserve(self.0.len());
        }
        room.push(&mut self.0, KeyedBytes { key, extra, bytes });
    }

    fn join(&mut self) {
        self.0.sort_unstable_by_key(|sum| ptr::from_ref(&*sum.key).addr());
        self.0.dedup_by(|next, kept| {
            let is_same = Arc::ptr_eq(&next.key, &kept.key);
            kept.bytes += if is_same { next.bytes } else { 0 };
            is_same
        });
    }
}
