//! A heapsort. It needs no memory, and compiles to a tenth of the code that the standard library's sort
//! takes for each type. No list that the recorder sorts is both long and sorted often.

pub(crate) fn sort_by_key<T, K: Ord>(list: &mut [T], key: impl Fn(&T) -> K) {
    // The first steps build the heap, and each later one moves its largest item to the end.
    for step in (0..list.len() + list.len() / 2).rev() {
        let (mut parent, end) = (step.saturating_sub(list.len()), step.min(list.len()));
        if step < list.len() {
            list.swap(0, step);
        }
        let children = |parent: usize| 2 * parent + 1..end.min(2 * parent + 3);
        while let Some(child) = children(parent).max_by_key(|&child| key(&list[child]))
            && key(&list[parent]) < key(&list[child])
        {
            list.swap(parent, child);
            parent = child;
        }
    }
}

#[test]
fn it_sorts_as_the_standard_library_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in 0..200 {
        let mut list = Vec::from_iter((0..length).map(|_| random.u8(..50)));
        let mut expected = list.clone();
        expected.sort_by_key(|item| !item);
        sort_by_key(&mut list, |item| !item);
        assert_eq!(list, expected);
    }
}
