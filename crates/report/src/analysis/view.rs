//! The options of every text view.

use super::{Sort, Threshold};
use crate::model::{Error, LookThrough, Set, list, named};

/// Which parts of a [`Report`](crate::Report) to show, and how.
///
/// The default fits a screen or two. It shows the summary and the 20 largest passes, and the
/// timeline and statistics if the report has them. A view with [`sections`](Self::sections) or a
/// [`cutoff`](Self::cutoff) of its own is not abridged.
///
/// ```
/// use regionscope_report::{Report, Section, Sort, Threshold, View};
///
/// let view = View::new()
///     .sections([Section::Passes, Section::Units])
///     .filter("opt/*")
///     .sort(Sort::Peak)
///     .cutoff(Threshold::Percent(1.0));
/// # let report = Report::default();
/// println!("{}", report.display(&view));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct View {
    /// The sections that the user has named, and whether the default ones are left out.
    named: Set<Section>,
    pub(crate) has_only_named: bool,
    pub(crate) filters: Vec<String>,
    pub(crate) sort: Sort,
    pub(crate) cutoff: Option<Threshold>,
    #[doc(hidden)]
    pub look_through: LookThrough,
}

impl View {
    /// The default view.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows these sections and no others. They print in the order of [`Section::ALL`].
    pub fn sections(mut self, sections: impl IntoIterator<Item = Section>) -> Self {
        (self.named, self.has_only_named) = (list(sections).into(), true);
        self
    }

    /// Keeps the passes whose whole name matches `glob` or an earlier filter, with the rows nested
    /// in them and the rows around them. The rest fold into remainder rows.
    ///
    /// `*` matches any text, `/` included; `?` matches one character; `\` makes the next literal.
    /// Several globs with `>` between them also match the end of a path, as in `opt > cfg`.
    pub fn filter(mut self, glob: impl Into<String>) -> Self {
        self.filters.push(glob.into());
        self
    }

    /// Orders each row's children, and source lines.
    pub fn sort(mut self, sort: Sort) -> Self {
        self.sort = sort;
        self
    }

    /// Folds passes, types and lines into remainder rows if they allocated less than a size or a
    /// share of the total, and also held less than that at the peak. If the view is sorted by held
    /// bytes, only those count.
    pub fn cutoff(mut self, cutoff: Threshold) -> Self {
        self.cutoff = Some(cutoff);
        self
    }

    /// Passes over the lines of the dependencies whose names match `glob`, so that their bytes go to
    /// the lines that called them. `*` leaves only the workspace.
    ///
    /// General containers, such as hashbrown and smallvec, are always looked through unless a glob
    /// that starts with `!` names them. Of several globs that match a crate, the last decides.
    pub fn look_through(mut self, glob: impl Into<String>) -> Self {
        self.look_through.globs.push(glob.into());
        self
    }

    /// Whether the user asked for `section`, and does not merely get it by default.
    pub(crate) fn names(&self, section: Section) -> bool {
        self.named.contains(&section)
    }

    /// Whether long tables keep only their largest rows, since the user has not said what to show.
    pub(crate) fn is_abridged(&self) -> bool {
        !self.has_only_named && self.cutoff.is_none() && !self.names(Section::Passes)
    }
}

/// Applies one `word` or `key=value` option, in any letter case. `Ok(false)` means that it is none
/// of [`view_options`], and an error that its value is bad.
pub fn set_view_option(view: &mut View, option: &str) -> Result<bool, Error> {
    let (key, value) = option.split_once('=').map_or((option, None), |it| (it.0, Some(it.1)));
    match (&*key.to_ascii_lowercase(), value) {
        ("filter", Some(glob)) => view.filters.push(glob.into()),
        ("look-through", Some(glob)) => view.look_through.globs.push(glob.into()),
        ("sort", Some(sort)) => view.sort = sort.parse()?,
        ("cutoff", Some(cutoff)) => view.cutoff = Some(cutoff.parse()?),
        (word, None) if section_words().any(|it| it == word) => {
            let is_meant = |name: &str| word == "all" || name.starts_with(word);
            view.named.extend(Section::ALL.iter().copied().filter(|it| is_meant(it.name())));
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options that [`set_view_option`] takes, for error messages.
pub fn view_options() -> impl Iterator<Item = &'static str> {
    section_words().chain(["filter=GLOB", "sort=COLUMN", "cutoff=SIZE", "look-through=CRATE"])
}

/// The options that add sections to a view: the name of one, or of a group of them.
pub fn section_words() -> impl Iterator<Item = &'static str> {
    Section::ALL.iter().map(|it| it.name()).chain(["sites", "types", "all"])
}

named! {
    /// One part of a report's text.
    pub enum Section {
        /// Who held the memory and who allocated most, what to change, and how to record what is missing.
        Summary = "summary",
        /// The tree of passes, as their scopes nested.
        Passes = "passes",
        /// The same tree with the figures of the heap alone.
        Heap = "heap",
        /// The same with those of regions alone, and their segments.
        Regions = "regions",
        /// Passes by name wherever they ran, rolled up on `/`.
        Flat = "flat",
        /// The `kbytesAllocated.details` and `segmentAllocation.details` counters of Eclipse OMR.
        Omr = "omr",
        /// Each pass's bytes per call, and its worst units.
        Units = "units",
        /// How each pass's bytes grow with the size of its units.
        Growth = "growth",
        /// The source lines that held most at the peak, with their callers.
        Sites = "sites-overall",
        /// The same for each pass's self bytes.
        SitesByPass = "sites-by-pass",
        /// Count, allocated, released and most live bytes of each type.
        Types = "types-overall",
        /// Each pass's self bytes by type.
        TypesByPass = "types-by-pass",
        /// Count, bytes and share of each type in each named region, and in all of them.
        TypesByRegion = "types-by-region",
        /// What each pass held at the peak and at the end, and how the run's memory adds up.
        Peak = "peak",
        /// What the threads of each name allocated and held.
        Threads = "threads",
        /// How each region's segments were used at the peak.
        Waste = "waste",
        /// Live bytes over the run.
        Timeline = "timeline",
        /// The attached statistics.
        Statistics = "statistics",
    }
}
