//! Finds the functions, inlined or not, that a compilation unit has at given addresses.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use gimli::{
    Abbreviation, AttributeSpecification, AttributeValue, DebugInfoOffset,
    DebuggingInformationEntry, Dwarf, EntriesRaw, Unit, UnitHeader, UnitOffset, UnitRef,
};

use super::lines::{DebugBytes, SourceLine};
use super::numbers::Cursor;

/// A function whose code covers an address.
#[derive(Clone, Copy, Default)]
pub(super) struct FunctionScope<'a> {
    pub(super) name: &'a str,
    pub(super) mangled: Option<&'a str>,
    /// Where it was called, if it was inlined.
    pub(super) call: Option<SourceLine>,
}

/// Which of the sorted addresses are in a range of code.
pub(super) fn covered(addresses: &[u64], range: gimli::Range) -> Range<usize> {
    let first = addresses.partition_point(|&address| address < range.begin);
    // The linker gives the address 0 to code that it has left out.
    let is_inside = |&&address: &&u64| address < range.end && range.begin != 0;
    first..first + addresses[first..].iter().take_while(is_inside).count()
}

/// The units of one file. After link-time optimisation, one may take its names from another.
pub(super) struct CompilationUnits<'d, 'a> {
    dwarf: &'d Dwarf<DebugBytes<'a>>,
    pub(super) headers: Vec<UnitHeader<DebugBytes<'a>>>,
    /// Those that were referred to, by their place in `headers`.
    parsed: BTreeMap<usize, Rc<Unit<DebugBytes<'a>>>>,
}

impl<'d, 'a> CompilationUnits<'d, 'a> {
    pub(super) fn new(dwarf: &'d Dwarf<DebugBytes<'a>>) -> Self {
        let mut units = dwarf.units();
        let headers = std::iter::from_fn(|| units.next().ok()?).collect();
        Self { dwarf, headers, parsed: BTreeMap::new() }
    }

