//! What a profile records, from code or from the environment.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::str::FromStr;
use std::{env, fmt};

use regionscope_report::internal::{RUN_FOLDER, set_view_option, view_options};
use regionscope_report::{Threshold, View};

const VARIABLE: &str = "REGIONSCOPE";

/// The spans that `timeline` keeps when it is given no number.
const DEFAULT_SPANS: usize = 100_000;

/// The most bytes between samples, on average, when `sites` is given no number.
pub(crate) const DEFAULT_SITE_INTERVAL: u64 = 64 << 10;

/// What a profile records beyond bytes per pass, and how it prints.
///
/// Options also parse from a comma-separated list, in any letter case, as in the variable
/// `REGIONSCOPE`:
///
/// | option | effect |
/// |---|---|
/// | `on`, `1`, `true`, `yes`; `off`, `0`, `false`, `no` | the defaults; no profiling |
/// | `sites`, `sites=SIZE`; `sites=off` | `with_sites`, at 64 kB or `SIZE`, and shows them; no sites |
/// | `save=FILE` | `with_save` |
/// | `limit=SIZE` | [`with_limit`](Self::with_limit) |
/// | `time` | [`with_time`](Self::with_time) |
/// | `timeline`, `timeline=N` | [`with_timeline`](Self::with_timeline), of 100,000 spans or `N` |
/// | `types`, `types-overall`, `types-by-pass`, `types-by-region` | [`with_census`](Self::with_census), and shows those tables |
/// | `summary`, `growth`, `units`, `peak`, `waste`, `flat`, `omr` | shows that section too |
/// | `all` | all of these but `sites`, `save` and `limit` |
/// | `rows=N` | [`with_max_rows`](Self::with_max_rows) |
/// | `filter=GLOB`, `sort=COLUMN`, `cutoff=SIZE` | as the methods of [`View`] |
///
/// ```
/// # use regionscope_profiler::ProfileOptions;
/// let error = "time,tyeps".parse::<ProfileOptions>().unwrap_err();
/// assert!(error.to_string().contains("\"tyeps\""));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ProfileOptions {
    pub(crate) enabled: bool,
    pub(crate) time: bool,
    pub(crate) spans: usize,
    pub(crate) census: bool,
    pub(crate) max_rows: usize,
    /// The most bytes between samples, on average, if stacks are taken.
    pub(crate) sites: Option<u64>,
    pub(crate) save: Option<PathBuf>,
    pub(crate) limit: Option<u64>,
    view: View,
}

impl Default for ProfileOptions {
    fn default() -> Self {
        Self {
            enabled: true,
            time: false,
            spans: 0,
            census: false,
            max_rows: 10_000,
            sites: None,
            save: None,
            limit: None,
            view: View::new(),
        }
    }
}

impl ProfileOptions {
    /// The defaults: bytes per pass, per call and per unit, and the peak.
    pub fn new() -> Self {
        Self::default()
    }

    /// Options under which nothing is recorded.
    pub(crate) fn off() -> Self {
        Self { enabled: false, ..Self::new() }
    }

    /// The options in the variable `REGIONSCOPE`, or `None` if it is unset or blank.
    pub fn from_env() -> Result<Option<Self>, StartError> {
        let list = env::var_os(VARIABLE).unwrap_or_default();
        let list = list.to_string_lossy();
        if list.trim().is_empty() {
            return Ok(None);
        }
        let has_lines = cfg!(feature = "sites") && env::var_os(RUN_FOLDER).is_some();
        let defaults = Self { sites: has_lines.then_some(DEFAULT_SITE_INTERVAL), ..Self::new() };
        let in_variable = |error| StartError(format!("{VARIABLE}: {error}"));
        defaults.with_list(&list).map(Some).map_err(in_variable)
    }

    /// Under `regionscope run`, has a process save in the folder that it collects from, and says so.
    pub(crate) fn save_for_run(&mut self) -> bool {
        let can_save = cfg!(feature = "json") && self.enabled && self.save.is_none();
        let Some(folder) = can_save.then(|| env::var_os(RUN_FOLDER)).flatten() else {
            return false;
        };
        // A process's id would not do as the name, since a long build uses ids again.
        let name = format!("{:016x}.json", RandomState::new().hash_one(std::process::id()));
        self.save = Some(PathBuf::from(folder).join(name));
        true
    }

    fn with_list(mut self, list: &str) -> Result<Self, StartError> {
        list.split(',').try_for_each(|option| self.set(option.trim()))?;
        Ok(self)
    }

    /// A plain profile has no end at which to save its report, and does not see the whole process.
    pub(crate) fn refuse_those_of_a_process(&self) -> Result<(), StartError> {
        let option = self.save.as_ref().map(|_| "save").or(self.limit.map(|_| "limit"));
        option.map_or(Ok(()), |option| {
            let needs = "needs a ProcessProfile, and this program runs none";
            Err(StartError(format!("{VARIABLE}: `{option}` {needs}")))
        })
    }

    /// Records which source lines ask for memory and hold it, by taking a stack at least once in about
    /// `interval` bytes. The usual choice is 64 kB, and samples come more often while the peak is low.
    /// An interval of 1 takes every request, which is exact and slow, and 0 takes none.
    #[cfg(feature = "sites")]
    #[must_use]
    pub fn with_sites(self, interval: u64) -> Self {
        Self { sites: (interval > 0).then_some(interval), ..self }
    }

