//! The ledger's use of the heap, which is never counted and never aborts. Each function returns
//! `None` if the heap refuses.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::hash::Hash;
use core::hint::black_box;

use foldhash::fast::FixedState;
use regionscope_tally::uncounted;

pub(super) type Map<K, V> = hashbrown::HashMap<K, V, FixedState>;

/// Makes room for `len` items in all.
#[inline]
pub(super) fn make_room<T>(list: &mut Vec<T>, len: usize) -> Option<()> {
    if len <= list.capacity() {
        return Some(());
    }
    uncounted(|| list.try_reserve(len - list.len())).ok()
}

/// Makes room for one more entry.
pub(super) fn make_room_in_map<K: Hash + Eq, V>(map: &mut Map<K, V>) -> Option<()> {
    uncounted(|| map.try_reserve(1)).ok()
}

/// The result must be dropped inside `uncounted`.
pub(super) fn copy(text: &str) -> Option<String> {
    let mut copy = String::new();
    uncounted(|| copy.try_reserve_exact(text.len())).ok()?;
    copy.push_str(text);
    Some(copy)
}

/// Appends to a list that profiles may share. The caller must be inside `uncounted`.
pub(super) fn push_shared(shared: &mut Option<Arc<Vec<String>>>, text: &str) -> Option<()> {
    if shared.as_mut().and_then(Arc::get_mut).is_none() {
        let mut list = Vec::new();
        for old in shared.iter().flat_map(|list| list.iter()) {
            list.try_reserve(1).ok()?;
            list.push(copy(old)?);
        }
        // `Arc::new` has no fallible form, so a block of its size is freed for it just before.
        let mut trial = Vec::<(usize, usize, Vec<String>)>::new();
        trial.try_reserve_exact(1).ok()?;
        drop(black_box(trial));
        *shared = Some(Arc::new(list));
    }
    let list = Arc::get_mut(shared.as_mut()?)?;
    list.try_reserve(1).ok()?;
    list.push(copy(text)?);
    Some(())
}
