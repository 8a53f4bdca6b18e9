//! Finds the functions, inlined or not, that a compilation unit has at given addresses.

#![forbid(unsafe_code)]
#![allow(non_upper_case_globals, reason = "these are DWARF's names")]

use std::ops::Range;
use std::rc::Rc;

use gimli::constants::*;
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
    parsed: Vec<Option<Rc<Unit<DebugBytes<'a>>>>>,
}

impl<'d, 'a> CompilationUnits<'d, 'a> {
    pub(super) fn new(dwarf: &'d Dwarf<DebugBytes<'a>>) -> Self {
        let mut units = dwarf.units();
        let headers = Vec::from_iter(std::iter::from_fn(|| units.next().ok()?));
        Self { dwarf, parsed: vec![None; headers.len()], headers }
    }

    /// The functions at each of the sorted addresses, outermost first.
    pub(super) fn scopes(
        &mut self,
        unit: &Unit<DebugBytes<'a>>,
        addresses: &[u64],
    ) -> Option<Vec<Vec<FunctionScope<'a>>>> {
        let mut found = vec![Vec::new(); addresses.len()];
        let (mut entry, shapes) = (DebuggingInformationEntry::null(), EntryShape::all_of(unit));
        let mut rest = unit.header.range_from(unit.header.root_offset()..).ok()?.slice();
        let (end, mut depth, mut outermost) = (unit.header.length_including_self(), 0, 0);
        while !rest.is_empty() {
            let offset = UnitOffset(end - rest.len());
            let (shape, fixed) = EntryShape::step(&shapes, unit, &mut rest)?;
            if shape.is_function {
                // The last function that was needed has been read to its end.
                if depth <= outermost && found.iter().all(|scopes| !scopes.is_empty()) {
                    break;
                }
                let mut scope = None;
                if shape.range(fixed).is_none_or(|range| !covered(addresses, range).is_empty()) {
                    unit.entries_raw(Some(offset)).ok()?.read_entry(&mut entry).ok()?;
                    let mut ranges = self.dwarf.die_ranges(unit, &entry).ok()?;
                    while let Some(range) = ranges.next().ok()? {
                        for scopes in &mut found[covered(addresses, range)] {
                            scopes.push(*scope.get_or_insert_with(|| self.scope(unit, &entry)));
                        }
                    }
                }
                if scope.is_none() {
                    rest = EntryShape::skip(&shapes, unit, rest, shape.nesting)?;
                    continue;
                } else if entry.tag() == DW_TAG_subprogram {
                    outermost = depth;
                }
            }
            depth += shape.nesting;
        }
        Some(found)
    }

    fn scope(
        &mut self,
        unit: &Unit<DebugBytes<'a>>,
        entry: &DebuggingInformationEntry<DebugBytes<'a>>,
    ) -> FunctionScope<'a> {
        let number = |name| entry.attr(name)?.udata_value();
        let line = number(DW_AT_call_line).unwrap_or(0);
        let call = number(DW_AT_call_file).map(|file| SourceLine { file, line });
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
        scope.mangled = scope.mangled.or_else(|| text(DW_AT_linkage_name));
        if let Some(name) = text(DW_AT_name) {
            scope.name = name;
            return Some(());
        }
        let origin = entry.attr_value(DW_AT_abstract_origin);
        let other;
        let (unit, offset) = match origin.or(entry.attr_value(DW_AT_specification))? {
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
        let (header, parsed) = self.headers[..after].last().zip(self.parsed[..after].last_mut())?;
        if parsed.is_none() {
            *parsed = Some(Rc::new(self.dwarf.unit(*header).ok()?));
        }
        parsed.clone().zip(offset.to_unit_offset(header))
    }
}

/// How to step over one kind of entry. Nearly all are only stepped over, and have a fixed size.
#[derive(Default)]
struct EntryShape<'u> {
    /// 1 if it has children, and -1 if it ends a list of them.
    nesting: isize,
    /// Whether it is a function with code, inlined or not.
    is_function: bool,
    /// Where it has the address of its code and then the length, if it has them in the usual form.
    range_at: Option<usize>,
    /// The bytes of the attributes that come before `variable`.
    fixed_size: usize,
    variable: &'u [AttributeSpecification],
}

impl<'u> EntryShape<'u> {
    /// The shapes of a unit's entries, by their codes.
    fn all_of(unit: &'u Unit<DebugBytes<'_>>) -> Vec<Self> {
        let shape = |abbreviation: &'u Abbreviation| {
            let attributes = abbreviation.attributes();
            let sizes = || attributes.iter().map_while(|attribute| attribute.size(&unit.header));
            let has_code =
                attributes.iter().any(|it| matches!(it.name(), DW_AT_low_pc | DW_AT_ranges));
            let is_range = |pair: &[AttributeSpecification]| {
                let usual = [(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_data4)];
                pair.iter().map(|it| (it.name(), it.form())).eq(usual)
            };
            Self {
                nesting: abbreviation.has_children().into(),
                is_function: has_code
                    && matches!(abbreviation.tag(), DW_TAG_subprogram | DW_TAG_inlined_subroutine),
                range_at: attributes.windows(2).position(is_range).map(|at| sizes().take(at).sum()),
                fixed_size: sizes().sum(),
                variable: &attributes[sizes().count()..],
            }
        };
        let listed = (1..).map_while(|code| unit.abbreviations.get(code)).map(shape);
        [Self { nesting: -1, ..Self::default() }].into_iter().chain(listed).collect()
    }

    /// Steps over the entry at the start of `rest`, and returns its shape and its bytes of fixed size.
    #[inline(always)]
    fn step<'s, 'a>(
        shapes: &'s [Self],
        unit: &Unit<DebugBytes<'a>>,
        rest: &mut &'a [u8],
    ) -> Option<(&'s Self, &'a [u8])> {
        let mut cursor = Cursor(rest);
        let shape = shapes.get(cursor.unsigned()? as usize)?;
        let fixed = cursor.take(shape.fixed_size)?;
        if !shape.variable.is_empty() {
            let bytes = DebugBytes::new(cursor.0, gimli::NativeEndian);
            let mut entries =
                EntriesRaw::new(bytes, unit.encoding(), &unit.abbreviations, UnitOffset(0));
            entries.skip_attributes(shape.variable).ok()?;
            cursor.take(entries.next_offset().0)?;
        }
        *rest = cursor.0;
        Some((shape, fixed))
    }

    /// What follows once `depth` lists of children have ended.
    #[inline(never)]
    fn skip<'a>(
        shapes: &[Self],
        unit: &Unit<DebugBytes<'a>>,
        mut rest: &'a [u8],
        mut depth: isize,
    ) -> Option<&'a [u8]> {
        while depth > 0 {
            depth += Self::step(shapes, unit, &mut rest)?.0.nesting;
        }
        Some(rest)
    }

    /// An entry's code, if that can be told without parsing the entry, which takes 500 instructions.
    fn range(&self, fixed: &[u8]) -> Option<gimli::Range> {
        let (begin, rest) = fixed.get(self.range_at?..)?.split_first_chunk()?;
        let (begin, length) =
            (u64::from_ne_bytes(*begin), u32::from_ne_bytes(*rest.first_chunk()?));
        Some(gimli::Range { begin, end: begin.wrapping_add(length.into()) })
    }
}
