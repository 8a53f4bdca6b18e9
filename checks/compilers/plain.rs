//! The compile with no `Heap`, no profile and no hooks, which costs are measured against.

use job::{Job, Result};

fn main() -> Result<()> {
    Job::from_args()?.run()
}
