//! Gives each crate some work. Prints the results, and each one's region bytes to standard error.

use std::error::Error;
use std::{env, thread};

use bumpalo::Bump;
use regionscope::ProcessProfile;

type Outcome = Result<String, Box<dyn Error>>;
type Job = fn() -> Outcome;

/// A JSON object with an array of `count` orders, and as many other keys.
fn orders(count: usize) -> String {
    let order = |n| format!(r#"{{"id": {n}, "item": "part \"{}\" é", "price": {}}}"#, n % 7, n * 3);
    let keys = String::from_iter((0..count).map(|n| format!(r#", "key\t{n}": [{n}, null]"#)));
    format!(r#"{{"orders": [{}]{keys}}}"#, Vec::from_iter((0..count).map(order)).join(","))
}

/// Uses `Rc<Bump>` as an allocator-api2 allocator, and reuses it through `reset`.
fn regalloc2() -> Outcome {
    use regalloc2::fuzzing::func::{Func, Options, machine_env};
    let (mut context, mut results) = (regalloc2::Ctx::default(), String::new());
    for seed in 0..10 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let noise = Vec::from_iter((0..200_000).map(|_| rng.u8(..)));
        let mut noise = arbitrary::Unstructured::new(&noise);
        // Some noise describes no function.
        let Ok(function) = Func::arbitrary_with_options(&mut noise, &Options::DEFAULT) else {
            continue;
        };
        let output =
            regalloc2::run_with_ctx(&function, &machine_env(), &Default::default(), &mut context)?;
        results += &format!("{:?} {:?}\n", output.allocs, output.edits);
    }
    Ok(results)
}

/// Makes many small arenas with `with_capacity`, and links nodes in them.
fn zopfli() -> Outcome {
    let mut packed = Vec::new();
    zopfli::compress(
        Default::default(),
        zopfli::Format::Deflate,
        orders(20).as_bytes(),
        &mut packed,
    )?;
    Ok(format!("{packed:?}"))
}

/// Moves arenas between threads, and stretches their blocks' lifetimes with `unsafe`.
fn bumpalo_herd() -> Outcome {
    let mut herd = bumpalo_herd::Herd::new();
    let fill = |herd: &bumpalo_herd::Herd| {
        let member = herd.get();
        let squares = member.alloc_slice_fill_with(50_000, |n| n * n);
        squares.iter().sum::<usize>() + member.alloc_str("herd").len()
    };
    let first = thread::scope(|scope| scope.spawn(|| fill(&herd)).join().expect("no panic"));
    herd.reset();
    Ok(format!("{first} {}", fill(&herd)))
}

/// Uses hashbrown on `&Bump`, vectors and their `IntoIter`, and serde.
fn bumparaw_collections() -> Outcome {
    let (bump, json) = (Bump::new(), orders(500));
    let map = bumparaw_collections::RawMap::from_raw_value(serde_json::from_str(&json)?, &bump)?;
    let list =
        bumparaw_collections::RawVec::from_raw_value(map.get("orders").ok_or("no orders")?, &bump)?;
    Ok(serde_json::to_string(&(&map, list, map.get("key\t499")))?)
}

/// Keeps a syntax tree in vectors and strings, with `collect_in`.
fn graphql_query() -> Outcome {
    use graphql_query::ast::{ASTContext, Document, ParseNode, PrintNode};
    use graphql_query::validate::{ValidateNode, rules::DefaultRules};
    let field = |n| format!(r#"f{n}: order(id: {n}, tags: ["a\né", """ b """]) {{ ...Parts }} "#);
    let fields = String::from_iter((0..300).map(field));
    let context = ASTContext::new();
    let query = format!("query Orders {{ {fields} }} fragment Parts on Order {{ id price }}");
    let document = Document::parse(&context, query).map_err(|error| error.print(true))?;
    document.validate::<DefaultRules>(&context).map_err(|error| error.print(true))?;
    Ok(document.print())
}

/// Evaluates into boxes, `vec!`, strings and hash maps.
fn jsonata_rs() -> Outcome {
    let bump = Bump::new();
    let source = r#"orders[price > 30]^(>id).[id, $uppercase(item) & "!", $sum([1..id]), $split(item, " ")]"#;
    let query = jsonata_rs::JsonAta::new(source, &bump)?;
    Ok(query.evaluate(Some(&orders(200)), None)?.serialize(false))
}

/// Adds up the lengths of an arena's chunks.
fn solar() -> Outcome {
    use solar_data_structures::BumpExt;
    let bump = Bump::new();
    let mut used = Vec::new();
    for len in [0, 1, 40, 300, 2000, 50_000, 3] {
        bump.alloc_vec(vec![7u64; len]);
        used.push(bump.used_bytes());
    }
    Ok(format!("{used:?}"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let crates: [(&str, Job); 7] = [
        ("regalloc2", regalloc2),
        ("zopfli", zopfli),
        ("bumpalo-herd", bumpalo_herd),
        ("bumparaw-collections", bumparaw_collections),
        ("graphql-query", graphql_query),
        ("jsonata-rs", jsonata_rs),
        ("solar", solar),
    ];
    let is_patched = env::args().nth(1).ok_or("usage: dependants bumpalo|patch")? == "patch";
    let profile = ProcessProfile::start("on".parse()?)?;
    for (name, work) in crates {
        let _pass = regionscope::pass(name);
        println!("{name}: {}", work()?);
    }
    let report = profile.report();
    for (name, _) in crates {
        let bytes = report.pass(&[name]).ok_or("a pass has no row")?.allocated();
        eprintln!("{bytes:>9} region bytes in {name}");
        assert_eq!(bytes > 0, is_patched, "{name}");
    }
    Ok(())
}
