//! Users' names as text.

use std::fmt;

/// The label of every table's last row.
pub(crate) const TOTAL: &str = "total";

/// What goes between the labels of a nested row's path.
pub const NESTED: &str = " > ";

/// Displays a name on one line, so that no two names read alike.
///
/// Most names appear as they are. One that has invisible characters, or could be taken for
/// indentation, a path, a special row or the total, appears as a quoted string with escapes.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0;
        let plain = name != TOTAL
            && !name.starts_with(['"', '<'])
            && name.split(' ').all(|word| !matches!(word, "" | ">"))
            && name.chars().all(is_visible);
        if plain { f.pad(name) } else { f.pad(&quoted(name)) }
    }
}

/// A name in quotes, with escapes for quotes, backslashes and invisible characters.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", prose(&name.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// Free text on one line, with escapes for whatever could drive a terminal.
pub fn prose(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if is_visible(c) { line.push(c) } else { line.extend(c.escape_default()) }
    }
    line
}

/// False for controls, odd spaces, direction overrides and the like; true for combining accents.
fn is_visible(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // `str::escape_debug` knows what is printable, and spares an accent that follows a letter.
    String::from_iter(['a', c]).escape_debug().nth(1) == Some(c)
}

/// A type's or a function's name without its modules and erased lifetimes.
pub fn without_modules(name: &str) -> String {
    let pieces = name.split_inclusive("::").map(|piece| {
        let Some(path) = piece.strip_suffix("::") else { return piece };
        let before = path.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        if path[before.len()..].starts_with(char::is_lowercase) { before } else { piece }
    });
    pieces.collect::<String>().replace("'_, ", "").replace("<'_>", "")
}
