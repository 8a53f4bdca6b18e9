//! A region (arena) allocator for compilers, with a per-pass memory profiler built in.
