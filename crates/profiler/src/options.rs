//! What a profile records, from code or from the environment.

use std::str::FromStr;
use std::{env, fmt};

use regionscope_report::View;
use regionscope_report::internal::{set_view_option, view_options};

const VARIABLE: &str = "REGIONSCOPE";

/// The spans that `timeline` keeps when it is given no number.
const DEFAULT_SPANS: usize = 100_000;

/// What a [`Profile`](crate::Profile) records beyond bytes per pass, and how it prints.
///
/// Options also parse from a comma-separated list, as in the variable `REGIONSCOPE`:
///
/// | option | effect |
/// |---|---|
/// | `on` or `1`; `off` or `0` | the defaults; no profiling |
/// | `time` | [`with_time`](Self::with_time) |
/// | `timeline`, `timeline=N` | [`with_timeline`](Self::with_timeline), of 100,000 spans or `N` |
/// | `types`, `types-overall`, `types-by-pass`, `types-by-region` | [`with_census`](Self::with_census), and shows those tables |
/// | `units`, `peak`, `waste`, `flat`, `omr` | shows that section too |
/// | `all` | records and shows everything |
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
    pub fn from_env() -> Result<Option<Self>, OptionsError> {
        let list = env::var_os(VARIABLE).unwrap_or_default();
        let list = list.to_string_lossy();
        let options = (!list.trim().is_empty()).then(|| list.parse());
        options.transpose().map_err(|error| OptionsError(format!("{VARIABLE}: {error}")))
    }

    /// Records wall time too. Reading the clock costs more than the rest of a scope.
    #[must_use]
    pub fn with_time(self, time: bool) -> Self {
        Self { time, ..self }
    }

    /// Keeps a timeline of the first `spans` scopes, at 64 bytes each; later ones are only counted.
    #[must_use]
    pub fn with_timeline(self, spans: usize) -> Self {
        Self { spans, ..self }
    }

    /// Counts bytes by type in each family, from the first scope that watches it. Allocation there
    /// becomes several times slower, and no other figure changes.
    #[must_use]
    pub fn with_census(self, census: bool) -> Self {
        Self { census, ..self }
    }

    /// Sets the most rows that the profile makes, 10,000 by default. Scopes that would need more, or
    /// that nest over 100 deep, are counted in overflow rows.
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

    fn set(&mut self, option: &str) -> Result<(), OptionsError> {
        let number = |text: &str| {
            text.parse()
                .map_err(|_| OptionsError(format!("{option:?} needs a whole number after `=`")))
        };
        match (option, option.split_once('=')) {
            ("" | "on" | "1", _) => {}
            ("off" | "0", _) => self.enabled = false,
            ("time", _) => self.time = true,
            (_, Some(("timeline", spans))) => self.spans = number(spans)?,
            (_, Some(("rows", rows))) => self.max_rows = number(rows)?,
            _ if set_view_option(&mut self.view, option)
                .map_err(|error| OptionsError(error.to_string()))? =>
            {
                // Showing something switches on what it needs.
                self.census |= option == "all" || option.starts_with("types");
                self.time |= matches!(option, "all" | "sort=time");
                if matches!(option, "all" | "timeline") && self.spans == 0 {
                    self.spans = DEFAULT_SPANS;
                }
            }
            _ => {
                let own = ["on", "off", "time", "timeline=N", "rows=N"];
                let valid = own.into_iter().chain(view_options()).collect::<Vec<_>>().join(", ");
                return Err(OptionsError(format!("unknown option {option:?}; use any of {valid}")));
            }
        }
        Ok(())
    }
}

impl FromStr for ProfileOptions {
    type Err = OptionsError;

    fn from_str(list: &str) -> Result<Self, OptionsError> {
        let mut options = Self::new();
        list.split(',').try_for_each(|option| options.set(option.trim()))?;
        Ok(options)
    }
}

/// A list of [`ProfileOptions`] had a mistake. The message names it, and says what is valid.
#[derive(Clone, PartialEq, Eq)]
pub struct OptionsError(String);

impl fmt::Display for OptionsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The message as it is, since `unwrap` and `?` in `main` show this form to the person who typed it.
impl fmt::Debug for OptionsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for OptionsError {}
