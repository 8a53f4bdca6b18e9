//! Has grass compile a stylesheet. It walks a tree, and keeps most of its memory in small blocks.

use std::path::PathBuf;

use grass_compiler::Options;

use crate::{Job, Result, print_digest};

/// A stylesheet to compile.
pub struct Stylesheet(pub PathBuf);

impl Job for Stylesheet {
    fn run(&self) -> Result<()> {
        let _pass = regionscope::pass("compile");
        let css = grass_compiler::from_path(&self.0, &Options::default().quiet(true))?;
        print_digest(css.as_bytes());
        Ok(())
    }
}
