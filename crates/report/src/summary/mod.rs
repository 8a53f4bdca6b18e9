//! The summary: where to look, and what to change.

mod accounts;
mod advice;
pub(crate) mod finding;
mod holders;
mod ranking;
mod resident;
mod units;

use self::finding::{Finding, Topic};
use self::ranking::Ranking;
use crate::analysis::notices::notice_sentences;
use crate::analysis::sentence::Sentence;
use crate::{Report, View};

pub(crate) use self::accounts::{NO_LINE_TABLES, lacks_lines};
pub(crate) use self::resident::differs_much;

/// The notices and the summary of a report, in the order in which they matter. Of `view`, only the
/// crates to look through count.
pub fn findings(report: &Report, view: &View) -> Vec<Finding> {
    let mut found = Vec::new();
    let plain = |topic, sentences: Vec<Sentence>| {
        sentences.into_iter().map(move |sentence| Finding::new(topic, sentence))
    };
    found.extend(plain(Topic::Notice, notice_sentences(report)));
    if report.rows().is_empty() {
        let sentence = Sentence::new(if report.is_cut_short() {
            "The report has no rows, since the run ended before it had saved any."
        } else {
            "The report has no rows. Was profiling off?"
        });
        found.push(Finding::new(Topic::Peak, sentence));
        return found;
    }
    let ranking = Ranking::new(report, &view.look_through);
    found.extend(resident::raisers(&ranking));
    found.extend(holders::at_peak(&ranking));
    found.extend(holders::at_end(&ranking));
    found.extend(holders::churn(&ranking));
    found.extend(holders::unfollowed(report));
    found.extend(plain(Topic::Growth, units::unusual(&ranking)));
    found.extend(plain(Topic::Growth, units::steep(&ranking)));
    found.extend(advice::small_blocks(&ranking));
    found.extend(advice::wasteful_regions(&ranking));
    found.extend(plain(Topic::Accounts, accounts::accounts(report)));
    found.extend(plain(Topic::Hint, accounts::hints(report)));
    found
}
