//! The `serde` feature. These tests are apart because serde_json changes what others can infer.

use regionscope_region::Region;
use regionscope_region::boxed::Box;
use regionscope_region::collections::{DeserializeIn, HashMap, HashSet, Seed, String, Vec};
use serde::de::value::{BytesDeserializer, Error, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};

const KB: usize = 1 << 10;

fn read<'r, T: DeserializeIn<'r, 'r>>(json: &'r str, region: &'r Region) -> serde_json::Result<T> {
    Seed::new(region).deserialize(&mut serde_json::Deserializer::from_str(json))
}

#[test]
fn nested_collections_make_a_round_trip() {
    type All<'r> = HashMap<'r, String<'r>, Vec<'r, Box<'r, [Box<'r, HashSet<'r, Box<'r, str>>>]>>>;
    let (region, json) = (Region::new(), r#"{"a\n\"é":[[["x"],[]],[]]}"#);
    let all: All = read(json, &region).unwrap();
    assert!(all["a\n\"é"][0][0].contains("x") && region.bytes_allocated() > 0);
    assert_eq!(serde_json::to_string(&all).unwrap(), json);
}

#[test]
fn elements_may_be_any_type_that_serde_reads() {
    let region = Region::new();
    let pairs: Vec<(&str, Option<u8>)> = read(r#"[["a", 1], ["b", null]]"#, &region).unwrap();
    assert_eq!(pairs, [("a", Some(1)), ("b", None)]);
}

#[test]
fn a_recursive_type_reads_its_fields_with_seeds() {
    struct Node<'r>(String<'r>, Vec<'r, Node<'r>>);
    struct Fields<'r>(&'r Region);

    impl<'de, 'r> Visitor<'de> for Fields<'r> {
        type Value = Node<'r>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a node")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Node<'r>, A::Error> {
            let name = fields.next_element_seed(Seed::new(self.0))?.unwrap();
            Ok(Node(name, fields.next_element_seed(Seed::new(self.0))?.unwrap()))
        }
    }

    impl<'de, 'r> DeserializeIn<'de, 'r> for Node<'r> {
        fn deserialize_in<D: Deserializer<'de>>(
            input: D,
            region: &'r Region,
        ) -> Result<Self, D::Error> {
            input.deserialize_seq(Fields(region))
        }
    }

    let region = Region::new();
    let tree: Node = read(r#"["add", [["x", []], ["y", []]]]"#, &region).unwrap();
    assert_eq!((&*tree.0, &*tree.1[1].0), ("add", "y"));
}

#[test]
fn bad_input_is_named() {
    let region = Region::new();
    let errors = [
        read::<Vec<String>>("[1]", &region).unwrap_err().to_string(),
        read::<HashSet<u8>>("{}", &region).unwrap_err().to_string(),
        read::<HashMap<u8, u8>>("[]", &region).unwrap_err().to_string(),
        String::deserialize_in(BytesDeserializer::<Error>::new(b"\xff"), &region)
            .unwrap_err()
            .to_string(),
    ];
    for (error, expected) in errors.iter().zip(["a string", "a sequence", "a map", "a string"]) {
        assert!(error.contains(&format!("expected {expected}")), "{error}");
    }
}

#[test]
fn endless_input_stops_at_the_limit() {
    let region = Region::new();
    region.set_allocation_limit(Some(64 * KB));
    let input = SeqDeserializer::<_, Error>::new(0..u32::MAX);
    let outcome = region.catch_limit(|| Vec::<u32>::deserialize_in(input, &region));
    assert!(outcome.unwrap_err().requested() <= 64 * KB);
}
