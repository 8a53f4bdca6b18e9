//! Has grass compile a stylesheet. It walks a tree, and keeps most of its memory in small blocks.

#![forbid(unsafe_code)]

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

use grass_compiler::Options;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A stylesheet to compile.
pub struct Job(PathBuf);

impl Job {
    pub fn from_args() -> Result<Self> {
        Ok(Self(std::env::args_os().nth(1).ok_or("the argument is STYLESHEET.scss")?.into()))
    }

    /// Compiles the stylesheet, and prints the result's size and digest.
    pub fn run(&self) -> Result<()> {
        let _pass = regionscope::pass("compile");
        let css = grass_compiler::from_path(&self.0, &Options::default().quiet(true))?;
        let mut digest = DefaultHasher::new();
        digest.write(css.as_bytes());
        println!("{} bytes, digest {:016x}", css.len(), digest.finish());
        Ok(())
    }
}
