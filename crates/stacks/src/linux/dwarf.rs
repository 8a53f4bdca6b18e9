//! Looks addresses up in one file's debug information, reading only the units that have them.

#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::ffi::OsStr;
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::fast::FixedState;
use gimli::{Dwarf, DwarfPackage, DwarfPackageSections, DwarfSections, NativeEndian, UnitRef};
use hashbrown::HashMap;
use regionscope_segment::process::resident;

use super::image::Image;
use super::lines::{self, DebugBytes, SourceLine};
use super::scopes::{CompilationUnits, FunctionScope, covered};
use crate::symbol::{Symbol, SymbolReading};

fn bytes(section: &impl AsRef<[u8]>) -> DebugBytes<'_> {
    DebugBytes::new(section.as_ref(), NativeEndian)
}

/// `gimli` compiles a long function for each type of closure, so all loads share this one.
fn load<T>(section: &mut dyn FnMut(gimli::SectionId) -> T) -> DwarfSections<T> {
    let Ok(sections) = DwarfSections::load(|id| Ok::<_, std::convert::Infallible>(section(id)));
    sections
}

/// Gives `visit` the symbols at each of the sorted addresses of `image`.
pub(super) fn look_up(
    image: &Image,
    addresses: &[u64],
    visit: &mut dyn FnMut(u64, &[Symbol<'_>]),
) -> SymbolReading {
    let resident_in_files = || resident().map_or(0, |resident| resident.mapped);
    let before = resident_in_files();
    let (mut most, mut inflated) = (before, 0);
    let separate = image.separate_debug_file();
    let debug = separate.as_ref().unwrap_or(image);
    let mut missing =
        image.debug_link().filter(|_| debug.section(Some(".debug_abbrev")).is_empty());
    let sections = load(&mut |id| {
        let section = debug.section(Some(id.name()));
        inflated += if let Cow::Owned(bytes) = &section { bytes.len() as u64 } else { 0 };
        section
    });
    let dwarf = sections.borrow(bytes);
    let package = image.package();
    let package = package.as_ref().and_then(|package| {
        DwarfPackageSections::load(|id| gimli::Result::Ok(package.section(id.dwo_name()))).ok()
    });
    let package = package.as_ref().and_then(|it| it.borrow(bytes, DebugBytes::default()).ok());

    let functions = debug.functions(addresses);
    let mut is_visited = vec![false; addresses.len()];
    let mut units = CompilationUnits::new(&dwarf);
    let by_unit = addresses_by_unit(&dwarf, &units, addresses, &functions).into_iter().enumerate();
    for (index, (inside, starts)) in by_unit.filter(|(_, of)| !of.0.is_empty()) {
        let Ok(unit) = dwarf.unit(units.headers[index]) else { continue };
        let unit = unit.unit_ref(&dwarf);
        let mut paths = HashMap::<_, _, FixedState>::default();
        let mut visit_scopes = |scopes: Vec<Vec<FunctionScope<'_>>>| {
            let positions = lines::positions(unit, &inside, &starts);
            for ((&address, position), scopes) in inside.iter().zip(positions).zip(scopes) {
                let at = addresses.partition_point(|&other| other < address);
                is_visited[at] = true;
                let path =
                    |file| paths.entry(file).or_insert_with(|| lines::path(unit, file)).clone();
                visit(address, &symbols(functions[at], scopes, position, path));
            }
        };
        if unit.dwo_id.is_some() {
            if split_scopes(unit, package.as_ref(), &inside, &mut visit_scopes).is_none() {
                missing = missing.or_else(|| split_file(unit));
            }
        } else if let Some(scopes) = units.scopes(&unit, &inside) {
            visit_scopes(scopes);
        }
        most = most.max(resident_in_files());
        debug.release_pages();
    }
    for at in (0..addresses.len()).filter(|&at| !is_visited[at]) {
        visit(addresses[at], &[Symbol { mangled: functions[at], ..Symbol::default() }]);
    }
    SymbolReading { memory: most.max(resident_in_files()) - before + inflated, missing }
}

/// The sorted addresses that each unit has, and the starts of their ranges, by the unit's index.
/// `functions` has the symbol table's name for each address.
fn addresses_by_unit<'a>(
    dwarf: &Dwarf<DebugBytes<'a>>,
    units: &CompilationUnits<'_, 'a>,
    addresses: &[u64],
    functions: &[Option<&str>],
) -> Vec<(Vec<u64>, Vec<u64>)> {
    let mut owners = vec![None; addresses.len()];
    let mut sets = dwarf.debug_aranges.headers();
    while let Ok(Some(set)) = sets.next() {
        let offset = set.debug_info_offset().0;
        let index = units.headers.binary_search_by_key(&offset, |unit| unit.offset().0).ok();
        let mut entries = set.entries();
        // An entry that cannot be read does not end the list.
        for entry in iter::from_fn(|| entries.next().transpose()).flatten() {
            owners[covered(addresses, entry.range())].fill(index.zip(Some(entry.range().begin)));
        }
    }
    // That index lacks the code that a linker has generated. It is much slower to ask each unit.
    let is_mangled =
        |name: &Option<&str>| name.is_some_and(|it| it.starts_with("_Z") || it.starts_with("_R"));
    if iter::zip(&owners, functions).any(|(owner, name)| owner.is_none() && is_mangled(name)) {
        for (index, header) in units.headers.iter().enumerate() {
            let Ok(unit) = dwarf.unit(*header) else { continue };
            let Ok(mut ranges) = dwarf.unit_ranges(&unit) else { continue };
            while let Ok(Some(range)) = ranges.next() {
                owners[covered(addresses, range)].fill(Some((index, range.begin)));
            }
        }
    }
    let mut by_unit = vec![(Vec::new(), Vec::new()); units.headers.len()];
    for (owner, &address) in iter::zip(owners, addresses) {
        let Some((index, start)) = owner else { continue };
        by_unit[index].extend([(address, start)]);
    }
    by_unit
}

