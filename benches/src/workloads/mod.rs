//! The timed loops. Each is a function of its own, never inlined, and so easy to find by name.

pub mod chain;
pub mod collections;
pub mod counting;
pub mod nodes;
pub mod optimiser;
pub mod replay;
pub mod scopes;
pub mod scratch;
pub mod statistics;
pub mod tree;
