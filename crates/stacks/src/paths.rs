//! Makes source paths the same on every machine, and free of anyone's home folder.

use std::path::Path;

/// regionscope's crates other than the facade, by their folders and the ends of their names.
const OWN_CRATES: [&str; 7] =
    ["profiler", "region", "report", "segment", "stacks", "stats", "tally"];

/// Whether a package or a crate of this name is regionscope's, or is what takes its stacks.
pub(crate) fn is_own(name: &str) -> bool {
    let part = name.strip_prefix("regionscope").and_then(|rest| rest.strip_prefix(['-', '_']));
    matches!(name, "regionscope" | "backtrace") || part.is_some_and(|it| OWN_CRATES.contains(&it))
}

/// Where a file is from, with its portable path.
#[derive(Debug, PartialEq)]
pub(crate) enum Source {
    Workspace(String),
    /// A package of this name.
    Package(String, String),
    /// The standard library, or regionscope.
    Hidden,
    /// The standard library's symbolizer. It allocates tens of megabytes when a program dies with
    /// `RUST_BACKTRACE` set, and the line that panicked must not be blamed for those.
    StdBacktrace,
}

/// Each path here has `/` between its parts, and at its end.
#[derive(Debug)]
pub(crate) struct Paths {
    workspace: Option<String>,
    /// The folder of regionscope's crates, where a checkout has them side by side.
    own_crates: Option<String>,
    home: Option<String>,
}

fn text(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

fn folder_before(file: &str, ending: &str) -> Option<String> {
    file.strip_suffix(ending).filter(|folder| folder.ends_with('/')).map(String::from)
}

impl Paths {
    /// `anchor` is a file of the workspace as the compiler was given it, and `files` are whole paths
    /// that include it. Cargo gives paths from the workspace's root, so they show where that was.
    pub(crate) fn new<'a>(anchor: &str, mut files: impl Iterator<Item = &'a str>) -> Self {
        let anchor = text(anchor.as_ref());
        let workspace = files.find_map(|file| folder_before(file, &anchor));
        // This file's own path is relative if regionscope is a part of the workspace.
        let own = Path::new(workspace.as_deref().unwrap_or("")).join(file!());
        Self {
            own_crates: folder_before(&text(&own), "stacks/src/paths.rs"),
            workspace,
            home: std::env::home_dir().map(|home| text(&home.join(""))),
        }
    }

    pub(crate) fn source(&self, file: &str) -> Source {
        let is_relative = Path::new(file).is_relative();
        let under = |folder: &Option<String>| file.strip_prefix(folder.as_deref()?);
        let package = |name: &str, path: &[&str]| {
            if is_own(name) { Source::Hidden } else { Source::Package(name.into(), path.join("/")) }
        };
        let standard = || {
            if file.contains("/backtrace/src/") { Source::StdBacktrace } else { Source::Hidden }
        };
        let generated = |name, rest: &[&str]| package(name, &[&[name, "out"], rest].concat());
        let parts: Vec<_> = file.split('/').collect();
        for start in 0..parts.len() {
            match parts[start..] {
                ["", "rust", "deps", ..] => return Source::Hidden,
                ["rustc", commit, "library", ..] if is_hash(commit) => return standard(),
                ["rustlib", "src", "rust", "library", ..] => return standard(),
                // A distribution's compiler has its version in place of the commit.
                [folder, "library", ..] if folder.starts_with("rustc-1.") => return standard(),
                // An index's folder has a dash in its name, unlike a module of a crate `registry`.
                ["registry", "src", index, folder, _, ..] if index.contains('-') => {
                    return package(without_version(folder), &parts[start + 3..]);
                }
                // A build script wrote this file, into a folder named after its package and a hash.
                // Cargo's newer layout has a folder for each of the two.
                ["build", folder, "out", ref rest @ ..] if without_hash(folder) != folder => {
                    return generated(without_hash(folder), rest);
                }
                ["build", name, hash, "out", ref rest @ ..] if is_hash(hash) => {
                    return generated(name, rest);
                }
                _ => {}
            }
        }
        if let Some((name, _)) = under(&self.own_crates).and_then(|rest| rest.split_once("/src/"))
            && (name == "bumpalo" || OWN_CRATES.contains(&name))
        {
            return Source::Hidden;
        }
        if let Some(start) = parts.windows(2).position(|pair| pair == ["git", "checkouts"])
            && let [folder, commit, ref rest @ ..] = parts[start + 2..]
        {
            let name = without_hash(folder);
            return package(name, &[&[&*format!("{name}-{commit}")], rest].concat());
        }
        if let Some(path) = under(&self.workspace).or(is_relative.then_some(file)) {
            // A dependency lies here if it is vendored, or if its path was remapped.
            return match Vec::from_iter(path.split('/'))[..] {
                ["vendor", folder, _, ..] => package(without_version(folder), &[path]),
                [folder, _, ..] if folder != without_version(folder) => {
                    package(without_version(folder), &[path])
                }
                _ => Source::Workspace(path.into()),
            };
        }
        // This is a package somewhere else on the disk, so its path starts at its own folder. That
        // may be named anything, so the name hides nothing.
        let parts: Vec<_> = under(&self.home).unwrap_or(file).split('/').collect();
        let source = parts.iter().rposition(|&part| part == "src").unwrap_or(parts.len());
        let path = &parts[source.saturating_sub(1)..];
        Source::Package(without_version(path[0]).into(), path.join("/"))
    }
}