    /// The functions at each of the sorted addresses, outermost first.
    pub(super) fn scopes(
        &mut self,
        unit: &Unit<DebugBytes<'a>>,
        addresses: &[u64],
    ) -> Option<Vec<Vec<FunctionScope<'a>>>> {
        let mut found = vec![Vec::new(); addresses.len()];
        let (mut entry, mut shapes) = (DebuggingInformationEntry::null(), Vec::new());
        while let Some(abbreviation) = unit.abbreviations.get(shapes.len() as u64 + 1) {
            shapes.push(EntryShape::of(abbreviation, &unit.header));
        }
        let mut rest = Cursor(unit.header.range_from(unit.header.root_offset()..).ok()?.slice());
        let end = unit.header.length_including_self();
        // Entries deeper than `useful_depth` are inside a function that has none of the addresses.
        let (mut next_depth, mut useful_depth) = (0, isize::MAX);
        let mut outermost = 0;
        while !rest.0.is_empty() {
            let (offset, depth) = (UnitOffset(end - rest.0.len()), next_depth);
            let Some(index) = rest.unsigned()?.checked_sub(1) else {
                next_depth -= 1;
                continue;
            };
            let shape = shapes.get(index as usize)?;
            next_depth += isize::from(shape.abbreviation.has_children());
            rest.take(shape.fixed_size)?;
            if !shape.variable.is_empty() {
                let (start, codes) = (UnitOffset(0), &unit.abbreviations);
                let mut attributes = EntriesRaw::new(
                    DebugBytes::new(rest.0, gimli::NativeEndian),
                    unit.encoding(),
                    codes,
                    start,
                );
                attributes.skip_attributes(shape.variable).ok()?;
                rest.take(attributes.next_offset().0)?;
            }
            if depth > useful_depth {
                continue;
            }
            useful_depth = isize::MAX;
            if shape.is_function {
                // The last function that was needed has been read to its end.
                if depth <= outermost && found.iter().all(|scopes| !scopes.is_empty()) {
                    break;
                }
                unit.entries_raw(Some(offset)).ok()?.read_entry(&mut entry).ok()?;
                let (mut ranges, mut scope) = (self.dwarf.die_ranges(unit, &entry).ok()?, None);
                while let Some(range) = ranges.next().ok()? {
                    for scopes in &mut found[covered(addresses, range)] {
                        scopes.push(*scope.get_or_insert_with(|| self.scope(unit, &entry)));
                    }
                }
                if scope.is_none() {
                    useful_depth = depth;
                } else if shape.abbreviation.tag() == gimli::DW_TAG_subprogram {
                    outermost = depth;
                }
            }
        }
        Some(found)
    }

    fn scope(
        &mut self,
        unit: &Unit<DebugBytes<'a>>,
        entry: &DebuggingInformationEntry<DebugBytes<'a>>,
    ) -> FunctionScope<'a> {
        let number = |name| entry.attr(name)?.udata_value();
        let line = number(gimli::DW_AT_call_line).unwrap_or(0);
        let call = number(gimli::DW_AT_call_file).map(|file| SourceLine { file, line });
        let mut scope = FunctionScope { call, ..FunctionScope::default() };
        // An inlined copy refers to its function, and that may refer to its declaration.
        self.add_names(&mut scope, unit, entry, 3);
        scope
    }

    fn add_names(
        &mut self,
        scope: &mut FunctionScope<'a>,
        unit: &Unit<DebugBytes<'a>>,
        entry: &DebuggingInformationEntry<DebugBytes<'a>>,
        references_left: u8,
    ) -> Option<()> {
        let strings = UnitRef::new(self.dwarf, unit);
        let text =
            |name| str::from_utf8(strings.attr_string(entry.attr_value(name)?).ok()?.slice()).ok();
        scope.mangled = scope.mangled.or_else(|| text(gimli::DW_AT_linkage_name));
        if let Some(name) = text(gimli::DW_AT_name) {
            scope.name = name;
            return Some(());
        }
        let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
        let other;
        let (unit, offset) = match origin.or(entry.attr_value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(offset) => (unit, offset),
            AttributeValue::DebugInfoRef(offset) => {
                other = self.containing(offset)?;
                (&*other.0, other.1)
            }
            _ => return None,
        };
        self.add_names(scope, unit, &unit.entry(offset).ok()?, references_left.checked_sub(1)?)
    }

    fn containing(
        &mut self,
        offset: DebugInfoOffset,
    ) -> Option<(Rc<Unit<DebugBytes<'a>>>, UnitOffset)> {
        let after = self.headers.partition_point(|header| header.offset().0 <= offset.0);
        let header = self.headers[..after].last()?;
        if !self.parsed.contains_key(&after) {
            self.parsed.insert(after, Rc::new(self.dwarf.unit(*header).ok()?));
        }
        Some((Rc::clone(&self.parsed[&after]), offset.to_unit_offset(header)?))
    }
}

/// How to step over one kind of entry. Nearly all are only stepped over, and have a fixed size.
struct EntryShape<'u> {
    abbreviation: &'u Abbreviation,
    /// Whether it is a function with code, inlined or not.
    is_function: bool,
    /// The bytes of the attributes that come before `variable`.
    fixed_size: usize,
    variable: &'u [AttributeSpecification],
}

impl<'u> EntryShape<'u> {
    fn of(abbreviation: &'u Abbreviation, unit: &UnitHeader<DebugBytes<'_>>) -> Self {
        let attributes = abbreviation.attributes();
        let sizes = || attributes.iter().map_while(|attribute| attribute.size(unit));
        Self {
            abbreviation,
            is_function: is_function_with_code(abbreviation),
            fixed_size: sizes().sum(),
            variable: &attributes[sizes().count()..],
        }
    }
}

fn is_function_with_code(abbreviation: &Abbreviation) -> bool {
    let mut names = abbreviation.attributes().iter().map(|attribute| attribute.name());
    matches!(abbreviation.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine)
        && names.any(|name| matches!(name, gimli::DW_AT_low_pc | gimli::DW_AT_ranges))
}
