//! Runs the pipeline over a whole module, on one thread or many.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use regionscope::{Profile, Region, SegmentProvider};
use wasm_encoder::CodeSection;

use crate::statistics::CODE;
use crate::{Module, Source, optimise_function};

/// How to run. Neither option changes the output, or any byte figure of a pass.
#[derive(Clone, Default)]
pub struct Options {
    /// How many threads to use. Below two, the caller's own does the work.
    pub jobs: usize,
    /// Where regions get their segments, if not from the default pool.
    pub provider: Option<Arc<dyn SegmentProvider>>,
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Options").field("jobs", &self.jobs).finish_non_exhaustive()
    }
}

/// An optimised module. It displays as a summary of what was done.
#[derive(Debug, Default)]
pub struct Optimised {
    /// The module, in the binary format.
    pub wasm: Vec<u8>,
    /// How many functions it defines.
    pub functions: usize,
    /// How many of those the passes could not handle, and left as they were.
    pub passed_through: usize,
    /// Bytes of function bodies in the input.
    pub code_before: usize,
    /// Bytes of function bodies in the output.
    pub code_after: usize,
    /// The custom sections that were left out, because they would not fit the new code.
    pub stale_sections: Vec<String>,
}

/// Optimises a module in the binary format, and records each pass in `profile`.
///
/// # Errors
///
/// If the module is not valid, or threads cannot be started.
pub fn optimise(wasm: &[u8], options: &Options, profile: &Profile) -> Result<Optimised> {
    let module = Module::parse(wasm)?;
    // With a root region of its own, a function's figures do not depend on what its thread did before.
    let compile = |source: &Source| {
        let region = options.provider.clone().map_or_else(Region::new, Region::new_in);
        optimise_function(source, &region, profile)
    };
    let bodies: Vec<_> = if options.jobs < 2 {
        module.functions.iter().map(compile).collect()
    } else {
        let pool = ThreadPoolBuilder::new().num_threads(options.jobs).build()?;
        pool.install(|| module.functions.par_iter().map(compile).collect())
    };

    let code_before = module.functions.iter().map(|source| source.body.as_bytes().len()).sum();
    let mut result = Optimised { functions: bodies.len(), code_before, ..Optimised::default() };
    CODE.add_visits(result.functions as u64, code_before as i64);
    let mut code = CodeSection::new();
    for (source, body) in module.functions.iter().zip(bodies) {
        let (old, new) = (source.body.as_bytes(), body?);
        result.passed_through += usize::from(new.is_none());
        let new = new.as_deref().unwrap_or(old);
        CODE.add_visits(0, new.len() as i64 - old.len() as i64);
        result.code_after += new.len();
        code.raw(new);
    }
    result.wasm = module.encode(&code);
    result.stale_sections = module.stale_sections.into_iter().map(String::from).collect();
    Ok(result)
}

impl fmt::Display for Optimised {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { functions, passed_through, code_before, code_after, .. } = self;
        let optimised = functions - passed_through;
        writeln!(f, "functions: {optimised} optimised, {passed_through} passed through")?;
        write!(f, "code: {code_before} -> {code_after} bytes")?;
        if !self.stale_sections.is_empty() {
            write!(f, "\nstale sections removed: {:?}", self.stale_sections)?;
        }
        Ok(())
    }
}
