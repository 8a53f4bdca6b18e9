//! Wildcard matching on names.

/// Whether `glob` matches all of `name`: `*` is any text, `?` any character, `\` quotes the next.
pub(crate) fn matches(glob: &str, name: &str) -> bool {
    let (mut glob, mut name) = (glob.chars(), name.chars());
    // Just after the latest `*`, and the text that it has not yet swallowed.
    let mut retry = None;
    loop {
        let agreed = match glob.next() {
            Some('*') => {
                retry = Some((glob.clone(), name.clone()));
                true
            }
            Some('?') => name.next().is_some(),
            Some('\\') => name.next() == glob.next().or(Some('\\')),
            Some(c) => name.next() == Some(c),
            None if name.as_str().is_empty() => return true,
            None => false,
        };
        if !agreed {
            let Some((after_star, rest)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (glob, name) = (after_star.clone(), rest.clone());
        }
    }
}
