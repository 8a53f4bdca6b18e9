//! Reads a compilation unit's line table.

#![forbid(unsafe_code)]

use std::rc::Rc;

use gimli::{EndianSlice, NativeEndian, UnitRef};

pub(super) type Bytes<'a> = EndianSlice<'a, NativeEndian>;

/// A line of one of a unit's files.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// An index in the unit's list of files.
    pub(super) file: u64,
    /// It is 0 for code that belongs to no one line.
    pub(super) line: u64,
}

/// The position of each of the sorted addresses. Nothing else of the table is kept.
pub(super) fn positions(unit: UnitRef<'_, Bytes<'_>>, addresses: &[u64]) -> Vec<Option<Position>> {
    let mut found = vec![None; addresses.len()];
    let Some(program) = unit.line_program.clone() else { return found };
    let (mut rows, mut missing) = (program.rows(), addresses.len());
    // The previous row of this sequence, and the first address that is not before it.
    let (mut previous, mut next) = (None, 0);
    while missing > 0
        && let Ok(Some((_, row))) = rows.next_row()
    {
        if previous.is_none() {
            // The linker gives the address 0 to code that it has left out.
            let is_before = |&address: &u64| address < row.address() || row.address() == 0;
            next = addresses.partition_point(is_before);
        }
        while addresses.get(next).is_some_and(|&address| address < row.address()) {
            missing -= usize::from(found[next].is_none());
            found[next] = previous;
            next += 1;
        }
        let line = row.line().map_or(0, u64::from);
        previous = (!row.end_sequence()).then_some(Position { file: row.file_index(), line });
    }
    found
}

/// The whole path of one of a unit's files.
pub(super) fn path(unit: UnitRef<'_, Bytes<'_>>, file: u64) -> Option<Rc<str>> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let folder = folder.and_then(|folder| unit.attr_string(folder).ok());
    let mut path = String::new();
    for part in [unit.comp_dir, folder, unit.attr_string(file.path_name()).ok()].iter().flatten() {
        if part.starts_with(b"/") {
            path.clear();
        } else if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path.push_str(&part.to_string_lossy());
    }
    Some(path.into())
}
