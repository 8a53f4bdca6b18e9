//! A syntax tree of nodes, slices and strings, built and reset. A step is one node.

use std::hint::black_box;
use std::slice::Iter;

use crate::arena::Arena;
use crate::sample::{Clock, Sample};

const MOST_ARGUMENTS: usize = 6;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";

#[derive(Clone, Copy)]
#[expect(dead_code, reason = "only written")]
enum Expr<'a> {
    Number(u64),
    Name(&'a str),
    Binary(u8, &'a Expr<'a>, &'a Expr<'a>),
    Call(&'a str, &'a [&'a Expr<'a>]),
}

/// The tree in prefix order, drawn beforehand so that no random numbers are timed.
enum Token {
    Number(u64),
    Name(&'static str),
    Binary(u8),
    Call(&'static str, usize),
}

/// Appends the tokens of one expression.
fn draw(random: &mut fastrand::Rng, depth: u32, tokens: &mut Vec<Token>) {
    let (name, arguments) = (&LETTERS[..random.usize(1..=16)], random.usize(..=MOST_ARGUMENTS));
    let (token, children) = match random.u8(..if depth == 0 { 5 } else { 10 }) {
        0..2 => (Token::Number(random.u64(..)), 0),
        2..5 => (Token::Name(name), 0),
        5..8 => (Token::Binary(random.u8(..)), 2),
        _ => (Token::Call(name, arguments), arguments),
    };
    tokens.push(token);
    (0..children).for_each(|_| draw(random, depth - 1, tokens));
}

#[inline(never)]
fn build_tree<'a>(arena: &'a impl Arena, tokens: &mut Iter<'_, Token>) -> &'a Expr<'a> {
    let expr = match *tokens.next().expect("expressions are whole") {
        Token::Number(number) => Expr::Number(number),
        Token::Name(name) => Expr::Name(arena.text(name)),
        Token::Binary(op) => Expr::Binary(op, build_tree(arena, tokens), build_tree(arena, tokens)),
        Token::Call(name, count) => {
            let (name, mut arguments) = (arena.text(name), [&Expr::Number(0); MOST_ARGUMENTS]);
            arguments[..count].fill_with(|| build_tree(arena, tokens));
            Expr::Call(name, arena.slice(&arguments[..count]))
        }
    };
    arena.value(expr)
}

pub fn tree<A: Arena, const NODES: usize>(clock: Clock) -> Sample {
    let (mut random, mut tokens) = (fastrand::Rng::with_seed(1), Vec::new());
    while tokens.len() < NODES {
        draw(&mut random, 4, &mut tokens);
    }
    let mut arena = A::default();
    clock.warm(tokens.len(), &mut || {
        let mut tokens = tokens.iter();
        while tokens.len() > 0 {
            black_box(build_tree(&arena, &mut tokens));
        }
        arena.reset();
    })
}
