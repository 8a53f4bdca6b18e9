//! The work that the programs in `bin/` share. Each runs it under another allocator or profiler.

#[cfg(feature = "churn")]
pub mod churn;
#[cfg(feature = "cranelift")]
mod cranelift;
#[cfg(feature = "grass")]
mod grass;

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One input for one compiler.
pub trait Job {
    /// Connects the compiler's own hooks to regionscope, if it has any.
    fn add_passes_and_units(&self) -> Result<()> {
        Ok(())
    }

    /// Compiles the input, and prints the result's size and digest.
    fn run(&self) -> Result<()>;
}

/// The job for the file that the command line names. Its extension chooses the compiler.
pub fn job_from_args() -> Result<Box<dyn Job>> {
    let input = PathBuf::from(std::env::args_os().nth(1).unwrap_or_default());
    match input.extension().and_then(|extension| extension.to_str()) {
        #[cfg(feature = "cranelift")]
        Some("wasm") => Ok(Box::new(cranelift::Module::from_args()?)),
        #[cfg(feature = "grass")]
        Some("scss") => Ok(Box::new(grass::Stylesheet(input))),
        _ => {
            Err("name a .wasm file with the feature `cranelift`, or a .scss file with `grass`"
                .into())
        }
    }
}

/// Prints what tells one compiler output from another.
pub fn print_digest(output: &[u8]) {
    let mut digest = DefaultHasher::new();
    digest.write(output);
    println!("{} bytes, digest {:016x}", output.len(), digest.finish());
}
