//! Reads a compilation unit's line table.

#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::rc::Rc;

use gimli::{EndianSlice, LineProgramHeader, NativeEndian, UnitRef};
use memchr::memmem::Finder;

use super::numbers::Cursor;

pub(super) type DebugBytes<'a> = EndianSlice<'a, NativeEndian>;

/// A line of one of a unit's files.
#[derive(Clone, Copy)]
pub(super) struct SourceLine {
    /// An index in the unit's list of files.
    pub(super) file: u64,
    /// It is 0 for code that belongs to no one line.
    pub(super) line: u64,
}

/// The position of each of the sorted addresses. Nothing else of the table is kept. `starts` has the
/// start of the range of code that each address is in.
pub(super) fn positions(
    unit: UnitRef<'_, DebugBytes<'_>>,
    addresses: &[u64],
    starts: &[u64],
) -> Vec<Option<SourceLine>> {
    let mut found = vec![None; addresses.len()];
    unit.line_program.as_ref().and_then(|it| run(it.header(), addresses, starts, &mut found));
    found
}

/// Runs the program that a line table is stored as. It has a sequence of rows for each range of code.
/// `gimli`'s interpreter, which tracks all that a debugger needs and can skip nothing, takes ten times as long.
fn run(
    header: &LineProgramHeader<DebugBytes<'_>>,
    addresses: &[u64],
    starts: &[u64],
    found: &mut [Option<SourceLine>],
) -> Option<()> {
    const FIRST_POSITION: SourceLine = SourceLine { file: 1, line: 1 };
    let (first_special, step) =
        (header.opcode_base(), u64::from(header.minimum_instruction_length()));
    // Each opcode from `first_special` on moves the address and the line, and adds a row.
    let special: [(u64, i64); 256] = std::array::from_fn(|opcode| {
        let (number, range) = ((opcode as u8).wrapping_sub(first_special), header.line_range());
        let lines = i64::from(header.line_base()) + i64::from(number % range);
        (u64::from(number / range) * step, lines)
    });
    let mut program = Cursor(header.raw_program_buf().slice());
    let end_of_sequence = Finder::new(&[0, 1, gimli::DW_LNE_end_sequence.0]);
    let (mut address, mut position, mut last_row) = (0_u64, FIRST_POSITION, None);
    // The first address that no row of this sequence has passed yet, and its index.
    let (mut wanted, mut next) = (u64::MAX, 0);
    loop {
        let (opcode, mut ends_sequence) = (program.byte()?, false);
        if opcode >= first_special {
            let (bytes, lines) = special[usize::from(opcode)];
            address = address.wrapping_add(bytes);
            position.line = position.line.wrapping_add_signed(lines);
        } else if opcode == 0 {
            let length = program.unsigned()? as usize;
            let mut operands = Cursor(program.take(length)?);
            let opcode = gimli::DwLne(operands.byte()?);
            if opcode == gimli::DW_LNE_set_address {
                address = u64::from_ne_bytes(*operands.0.first_chunk()?);
                if last_row.is_none() {
                    next = addresses.partition_point(|&wanted| wanted < address);
                    wanted = u64::MAX;
                    if starts.get(next).is_some_and(|&start| start <= address) {
                        wanted = addresses[next];
                    }
                }
            }
            ends_sequence = opcode == gimli::DW_LNE_end_sequence;
            if !ends_sequence {
                continue;
            }
        } else if opcode != gimli::DW_LNS_copy.0 {
            match gimli::DwLns(opcode) {
                gimli::DW_LNS_advance_pc => {
                    address = address.wrapping_add(program.unsigned()?.wrapping_mul(step));
                }
                gimli::DW_LNS_const_add_pc => address = address.wrapping_add(special[255].0),
                gimli::DW_LNS_fixed_advance_pc => {
                    address = address
                        .wrapping_add(u16::from_ne_bytes(*program.take(2)?.first_chunk()?).into());
                }
                gimli::DW_LNS_advance_line => {
                    position.line = position.line.wrapping_add_signed(program.signed()?);
                }
                gimli::DW_LNS_set_file => position.file = program.unsigned()?,
                gimli::DW_LNS_set_column => _ = program.unsigned()?,
                gimli::DW_LNS_negate_stmt => {}
                _ => {
                    let operands = header.standard_opcode_lengths()[usize::from(opcode) - 1];
                    (0..operands).try_for_each(|_| program.unsigned().map(drop))?;
                }
            }
            continue;
        }
        while wanted < address {
            found[next] = last_row.or(found[next]);
            next += 1;
            let is_here = starts.get(next).is_some_and(|&start| start <= address);
            wanted = if is_here { addresses[next] } else { u64::MAX };
        }
        last_row = Some(position);
        if wanted == u64::MAX && !ends_sequence {
            // These bytes could also be an operand of 0 and two rows, which end at an opcode all the same.
            program.take(end_of_sequence.find(program.0)? + 3)?;
        }
        if wanted == u64::MAX || ends_sequence {
            (address, position, last_row, wanted) = (0, FIRST_POSITION, None, u64::MAX);
        }
    }
}

/// The whole path of one of a unit's files.
pub(super) fn path(unit: UnitRef<'_, DebugBytes<'_>>, file: u64) -> Option<Rc<str>> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let folder = folder.and_then(|folder| unit.attr_string(folder).ok());
    let mut path = PathBuf::new();
    for part in [unit.comp_dir, folder, unit.attr_string(file.path_name()).ok()].iter().flatten() {
        path.push(&*part.to_string_lossy());
    }
    Some(path.to_string_lossy().into())
}
