//! A compiler that stays on bumpalo, and gains a report from the five lines marked `// +`.

use bumpalo::Bump;
use regionscope::{Profile, RegionProfiler}; // +

#[derive(Debug, PartialEq)]
enum Expr<'b> {
    Number(i64),
    Add(&'b Expr<'b>, &'b Expr<'b>),
}

/// Builds a balanced sum of `terms`.
fn parse<'b>(terms: &[&str], bump: &'b Bump) -> &'b Expr<'b> {
    bump.alloc(match terms.split_at(terms.len() / 2) {
        ([], [term]) => Expr::Number(term.parse().expect("a term is a number")),
        (left, right) => Expr::Add(parse(left, bump), parse(right, bump)),
    })
}

fn fold<'b>(expr: &'b Expr<'b>, bump: &'b Bump) -> &'b Expr<'b> {
    let Expr::Add(left, right) = expr else { return expr };
    bump.alloc(match (fold(left, bump), fold(right, bump)) {
        (Expr::Number(a), Expr::Number(b)) => Expr::Number(a + b),
        (left, right) => Expr::Add(left, right),
    })
}

fn main() {
    let bump = Bump::new();
    let profile = Profile::new(); // +
    let tree = {
        let _pass = RegionProfiler::new(&bump, &profile, "parse"); // +
        parse(&["7"; 1000], &bump)
    };
    let folded = {
        let _pass = RegionProfiler::new(&bump, &profile, "fold"); // +
        fold(tree, &bump)
    };
    println!("{}", profile.report()); // +

    assert_eq!(folded, &Expr::Number(7000));
    let allocated = profile.report().pass(&["fold"]).unwrap().allocated();
    assert_eq!(allocated, 999 * size_of::<Expr>() as u64);
}
