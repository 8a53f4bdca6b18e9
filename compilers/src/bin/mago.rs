//! Parses, resolves and formats PHP files with Mago, in one arena that is reset after each file.
//!
//! `mago FOLDER [PROFILE]`, where the profile is `none`, `process`, or the options of a
//! `Profile`, such as `on` or `types`. `tied` is `process` with a second thread. It prints a sample as `on-system` does: nanoseconds, the
//! process's peak resident bytes, one step, and a digest of what Mago made. A profile's report goes
//! to standard error.

use std::borrow::Cow;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Instant;
use std::{env, fs, io, thread};

use bumpalo::Bump;
use mago_database::file::File;
use mago_formatter::Formatter;
use mago_formatter::settings::FormatSettings;
use mago_names::resolver::NameResolver;
use mago_php_version::PHPVersion;
use mago_syntax::parser::parse_file;
use regionscope::{ProcessProfile, Profile, RegionProfiler};

pub fn main() -> Result<(), Box<dyn Error>> {
    let mut args = env::args().skip(1);
    let folder = args.next().ok_or("usage: mago FOLDER [none|process|tied|OPTIONS]")?;
    let mode = args.next().unwrap_or("none".into());
    let mut files = Vec::new();
    read_php(folder.as_ref(), &mut files).map_err(|error| format!("{folder}: {error}"))?;

    let (own, whole) = match &*mode {
        "none" => ("off", "off"),
        "process" | "tied" => ("off", "on"),
        options => (options, "off"),
    };
    let profile = Profile::with_options(own.parse()?);
    let process = ProcessProfile::start(whole.parse()?)?;
    if mode == "tied" {
        thread::spawn(|| drop(regionscope::pass("other"))).join().expect("no panic");
    }

    let start = Instant::now();
    let digest = measured(&files, &profile);
    println!("{} {} 1 {digest:016x}", start.elapsed().as_nanos(), peak_resident_bytes());
    if process.is_enabled() {
        eprintln!("{}", process.report());
    } else if profile.is_enabled() {
        eprintln!("{}", profile.report());
    }
    Ok(())
}

/// All the work that is timed. The benchmark counts instructions in the function of this name.
#[unsafe(no_mangle)]
#[inline(never)]
fn measured(files: &[File], profile: &Profile) -> u64 {
    let (mut arena, mut digest) = (Bump::new(), DefaultHasher::new());
    for file in files {
        let pass = |name: &'static str| {
            (RegionProfiler::new(&arena, profile, name), regionscope::pass(name))
        };
        let program = {
            let _pass = pass("parse");
            parse_file(&arena, file)
        };
        {
            let _pass = pass("resolve");
            NameResolver::new(&arena).resolve(program).len().hash(&mut digest);
        }
        {
            let _pass = pass("format");
            let formatter = Formatter::new(&arena, PHPVersion::PHP84, FormatSettings::default());
            formatter.format(file, program).hash(&mut digest);
        }
        arena.reset();
    }
    digest.finish()
}

/// Reads every PHP file under `folder`, in the order of their names.
fn read_php(folder: &Path, files: &mut Vec<File>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            read_php(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "php") {
            let name = entry.file_name().into_encoded_bytes();
            files.push(File::ephemeral(Cow::Owned(name), Cow::Owned(fs::read(path)?)));
        }
    }
    Ok(())
}

/// The process's peak, less its pages of code. `NaN` except on Linux.
fn peak_resident_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bytes = |field: &str| {
        let mut words = status.split_whitespace().skip_while(|&word| word != field);
        words.nth(1).and_then(|kb| kb.parse().ok()).unwrap_or(f64::NAN) * 1024.0
    };
    bytes("VmHWM:") - bytes("RssFile:")
}
