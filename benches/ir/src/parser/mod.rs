//! A parser for valid JavaScript scripts. It checks little, and panics at what it does not expect.

use crate::lexer::{Lexer, Token};
use crate::storage::Storage;
use crate::tables::Kept;
use crate::tree::*;

pub fn parse<S: Storage>(source: &'static str, storage: &mut S) -> List<S, Stmt<S>> {
    let mut parser = Parser { lexer: Lexer::new(source), storage, allows_in: true };
    parser.statements()
}

struct Parser<'s, S> {
    lexer: Lexer,
    storage: &'s mut S,
    /// False in the head of a `for`, where `in` is no operator.
    allows_in: bool,
}

/// Makes a `$node` that spans from `$start` to the end of its last field, and stores it.
macro_rules! node {
    ($parser:ident, $start:expr, $node:ident { $($field:ident $(: $value:expr)?),* }) => {{
        $($(let $field = $value;)?)*
        let node = $node::new($parser.span($start), $($field),*);
        Node::<S, $node<S>>($parser.storage.alloc(node)).into()
    }};
}

// These come after the macro, which they use.
mod expressions;
mod functions;
mod statements;

/// One byte that stands for an operator or a keyword.
fn code(text: &str) -> u8 {
    text.bytes().fold(0, |code: u8, byte| code.wrapping_mul(31).wrapping_add(byte))
}

impl<S: Storage> Parser<'_, S> {
    fn span(&self, start: usize) -> Span {
        Span { start: start as u32, end: self.lexer.previous_end as u32 }
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.lexer.text == text;
        if is_next {
            self.lexer.advance();
        }
        is_next
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) {
        assert!(self.eat(text), "expected `{text}` at byte {}", self.lexer.start);
    }

    fn code(&mut self) -> u8 {
        code(self.lexer.advance())
    }

    fn peek(&self) -> Lexer {
        let mut lexer = self.lexer.clone();
        lexer.advance();
        lexer
    }

    fn name(&mut self) -> Name<S> {
        Name(self.storage.name(self.lexer.advance()))
    }

    /// A list of `first` and of what `next` gives.
    fn list<T: Kept<S>>(
        &mut self,
        first: Option<T>,
        mut next: impl FnMut(&mut Self) -> Option<T>,
    ) -> List<S, T> {
        let mut draft = self.storage.draft::<T>();
        if let Some(first) = first {
            S::push(&mut draft, first);
        }
        while let Some(item) = next(self) {
            S::push(&mut draft, item);
        }
        List(self.storage.finish::<T>(draft))
    }

    /// Items up to the mark `close`, with commas or semicolons between them.
    fn list_until<T: Kept<S>>(
        &mut self,
        close: &str,
        first: Option<T>,
        item: impl Fn(&mut Self) -> T,
    ) -> List<S, T> {
        self.list(first, |this| {
            while this.eat(",") || this.eat(";") {}
            if this.eat(close) { None } else { Some(this.with_in(true, &item)) }
        })
    }

    fn with_in<T>(&mut self, allows_in: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.allows_in, allows_in);
        let parsed = parse(self);
        self.allows_in = outer;
        parsed
    }

    fn expression_until(&mut self, close: &str) -> Expr<S> {
        let expression = self.with_in(true, Self::expression);
        self.expect(close);
        expression
    }

    fn optional_expression_until(&mut self, close: &str) -> Option<Expr<S>> {
        if self.eat(close) { None } else { Some(self.expression_until(close)) }
    }

    fn condition(&mut self) -> Expr<S> {
        self.expect("(");
        self.expression_until(")")
    }

    fn is_at_end_of_statement(&self) -> bool {
        self.lexer.is_on_new_line || matches!(self.lexer.text, ";" | "}" | ")" | "]" | "," | "")
    }

    fn identifier(&mut self) -> Node<S, Identifier<S>> {
        assert!(self.lexer.token == Token::Word, "expected a name at byte {}", self.lexer.start);
        let start = self.lexer.start;
        node!(self, start, Identifier { name: self.name() })
    }
}
