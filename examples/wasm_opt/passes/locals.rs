//! Compacts locals: unused ones go, and those that are never live together share a slot.

use std::cmp::Reverse;

use regionscope::Region;
use regionscope::collections::Vec;

use super::cfg::Block;
use super::liveness::step_back;
use crate::bits::{Set, Sets, empty_set};
use crate::ir::{Function, Inst, previous};

pub(super) fn run<'r>(
    function: &mut Function<'r>,
    blocks: &[Block],
    live_out: &Sets,
    region: &'r Region,
) {
    let scratch = &*region.child("locals");
    let (params, types) = (function.params, function.locals);
    let mut conflicts = find_conflicts(function, blocks, live_out, scratch);

    // A slot is known by the first local to get it, whose conflicts grow to be the slot's.
    let slot_of = scratch.alloc_slice_fill_with(types.len(), |local| local as u32);
    let mut slots = Vec::with_capacity_in(types.len(), scratch);
    slots.extend(0..params as u32);
    let moved = empty_set(types.len(), scratch);
    for &local in busiest_first(function, scratch).iter() {
        let fits =
            |&slot: &usize| types[slot] == types[local] && !conflicts[slot].has(local as u32);
        match slots.iter().map(|&slot| slot as usize).find(fits) {
            Some(slot) => {
                slot_of[local] = slot as u32;
                moved.copy_from_slice(&conflicts[local]);
                conflicts[slot].union(moved);
            }
            None => slots.push(local as u32),
        }
    }

    // Neighbours of one type share a declaration. The first 128 slots keep their one-byte indices.
    let short = slots.len().min(128).max(params);
    let by_type = |&slot: &u32| types[slot as usize];
    slots[params..short].sort_by_key(by_type);
    slots[short..].sort_by_key(by_type);
    function.locals = region.alloc_slice_fill_iter(slots.iter().map(by_type));

    let index_of = scratch.alloc_slice_fill_copy(types.len(), 0);
    for (&slot, index) in slots.iter().zip(0..) {
        index_of[slot as usize] = index;
    }
    renumber(function.code, |local| index_of[slot_of[local as usize] as usize]);
}

/// Two locals conflict if one is written while the other is live.
fn find_conflicts<'s>(
    function: &Function,
    blocks: &[Block],
    live_out: &Sets,
    scratch: &'s Region,
) -> Sets<'s> {
    let locals = function.locals.len();
    let mut conflicts = Sets::new(locals, locals, scratch);
    let live = empty_set(locals, scratch);
    for (index, block) in blocks.iter().enumerate().rev() {
        live.copy_from_slice(&live_out[index]);
        for &inst in function.code[block.code.clone()].iter().rev() {
            if let Inst::Set(local) | Inst::Tee(local) = inst {
                conflicts[local as usize].union(live);
            }
            step_back(live, inst);
        }
    }
    // The caller writes every parameter, while the locals that rely on starting at zero are live.
    for param in 0..function.params {
        conflicts[param].union(live);
    }
    for local in 0..locals {
        live.copy_from_slice(&conflicts[local]);
        live.members().for_each(|other| conflicts[other as usize].insert(local as u32));
    }
    conflicts
}

/// The declared locals that the code mentions, most often first.
fn busiest_first<'s>(function: &Function, scratch: &'s Region) -> Vec<'s, usize> {
    let uses = scratch.alloc_slice_fill_copy(function.locals.len(), 0u32);
    for inst in function.code.iter() {
        if let Inst::Get(local) | Inst::Set(local) | Inst::Tee(local) = *inst {
            uses[local as usize] += 1;
        }
    }
    let used = (function.params..uses.len()).filter(|&local| uses[local] > 0);
    let mut order = Vec::from_iter_in(used, scratch);
    order.sort_unstable_by_key(|&local| (Reverse(uses[local]), local));
    order
}

/// Also removes the copies that now go from a slot to itself.
fn renumber(code: &mut [Inst], new_index: impl Fn(u32) -> u32) {
    for inst in code.iter_mut() {
        if let Inst::Get(local) | Inst::Set(local) | Inst::Tee(local) = inst {
            *local = new_index(*local);
        }
    }
    let mut at = code.len() - 1;
    while let Some(before) = previous(code, at) {
        match (code[before], code[at]) {
            (Inst::Get(from), Inst::Set(to)) if from == to => code[before..=at].fill(Inst::Nop),
            (Inst::Get(from), Inst::Tee(to)) if from == to => code[at] = Inst::Nop,
            _ => {}
        }
        at = before;
    }
}
