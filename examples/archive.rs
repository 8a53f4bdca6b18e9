//! A VM's start-up archive, in a read-only and a read-write region, and what each type takes there.

use std::cell::Cell;

use regionscope::collections::HashMap;
use regionscope::report::{RegionKey, Section, TypeKey};
use regionscope::{Profile, ProfileOptions, Region, View};

const CLASSES: usize = 500;
const METHODS: [&str; 5] = ["<init>", "equals", "hashCode", "toString", "run"];

struct Symbol<'a> {
    text: &'a str,
}

/// What never changes about a method.
struct Code<'a> {
    name: &'a Symbol<'a>,
    bytecode: &'a [u8],
}

struct Method<'a> {
    code: &'a Code<'a>,
    calls: Cell<u64>,
}

struct Class<'a> {
    name: &'a Symbol<'a>,
    methods: &'a [Method<'a>],
}

struct Archive<'a> {
    ro: &'a Region,
    rw: &'a Region,
    symbols: HashMap<'a, &'a str, &'a Symbol<'a>>,
}

impl<'a> Archive<'a> {
    fn intern(&mut self, text: &str) -> &'a Symbol<'a> {
        self.symbols.get(text).copied().unwrap_or_else(|| {
            let symbol = &*self.ro.alloc(Symbol { text: self.ro.alloc_str(text) });
            self.symbols.insert(symbol.text, symbol);
            symbol
        })
    }

    fn add_class(&mut self, name: &str) -> &'a Class<'a> {
        let (ro, rw) = (self.ro, self.rw);
        let methods = rw.alloc_slice_fill_iter(METHODS.map(|name| {
            // Without a name of their own, these bytes would be counted as `[u8]`.
            let bytecode = ro.named("bytecode").alloc_slice_copy(&[0; 64][..5 * name.len()]);
            Method {
                code: ro.alloc(Code { name: self.intern(name), bytecode }),
                calls: Cell::new(0),
            }
        }));
        rw.alloc(Class { name: self.intern(name), methods })
    }
}

fn main() {
    let profile = Profile::with_options(ProfileOptions::new().with_census(true));
    // As children of one root, both regions are watched by one scope.
    let root = Region::new();
    let (ro, rw) = (root.child("ro"), root.child("rw"));
    let mut archive =
        Archive { ro: &ro, rw: &rw, symbols: HashMap::named_in("symbol buckets", &rw) };
    let classes: Vec<_> = profile.scope(&root, "dump", || {
        (0..CLASSES).map(|index| archive.add_class(&format!("app/Class{index}"))).collect()
    });
    let report = profile.report();
    println!("{}", report.display(&View::new().sections([Section::TypesByRegion])));

    let (class, method) = (classes[7], &classes[7].methods[4]);
    assert_eq!((class.name.text, method.code.name.text), ("app/Class7", "run"));
    assert_eq!((method.code.bytecode.len(), method.calls.get()), (15, 0));

    // Each column adds up to what its region says of itself.
    let columns = report.types_by_region();
    for (name, region, label) in [("ro", &ro, "bytecode"), ("rw", &rw, "symbol buckets")] {
        let key = RegionKey::Named(name.into());
        let (_, types) = columns.iter().find(|column| *column.0 == key).unwrap();
        let live: u64 = types.iter().map(|usage| usage.allocated() - usage.released()).sum();
        assert_eq!(live, region.bytes_allocated() as u64);
        assert!(types.iter().any(|usage| *usage.key() == TypeKey::Named(label.into())));
    }
}
