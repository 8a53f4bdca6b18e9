use std::borrow::{Borrow, Cow};
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};

use super::Bump;
use super::library::collections::string::{Drain, FromUtf8Error, FromUtf16Error};
use super::library::collections::{CollectIn, String};
use super::library::{format, vec};

#[test]
fn a_string_is_made_in_many_ways() {
    let bump = Bump::new();
    let made = [
        String::new_in(&bump) + "é1",
        String::with_capacity_in(9, &bump) + "é1",
        String::from_str_in("é1", &bump),
        String::from_iter_in(['é', '1'], &bump),
        "é1".chars().collect_in(&bump),
        format!(in &bump, "é{}", 1),
        format!(in &bump, "{}{}", 'é', 1,),
        String::from_utf8(vec![in &bump; 0xc3, 0xa9, b'1']).unwrap(),
        String::from_utf8_lossy_in("é1".as_bytes(), &bump),
        String::from_utf16_in(&[0xe9, 0x31], &bump).unwrap(),
    ];
    assert_eq!(made.map(String::into_bump_str), ["é1"; 10]);
}

#[test]
fn bad_text_is_reported() {
    let bump = Bump::new();
    let error: FromUtf8Error<'_> = String::from_utf8(vec![in &bump; b'a', 0xff]).unwrap_err();
    assert_eq!(
        (error.utf8_error().valid_up_to(), error.to_string()),
        (1, error.utf8_error().to_string())
    );
    assert_eq!(String::from_utf8_lossy_in(error.as_bytes(), &bump), "a\u{fffd}");
    assert_eq!(error.into_bytes(), [b'a', 0xff]);
    let error: FromUtf16Error = String::from_utf16_in(&[0xd800], &bump).unwrap_err();
    assert!(error.to_string().contains("surrogate"));
}

#[test]
fn text_is_added_and_removed() {
    let bump = Bump::new();
    let mut s = String::new_in(&bump);
    s.push('a');
    s.push_str("b");
    s += "c";
    s.insert(s.len(), 'd');
    s.insert_str(s.len(), "e");
    s.extend(['f']);
    s.extend(&['g']);
    s.extend(["h"]);
    s.extend([String::from_str_in("i", s.bump())]);
    s.extend(["j".to_owned()]);
    s.extend([Cow::from("k")]);
    write!(s, "{:l<2}", 'l').and_then(|()| s.write_char('é')).unwrap();
    assert_eq!(s, "abcdefghijkllé");
    assert_eq!((s.pop(), s.remove(0), &*s.split_off(10)), (Some('é'), 'a', "ll"));
    s.truncate(s.len() - 1);
    s.retain(|letter| letter != 'e');
    s.replace_range(..2, "ü");
    let drain: Drain<'_, '_> = s.drain(..3);
    assert!(drain.rev().eq(['d', 'ü']));
    assert_eq!(s, "fghij");
    s.clear();
    s.reserve(10);
    s.reserve_exact(100);
    assert!(String::is_empty(&s) && s.capacity() >= 100);
    s.shrink_to_fit();
    assert_eq!(s.capacity(), 0);
}

#[test]
fn a_string_is_a_str() {
    let bump = Bump::new();
    let mut s = String::from_str_in("abc", &bump);
    s[..1].make_ascii_uppercase();
    s.as_mut_str()[2..].make_ascii_uppercase();
    let views: [&str; 5] = [&s, &s[..], s.as_str(), s.as_ref(), s.borrow()];
    assert_eq!(views, ["AbC"; 5]);
    assert_eq!([String::as_bytes(&s), s.as_ref(), &s.clone().into_bytes()], [b"AbC"; 3]);
    let (owned, cow) = (views[0].to_owned(), Cow::from("AbC"));
    assert_eq!([s == *"AbC", s == "AbC", s == owned, s == cow, s == s.clone()], [true; 5]);
    assert_eq!([*"AbC" == s, "AbC" == s, owned == s, cow == s], [true; 4]);
    assert_eq!(std::format!("{s:>4} {s:?}"), " AbC \"AbC\"");
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(&s), hasher.hash_one("AbC"));
}

#[test]
fn a_string_is_taken_apart_and_put_together() {
    let bump = Bump::new();
    let mut bytes = std::mem::ManuallyDrop::new(vec![in &bump; b'a']);
    // SAFETY: every byte is ASCII, and `bytes` gives up its buffer.
    let s = unsafe {
        let mut s = String::from_raw_parts_in(bytes.as_mut_ptr(), 1, bytes.capacity(), &bump);
        s.as_mut_vec().push(b'b');
        String::from_utf8_unchecked(s.into_bytes())
    };
    assert_eq!(s, "ab");
}