    /// Has a [`ProcessProfile`](crate::ProcessProfile) save its report to `path`, while it runs and
    /// when it ends. In the path, `{pid}` stands for the id of the process. If another process is
    /// saving to the path, this one saves beside it.
    #[cfg(feature = "json")]
    #[must_use]
    pub fn with_save(self, path: impl Into<PathBuf>) -> Self {
        Self { save: Some(path.into()), ..self }
    }

    /// Has a [`ProcessProfile`](crate::ProcessProfile) print its report and end the process with the
    /// status 1, when live bytes would pass `bytes`.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: Some(bytes), ..self }
    }

    /// Records wall time too. Reading the clock costs more than the rest of a scope.
    #[must_use]
    pub fn with_time(self, time: bool) -> Self {
        Self { time, ..self }
    }

    /// Keeps a timeline of the first `spans` scopes, on each thread; later ones are only counted.
    #[must_use]
    pub fn with_timeline(self, spans: usize) -> Self {
        Self { spans, ..self }
    }

    /// Counts region bytes by type. Allocation in regions becomes several times slower, and no other
    /// figure changes.
    #[must_use]
    pub fn with_census(self, census: bool) -> Self {
        Self { census, ..self }
    }

    /// Sets the most rows that the profile makes, 10,000 by default. Scopes that would need more, or
    /// that nest over 100 deep, are counted in overflow rows. A large pass still gets a row of its own.
    #[must_use]
    pub fn with_max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Sets how the profile displays.
    #[must_use]
    pub fn with_view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// How the profile displays.
    pub fn view(&self) -> &View {
        &self.view
    }

    fn set(&mut self, option: &str) -> Result<(), StartError> {
        let (word, value) = option
            .split_once('=')
            .map_or((option, None), |(word, value)| (word.trim(), Some(value.trim())));
        let word = word.to_ascii_lowercase();
        let refuse = |need: &str| StartError(format!("{option:?} needs {need}"));
        let number = |text: &str| text.parse().map_err(|_| refuse("a whole number after `=`"));
        let size = |example: &str| match value.map(str::parse) {
            Some(Ok(Threshold::Bytes(bytes @ 1..))) => Ok(Some(bytes)),
            _ => Err(refuse(&format!("a size after `=`, such as {example}"))),
        };
        match (word.as_str(), value) {
            ("" | "on" | "1" | "true" | "yes" | "y" | "enable" | "enabled", None) => {}
            ("off" | "0" | "false" | "no" | "n" | "disable" | "disabled" | "none", None) => {
                self.enabled = false;
            }
            ("time", None) => self.time = true,
            ("timeline", Some(spans)) => self.spans = number(spans)?,
            ("rows", Some(rows)) => self.max_rows = number(rows)?,
            ("sites", Some("off")) => self.sites = None,
            ("sites", _) if !cfg!(feature = "sites") => {
                return Err(refuse("a build with regionscope's feature `sites`"));
            }
            ("sites", _) => {
                let usual = self.sites.or(Some(DEFAULT_SITE_INTERVAL));
                self.sites = if value.is_some() { size("1 or 16kB")? } else { usual };
                _ = set_view_option(&mut self.view, "sites");
            }
            ("save", _) if !cfg!(feature = "json") => {
                return Err(refuse("a build with regionscope's feature `json`"));
            }
            ("save", None | Some("")) => return Err(refuse("a file after `=`")),
            ("save", Some(path)) => self.save = Some(path.into()),
            ("limit", _) => self.limit = size("2GB")?,
            _ => self.show(&word, value, option)?,
        }
        Ok(())
    }

    /// Takes an option of the view. Showing something switches on what it needs.
    fn show(&mut self, word: &str, value: Option<&str>, option: &str) -> Result<(), StartError> {
        let tidy = value.map_or(word.into(), |value| format!("{word}={value}"));
        if !set_view_option(&mut self.view, &tidy).map_err(|error| StartError(error.to_string()))? {
            let own = "on, off, sites=SIZE, save=FILE, limit=SIZE, time, timeline=N, rows=N";
            let valid = Vec::from_iter([own].into_iter().chain(view_options())).join(", ");
            return Err(StartError(format!("unknown option {option:?}; use any of {valid}")));
        }
        self.census |= word == "all" || word.starts_with("types");
        self.time |= word == "all" || tidy.eq_ignore_ascii_case("sort=time");
        if matches!(word, "all" | "timeline") && self.spans == 0 {
            self.spans = DEFAULT_SPANS;
        }
        Ok(())
    }
}

impl FromStr for ProfileOptions {
    type Err = StartError;

    fn from_str(list: &str) -> Result<Self, StartError> {
        Self::new().with_list(list)
    }
}

/// A profile could not start, or a list of [`ProfileOptions`] had a mistake. The message says why.
#[derive(Clone, PartialEq, Eq)]
pub struct StartError(pub(crate) String);

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The message as it is, since `unwrap` and `?` in `main` show this form to the person who typed it.
impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
