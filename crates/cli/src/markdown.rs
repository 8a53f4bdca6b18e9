//! Tables as Markdown, for a comment on a pull request.

use regionscope_report::internal::{Cells, Line, Role, Table};

/// The verdict is a headline and the items under it, which are Markdown already.
pub(crate) fn comment(verdict: &[String], tables: &[Table]) -> String {
    let mut blocks = vec!["### Memory by pass\n".to_owned()];
    blocks.extend(verdict.first().map(|headline| format!("**{headline}**\n")));
    let items = verdict.iter().skip(1).map(|item| format!("- {item}\n"));
    blocks.extend(items.reduce(|list, item| list + &item));
    for table in tables {
        let (mut rows, mut notes) = (String::new(), Vec::new());
        for line in &table.lines {
            match line {
                Line::Row { role, cells, .. } => rows += &row(*role, cells),
                Line::Note(text) | Line::Sentence(text) | Line::Verbatim(text) => {
                    notes.push(sentence(text))
                }
            }
        }
        blocks.extend((!rows.is_empty()).then_some(rows).into_iter().chain(notes));
    }
    blocks.join("\n")
}

/// The last cell of a row is a word, and the others after its name are figures.
fn row(role: Role, cells: &Cells) -> String {
    let name = match role {
        Role::Heading => cells.name().into(),
        Role::Total => format!("**{}**", cells.name()),
        // A bar ends a cell even inside a code span.
        _ => code(cells.name()).replace('|', "\\|"),
    };
    let mut figures = Vec::from_iter(cells.figures().map(String::from));
    if let Some(verb) = figures.last_mut().filter(|_| role == Role::Failed) {
        *verb = format!("**{verb}, over the limit**");
    }
    let rule =
        (role == Role::Heading).then(|| format!("|:--|{}:--|\n", "--:|".repeat(figures.len() - 1)));
    format!("| {name} | {} |\n{}", figures.join(" | "), rule.unwrap_or_default())
}

/// A note as a whole sentence. It may name a target, which is text from a file.
fn sentence(note: &str) -> String {
    let mut text = String::new();
    for c in note.chars() {
        if "\\*_[]<>&#@|~`".contains(c) {
            text.push('\\');
        }
        text.push(if text.is_empty() { c.to_ascii_uppercase() } else { c });
    }
    let stop = if text.ends_with(['.', '?']) { "" } else { "." };
    format!("{text}{stop}\n")
}

/// A code span, where markup, mentions and links stay text.
pub(crate) fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
