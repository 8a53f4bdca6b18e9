//! Functions, classes, and the members of classes and objects.

use super::Parser;
use crate::lexer::Token;
use crate::storage::Storage;
use crate::tree::*;

impl<S: Storage> Parser<'_, S> {
    pub(super) fn function(&mut self) -> Node<S, Function<S>> {
        let (start, is_async) = (self.lexer.start, self.eat("async"));
        self.expect("function");
        let flags = u8::from(is_async) | u8::from(self.eat("*")) << 1;
        let name = (self.lexer.text != "(").then(|| self.identifier());
        self.rest_of_function(start, flags, name)
    }

    fn rest_of_function(
        &mut self,
        start: usize,
        flags: u8,
        name: Option<Node<S, Identifier<S>>>,
    ) -> Node<S, Function<S>> {
        self.expect("(");
        let parameters = self.list_until(")", None, Self::assignment);
        node!(self, start, Function { flags, name, parameters, body: self.body() })
    }

    pub(super) fn arrow(&mut self, start: usize, parameters: List<S, Expr<S>>) -> Expr<S> {
        self.expect("=>");
        let body = if self.lexer.text == "{" {
            self.body()
        } else {
            let start = self.lexer.start;
            let only = node!(self, start, Evaluate { expression: self.assignment() });
            self.list(Some(only), |_| None)
        };
        node!(self, start, Function { flags: 4, name: None, parameters, body })
    }

    pub(super) fn class(&mut self) -> Node<S, Class<S>> {
        let start = self.lexer.start;
        self.expect("class");
        let name = (!matches!(self.lexer.text, "{" | "extends")).then(|| self.identifier());
        let parent = self.eat("extends").then(|| self.postfix(true));
        self.expect("{");
        node!(
            self,
            start,
            Class { name, parent, members: self.list_until("}", None, Self::property) }
        )
    }

    /// A member of an object or a class.
    pub(super) fn property(&mut self) -> Property<S> {
        let (start, mut flags) = (self.lexer.start, 0);
        while matches!(self.lexer.text, "get" | "set" | "static" | "async" | "*")
            && !matches!(self.peek().text, "(" | ":" | "," | "}" | "=" | ";")
        {
            flags ^= self.code();
        }
        let key = if self.lexer.token == Token::Word {
            self.identifier().into()
        } else if self.eat("[") {
            self.expression_until("]")
        } else {
            self.assignment()
        };
        let value = match self.lexer.text {
            "(" => Some(self.rest_of_function(start, 0, None).into()),
            _ => (self.eat(":") || self.eat("=")).then(|| self.assignment()),
        };
        Property::new(self.span(start), flags, key, value)
    }
}
