//! Which file each address of the process came from.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::image::Image;
use super::{dwarf, unwind};
use crate::symbol::{Symbol, SymbolReading};

/// How the files of the C library, its loader and its unwinder are named.
const C_LIBRARY: [&str; 6] = ["libc.", "libc-2", "libpthread", "libgcc_s", "ld-linux", "ld-musl"];

/// A part of a file that is mapped as code.
struct Mapping {
    addresses: Range<usize>,
    offset: u64,
    /// Once the file is deleted or replaced, this ends in ` (deleted)` and so opens nothing.
    path: PathBuf,
}

/// Asks the kernel and not the loader, whose lock a forked child may have inherited.
fn mappings() -> Vec<Mapping> {
    let parse = |line: &[u8]| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let number = |text| usize::from_str_radix(text, 16).ok();
        fields.next().filter(|permissions| permissions.contains('x'))?;
        Some(Mapping {
            addresses: number(start)?..number(end)?,
            offset: number(fields.next()?)? as u64,
            path: OsStr::from_bytes(path).into(),
        })
    };
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    maps.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

/// The files that a rebuild is likely to replace: the executable, and the library that regionscope
/// is in, if it is in one. Each is kept with the start of its code.
pub(crate) struct MappedProgram(Vec<(usize, Image)>);

impl MappedProgram {
    pub(crate) fn open() -> Self {
        unwind::prepare();
        // SAFETY: the call has no preconditions.
        let entry = unsafe { libc::getauxval(libc::AT_ENTRY) } as usize;
        let open = |Mapping { addresses, path, .. }| {
            let is_executable = addresses.contains(&entry);
            if !is_executable && !addresses.contains(&(Self::open as *const ()).addr()) {
                return None;
            }
            let running = || Image::open(is_executable.then_some(Path::new("/proc/self/exe"))?);
            Some((addresses.start, Image::open(&path).or_else(running)?))
        };
        Self(mappings().into_iter().filter_map(open).collect())
    }

    /// Gives `visit` the symbols at each of the sorted return addresses that has any.
    pub(crate) fn look_up(
        &self,
        addresses: &[usize],
        visit: &mut dyn FnMut(usize, &[Symbol<'_>]),
    ) -> SymbolReading {
        let mut all = SymbolReading::default();
        for mapping in mappings() {
            let after = |limit| addresses.partition_point(|&address| address <= limit);
            let inside = &addresses[after(mapping.addresses.start)..after(mapping.addresses.end)];
            let name = mapping.path.file_name().unwrap_or_default().to_string_lossy();
            if inside.is_empty() || C_LIBRARY.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let kept = self.0.iter().find(|(start, _)| *start == mapping.addresses.start);
            let opened = kept.is_none().then(|| Image::open(&mapping.path)).flatten();
            let Some(image) = kept.map(|(_, image)| image).or(opened.as_ref()) else { continue };
            // A return address may belong to the next line, but the byte before it is in the call.
            let offset = |address| (address - 1 - mapping.addresses.start) as u64 + mapping.offset;
            let Some(first) = image.address_of(offset(inside[0])) else { continue };
            let bias = (inside[0] as u64).wrapping_sub(first);
            let calls = inside.iter().map(|&address| (address as u64).wrapping_sub(bias));
            let SymbolReading { memory, missing } =
                dwarf::look_up(image, &Vec::from_iter(calls), &mut |call, symbols| {
                    visit(call.wrapping_add(bias) as usize, symbols)
                });
            all.memory = all.memory.max(memory);
            // A distribution ships its libraries' debug information apart, and that is no fault of the build.
            let folders = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"];
            let is_installed = folders.iter().any(|it| mapping.path.starts_with(it));
            all.missing = all.missing.or(missing.filter(|_| kept.is_some() || !is_installed));
            image.release_pages();
        }
        all
    }
}
