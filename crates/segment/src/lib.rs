//! Segment providers for the regionscope allocator.
