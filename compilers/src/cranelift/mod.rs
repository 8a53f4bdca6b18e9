//! Has wasmtime compile a module, and connects Cranelift's own hooks to regionscope.

#![forbid(unsafe_code)]

mod passes;
mod units;
mod workers;

use std::num::NonZero;

use rayon::ThreadPoolBuilder;
use wasmtime::{Config, Engine};

use crate::{Job, Result, print_digest};

/// A module to compile.
pub struct Module {
    wasm: Vec<u8>,
}

impl Module {
    /// Reads the module that the command line names, and starts the threads that will compile it.
    pub fn from_args() -> Result<Self> {
        let args: Vec<_> = std::env::args_os().skip(1).collect();
        let (path, threads) = match &args[..] {
            [path] => (path, Some(NonZero::<usize>::MIN)),
            [path, threads] => (path, threads.to_string_lossy().parse().ok()),
            _ => return Err("the arguments are MODULE.wasm [THREADS]".into()),
        };
        let threads = threads.ok_or("THREADS must be a number above 0")?;
        let wasm = std::fs::read(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if !wasmparser::Parser::is_core_wasm(&wasm) {
            return Err(format!("{} is not a binary WebAssembly module", path.display()).into());
        }
        ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        Ok(Self { wasm })
    }
}

impl Job for Module {
    /// Makes each of Cranelift's passes a pass, and each function a unit.
    fn add_passes_and_units(&self) -> Result<()> {
        // Wasmtime compiles on rayon's threads, except for a few stubs on the caller's.
        rayon::broadcast(|_| passes::follow_this_thread());
        passes::follow_this_thread();
        units::follow_log(&self.wasm)
    }

    fn run(&self) -> Result<()> {
        let _pass = regionscope::pass("Compile the module");
        let engine = Engine::new(&Config::new())?;
        let compiled = workers::with_pool(|| engine.precompile_module(&self.wasm))?;
        print_digest(&compiled);
        Ok(())
    }
}
