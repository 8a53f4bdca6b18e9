//! Has LeakSanitizer look for pointers in our mappings, if the process runs under it. It would
//! otherwise report a heap block that only a region points to.

use core::ptr::NonNull;

use super::pages::Pages;

type RootRegionCall = Option<extern "C" fn(start: NonNull<u8>, len: usize)>;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Calls {
    register: RootRegionCall,
    unregister: RootRegionCall,
}

/// The sanitizer may come with a host program or be preloaded, so only the linker or the loader can
/// tell. They leave a weak symbol null, and stable Rust can name one only in assembly.
#[inline(never)]
fn calls() -> Calls {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        mod table {
            core::arch::global_asm!(
                ".weak __lsan_register_root_region, __lsan_unregister_root_region",
                // Link-time optimisation may put two versions of this crate into one object.
                ".ifndef regionscope_lsan_calls",
                ".pushsection .data.rel.ro.regionscope_lsan_calls, \"aw\"",
                // Two versions of this crate in one program then share the table.
                ".weak regionscope_lsan_calls",
                ".hidden regionscope_lsan_calls",
                ".balign 8",
                "regionscope_lsan_calls:",
                ".dc.a __lsan_register_root_region, __lsan_unregister_root_region",
                ".popsection",
                ".endif",
            );
        }
        // SAFETY: the table above has this layout, and neither function touches the bytes.
        unsafe extern "C" {
            safe static regionscope_lsan_calls: Calls;
        }
        return regionscope_lsan_calls;
    }
    #[allow(unreachable_code, reason = "only some targets have the table")]
    Calls::default()
}

pub(crate) fn scan(Pages { start, len }: Pages) {
    calls().register.inspect(|register| register(start, len));
}

/// The bytes must be exactly those of one call to [`scan`].
pub(crate) fn stop_scanning(Pages { start, len }: Pages) {
    calls().unregister.inspect(|unregister| unregister(start, len));
}
