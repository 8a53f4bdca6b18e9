//! What the summary is made of. The text views and the page both draw these.

use crate::analysis::sentence::Sentence;
use crate::model::keys::RowPath;
use crate::model::stacks::Frame;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub topic: Topic,
    pub sentence: Sentence,
    /// The list that the sentence leads into: passes and then lines, each largest first.
    pub items: Vec<Item>,
}

impl Finding {
    pub(super) fn new(topic: Topic, sentence: Sentence) -> Self {
        Self { topic, sentence, items: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// How the report is incomplete.
    Notice,
    /// What raised resident memory, if that differs by much from the counted bytes.
    Resident,
    /// What held the peak.
    Peak,
    /// What is still held.
    End,
    /// What allocated most.
    Churn,
    /// Units that cost too much, and passes that grow faster than their input.
    Growth,
    /// Changes that would save requests or bytes.
    Advice,
    /// How the process's memory adds up.
    Accounts,
    /// How to record what is missing.
    Hint,
}

/// A pass, without those nested in it, or a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// For a line, this is the pass that has most of its figure.
    pub pass: Option<RowPath>,
    pub line: Option<Frame>,
    pub bytes: u64,
    /// For a pass, the share of its allocated bytes that is what other threads did meanwhile.
    pub adopted: f64,
    /// In advice, the requests that a change would save. The share is then of all heap requests.
    pub requests: Option<u64>,
    /// From 0 to 1.
    pub share: f64,
}
