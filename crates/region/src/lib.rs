//! The region allocator and collections of regionscope.
