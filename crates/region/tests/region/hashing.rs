//! The seeds of maps and sets.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::thread;

use regionscope_region::Region;
use regionscope_region::collections::{HashMap, HashSet};

thread_local!(static COMPARISONS: Cell<u64> = const { Cell::new(0) });

#[derive(Clone, Copy, Eq)]
struct Id(u32);

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        COMPARISONS.set(COMPARISONS.get() + 1);
        self.0 == other.0
    }
}

/// With one seed for both tables, a copy of this many takes several times the comparisons.
const IDS: u32 = 190_000;

fn comparisons(ids: impl Iterator<Item = Id>, mut add: impl FnMut(Id)) -> u64 {
    COMPARISONS.set(0);
    ids.for_each(&mut add);
    COMPARISONS.get()
}

#[test]
fn copying_a_table_in_its_own_order_costs_about_as_much_as_building_it() {
    let (region, other) = (Region::new(), Region::new());
    let mut source = HashSet::new_in(&region);
    let (mut twin, mut map) = (source.clone(), HashMap::new_in(&other));
    let building = comparisons((0..IDS).map(Id), |id| _ = source.insert(id));
    let first = comparisons(source.iter().copied(), |id| _ = twin.insert(id));
    let second = comparisons(twin.iter().copied(), |id| *map.entry(id).or_insert(0) += 1);
    assert!(first.max(second) < 2 * building, "{building} {first} {second}");
}

#[test]
fn order_depends_only_on_the_keys() {
    let order = |earlier_tables: u32| {
        let region = Region::new();
        (0..earlier_tables).for_each(|key| drop(HashSet::from_iter_in([key], &region)));
        Vec::from_iter(HashSet::from_iter_in(0..1000, &region))
    };
    assert_eq!(order(0), thread::spawn(move || order(7)).join().unwrap());
}

#[test]
fn keys_are_found_whichever_method_added_the_first() {
    let region = Region::new();
    let mut map = HashMap::with_capacity_in(4, &region);
    let firsts: [fn(&mut HashMap<'_, i32, i32>); 4] = [
        |map| _ = map.insert(1, 0),
        |map| _ = map.entry(2).or_default(),
        |map| map.extend([(3, 0)]),
        |map| _ = map.try_insert(4, 0),
    ];
    for (key, first) in (1..).zip(firsts) {
        map.clear();
        first(&mut map);
        map.extend((10..50).map(|key| (key, 0)));
        assert!((10..50).chain([key]).all(|key| map.clone().contains_key(&key)));
    }
}
