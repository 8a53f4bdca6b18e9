//! A vector for each type of node, for the storage that uses indices.

use crate::graph::{BasicBlock, Instruction, Operand, Use};
use crate::storage::Storage;
use crate::tree::*;

/// A type that can be stored.
pub trait Kept<S: Storage>: Sized + 'static {
    fn table(tables: &Tables<S>) -> &Vec<Self>;
    fn table_mut(tables: &mut Tables<S>) -> &mut Vec<Self>;
}

macro_rules! tables {
    ($($type:ident)*) => {
        #[expect(non_snake_case, reason = "each table has its type's name")]
        pub struct Tables<S: Storage> {
            $($type: Vec<$type<S>>),*
        }

        impl<S: Storage> Default for Tables<S> {
            fn default() -> Self {
                Self { $($type: Vec::new()),* }
            }
        }

        $(impl<S: Storage> Kept<S> for $type<S> {
            fn table(tables: &Tables<S>) -> &Vec<Self> {
                &tables.$type
            }

            fn table_mut(tables: &mut Tables<S>) -> &mut Vec<Self> {
                &mut tables.$type
            }
        })*
    };
}

tables! {
    Expr Stmt Identifier Constant Number Text Template Array Object Property Function Class Unary Binary
    Assign Conditional Call Member Index Sequence Evaluate Variables Declarator Exit If For ForEach While
    Block Switch Case Try Jump Labeled BasicBlock Instruction Operand Use
}
