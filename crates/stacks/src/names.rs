//! Gives functions the names that their authors know them by.

use crate::symbol::Symbol;

/// The name of `symbol`, which was inlined into `callers`. A closure or an `async` block has the
/// name of the function that it is written in.
pub(crate) fn function(symbol: &Symbol<'_>, callers: &[Symbol<'_>]) -> String {
    if let Some(mangled) = symbol.mangled {
        return match rustc_demangle::try_demangle(mangled) {
            Ok(name) => tidy(&format!("{name:#}")),
            Err(_) => of_cpp(mangled).unwrap_or_else(|| tidy(mangled)),
        };
    }
    if !symbol.name.starts_with('{') {
        return tidy(symbol.name);
    }
    // With only line tables, an inlined closure is named `{closure#0}` and no more. But whatever it
    // was passed to has its type among its type arguments, and that has the whole path.
    let own_type = format!("::{}", symbol.name.replacen('#', "_env#", 1));
    if let Some(path) = callers.iter().find_map(|caller| sole_path_to(&own_type, caller.name)) {
        return path;
    }
    match callers {
        // It was passed to nothing, so the function that made it has called it.
        [caller, outer @ ..]
            if caller.file == symbol.file && symbol.name.starts_with("{closure") =>
        {
            function(caller, outer)
        }
        _ => tidy(symbol.name),
    }
}

/// The name of a C++ function, without its parameters.
fn of_cpp(mangled: &str) -> Option<String> {
    if !mangled.starts_with("_Z") {
        return None;
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let name = cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok()?;
    if name.contains("operator") {
        return Some(name);
    }
    // The arguments of templates can fill several lines.
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0 && letter != '>'
    };
    Some(name.chars().filter(is_outside).collect())
}

/// The path before `ending` among the type arguments of `name`, if there is just one such path.
fn sole_path_to(ending: &str, name: &str) -> Option<String> {
    let is_whole = |&(at, _): &(usize, &str)| !name[at + ending.len()..].starts_with('<');
    let mut paths = name.match_indices(ending).filter(is_whole).map(|(at, _)| {
        tidy(name[..at].rsplit(['<', '(', '[', ' ', '&']).next().unwrap_or_default())
    });
    let first = paths.next()?;
    paths.all(|path| path == first).then_some(first)
}

/// Drops a function's own type arguments, which can fill several lines, and the parts of its path
/// that the compiler made up, such as `{{closure}}` and `{impl#2}`.
fn tidy(name: &str) -> String {
    if memchr::memchr2(b'<', b'{', name.as_bytes()).is_none() {
        return name.into();
    }
    let (mut tidied, mut depth, mut is_hidden) =
        (String::with_capacity(name.len()), 0_usize, false);
    for (at, letter) in name.char_indices() {
        let (before, rest) = name.split_at(at);
        if letter == ':' && depth == 0 && rest.starts_with("::") {
            let next = &rest[2..];
            is_hidden =
                next.starts_with('{') || next.starts_with('<') && !next.starts_with("<impl ");
        }
        match letter {
            '<' if depth == 0 && at > 0 && !rest.contains(">::") => break,
            '<' | '{' => depth += 1,
            '>' | '}' if !before.ends_with('-') => depth = depth.saturating_sub(1),
            _ => {}
        }
        if !is_hidden {
            tidied.push(letter);
        }
    }
    tidied.trim_end_matches(':').into()
}

/// The first crate that a function's name mentions: for `<&a::T as b::Trait>::f`, that is `a`. The
/// C library's functions mention none.
pub(crate) fn crate_of(function: &str) -> Option<&str> {
    function.split_once("::")?.0.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_arguments_and_made_up_parts_are_dropped() {
        for (name, tidied) in [
            ("insert<(a::B, Vec<u8>)>", "insert"),
            ("call<fn() -> a::B>", "call"),
            ("a::insert::<u8>", "a::insert"),
            ("a::f::{{closure}}::{{closure}}", "a::f"),
            ("a::f::<fn() -> u8>::{closure#1}", "a::f"),
            ("a::{impl#2}::f::{closure#0}", "a::f"),
            ("<a::B as c::D>::f::{{closure}}", "<a::B as c::D>::f"),
        ] {
            assert_eq!(tidy(name), tidied);
        }
        for name in
            ["a::Map<K>::insert", "<a::Map<K> as b::Grow>::grow", "a::<impl b::C>::f", "main"]
        {
            assert_eq!(tidy(name), name);
        }
    }

    #[test]
    fn cpp_names_lose_their_parameters_and_template_arguments() {
        let name = |mangled| function(&Symbol { mangled: Some(mangled), ..Symbol::default() }, &[]);
        assert_eq!(
            name("_ZN4llvm15SmallVectorBaseIjE8grow_podEPvmm"),
            "llvm::SmallVectorBase::grow_pod"
        );
        assert_eq!(name("_ZN4llvm4UsernwEmj"), "llvm::User::operator new");
        assert_eq!(name("_ZN1a1f17h0123456789abcdefE"), "a::f");
        assert_eq!(name("ts_parser_new"), "ts_parser_new");
    }

    #[test]
    fn an_inlined_closure_is_named_only_on_evidence() {
        let symbol =
            |name, file: &str| Symbol { name, file: Some(file.into()), ..Symbol::default() };
        for (closure, caller, file, expected) in [
            ("{closure#1}", "map<a::f::{closure_env#0}, &a::g::{closure_env#1}>", "b.rs", "a::g"),
            (
                "{closure#0}<u8>",
                "map<a::f::{closure_env#0}, a::g::{closure_env#0}<u8>>",
                "b.rs",
                "a::g",
            ),
            (
                "{closure#0}",
                "map<a::f::{closure_env#0}<u8>, a::g::{closure_env#0}>",
                "b.rs",
                "a::g",
            ),
            ("{closure#0}", "helper<a::g::{closure_env#0}>", "a.rs", "a::g"),
            ("{closure#0}", "maker", "a.rs", "maker"),
            (
                "{closure#0}",
                "map<a::f::{closure_env#0}, a::g::{closure_env#0}>",
                "b.rs",
                "{closure#0}",
            ),
            ("{async_fn#0}", "awaiter", "a.rs", "{async_fn#0}"),
        ] {
            assert_eq!(function(&symbol(closure, "a.rs"), &[symbol(caller, file)]), expected);
        }
    }
}
