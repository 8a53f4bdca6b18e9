//! Tells AddressSanitizer which bytes may be touched. In other builds these do nothing.

use core::ptr::NonNull;

#[cfg(asan)]
unsafe extern "C" {
    safe fn __asan_poison_memory_region(start: NonNull<u8>, len: usize);
    safe fn __asan_unpoison_memory_region(start: NonNull<u8>, len: usize);
}

/// Makes any access to the bytes an error.
#[inline(always)]
pub fn poison(_start: NonNull<u8>, _len: usize) {
    #[cfg(asan)]
    __asan_poison_memory_region(_start, _len);
}

/// Allows access to the bytes again.
#[inline(always)]
pub fn unpoison(_start: NonNull<u8>, _len: usize) {
    #[cfg(asan)]
    __asan_unpoison_memory_region(_start, _len);
}
