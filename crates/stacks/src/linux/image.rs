//! An ELF file that is mapped for reading.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, UncheckedAdvice};
use object::elf::PF_X;
use object::read::elf::{ElfFile64, ProgramHeader, Sym};
use object::{CompressionFormat, NativeEndian, Object, ObjectSection, ObjectSegment};

use super::scopes::covered;

/// Where distributions install debug information.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A mapping outlives its file's name, takes no descriptor, and costs no memory until it is read.
pub(super) struct Image {
    bytes: Mmap,
    path: PathBuf,
}

impl Image {
    pub(super) fn open(path: &Path) -> Option<Self> {
        // SAFETY: the file is the program's code or its debug information. Like the loader, and
        // the standard library's backtraces, this relies on no one writing into it meanwhile.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        Some(Self { bytes, path: path.into() })
    }

    fn elf(&self) -> Option<ElfFile64<'_, NativeEndian>> {
        ElfFile64::parse(&*self.bytes).ok()
    }

    /// Gives back the memory that reading has taken.
    pub(super) fn release_pages(&self) {
        // SAFETY: the mapping is never written, so a later read finds the same bytes in the file.
        _ = unsafe { self.bytes.unchecked_advise(UncheckedAdvice::DontNeed) };
    }

    /// The address of a byte of the file that is mapped as code. A mapping starts at a page, so its first
    /// bytes may also be those of a segment of data, to which the linker gave other addresses.
    pub(super) fn address_of(&self, offset: u64) -> Option<u64> {
        self.elf()?.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            let is_code = segment.elf_program_header().p_flags(NativeEndian).contains(PF_X);
            (is_code && offset < start + size)
                .then(|| segment.address().wrapping_sub(start).wrapping_add(offset))
        })
    }

    /// A section's bytes, which are empty if it is missing or cannot be read.
    pub(super) fn section(&self, name: Option<&str>) -> Cow<'_, [u8]> {
        let read = || {
            let section = self.elf()?.section_by_name(name?)?.compressed_data().ok()?;
            match section.format {
                CompressionFormat::None => Some(section.data.into()),
                CompressionFormat::Zlib => {
                    miniz_oxide::inflate::decompress_to_vec_zlib(section.data).ok().map(Cow::from)
                }
                _ => None,
            }
        };
        read().unwrap_or_default()
    }

    /// The name in the symbol table of the function at each of the sorted addresses.
    pub(super) fn functions(&self, addresses: &[u64]) -> Vec<Option<&str>> {
        let mut names = vec![None; addresses.len()];
        let Some(elf) = self.elf() else { return names };
        for table in [elf.elf_dynamic_symbol_table(), elf.elf_symbol_table()] {
            for symbol in table.iter().filter(|symbol| symbol.st_type() == object::elf::STT_FUNC) {
                let (start, size) = (symbol.st_value(NativeEndian), symbol.st_size(NativeEndian));
                let code = gimli::Range { begin: start, end: start.saturating_add(size) };
                for name in &mut names[covered(addresses, code)] {
                    let bytes = symbol.name(NativeEndian, table.strings());
                    *name = bytes.ok().and_then(|bytes| str::from_utf8(bytes).ok());
                }
            }
        }
        names
    }

    /// The file that `objcopy --only-keep-debug` or a distribution moved the debug information to.
    pub(super) fn separate_debug_file(&self) -> Option<Self> {
        let elf = self.elf().filter(|elf| elf.section_by_name(".debug_line").is_none())?;
        let (id, folder) = (elf.build_id().ok()?, self.path.parent()?);
        let mut paths = Vec::new();
        if let Some([first, rest @ ..]) = id {
            let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
            paths.push(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into());
        }
        if let Some(name) = self.debug_link() {
            let installed = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
            let folders = [folder.into(), folder.join(".debug"), installed];
            paths.extend(folders.map(|folder| folder.join(&name)));
        }
        let is_of_this_build = |file: &Self| file.elf().is_some_and(|it| it.build_id() == Ok(id));
        paths.iter().filter_map(|path| Self::open(path)).find(is_of_this_build)
    }

    /// The name of that file, if there should be one.
    pub(super) fn debug_link(&self) -> Option<PathBuf> {
        Some(OsStr::from_bytes(self.elf()?.gnu_debuglink().ok()??.0).into())
    }

    /// The file that `split-debuginfo = "packed"` puts beside this one.
    pub(super) fn package(&self) -> Option<Self> {
        let mut path = self.path.clone().into_os_string();
        path.push(".dwp");
        Self::open(path.as_ref())
    }
}
