//! The syntax tree of JavaScript, in the shape that oxc and swc give it: an enum of references to a
//! struct for each kind of node. Patterns are kept as the expressions that they look like.

use std::marker::PhantomData;

use crate::storage::Storage;
use crate::tables::Kept;

#[derive(Clone, Copy)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

pub struct Node<S: Storage, T: 'static>(pub S::Ref<T>);
pub struct List<S: Storage, T: 'static>(pub S::List<T>);
pub struct Name<S: Storage>(pub S::Name);

/// Hears of every field of every node, in the order of the source.
pub trait Visitor {
    fn enter(&mut self, kind: Kind, span: Span);
    fn leave(&mut self, _kind: Kind) {}
    fn name(&mut self, text: &str);
    /// An operator, a flag or a number.
    fn bits(&mut self, bits: u64);
}

pub trait Walk<S> {
    fn walk(&self, storage: &S, visitor: &mut impl Visitor);
}

impl<S: Storage, T: Kept<S> + Walk<S>> Walk<S> for Node<S, T> {
    fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
        storage.get::<T>(self.0).walk(storage, visitor);
    }
}

impl<S: Storage, T: Kept<S> + Walk<S>> Walk<S> for List<S, T> {
    fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
        for item in storage.items::<T>(&self.0) {
            item.walk(storage, visitor);
        }
    }
}

impl<S: Storage> Walk<S> for Name<S> {
    fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
        visitor.name(storage.text(self.0));
    }
}

impl<S, T: Walk<S>> Walk<S> for Option<T> {
    fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
        if let Some(node) = self {
            node.walk(storage, visitor);
        }
    }
}

impl<S> Walk<S> for u8 {
    fn walk(&self, _: &S, visitor: &mut impl Visitor) {
        visitor.bits((*self).into());
    }
}

impl<S> Walk<S> for f64 {
    fn walk(&self, _: &S, visitor: &mut impl Visitor) {
        visitor.bits(self.to_bits());
    }
}

macro_rules! nodes {
    ($($node:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Kind {
            $($node),*
        }

        $(
            pub struct $node<S: Storage> {
                span: Span,
                $($field: $type,)*
                storage: PhantomData<S>,
            }

            impl<S: Storage> $node<S> {
                pub fn new(span: Span, $($field: $type),*) -> Self {
                    Self { span, $($field,)* storage: PhantomData }
                }
            }

            impl<S: Storage> Walk<S> for $node<S> {
                fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
                    visitor.enter(Kind::$node, self.span);
                    $(self.$field.walk(storage, visitor);)*
                    visitor.leave(Kind::$node);
                }
            }
        )*
    };
}

nodes! {
    Identifier { name: Name<S> }
    Constant { which: u8 }
    Number { value: f64 }
    Text { raw: Name<S> }
    Template { tag: Option<Expr<S>>, parts: List<S, Expr<S>> }
    Array { items: List<S, Expr<S>> }
    Object { properties: List<S, Property<S>> }
    Property { flags: u8, key: Expr<S>, value: Option<Expr<S>> }
    Function { flags: u8, name: Option<Node<S, Identifier<S>>>, parameters: List<S, Expr<S>>, body: List<S, Stmt<S>> }
    Class { name: Option<Node<S, Identifier<S>>>, parent: Option<Expr<S>>, members: List<S, Property<S>> }
    Unary { operator: u8, operand: Option<Expr<S>> }
    Binary { operator: u8, left: Expr<S>, right: Expr<S> }
    Assign { operator: u8, target: Expr<S>, value: Expr<S> }
    Conditional { test: Expr<S>, then: Expr<S>, otherwise: Expr<S> }
    Call { flags: u8, callee: Expr<S>, arguments: List<S, Expr<S>> }
    Member { flags: u8, object: Expr<S>, property: Text<S> }
    Index { flags: u8, object: Expr<S>, index: Expr<S> }
    Sequence { items: List<S, Expr<S>> }
    Evaluate { expression: Expr<S> }
    Variables { keyword: u8, declarators: List<S, Declarator<S>> }
    Declarator { target: Expr<S>, value: Option<Expr<S>> }
    Exit { keyword: u8, value: Option<Expr<S>> }
    If { test: Expr<S>, then: Stmt<S>, otherwise: Option<Stmt<S>> }
    For { first: Option<Stmt<S>>, test: Option<Expr<S>>, step: Option<Expr<S>>, body: Stmt<S> }
    ForEach { keyword: u8, target: Stmt<S>, items: Expr<S>, body: Stmt<S> }
    While { keyword: u8, test: Expr<S>, body: Stmt<S> }
    Block { body: List<S, Stmt<S>> }
    Switch { value: Expr<S>, cases: List<S, Case<S>> }
    Case { test: Option<Expr<S>>, body: List<S, Stmt<S>> }
    Try { body: Stmt<S>, error: Option<Expr<S>>, handler: Option<Stmt<S>>, finally: Option<Stmt<S>> }
    Jump { keyword: u8, label: Option<Node<S, Identifier<S>>> }
    Labeled { label: Expr<S>, body: Stmt<S> }
}

macro_rules! one_of {
    ($name:ident: $($node:ident)*) => {
        pub enum $name<S: Storage> {
            $($node(Node<S, $node<S>>)),*
        }

        $(impl<S: Storage> From<Node<S, $node<S>>> for $name<S> {
            fn from(node: Node<S, $node<S>>) -> Self {
                Self::$node(node)
            }
        })*

        impl<S: Storage> Walk<S> for $name<S> {
            fn walk(&self, storage: &S, visitor: &mut impl Visitor) {
                match self {
                    $(Self::$node(node) => node.walk(storage, visitor)),*
                }
            }
        }
    };
}

one_of!(Expr: Identifier Constant Number Text Template Array Object Function Class Unary Binary Assign
    Conditional Call Member Index Sequence);
one_of!(Stmt: Evaluate Variables Function Class Exit If For ForEach While Block Switch Try Jump Labeled);
