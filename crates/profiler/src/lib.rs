//! The per-pass memory profiler of regionscope.
