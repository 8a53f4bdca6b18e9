//! The run-time switch: which statistics are on.

use std::env;

use regionscope_report::internal::{Escaped, Set};
use regionscope_segment::process::write_stderr;
use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use crate::ENABLED;
use crate::registry::{Declared, declared};

const VARIABLE: &str = "REGIONSCOPE_STATS";

/// Switches on the statistics that `mask` picks, and all others off.
///
/// A mask is a list of names with commas between. A name picks the statistic of that name and all
/// those under it, by whole parts: `opt` picks `opt/folds` but not `options`. `all` picks
/// everything, and the empty mask nothing. A name that picks nothing gets a warning on standard
/// error, and the rest of the mask still applies.
///
/// A statistic that is switched off keeps its figures. Compiled out, this does nothing.
///
/// ```
/// # use regionscope_stats as stats;
/// stats::declare! {
///     static FOLDS: stats::Counter = ("opt/folds", "Constants folded");
///     static PARSED: stats::Counter = ("options", "Options parsed");
/// }
/// # if !cfg!(feature = "stats") { return; }
/// stats::set_mask("opt");
/// let snapshot = stats::snapshot();
/// assert!(snapshot.get("opt/folds").is_some() && snapshot.get("options").is_none());
/// ```
pub fn set_mask(mask: &str) {
    if ENABLED {
        uncounted(|| apply(mask));
    }
}

#[inline(never)]
fn apply(mask: &str) {
    /// Keeps two masks that are set at once from mixing.
    static SETTING: Lock<()> = Lock::new(());

    let true = ENABLED else { return };
    let mut words = Set::default();
    words.extend(mask.split(',').map(str::trim_ascii).filter(|word| !word.is_empty()));
    for word in words.iter() {
        if *word != "all" && !declared().any(|statistic| picks(word, statistic)) {
            write_stderr(&unknown(word));
        }
    }
    let _setting = SETTING.lock();
    for statistic in declared() {
        let is_picked = words.iter().any(|word| picks(word, statistic));
        if is_picked {
            statistic.prepare();
        }
        statistic.header().switch(is_picked);
    }
}

/// Calls [`set_mask`] with the environment variable `REGIONSCOPE_STATS`, if it is set.
pub fn set_mask_from_env() {
    if ENABLED && let Some(mask) = env::var_os(VARIABLE) {
        set_mask(&mask.to_string_lossy());
    }
}

fn picks(word: &str, statistic: &dyn Declared) -> bool {
    let name = statistic.header().name;
    let group = word.strip_suffix('/').unwrap_or(word);
    word == "all"
        || group == name
        || under(name, group).is_some()
        || under(group, name).is_some_and(|member| statistic.members().contains(&member))
}

/// The rest of `name`, if it is inside `group`.
fn under<'a>(name: &'a str, group: &str) -> Option<&'a str> {
    name.strip_prefix(group)?.strip_prefix('/')
}

/// The warning for a word that picks nothing. It lists what the nearest real group holds.
fn unknown(word: &str) -> String {
    let mut in_groups = word.rmatch_indices('/').map(|(slash, _)| choices(&word[..=slash]));
    let known = match in_groups.find(|choices| !choices.is_empty()) {
        Some(nearest) => nearest.join(", "),
        None => choices("").iter().fold(String::from("all"), |known, choice| known + ", " + choice),
    };
    let word = Escaped(word);
    format!("regionscope: warning: no statistic or group is named `{word}`; try {known}\n")
}

/// The statistics and groups that are one part longer than `prefix`.
fn choices(prefix: &str) -> Set<String> {
    let mut choices = Set::default();
    let mut offer = |name: &str| {
        let part = name.strip_prefix(prefix).and_then(|rest| rest.split('/').next());
        choices.extend(part.map(|part| Escaped(&format!("{prefix}{part}")).to_string()));
    };
    for statistic in declared() {
        let name = statistic.header().name;
        offer(name);
        statistic.members().iter().for_each(|member| offer(&format!("{name}/{member}")));
    }
    choices
}
