//! Finds a frame's rule in the unwind tables that the loader has mapped.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr, slice};

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow,
};

use super::rule::Rule;
use crate::loader;

const IS_X86: bool = cfg!(target_arch = "x86_64");
const STACK_POINTER: Register = if IS_X86 { gimli::X86_64::RSP } else { gimli::AArch64::SP };
const FRAME_POINTER: Register = if IS_X86 { gimli::X86_64::RBP } else { gimli::AArch64::X29 };
const RETURN_ADDRESS: Register = if IS_X86 { gimli::X86_64::RA } else { gimli::AArch64::X30 };

/// How every linker starts `.eh_frame_hdr`: a version, and three encodings of four bytes each. The
/// address of `.eh_frame` and a count follow, and then that many pairs.
const INDEX_FORMAT: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

/// Room to interpret a table without the heap.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 32];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

/// The rule at the instruction that ends at `address`, in a function that this thread is running.
/// It is `None` if no table covers the instruction.
pub(super) fn rule_before(address: usize) -> Option<Rule> {
    // SAFETY: the index is the loader's, and code that is running cannot be unloaded.
    unsafe { read(index_of(address - 1)?, address - 1) }
}

/// Returns `None` if the tables do not cover the address.
///
/// # Safety
///
/// `index` must be the `.eh_frame_hdr` of a file that stays loaded.
unsafe fn read(index: *const u8, address: usize) -> Option<Rule> {
    // SAFETY: each length is read from the tables themselves, before the bytes that it covers.
    let bytes = |start: *const u8, length: usize| unsafe { slice::from_raw_parts(start, length) };
    let word = |at: *const u8| Some(u32::from_ne_bytes(*bytes(at, 4).first_chunk()?) as usize);
    if bytes(index, 4) != INDEX_FORMAT {
        return None;
    }
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.addr() as u64);
    let header = bytes(index, 12 + 8 * word(index.wrapping_add(8))?);
    let header = EhFrameHdr::new(header, NativeEndian).parse(&bases, 8).ok()?;
    let pointer = |to: gimli::Pointer| Some(index.with_addr(to.direct().ok()? as usize));
    let start = pointer(header.eh_frame_ptr())?;
    let entry = pointer(header.table()?.lookup(address as u64, &bases).ok()?)?;
    // An entry refers only to what comes before it, so the section can be taken to end with it.
    let offset = entry.addr().checked_sub(start.addr())?;
    let mut section = EhFrame::new(bytes(start, offset + 4 + word(entry)?), NativeEndian);
    section.set_vendor(if IS_X86 { gimli::Vendor::Default } else { gimli::Vendor::AArch64 });
    let bases = bases.set_eh_frame(start.addr() as u64);
    let entry = section.fde_from_offset(&bases, offset.into(), EhFrame::cie_from_offset).ok()?;
    entry.contains(address as u64).then(|| {
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        let row = entry.unwind_info_for_address(&section, &bases, &mut context, address as u64);
        row.ok().and_then(rule_of).unwrap_or(Rule::END)
    })
}

fn rule_of(row: &UnwindTableRow<usize, OnStack>) -> Option<Rule> {
    let CfaRule::RegisterAndOffset { register: base @ (STACK_POINTER | FRAME_POINTER), offset } =
        *row.cfa()
    else {
        return None;
    };
    let below_top = |register| match row.register(register) {
        Some(RegisterRule::Offset(bytes)) => u16::try_from(bytes.checked_neg()?).ok(),
        _ => None,
    };
    Some(Rule {
        is_from_frame_pointer: base == FRAME_POINTER,
        size: u32::try_from(offset).ok().filter(|size| size % 8 == 0)?,
        return_address: below_top(RETURN_ADDRESS)
            .filter(|&bytes| bytes == 8 || !IS_X86 && bytes % 8 == 0)?,
        frame_pointer: below_top(FRAME_POINTER).unwrap_or(0),
    })
}

/// glibc's `struct dl_find_object`.
#[repr(C)]
struct FoundObject {
    before: [usize; 4],
    index: *const u8,
    reserved: [usize; 7],
}

/// `_dl_find_object`, which glibc has had since 2.35. Unlike `dl_iterate_phdr`, it takes no lock.
static FIND_OBJECT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Looks for `_dl_find_object`. That takes the loader's lock, so it is not done in the allocator.
pub(super) fn prepare() {
    // SAFETY: the name is a C string.
    let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr()) };
    FIND_OBJECT.store(function, Relaxed);
}

/// The `.eh_frame_hdr` of the file whose code is at `address`, whenever that was loaded.
fn index_of(address: usize) -> Option<*const u8> {
    type FindObject = unsafe extern "C" fn(usize, *mut FoundObject) -> c_int;
    // SAFETY: the pointer is null, or is that function.
    let find: Option<FindObject> = unsafe { mem::transmute(FIND_OBJECT.load(Relaxed)) };
    let Some(find) = find else {
        return loader::may_be_asked().then(|| search_loaded_files(address))?;
    };
    let mut found = FoundObject { before: [0; 4], index: ptr::null(), reserved: [0; 7] };
    // SAFETY: the function accepts any address, and `found` is as large as it expects.
    (unsafe { find(address, &mut found) } == 0 && !found.index.is_null()).then_some(found.index)
}

fn search_loaded_files(address: usize) -> Option<*const u8> {
    struct Search {
        address: u64,
        index: Option<u64>,
    }

    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, to: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded file, and passes on the pointer from below.
        let (bias, headers, search) = unsafe {
            let headers = slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into());
            ((*file).dlpi_addr, headers, &mut *to.cast::<Search>())
        };
        let start = |header: &libc::Elf64_Phdr| bias.wrapping_add(header.p_vaddr);
        let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
        let is_here = of_type(libc::PT_LOAD)
            .any(|header| search.address.wrapping_sub(start(header)) < header.p_memsz);
        if is_here {
            search.index = of_type(libc::PT_GNU_EH_FRAME).next().map(start);
        }
        is_here.into()
    }

    let mut search = Search { address: address as u64, index: None };
    // SAFETY: `visit` is given the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.index.map(|index| ptr::with_exposed_provenance(index as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_ask_the_loader_agree() {
        prepare();
        for code in [prepare as *const (), libc::getpid as *const ()].map(<*const ()>::addr) {
            assert!(index_of(code).is_some());
            assert_eq!(index_of(code), search_loaded_files(code));
        }
        assert_eq!((index_of(4096), search_loaded_files(4096)), (None, None));
    }
}
