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

/// One byte that stands for an operator or a keyword.
fn code(text: &str) -> u8 {
    text.bytes().fold(0, |code: u8, byte| code.wrapping_mul(31).wrapping_add(byte))
}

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

    fn statements(&mut self) -> List<S, Stmt<S>> {
        self.list(None, |this| match this.lexer.text {
            "}" | "case" | "default" | "" => None,
            _ => Some(this.statement()),
        })
    }

    fn body(&mut self) -> List<S, Stmt<S>> {
        self.expect("{");
        let body = self.with_in(true, Self::statements);
        self.expect("}");
        body
    }

    fn statement(&mut self) -> Stmt<S> {
        let Lexer { start, text, .. } = self.lexer;
        let statement = match text {
            "{" => node!(self, start, Block { body: self.body() }),
            ";" => node!(self, start, Block { body: self.list(None, |_| None) }),
            "function" => self.function().into(),
            "async" if self.peek().text == "function" => self.function().into(),
            "class" => self.class().into(),
            "return" | "throw" => node!(
                self,
                start,
                Exit {
                    keyword: self.code(),
                    value: (!self.is_at_end_of_statement()).then(|| self.expression())
                }
            ),
            "break" | "continue" | "debugger" => node!(
                self,
                start,
                Jump {
                    keyword: self.code(),
                    label: (!self.is_at_end_of_statement()).then(|| self.identifier())
                }
            ),
            "while" => {
                node!(
                    self,
                    start,
                    While { keyword: self.code(), test: self.condition(), body: self.statement() }
                )
            }
            "do" => {
                let (keyword, body) = (self.code(), self.statement());
                self.expect("while");
                node!(self, start, While { keyword, test: self.condition(), body })
            }
            _ if self.eat("if") => node!(
                self,
                start,
                If {
                    test: self.condition(),
                    then: self.statement(),
                    otherwise: self.eat("else").then(|| self.statement())
                }
            ),
            _ if self.eat("for") => self.for_loop(start),
            _ if self.eat("switch") => {
                let value = self.condition();
                self.expect("{");
                node!(self, start, Switch { value, cases: self.list_until("}", None, Self::case) })
            }
            _ if self.eat("try") => {
                let (body, has_handler) = (self.statement(), self.eat("catch"));
                node!(
                    self,
                    start,
                    Try {
                        body,
                        error: (has_handler && self.lexer.text == "(").then(|| self.condition()),
                        handler: has_handler.then(|| self.statement()),
                        finally: self.eat("finally").then(|| self.statement())
                    }
                )
            }
            _ => self.simple_statement(),
        };
        self.eat(";");
        statement
    }

    fn simple_statement(&mut self) -> Stmt<S> {
        let start = self.lexer.start;
        if matches!(self.lexer.text, "var" | "let" | "const") {
            let (keyword, first) = (self.code(), self.declarator());
            let declarators =
                self.list(Some(first), |this| this.eat(",").then(|| this.declarator()));
            return node!(self, start, Variables { keyword, declarators });
        }
        let expression = self.expression();
        if self.eat(":") {
            return node!(self, start, Labeled { label: expression, body: self.statement() });
        }
        node!(self, start, Evaluate { expression })
    }

    fn declarator(&mut self) -> Declarator<S> {
        let (start, target) = (self.lexer.start, self.primary());
        let value = self.eat("=").then(|| self.assignment());
        Declarator::new(self.span(start), target, value)
    }

    fn case(&mut self) -> Case<S> {
        let start = self.lexer.start;
        self.lexer.advance();
        let (test, body) = (self.optional_expression_until(":"), self.statements());
        Case::new(self.span(start), test, body)
    }

    fn for_loop(&mut self, start: usize) -> Stmt<S> {
        self.eat("await");
        self.expect("(");
        let first = (self.lexer.text != ";").then(|| self.with_in(false, Self::simple_statement));
        match first {
            Some(target) if self.lexer.text != ";" => node!(
                self,
                start,
                ForEach {
                    keyword: self.code(),
                    target,
                    items: self.expression_until(")"),
                    body: self.statement()
                }
            ),
            _ => {
                self.expect(";");
                node!(
                    self,
                    start,
                    For {
                        first,
                        test: self.optional_expression_until(";"),
                        step: self.optional_expression_until(")"),
                        body: self.statement()
                    }
                )
            }
        }
    }

    fn identifier(&mut self) -> Node<S, Identifier<S>> {
        assert!(self.lexer.token == Token::Word, "expected a name at byte {}", self.lexer.start);
        let start = self.lexer.start;
        node!(self, start, Identifier { name: self.name() })
    }

    fn function(&mut self) -> Node<S, Function<S>> {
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

    fn arrow(&mut self, start: usize, parameters: List<S, Expr<S>>) -> Expr<S> {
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

    fn class(&mut self) -> Node<S, Class<S>> {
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
    fn property(&mut self) -> Property<S> {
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

    fn expression(&mut self) -> Expr<S> {
        let (start, first) = (self.lexer.start, self.assignment());
        if self.lexer.text != "," {
            return first;
        }
        let items = self.list(Some(first), |this| this.eat(",").then(|| this.assignment()));
        node!(self, start, Sequence { items })
    }

    fn assignment(&mut self) -> Expr<S> {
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

    fn postfix(&mut self, allows_calls: bool) -> Expr<S> {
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

    fn primary(&mut self) -> Expr<S> {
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
