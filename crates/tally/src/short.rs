//! The short path: counting a request or a free that stays before its stop.
//!
//! Each function says whether it has counted. `SET` is the set of stops that applies.

use core::sync::atomic::Ordering::Relaxed;

use crate::filter::{HEADS, may_hold, place};
use crate::tally::{BLOCK_EXTRA, Tally};

impl Tally {
    /// Counts a request that puts `size` bytes on the scale, and adds `bytes` to the live ones. It counts
    /// none whose alignment is above [`OPEN`](crate::tally::OPEN).
    #[inline(always)]
    pub(crate) fn try_count<const SET: usize>(
        &self,
        align: usize,
        size: usize,
        bytes: usize,
    ) -> bool {
        #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
        if x86::IS_USED {
            return x86::try_count::<SET>(self, align, size, bytes);
        }
        // Without a sign, the sum cannot wrap.
        let (length, left) = (size as u64 + BLOCK_EXTRA as u64, self.left.get().cast_unsigned());
        let is_before = align as u64 <= self.gate[SET].get().cast_unsigned() && length <= left;
        if is_before {
            self.left.set((left - length).cast_signed());
            self.count_live(bytes as i64);
        }
        is_before
    }

    /// Counts the free of `size` bytes at `address`, unless that block may be a sample.
    #[inline(always)]
    pub(crate) fn try_count_free<const SET: usize>(&self, address: usize, size: usize) -> bool {
        #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
        if x86::IS_USED {
            return x86::try_count_free::<SET>(self, address, size);
        }
        let head = i64::from(HEADS[place(address)].load(Relaxed));
        let fall = head.wrapping_add(self.fall.get()).wrapping_add(size as i64);
        let is_before = fall <= self.fall_stop[SET].get();
        if is_before {
            self.fall.set(fall);
        }
        is_before
    }

    /// Counts the change of the block at `address` from `old` bytes to `size`, unless it may be a sample.
    #[inline(always)]
    pub(crate) fn try_count_resize<const SET: usize>(
        &self,
        address: usize,
        old: usize,
        size: usize,
    ) -> bool {
        if size <= old {
            let is_before = self.gate[SET].get() > 0 && self.left.get() >= BLOCK_EXTRA;
            return is_before && self.try_count_free::<SET>(address, old - size) && {
                self.left.add(-BLOCK_EXTRA);
                self.count_live(0);
                true
            };
        }
        let is_before = !may_hold(address) && self.try_count::<SET>(1, size, size - old);
        if is_before {
            self.carried.add(old as i64);
        }
        is_before
    }
}

/// The same in assembly. LLVM gives each atomic load and store an instruction of its own, which makes the
/// short path a third longer. Here each is a part of another, and is atomic as any access to a word is.
#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
mod x86 {
    use core::arch::asm;
    use core::mem::offset_of;

    use super::{BLOCK_EXTRA, HEADS, Tally, place};

    /// Debug builds may use Cranelift, which cannot compile these jumps.
    pub(super) const IS_USED: bool = !cfg!(any(miri, debug_assertions));

    #[inline(always)]
    pub(super) fn try_count<const SET: usize>(
        tally: &Tally,
        align: usize,
        size: usize,
        bytes: usize,
    ) -> bool {
        let length = size + BLOCK_EXTRA as usize;
        // SAFETY: this only reads and writes atomics of the tally, as the portable code does.
        unsafe {
            asm!(
                "cmp {align}, [{tally} + {gate}]",
                "ja {shut}",
                "sub [{tally} + {left}], {length}",
                "jb {passed}",
                "inc qword ptr [{tally} + {requests}]",
                "sub [{tally} + {fall}], {bytes}",
                "js {peaked}",
                tally = in(reg) tally, align = in(reg) align, length = in(reg) length, bytes = in(reg) bytes,
                gate = const offset_of!(Tally, gate) + 8 * SET,
                left = const offset_of!(Tally, left),
                requests = const offset_of!(Tally, requests),
                fall = const offset_of!(Tally, fall),
                shut = label { return false },
                passed = label {
                    tally.left.add(length as i64);
                    return false;
                },
                peaked = label { tally.raise_peak(tally.fall.get()) },
                options(nostack),
            );
        }
        true
    }

    #[inline(always)]
    pub(super) fn try_count_free<const SET: usize>(
        tally: &Tally,
        address: usize,
        size: usize,
    ) -> bool {
        // SAFETY: as above, and a place is within the filter.
        unsafe {
            asm!(
                "mov eax, [{heads} + 4 * {place}]",
                "add rax, [{tally} + {fall}]",
                "add rax, {size}",
                "cmp rax, [{tally} + {stop}]",
                "jg {stopped}",
                "mov [{tally} + {fall}], rax",
                tally = in(reg) tally, size = in(reg) size, out("rax") _,
                heads = in(reg) HEADS.as_ptr(), place = in(reg) place(address),
                fall = const offset_of!(Tally, fall),
                stop = const offset_of!(Tally, fall_stop) + 8 * SET,
                stopped = label { return false },
                options(nostack),
            );
        }
        true
    }

    #[test]
    fn the_assembly_counts_and_stops_as_the_portable_code_does() {
        let ([ours, portable], address) = ([Tally::new(), Tally::new()], 0x1234_5670);
        for step in 0..2000_usize {
            for tally in [&ours, &portable] {
                tally.left.set((step * 7 % 200) as i64);
                tally.gate[1].set(if step % 17 == 0 { 0 } else { 16 });
                tally.fall_stop[1].set((step * 13 % 300) as i64);
            }
            HEADS[place(address)].store(u32::from(step % 11 == 0) << 31, super::Relaxed);
            let size = step * 31 % 120;
            let counted = match step % 5 {
                0..4 => [
                    try_count::<1>(&ours, 1 << (step % 6), size, size / 2),
                    portable.try_count::<1>(1 << (step % 6), size, size / 2),
                ],
                _ => [
                    try_count_free::<1>(&ours, address, size),
                    portable.try_count_free::<1>(address, size),
                ],
            };
            assert_eq!(counted[0], counted[1], "{step}");
            assert_eq!(std::format!("{ours:?}"), std::format!("{portable:?}"));
        }
        assert!(ours.requests.get() > 100 && ours.peak.get() > 0);
    }
}
