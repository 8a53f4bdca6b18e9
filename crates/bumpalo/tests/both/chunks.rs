//! Walking over an arena's chunks.

use super::Bump;

fn used(bump: &Bump) -> usize {
    // SAFETY: no byte is read, and the arena is not used meanwhile.
    unsafe { bump.iter_allocated_chunks_raw() }.map(|(_, len)| len).sum()
}

#[test]
fn the_lengths_add_up_to_the_bytes_handed_out() {
    let mut bump = Bump::new();
    for _new_then_reset in 0..2 {
        let mut total = 0;
        assert_eq!(used(&bump), 0);
        for len in [1, 40, 30, 400, 3, 2000, 50_000, 7, 100, 900].repeat(3) {
            total += size_of_val(bump.alloc_slice_fill_copy(len, 7u64));
            assert_eq!(used(&bump), total);
        }
        assert_eq!(bump.iter_allocated_chunks().map(<[_]>::len).sum::<usize>(), total);
        bump.reset();
    }
}

#[test]
fn the_chunks_hold_each_word_once() {
    let mut bump = Bump::new();
    (0..3000u64).for_each(|word| _ = bump.alloc(word));
    bump.alloc_slice_fill_iter((3000..20_000).map(|word: u32| u64::from(word)));
    let words = bump.iter_allocated_chunks().flat_map(|chunk| chunk.chunks(8));
    // SAFETY: the arena holds only `u64`s, which have no padding in them or between them.
    let mut words = Vec::from_iter(words.map(|word| unsafe { word.as_ptr().cast::<u64>().read() }));
    words.sort_unstable();
    assert_eq!(words, Vec::from_iter(0..20_000));
}
