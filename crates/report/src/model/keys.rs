//! What rows, regions and types are told apart by.

use std::fmt;

use super::name::{Escaped, NESTED};

/// The two kinds of memory that a row has figures for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Memory {
    Heap,
    Regions,
}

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

/// The kind and name of a row and of those around it, from the top down.
pub type RowPath = Vec<(RowKind, String)>;

/// A row's path as text. With no row on it, it is the outside row's.
pub fn path_label<'a>(path: impl Iterator<Item = (RowKind, &'a str)>) -> String {
    let labels: Vec<_> = path.map(|(kind, name)| kind.label(name)).collect();
    if labels.is_empty() { RowKind::Outside.label("") } else { labels.join(NESTED) }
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
