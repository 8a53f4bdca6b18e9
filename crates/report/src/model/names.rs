//! What rows, regions and types are told apart by, and how those names read as text.

use std::fmt;

use super::list;

/// What a [`Row`](crate::Row) stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum RowKind {
    /// The scopes of one name under one parent.
    #[default]
    Pass,
    /// Scopes past the profile's cap on rows or depth, under their parent.
    Overflow,
    /// Bytes allocated or released while no scope watched.
    Outside,
    /// Rows that a [`View`](crate::View) filtered out or cut off.
    #[cfg_attr(feature = "json", serde(skip_deserializing))]
    Remainder,
}

impl RowKind {
    /// The text for a row of this kind and name.
    pub(crate) fn label(self, name: &str) -> String {
        match self {
            Self::Pass => Escaped(name).to_string(),
            Self::Overflow => "<overflow>".into(),
            Self::Outside => "<outside>".into(),
            Self::Remainder => "<remainder>".into(),
        }
    }
}

/// What tells a row from its siblings.
pub type Key<'a> = (RowKind, &'a str);

/// The kind and name of a row and of those around it, from the top down.
pub type RowPath = Vec<(RowKind, String)>;

pub(crate) fn owned_path(path: &[Key<'_>]) -> RowPath {
    list(path.iter().map(|&(kind, name)| (kind, name.into())))
}

/// A row's path as text. With no row on it, it is the outside row's.
pub fn path_label(path: &[(RowKind, impl AsRef<str>)]) -> String {
    let labels = list(path.iter().map(|(kind, name)| kind.label(name.as_ref())));
    if labels.is_empty() { RowKind::Outside.label("") } else { labels.join(" > ") }
}

/// The regions that a figure belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum RegionKey {
    /// Root regions, which have no name.
    Root,
    /// The child regions of this name.
    Named(String),
    /// Names past the profile's cap, foreign arenas, and regions not known.
    Other,
}

impl fmt::Display for RegionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.pad("<root>"),
            Self::Named(name) => Escaped(name).fmt(f),
            Self::Other => f.pad("<other>"),
        }
    }
}

/// The type that a figure belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum TypeKey {
    /// A type's name in full, as [`std::any::type_name`] gives it, or a user's label.
    Named(String),
    /// Bytes spent on alignment and rounding.
    Padding,
    /// Bytes of no known type.
    Other,
}

impl fmt::Display for TypeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => Escaped(name).fmt(f),
            Self::Padding => f.pad("<padding>"),
            Self::Other => f.pad("<other>"),
        }
    }
}

/// The label of every table's last row.
pub(crate) const TOTAL: &str = "total";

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
    format!("\"{}\"", prose(&name.replace("\\", "\\\\").replace("\"", "\\\"")))
}

/// Free text on one line, with escapes for whatever could drive a terminal.
pub fn prose(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if is_visible(c) { line.push(c) } else { line += &c.escape_default().to_string() }
    }
    line
}

/// False for controls, odd spaces, direction overrides and the like; true for combining accents.
fn is_visible(c: char) -> bool {
    // `str::escape_debug` knows what is printable, and spares an accent that follows a letter.
    let is_printable = || format!("a{c}").escape_debug().to_string().ends_with(c);
    if c.is_ascii() { !c.is_ascii_control() } else { is_printable() }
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

/// Whether `glob` matches all of `name`: `*` is any text, `?` any character, `\` quotes the next.
pub(crate) fn glob_matches(glob: &str, name: &str) -> bool {
    // What may be left of the name, after each way to match the glob so far. The longest is first.
    let (mut glob, mut rests) = (glob.chars(), vec![name]);
    while let (Some(c), Some(&longest)) = (glob.next(), rests.first()) {
        let literal = if c == '\\' { glob.next().unwrap_or(c) } else { c };
        let fits = |letter| c == '?' || letter == literal;
        rests = match c {
            '*' => list((0..longest.len() + 1).filter_map(|at| longest.get(at..))),
            _ => list(rests.iter().filter_map(|rest| rest.strip_prefix(fits))),
        };
    }
    rests.last() == Some(&"")
}
