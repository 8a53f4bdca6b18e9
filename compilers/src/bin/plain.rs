//! The compile with no `Heap`, no profile and no hooks, which costs are measured against.

use compilers::{Result, job_from_args};

fn main() -> Result<()> {
    job_from_args()?.run()
}
