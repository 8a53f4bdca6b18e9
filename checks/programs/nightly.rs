//! A program that needs bumpalo's feature `allocator_api`.

#![feature(allocator_api)]

fn main() {
    let bump = bumpalo::Bump::new();
    let mut squares = Vec::new_in(&bump);
    (0..1000u32).for_each(|n| squares.push(n * n));
    assert!(squares[999] == 998_001 && bump.allocated_bytes() >= 4000);
}
