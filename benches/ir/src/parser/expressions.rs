//! Expressions, by the precedence of their operators.

use super::{Parser, code};
use crate::lexer::Token;
use crate::storage::Storage;
use crate::tree::*;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "??" | "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" | "===" | "!==" => 6,
        "<" | ">" | "<=" | ">=" | "instanceof" | "in" => 7,
        "<<" | ">>" | ">>>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        "**" => 11,
        _ => return None,
    })
}

impl<S: Storage> Parser<'_, S> {
    pub(super) fn expression(&mut self) -> Expr<S> {
        let (start, first) = (self.lexer.start, self.assignment());
        if self.lexer.text != "," {
            return first;
        }
        let items = self.list(Some(first), |this| this.eat(",").then(|| this.assignment()));
        node!(self, start, Sequence { items })
    }

    pub(super) fn assignment(&mut self) -> Expr<S> {
        let start = self.lexer.start;
        if matches!(self.lexer.text, "..." | "yield") {
            let operator = self.code() ^ u8::from(self.eat("*"));
            let is_bare = operator == code("yield") && self.is_at_end_of_statement();
            return node!(
                self,
                start,
                Unary { operator, operand: (!is_bare).then(|| self.assignment()) }
            );
        }
        let (left, mark) = (self.binary(0), self.lexer.text);
        match mark {
            "=>" => {
                let parameters = self.list(Some(left), |_| None);
                self.arrow(start, parameters)
            }
            _ if self.eat("?") => {
                let then = self.expression_until(":");
                node!(self, start, Conditional { test: left, then, otherwise: self.assignment() })
            }
            // Every comparison has been taken by now.
            _ if mark.ends_with('=') => {
                node!(
                    self,
                    start,
                    Assign { operator: self.code(), target: left, value: self.assignment() }
                )
            }
            _ => left,
        }
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Expr<S> {
        let (start, mut left) = (self.lexer.start, self.unary());
        while let Some(level) = precedence(self.lexer.text)
            && level > floor
            && (self.allows_in || self.lexer.text != "in")
        {
            let floor = level - u8::from(self.lexer.text == "**");
            left = node!(
                self,
                start,
                Binary { operator: self.code(), left, right: self.binary(floor) }
            );
        }
        left
    }

    fn unary(&mut self) -> Expr<S> {
        let start = self.lexer.start;
        if let "!" | "-" | "+" | "~" | "++" | "--" | "typeof" | "void" | "delete" | "await" =
            self.lexer.text
        {
            return node!(
                self,
                start,
                Unary { operator: self.code(), operand: Some(self.unary()) }
            );
        }
        let operand = self.postfix(true);
        if matches!(self.lexer.text, "++" | "--") && !self.lexer.is_on_new_line {
            return node!(self, start, Unary { operator: !self.code(), operand: Some(operand) });
        }
        operand
    }

    pub(super) fn postfix(&mut self, allows_calls: bool) -> Expr<S> {
        let (start, mut object) = (self.lexer.start, self.primary());
        loop {
            let flags = u8::from(self.eat("?."));
            object = if allows_calls && self.eat("(") {
                let arguments = self.list_until(")", None, Self::assignment);
                node!(self, start, Call { flags, callee: object, arguments })
            } else if self.eat("[") {
                node!(self, start, Index { flags, object, index: self.expression_until("]") })
            } else if flags == 1 || self.eat(".") {
                let (name_start, name) = (self.lexer.start, self.name());
                node!(
                    self,
                    start,
                    Member { flags, object, property: Text::new(self.span(name_start), name) }
                )
            } else if self.lexer.text == "`" {
                self.template(start, Some(object))
            } else {
                return object;
            };
        }
    }

    pub(super) fn primary(&mut self) -> Expr<S> {
        let start = self.lexer.start;
        match (self.lexer.token, self.lexer.text) {
            (Token::Text, _) => self.text(),
            (Token::Number, digits) => {
                let in_base =
                    |base| u64::from_str_radix(&digits[2..], base).ok().map(|it| it as f64);
                let value = match digits.get(..2) {
                    Some("0x") => in_base(16),
                    Some("0o") => in_base(8),
                    Some("0b") => in_base(2),
                    _ => digits.parse().ok(),
                };
                let Some(value) = value else { return self.text() };
                self.lexer.advance();
                node!(self, start, Number { value })
            }
            (_, "this" | "super" | "null" | "true" | "false") => {
                node!(self, start, Constant { which: self.code() })
            }
            (_, "function") => self.function().into(),
            (_, "async") if self.peek().text == "function" => self.function().into(),
            (_, "async") if self.peek().text == "(" && self.eat("async") => self.primary(),
            (_, "class") => self.class().into(),
            _ if self.eat("new") => {
                let (callee, has_arguments) = (self.postfix(false), self.eat("("));
                let arguments = match has_arguments {
                    true => self.list_until(")", None, Self::assignment),
                    false => self.list(None, |_| None),
                };
                node!(self, start, Call { flags: 2, callee, arguments })
            }
            (_, "/" | "/=") => {
                self.lexer.read_regular_expression();
                self.text()
            }
            (_, "`") => self.template(start, None),
            _ if self.eat("(") => self.parenthesised(start),
            _ if self.eat("[") => {
                node!(self, start, Array { items: self.list_until("]", None, Self::assignment) })
            }
            _ if self.eat("{") => {
                node!(
                    self,
                    start,
                    Object { properties: self.list_until("}", None, Self::property) }
                )
            }
            _ => self.identifier().into(),
        }
    }

    fn text(&mut self) -> Expr<S> {
        let start = self.lexer.start;
        node!(self, start, Text { raw: self.name() })
    }

    /// What follows a `(`: one expression, a sequence, or the parameters of an arrow function.
    fn parenthesised(&mut self, start: usize) -> Expr<S> {
        let first = (self.lexer.text != ")").then(|| self.with_in(true, Self::assignment));
        match first {
            Some(only) if self.eat(")") => only,
            _ => {
                let items = self.list_until(")", first, Self::assignment);
                if self.lexer.text == "=>" {
                    return self.arrow(start, items);
                }
                node!(self, start, Sequence { items })
            }
        }
    }

    fn template(&mut self, start: usize, tag: Option<Expr<S>>) -> Expr<S> {
        let (mut is_over, mut is_text) = (false, false);
        let parts = self.list(None, |this| {
            is_text = !is_text;
            if is_over {
                None
            } else if is_text {
                is_over = this.lexer.read_template_text();
                Some(this.text())
            } else {
                Some(this.with_in(true, Self::expression))
            }
        });
        node!(self, start, Template { tag, parts })
    }
}