fn split_file(skeleton: UnitRef<'_, DebugBytes<'_>>) -> Option<PathBuf> {
    let name = skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?;
    let folder = OsStr::from_bytes(skeleton.comp_dir.unwrap_or_default().slice());
    Some(Path::new(folder).join(OsStr::from_bytes(name.slice())))
}

/// With split debug information, a unit's functions are in the package or in a file of their own.
/// Without them its lines are of no use, since most would be those of inlined library code.
fn split_scopes<'a>(
    skeleton: UnitRef<'_, DebugBytes<'a>>,
    package: Option<&DwarfPackage<DebugBytes<'a>>>,
    addresses: &[u64],
    visit: &mut dyn FnMut(Vec<Vec<FunctionScope<'_>>>),
) -> Option<()> {
    let (image, sections);
    let packed = package.and_then(|it| it.find_cu(skeleton.dwo_id?, skeleton.dwarf).ok()?);
    let dwarf = match packed {
        Some(dwarf) => dwarf,
        None => {
            image = Image::open(&split_file(skeleton)?)?;
            sections = load(&mut |id| image.section(id.dwo_name()));
            let mut dwarf = sections.borrow(bytes);
            dwarf.make_dwo(skeleton.dwarf);
            dwarf
        }
    };
    let mut units = CompilationUnits::new(&dwarf);
    let mut parsed = units.headers.iter().filter_map(|header| dwarf.unit(*header).ok());
    let mut unit = parsed.find(|unit| unit.dwo_id == skeleton.dwo_id)?;
    unit.copy_relocated_attributes(&skeleton);
    units.scopes(&unit, addresses).map(visit)
}

/// Gives each scope its line. The innermost has that of the address, and each other has that of
/// its call to the one inside it. `function` is the symbol table's name for the outermost.
fn symbols<'a>(
    function: Option<&'a str>,
    mut scopes: Vec<FunctionScope<'a>>,
    mut position: Option<SourceLine>,
    mut path: impl FnMut(u64) -> Option<Rc<str>>,
) -> Vec<Symbol<'a>> {
    // Line tables have no entry for a function into which nothing was inlined.
    if scopes.is_empty() {
        scopes.push(FunctionScope::default());
    }
    scopes[0].mangled = scopes[0].mangled.or(function);
    let symbol = |FunctionScope { name, mangled, call }| {
        let position = std::mem::replace(&mut position, call);
        let line = position.and_then(|at| u32::try_from(at.line).ok()).filter(|&line| line > 0);
        Symbol { name, mangled, file: position.and_then(|at| path(at.file)), line }
    };
    scopes.into_iter().rev().map(symbol).collect()
}
