//! Which thread may use a region's lease.

/// One of the two constants, or an address that belongs to one running thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lessee(usize);

impl Lessee {
    /// The region has no lease.
    pub(super) const NOBODY: Self = Self(0);
    /// It has a lease, which has never been tied.
    pub(super) const ANYBODY: Self = Self(1);

    /// A later thread may get the same address, but by then the profiler has closed the earlier one's leases.
    ///
    /// This is in line in every request. The compiler takes a thread-local for a call, and would save
    /// registers for that on the fast path, so the thread pointer is read directly where that is possible.
    #[inline(always)]
    pub(super) fn caller() -> Self {
        #[cfg(all(feature = "std", target_os = "linux", target_pointer_width = "64", not(miri)))]
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        // SAFETY: this only reads the thread pointer, from where the platform's ABI keeps it.
        unsafe {
            let address;
            #[cfg(target_arch = "x86_64")]
            core::arch::asm!("mov {}, fs:0", out(reg) address, options(readonly, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            core::arch::asm!("mrs {}, tpidr_el0", out(reg) address, options(nomem, nostack, preserves_flags));
            return Self(address);
        }
        #[allow(unreachable_code, reason = "only some targets have the assembly")]
        {
            #[cfg(feature = "std")]
            return Self(regionscope_tally::Local::with(|it| core::ptr::from_ref(it).addr()));
            // Without `std` there is no profile.
            Self::ANYBODY
        }
    }

    /// On x86-64, the load of the thread pointer is folded into the comparison, as the limit's is.
    #[inline(always)]
    pub(super) fn is_caller(self) -> bool {
        #[cfg(all(feature = "std", target_os = "linux", target_pointer_width = "64", not(miri)))]
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        // SAFETY: this only reads the thread pointer, which is never 0. Knowing that, the optimiser needs no
        // second test of whether there is a lease.
        unsafe {
            core::arch::asm!(
                "cmp {lessee}, fs:0",
                "jne {other}",
                lessee = in(reg) self.0,
                other = label { return false },
                options(readonly, nostack),
            );
            core::hint::assert_unchecked(self != Self::NOBODY);
            return true;
        }
        #[allow(unreachable_code, reason = "only one target has the assembly")]
        (self == Self::caller())
    }
}
