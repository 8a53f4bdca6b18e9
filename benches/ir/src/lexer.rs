//! The tokens of JavaScript, one at a time. The parser says where a regular expression or a template is.

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Word,
    Number,
    Text,
    Mark,
    End,
}

/// The marks of more than one character, longest first.
const LONG_MARKS: [&str; 33] = [
    ">>>=", "===", "!==", "...", ">>>", "<<=", ">>=", "**=", "&&=", "||=", "??=", "=>", "&&", "||",
    "==", "!=", "<=", ">=", "++", "--", "<<", ">>", "??", "?.", "**", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=",
];

#[derive(Clone)]
pub struct Lexer {
    pub source: &'static str,
    pub token: Token,
    pub text: &'static str,
    pub start: usize,
    pub previous_end: usize,
    pub is_on_new_line: bool,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'#' | 0x80..)
}

impl Lexer {
    pub fn new(source: &'static str) -> Self {
        let start = if source.starts_with("#!") { source.find('\n').unwrap_or(0) } else { 0 };
        let mut lexer = Self {
            source,
            token: Token::End,
            text: "",
            start,
            previous_end: 0,
            is_on_new_line: false,
        };
        lexer.advance();
        lexer
    }

    /// Moves to the next token, and returns the text of the one before.
    #[inline(never)]
    pub fn advance(&mut self) -> &'static str {
        let (bytes, passed) = (self.source.as_bytes(), self.text);
        self.previous_end = self.start + self.text.len();
        self.is_on_new_line = false;
        let mut at = self.previous_end;
        let (token, end) = loop {
            let rest = || &self.source[at..];
            match &bytes[at..] {
                [] => break (Token::End, at),
                [b' ' | b'\t' | b'\r', ..] => at += 1,
                [b'\n', ..] => (at, self.is_on_new_line) = (at + 1, true),
                [b'/', b'/', ..] => at += rest().find('\n').unwrap_or(rest().len()),
                [b'/', b'*', ..] => at += rest().find("*/").expect("a comment has no end") + 2,
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                    break (Token::Number, self.number_end(at));
                }
                &[quote @ (b'"' | b'\''), ..] => {
                    break (Token::Text, self.unescaped(at + 1, |rest| rest[0] == quote) + 1);
                }
                &[first, ..] if is_in_word(first) => break (Token::Word, self.word_end(at)),
                [b'(' | b')' | b'{' | b'}' | b'[' | b']' | b',' | b';' | b':', ..]
                | [_, b' ' | b'a'..=b'z' | b'A'..=b'Z', ..]
                | [b'?', b'.', b'0'..=b'9', ..] => break (Token::Mark, at + 1),
                _ => {
                    let long = LONG_MARKS.iter().find(|&mark| rest().starts_with(mark));
                    break (Token::Mark, at + long.map_or(1, |mark| mark.len()));
                }
            }
        };
        (self.token, self.start, self.text) = (token, at, &self.source[at..end]);
        passed
    }

    fn word_end(&self, from: usize) -> usize {
        from + self.source.as_bytes()[from..].iter().take_while(|&&byte| is_in_word(byte)).count()
    }

    fn number_end(&self, from: usize) -> usize {
        let end = self.word_end(from);
        match self.source.as_bytes()[end.saturating_sub(1)..] {
            [_, b'.', ..] | [b'e', b'+' | b'-', b'0'..=b'9', ..] => self.number_end(end + 1),
            _ => end,
        }
    }

    /// The first place from `at` on, other than after a backslash, where the rest `is_end`.
    fn unescaped(&self, mut at: usize, mut is_end: impl FnMut(&[u8]) -> bool) -> usize {
        let bytes = self.source.as_bytes();
        while !is_end(&bytes[at..]) {
            at += if bytes[at] == b'\\' { 2 } else { 1 };
        }
        at
    }

    /// Reads the current token again, as the start of a regular expression.
    pub fn read_regular_expression(&mut self) {
        let mut is_in_class = false;
        let slash = self.unescaped(self.start + 1, |rest| {
            is_in_class = rest[0] == b'[' || (is_in_class && rest[0] != b']');
            rest[0] == b'/' && !is_in_class
        });
        self.text = &self.source[self.start..self.word_end(slash + 1)];
    }

    /// Reads the current `` ` `` or `}` again, as the start of a template's text. Says whether that
    /// is the last.
    pub fn read_template_text(&mut self) -> bool {
        let end =
            self.unescaped(self.start + 1, |rest| matches!(rest, [b'`', ..] | [b'$', b'{', ..]));
        let is_last = self.source.as_bytes()[end] == b'`';
        self.text = &self.source[self.start..end + if is_last { 1 } else { 2 }];
        is_last
    }
}
