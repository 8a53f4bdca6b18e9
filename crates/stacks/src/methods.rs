//! Finds the type of a method in its source file.
//!
//! With only line tables, the debug information names an inlined method `new` or `clone` and no more.
//! The source has the rest, if it is still where the build found it. This goes by indentation, so a
//! file that is laid out in an unusual way gives no types.

use std::cell::OnceCell;
use std::path::Path;
use std::{fs, iter};

/// A generated file can have a million lines. So lines are only counted, in parts of this size, and
/// a part is cut into lines when it is needed.
const PART: usize = 4096;

/// The most bytes of an item's header that are read.
const HEADER: usize = 1024;

/// Where a line's text starts, and its indentation. That of a blank line is the greatest.
type Line = (usize, usize);

/// The lines of a part, and the least of their indentations.
type Lines = (Vec<Line>, usize);

/// A source file.
#[derive(Default)]
pub(crate) struct Methods {
    /// It has a line feed in front, so each line follows one.
    source: Vec<u8>,
    /// For each part, the number of line feeds before it, and the lines that follow its own.
    parts: Vec<(usize, OnceCell<Lines>)>,
}

impl Methods {
    pub(crate) fn read(path: &str) -> Self {
        // A relative path would be looked for wherever the program happens to run.
        let file = Some(Path::new(path)).filter(|file| file.is_absolute() && file.is_file());
        file.and_then(|file| Self::of(fs::File::open(file).ok()?)).unwrap_or_default()
    }

    fn of(mut file: impl std::io::Read) -> Option<Self> {
        let (mut source, mut count) = (vec![b'\n'], 0);
        file.read_to_end(&mut source).ok()?;
        let part = |bytes| {
            let before = count;
            count += memchr::memchr_iter(b'\n', bytes).count();
            (before, OnceCell::new())
        };
        Some(Self { parts: source.chunks(PART).map(part).collect(), source })
    }

    fn lines(&self, part: usize) -> &Lines {
        let line = |feed: usize| {
            let start = part * PART + feed + 1;
            let indent =
                self.source[start..].iter().position(|&byte| byte != b' ' && byte != b'\t');
            let indent = indent.filter(|indent| self.source[start + indent] > b' ');
            indent.map_or((start, usize::MAX), |indent| (start + indent, indent))
        };
        self.parts[part].1.get_or_init(|| {
            let bytes = self.source.chunks(PART).nth(part).unwrap_or_default();
            let lines = Vec::from_iter(memchr::memchr_iter(b'\n', bytes).map(line));
            let least = lines.iter().map(|&(_, indent)| indent).min();
            (lines, least.unwrap_or(usize::MAX))
        })
    }

    /// Up to `length` bytes of code from `start` on, without words such as `pub`.
    fn code(&self, start: usize, length: usize) -> &str {
        let bytes = &self.source[start..self.source.len().min(start + length)];
        let text = str::from_utf8(bytes).or_else(|bad| str::from_utf8(&bytes[..bad.valid_up_to()]));
        without_qualifiers(text.unwrap_or_default())
    }

    /// `function` with its type, if it is a method at `line`. Its name must agree, since the file
    /// may have been edited since the build.
    pub(crate) fn with_type(&self, function: &str, line: u32) -> Option<String> {
        let (name, line, mut least) = (function.rsplit(':').next()?, line as usize, usize::MAX);
        let last = self.parts.partition_point(|(before, _)| *before < line).checked_sub(1)?;
        let nearest = self.lines(last).0.get(..line - self.parts[last].0)?;
        let (mut part, mut lines) = (last, nearest);
        // The start of each line that opens a block around this one, innermost first.
        let mut around = iter::from_fn(|| {
            while least > 0 {
                let Some(at) = lines.iter().rposition(|&(_, indent)| indent < least) else {
                    part = (0..part).rfind(|&part| self.lines(part).1 < least)?;
                    lines = &self.lines(part).0;
                    continue;
                };
                let (start, indent) = lines[at];
                lines = &lines[..at];
                // A comment, or the rest of an item's header, opens nothing.
                let code = &self.source[start..];
                if !b"/{})>".contains(&code[0]) && !code.starts_with(b"where") {
                    least = indent;
                    return Some(start);
                }
            }
            None
        });
        let is_named = |code: &str| code.strip_prefix("fn ").map(identifier) == Some(name);
        let is_item = |code: &str| is_named(code) || code.starts_with("#[derive(");
        let item =
            self.code(around.find(|&start| is_item(self.code(start, name.len() + 60)))?, HEADER);
        let owner = if is_named(item) {
            let block = self.code(around.next()?, HEADER);
            match identifier(block) {
                "impl" => implementor(&block["impl".len()..])?,
                _ => identifier(block.strip_prefix("trait ")?).into(),
            }
        } else {
            let mut words = item.split_ascii_whitespace();
            words.find(|&word| matches!(word, "struct" | "enum" | "union"));
            identifier(words.next()?).into()
        };
        Some(format!("{owner}::{name}"))
    }
}

fn identifier(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or("")
}

fn without_qualifiers(mut code: &str) -> &str {
    while ["pub", "const ", "async ", "unsafe "].iter().any(|word| code.starts_with(word))
        && let Some(space) = code.find(' ')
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
        // The first item starts in one part, and goes on in the next.
        let source = SOURCE.replace("comment() {}", &"comment() {}".repeat(1000));
        let methods = Methods::of(source.as_bytes()).unwrap();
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
