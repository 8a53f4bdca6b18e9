//! Finds the type of a method in its source file.
//!
//! With only line tables, the debug information names an inlined method `new` or `clone` and no more.
//! The source has the rest, if it is still where the build found it. This goes by indentation, so a
//! file that is laid out in an unusual way gives no types.

use std::path::Path;
use std::{fs, iter};

/// A source file.
#[derive(Default)]
pub(crate) struct Methods {
    source: String,
    /// Where each line's text starts, and its indentation. That of a blank line is the greatest.
    lines: Vec<(usize, usize)>,
}

impl Methods {
    pub(crate) fn read(path: &str) -> Self {
        // A relative path would be looked for wherever the program happens to run.
        let file = Some(Path::new(path)).filter(|file| file.is_absolute() && file.is_file());
        file.and_then(|file| fs::read_to_string(file).ok()).map(Self::of).unwrap_or_default()
    }

    fn of(source: String) -> Self {
        let line = |start: usize| {
            let text = &source.as_bytes()[start..];
            let tabs = text.chunks_exact(4).take_while(|&chunk| chunk == b"    ").count();
            let is_blank = |&&byte: &&u8| byte == b' ' || byte == b'\t';
            let indent = 4 * tabs + text[4 * tabs..].iter().take_while(is_blank).count();
            let has_text = text.get(indent).is_some_and(|&byte| byte > b' ');
            (start + indent, if has_text { indent } else { usize::MAX })
        };
        let starts = memchr::memchr_iter(b'\n', source.as_bytes()).map(|end| end + 1);
        Self { lines: [0].into_iter().chain(starts).map(line).collect(), source }
    }

    /// `function` with its type, if it is a method at `line`. Its name must agree, since the file
    /// may have been edited since the build.
    pub(crate) fn with_type(&self, function: &str, line: u32) -> Option<String> {
        let (name, mut least) = (function.rsplit(':').next()?, usize::MAX);
        // The source from each line that opens a block around this one, innermost first.
        let mut lines = self.lines.get(..line as usize)?.iter();
        let mut around = iter::from_fn(|| {
            loop {
                let &(start, indent) = lines.rfind(|&&(_, indent)| indent < least)?;
                let code = &self.source[start..];
                // A comment, or the rest of an item's header, opens nothing.
                if !code.starts_with(['/', '{', '}', ')', '>']) && !code.starts_with("where") {
                    least = indent;
                    return Some(without_qualifiers(code));
                }
            }
        });
        let is_named = |code: &str| code.strip_prefix("fn ").map(identifier) == Some(name);
        let item = around.find(|code| is_named(code) || code.starts_with("#[derive("))?;
        let owner = if is_named(item) {
            let block = around.next()?;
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
        let methods = Methods::of(SOURCE.into());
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
