//! Reading reports and writing results. A path of `-` is a standard stream.

use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::{fs, mem};

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use regionscope_report::Report;
use regionscope_report::internal::{
    Notice, Tables, notices, prose, read_report, replace_file, run,
};

fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub(crate) fn name(path: &Path) -> String {
    if is_stream(path) { "standard input".into() } else { path.display().to_string() }
}

/// Whether both paths lead to one file.
pub(crate) fn same(a: &Path, b: &Path) -> bool {
    let file =
        |path: &Path| fs::canonicalize(path).ok().filter(|to| !is_stream(path) && to.is_file());
    file(a).is_some_and(|a| Some(a) == file(b))
}

pub(crate) fn check_inputs<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let streams = paths.into_iter().filter(|path| is_stream(path)).count();
    ensure!(streams <= 1, "standard input can be read only once");
    Ok(())
}

pub(crate) fn read(path: &Path) -> Result<Report> {
    let report = if is_stream(path) { read_report(io::stdin().lock()) } else { Report::load(path) };
    report.with_context(|| name(path))
}

/// Merges reports, reading one at a time. The parts of each run are merged with each other first.
pub(crate) fn merge(paths: &[PathBuf]) -> Result<Report> {
    let (mut merged, mut parts, mut ids) = (Report::default(), Report::default(), Vec::new());
    for path in paths {
        let report = read(path)?;
        ids.push((run(&report).origin.map(|origin| origin.id), path.clone()));
        if run(&parts).is_same(run(&report)) {
            parts.merge(&report);
        } else {
            merged.merge(&mem::replace(&mut parts, report));
        }
    }
    merged.merge(&parts);
    let is_apart = run(&merged).notices.contains(&Notice::PartsApart);
    if is_apart && !ids.is_sorted() && paths.iter().all(|it| it.is_file()) {
        ids.sort();
        return merge(&Vec::from_iter(ids.into_iter().map(|(_, path)| path)));
    }
    Ok(merged)
}

/// Refuses an output that plainly cannot be written, before a long run and not after it.
pub(crate) fn check_output(path: &Path) -> Result<()> {
    let has_folder = path::absolute(path)?.parent().is_some_and(Path::is_dir);
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    ensure!(has_folder, "cannot write {}: its folder does not exist", path.display());
    Ok(())
}

/// Writes data, replacing a file atomically.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_stream(path) {
        return sent(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()));
    }
    replace_file(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Prints tables, in colour only if they go to a terminal that wants it.
pub(crate) fn print(stream: impl RawStream + AsLockedWrite, tables: Tables) -> Result<()> {
    let colour = AutoStream::choice(&stream) != ColorChoice::Never;
    let stream = if colour { AutoStream::auto(stream) } else { AutoStream::always_ansi(stream) };
    let mut stream = BufWriter::new(stream);
    let written = if colour { write!(stream, "{tables:#}") } else { write!(stream, "{tables}") };
    sent(written.and_then(|()| stream.flush()))
}

/// If the pipe is broken, the reader has all that it wants.
fn sent(result: io::Result<()>) -> Result<()> {
    let is_broken = result.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::BrokenPipe);
    if is_broken { Ok(()) } else { result.context("cannot write standard output") }
}

/// Gives a report's notices on standard error, for outputs that no person reads.
pub(crate) fn warn(report: &Report) {
    notices(report).iter().for_each(|notice| say(&format!("warning: {notice}")));
}

/// One line on standard error, which may be closed.
pub(crate) fn say(message: &str) {
    let _ = writeln!(io::stderr(), "regionscope: {}", prose(message));
}