fn is_hash(text: &str) -> bool {
    text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without_hash(folder: &str) -> &str {
    folder.rsplit_once('-').filter(|(_, end)| is_hash(end)).map_or(folder, |(name, _)| name)
}

/// `cranelift-codegen-0.135.0` is the folder of `cranelift-codegen`.
fn without_version(folder: &str) -> &str {
    let before_dot = folder.split_once('.').and_then(|(start, _)| start.rsplit_once('-'));
    before_dot.map_or(folder, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_the_same_on_every_machine() {
        let paths = Paths {
            workspace: Some("/home/me/cc/".into()),
            own_crates: Some("/home/me/regionscope/crates/".into()),
            home: Some("/home/me/".into()),
        };
        for (file, package, path) in [
            ("/home/me/cc/opt/src/dce.rs", "", "opt/src/dce.rs"),
            ("src/remapped.rs", "", "src/remapped.rs"),
            ("/home/me/cc/registry/src/a/b/c.rs", "", "registry/src/a/b/c.rs"),
            ("/home/me/cc/vendor/slab/src/lib.rs", "slab", "vendor/slab/src/lib.rs"),
            ("slab-0.4.9/src/lib.rs", "slab", "slab-0.4.9/src/lib.rs"),
            ("/rustc/59807616e1fa2540/library/alloc/src/vec/mod.rs", "", ""),
            ("/home/me/.rustup/toolchains/a/lib/rustlib/src/rust/library/core/src/a.rs", "", ""),
            ("/usr/src/rustc-1.88.0/library/core/src/a.rs", "", ""),
            ("/rust/deps/hashbrown-0.16.1/src/raw.rs", "", ""),
            ("/home/me/regionscope/crates/region/src/raw/reserve.rs", "", ""),
            ("/home/me/.cargo/registry/src/i-1/regionscope-tally-0.1.0/src/heap.rs", "", ""),
            ("/home/me/ir/core/src/lib.rs", "core", "core/src/lib.rs"),
            ("/home/me/ir/backtrace/src/lib.rs", "backtrace", "backtrace/src/lib.rs"),
            ("/home/me/rust/library/src/lib.rs", "library", "library/src/lib.rs"),
            ("/home/me/rust/deps/ir/src/lib.rs", "ir", "ir/src/lib.rs"),
            ("/home/me/cc/build/code-gen/out/a.rs", "", "build/code-gen/out/a.rs"),
            ("/tmp/release/build/my-ir/8f3a8f3a8f3a8f3a/out/isle.rs", "my-ir", "my-ir/out/isle.rs"),
            (
                "/home/me/.cargo/registry/src/i-1/my-ir-1.2.0-rc.1/src/a.rs",
                "my-ir",
                "my-ir-1.2.0-rc.1/src/a.rs",
            ),
            (r"C:\Users\me\.cargo\registry\src\i-1\ir-1.0.0\src\a.rs", "ir", "ir-1.0.0/src/a.rs"),
            (
                "/home/me/.cargo/git/checkouts/ir-8f3a8f3a8f3a8f3a/1c2d3e4/src/a.rs",
                "ir",
                "ir-1c2d3e4/src/a.rs",
            ),
            (
                "/home/me/cc/target/release/build/my-ir-8f3a8f3a8f3a8f3a/out/isle.rs",
                "my-ir",
                "my-ir/out/isle.rs",
            ),
            ("/home/me/libs/ir/src/a/b.rs", "ir", "ir/src/a/b.rs"),
            ("/home/me/src/a.rs", "src", "src/a.rs"),
            ("/home/me/scratch.rs", "scratch.rs", "scratch.rs"),
        ] {
            let expected = match package {
                "" if path.is_empty() => Source::Hidden,
                "" => Source::Workspace(path.into()),
                _ => Source::Package(package.into(), path.into()),
            };
            assert_eq!(paths.source(&text(file.as_ref())), expected, "{file}");
        }
    }
}
