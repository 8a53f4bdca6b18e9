//! Statements and blocks.

use super::Parser;
use crate::lexer::Lexer;
use crate::storage::Storage;
use crate::tree::*;

impl<S: Storage> Parser<'_, S> {
    pub(super) fn statements(&mut self) -> List<S, Stmt<S>> {
        self.list(None, |this| match this.lexer.text {
            "}" | "case" | "default" | "" => None,
            _ => Some(this.statement()),
        })
    }

    pub(super) fn body(&mut self) -> List<S, Stmt<S>> {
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
}
