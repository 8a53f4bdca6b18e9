//! The `run` command: profiles a command, and every process that it starts.

mod child;
mod input;
#[allow(unsafe_code, reason = "it installs signal handlers")]
mod signals;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;
use regionscope_report::internal::{Cause, RUN_FOLDER, change_run, report_tables, set_view_option};
use regionscope_report::{Report, View};

use self::child::{Ending, Snapshots};
use self::input::Input;
use crate::files::{self, say};
use crate::page;

/// The variable that holds a profile's options.
const OPTIONS: &str = "REGIONSCOPE";

const NO_PROFILE: &str = "no process saved a profile. A program needs the dependency regionscope with the \
    features `json` and `sites`, `regionscope::Heap::system()` as its global allocator, and \
    `let _profile = regionscope::ProcessProfile::from_env()?;` at the start of `main`.";

#[derive(Debug, Args)]
pub(crate) struct Run {
    /// What else to record and show, in the words of REGIONSCOPE, such as types,time,limit=2GB.
    /// Source lines are recorded if the program can, unless this has sites=off
    #[arg(short, long, value_name = "OPTION,...")]
    record: Option<String>,
    /// Run the command this many times, and save the noise of each figure for the gate
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Save the report, or the page if the name ends in .html
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// While the command runs, keep copies of its report here, as 0001.json and so on, for diff
    #[arg(long, value_name = "FOLDER", conflicts_with = "repeat")]
    snapshots: Option<PathBuf>,
    /// The time between two snapshots
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds, requires = "snapshots")]
    every: Duration,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("use a number of seconds above zero, such as 10")
}

impl Run {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let options = self.record.clone().or_else(|| env::var(OPTIONS).ok()).unwrap_or_default();
        let view = view(&options)?;
        self.output.as_deref().map_or(Ok(()), files::check_output)?;
        let (turns, mut reports, mut first) = (self.repeat.get(), Vec::new(), None);
        let input = (turns > 1 && !io::stdin().is_terminal()).then(Default::default);
        signals::catch();
        for turn in 1..=turns {
            if turns > 1 && io::stderr().is_terminal() {
                say(&format!("run {turn} of {turns}"));
            }
            let (ending, report) = self.once(&options, input.as_ref(), turn)?;
            let is_whole = report.as_ref().is_some_and(|report| !report.is_cut_short());
            let is_unlike = first.as_ref().is_some_and(|first| *first != ending);
            if !is_whole || is_unlike || signals::caught().is_some() {
                if turn < turns || is_unlike {
                    say(&format!("stopped after run {turn} of {turns}, so no noise was measured"));
                }
                return self.finish(&ending, report, &view);
            }
            reports.extend(report);
            first = Some(ending);
        }
        self.finish(&first.context("nothing ran")?, Some(Report::of_repeats(reports)), &view)
    }

    /// Runs the command, and merges what its processes saved.
    fn once(
        &self,
        options: &str,
        input: Option<&Arc<Input>>,
        turn: u32,
    ) -> Result<(Ending, Option<Report>)> {
        let folder = tempfile::Builder::new().prefix("regionscope-").tempdir();
        let folder = folder.context("cannot make a temporary folder for the reports")?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env(OPTIONS, format!("on,{options}"));
        command.env(RUN_FOLDER, folder.path());
        if turn > 1 {
            command.stdout(Stdio::null());
        }
        let snapshots = self.snapshots.as_ref().map(|it| Snapshots::new(it, self.every));
        let ending = child::run(command, input, folder.path(), snapshots.transpose()?)?;
        let mut report = collect(folder.path())?;
        if let (Ending::Signal(signal), Some(report)) = (&ending, &mut report) {
            // Though every process that started may have finished, others never ran.
            let cause = || Cause::Signal { name: signals::name(*signal) };
            change_run(report, |run| _ = run.cut_short.get_or_insert_with(cause));
        }
        Ok((ending, report))
    }

    fn finish(&self, ending: &Ending, report: Option<Report>, view: &View) -> Result<ExitCode> {
        let saved = report.as_ref().zip(self.output.as_deref()).map(|(report, path)| {
            let is_page = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
            let text =
                if is_page { page::html(report, path, view, None) } else { report.to_json() };
            files::write(path, text.as_bytes())
        });
        match &report {
            Some(report) => _ = files::print(io::stderr(), report_tables(report, view)),
            None if !matches!(ending, Ending::NotStarted(..)) => say(NO_PROFILE),
            None => {}
        }
        if *ending != Ending::Status(0) {
            say(&format!("{} {ending}", self.command[0].display()));
        }
        saved.transpose()?;
        if *ending == Ending::Status(0) && report.is_none() {
            return Ok(ExitCode::from(2));
        }
        ending.pass_on()
    }
}

/// The view that the same options give in the program itself, which also checks the rest of them.
fn view(options: &str) -> Result<View> {
    let mut view = View::new();
    for option in options.split(',').map(str::trim) {
        let word = option.split('=').next().unwrap_or_default().trim_end().to_ascii_lowercase();
        ensure!(word != "save", "`run` collects the reports itself: use -o in place of `{option}`");
        let shown = if word == "sites" && !option.ends_with("off") { "sites" } else { option };
        set_view_option(&mut view, shown)?;
    }
    Ok(view)
}

/// The reports in the folder as one, as far as they have been saved. `None` if there are none.
fn collect(folder: &Path) -> Result<Option<Report>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let is_report = |path: &PathBuf| path.extension().is_some_and(|it| it == "json");
    let paths = Vec::from_iter(paths.into_iter().filter(is_report));
    if paths.is_empty() { Ok(None) } else { files::merge(&paths).map(Some) }
}
