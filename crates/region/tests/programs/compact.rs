//! Misuses of compact references, lists, interners and owned trees that the borrow checker must reject,
//! each at the marked line.

use std::cell::Cell;

use regionscope_region::compact::{Mut, Ref, Slice, Str};
use regionscope_region::{CompactRegion, Interner, ListBuilder, Owned, Region, SharedCompactRegion, Tree};

fn a_reference_outlives_its_region() -> Ref<'static, u8> {
    let ir = CompactRegion::new();
    ir.alloc_ref(1) //~ E0515
}

fn a_plain_reference_made_from_one_outlives_its_region() -> &'static str {
    let ir = CompactRegion::new();
    ir.alloc_str_ref("x").as_str() //~ E0515
}

fn a_slice_outlives_a_reset(mut ir: CompactRegion) -> u8 {
    let slice = ir.alloc_slice_ref(&[1]);
    ir.reset(); //~ E0502
    slice[0]
}

fn a_string_outlives_its_child(ir: &CompactRegion) -> Str<'_> {
    let child = ir.child("child");
    child.alloc_str_ref("x") //~ E0515
}

fn a_reference_outlives_a_reset_of_its_child(ir: &CompactRegion) -> u8 {
    let mut child = ir.child("child");
    let value = child.alloc_ref(1);
    child.reset(); //~ E0502
    *value
}

fn a_reference_outlives_a_reset_of_a_shared_region(mut shared: SharedCompactRegion) -> u8 {
    let value = shared.local().alloc_ref(1);
    shared.reset(); //~ E0502
    *value
}

fn a_parent_keeps_a_reference_into_its_child(ir: &CompactRegion) -> u8 {
    let slot = ir.alloc_ref(Cell::new(None));
    let child = ir.child("child");
    slot.set(Some(child.alloc_ref(1)));
    drop(child); //~ E0505
    *slot.get().unwrap()
}

fn a_shared_value_is_written(value: Ref<'_, u8>, slice: Slice<'_, u8>) {
    *value = 1; //~ E0594
    slice[0] = 1; //~ E0594
}

fn a_value_is_written_after_it_was_frozen(mut value: Mut<'_, u8>) {
    let _shared = value.freeze();
    *value = 1; //~ E0382
}

fn a_value_is_written_while_it_is_read(mut value: Mut<'_, u8>) -> u8 {
    let shared = &*value;
    *value = 1; //~ E0502
    *shared
}

fn a_value_is_moved_out(value: Ref<'_, String>) -> String {
    *value //~ E0507
}

fn a_unique_value_takes_a_shorter_borrow<'r, 's>(value: Mut<'r, &'static u8>) -> Mut<'r, &'s u8> {
    value //~ lifetime may not live long enough
}

fn a_cell_takes_a_shorter_borrow<'r>(cell: Ref<'r, Cell<&'static u8>>) -> Ref<'r, Cell<&'r u8>> {
    cell //~ lifetime may not live long enough
}

fn the_region_inside_is_swapped_or_reset(ir: CompactRegion, shared: SharedCompactRegion) {
    std::mem::swap(&mut *ir, &mut Region::new()); //~ E0596
    Region::reset(&mut ir); //~ E0596
    std::mem::swap(&mut *ir.child("child"), &mut CompactRegion::new()); //~ E0596
    std::mem::take(&mut *shared); //~ E0596
}

fn a_list_outlives_its_region() -> Slice<'static, u8> {
    let ir = CompactRegion::new();
    ListBuilder::new_in(&ir).finish() //~ E0515
}

fn an_interned_string_outlives_a_reset(mut region: Region) -> usize {
    let name = Interner::new_in(&region).intern("x");
    region.reset(); //~ E0502
    name.len()
}

struct Slot<'r>(Cell<&'r u8>);

impl Tree for Slot<'_> {
    type Of<'r> = Slot<'r>;
}

type Module = Owned<Slot<'static>>;

fn a_tree_borrows_from_outside_its_region(other: &u8) -> Module {
    Module::new(Region::new(), |_| Slot(Cell::new(other))) //~ lifetime may not live long enough
}

fn the_region_escapes_while_the_tree_is_built(mut escaped: Option<&Region>) -> Module {
    Module::new(Region::new(), |region| {
        escaped = Some(region); //~ E0521
        Slot(Cell::new(&1))
    })
}

fn a_part_of_a_tree_outlives_its_module(module: Module) -> u8 {
    let part = module.with(|slot| slot.0.get());
    drop(module); //~ E0505
    *part
}

fn a_tree_is_given_a_shorter_borrow(module: &Module, short: &u8) {
    module.with(|slot| slot.0.set(short)); //~ E0521
}

fn an_invariant_tree_is_shortened(module: &Module) -> &Slot<'_> {
    module.with(|slot| slot) //~ lifetime may not live long enough
}

fn the_region_escapes_from_a_change(module: &mut Module) -> &Region {
    module.with_mut(|_, region| region) //~ lifetime may not live long enough
}

fn two_modules_swap_their_trees(first: &mut Module, second: &mut Module) {
    first.with_mut(|a, _| second.with_mut(|b, _| std::mem::swap(a, b))); //~ E0521
}

fn main() {}
