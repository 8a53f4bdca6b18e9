//! Finds the type of a method in its source file.
//!
//! With only line tables, the debug information names an inlined method `new` or `clone` and no more.
//! The source has the rest, if it is still where the build found it. This goes by indentation, so a
//! file that is laid out in an unusual way gives no types.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

/// The functions, `impl` blocks, traits and `derive` attributes of one file, in the order of their
/// first lines.
#[derive(Default)]
pub(crate) struct Methods(Vec<Item>);

struct Item {
    lines: RangeInclusive<u32>,
    kind: Kind,
    /// The type or the trait that it belongs to.
    owner: Option<String>,
}

#[derive(PartialEq)]
enum Kind {
    Function(String),
    Block,
    Derive,
}

impl Methods {
    pub(crate) fn read(path: &str) -> Self {
        // A relative path would be looked for wherever the program happens to run.
        let file = Some(Path::new(path)).filter(|file| file.is_absolute() && file.is_file());
        let source = file.and_then(|file| fs::read_to_string(file).ok());
        source.as_deref().map(Self::of).unwrap_or_default()
    }

    fn of(source: &str) -> Self {
        // The items that the line is in, each with its indentation and its place in `items`.
        let (mut items, mut open) = (Vec::<Item>::new(), Vec::<(usize, usize)>::new());
        let mut next = 0;
        for (end, line) in memchr::memchr_iter(b'\n', source.as_bytes()).zip(1..) {
            let start = std::mem::replace(&mut next, end + 1);
            let text = &source.as_bytes()[start..end];
            let tabs = text.chunks_exact(4).take_while(|&chunk| chunk == b"    ").count();
            let indent = 4 * tabs + text[4 * tabs..].iter().take_while(|&&it| it <= b' ').count();
            // A comment, or the rest of an item's header, does not end the item.
            if let [] | [b'/' | b'{' | b')' | b'>', ..] | [b'w', b'h', b'e', b'r', b'e', ..] =
                text[indent..]
            {
                continue;
            }
            while let Some((_, ended)) = open.pop_if(|(outer, _)| *outer >= indent) {
                items[ended].lines = *items[ended].lines.start()..=line;
            }
            // Most lines are statements, and their first letter is enough to tell.
            if !matches!(text[indent], b'#' | b'a' | b'c' | b'f' | b'i' | b'p' | b't' | b'u') {
                continue;
            }
            let code = without_qualifiers(&source[start + indent..]);
            let (kind, owner) = if let Some(rest) = code.strip_prefix("fn ") {
                let block =
                    open.last().map(|&(_, at)| &items[at]).filter(|it| it.kind == Kind::Block);
                (Kind::Function(identifier(rest).into()), block.and_then(|it| it.owner.clone()))
            } else if let Some(rest) = code.strip_prefix("trait ") {
                (Kind::Block, Some(identifier(rest).into()))
            } else if code.starts_with("impl") && identifier(code) == "impl" {
                (Kind::Block, implementor(&code["impl".len()..]))
            } else if code.starts_with("#[derive(") {
                let mut words = code.split_ascii_whitespace();
                words.find(|&word| matches!(word, "struct" | "enum" | "union"));
                (Kind::Derive, words.next().map(|name| identifier(name).into()))
            } else {
                continue;
            };
            open.push((indent, items.len()));
            items.push(Item { lines: line..=u32::MAX, kind, owner });
        }
        Self(items)
    }

    /// `function` with its type, if it is a method at `line`. Its name must agree, since the file
    /// may have been edited since the build.
    pub(crate) fn with_type(&self, function: &str, line: u32) -> Option<String> {
        let name = function.rsplit(':').next()?;
        let before = &self.0[..self.0.partition_point(|item| *item.lines.start() <= line)];
        let mut around = before.iter().rev().filter(|item| item.lines.contains(&line));
        let item = around.find(|item| match &item.kind {
            Kind::Function(own) => own == name,
            kind => *kind == Kind::Derive,
        })?;
        Some(format!("{}::{name}", item.owner.as_ref()?))
    }
}

fn identifier(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or("")
}

fn without_qualifiers(mut code: &str) -> &str {
    while (code.starts_with("pub")
        || code.starts_with("const ")
        || code.starts_with("async ")
        || code.starts_with("unsafe "))
        && let Some(space) = code.bytes().position(|byte| byte == b' ')
    {
        code = &code[space + 1..];
    }
    code
}

/// The name of the type in the text that follows `impl`, unless that is no path, as a slice is not.
fn implementor(header: &str) -> Option<String> {
    let (mut plain, mut depth, mut previous) = (String::new(), 0_usize, ' ');
    for letter in header.chars().take_while(|&letter| letter != '{') {
        match letter {
            '<' => depth += 1,
            '>' if previous != '-' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(letter),
            _ => {}
        }
        previous = letter;
    }
    let path = plain.split_whitespace().take_while(|&word| word != "where").last()?;
    let name = path.trim_start_matches('&').rsplit("::").next()?;
    (!name.is_empty() && identifier(name) == name).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "\
impl<'a, F: Fn() -> u8> Parser<'a, F> {
    /// fn comment() {}
    pub(crate) const unsafe fn boxed(
        &self,
    ) -> u8 {
        fn helper() {}
        impl Inner { }
    }
    async fn second() {}
}
fn free() {}
unsafe impl<T> ast::Visit<Vec<T>>
    for &'a mut ast::Node<T>
where
    T: Copy,
{
    fn visit() {}
}
pub trait Walk: Sized {
    fn walk() {}
}
impl Visit for [u8] {
    fn of_slice() {}
}
impl Empty for Nothing {}
mod inner {
    fn in_module() {}
}
#[derive(Clone)]
#[repr(u8)]
pub enum Token<'a> {}
";

    #[test]
    fn a_method_gets_its_type_only_if_the_source_has_it_at_that_line() {
        let methods = Methods::of(SOURCE);
        for (function, line, expected) in [
            ("boxed", 7, Some("Parser::boxed")),
            ("clone", 29, Some("Token::clone")),
            ("parser::second", 9, Some("Parser::second")),
            ("visit", 17, Some("Node::visit")),
            ("walk", 20, Some("Walk::walk")),
            ("helper", 6, None),
            ("free", 11, None),
            ("of_slice", 23, None),
            ("in_module", 27, None),
            ("boxed", 17, None),
            ("comment", 2, None),
        ] {
            assert_eq!(methods.with_type(function, line).as_deref(), expected, "{function}");
        }
    }
}
