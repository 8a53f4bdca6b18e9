//! Tests of the optimiser, from outside.

mod algorithms;
mod modules;
mod passes;
mod random;

use regionscope::Profile;
use wasm_opt::{Optimised, Options};
use wasmi::{Engine, Instance, Module, Store, TrapCode};

fn assemble(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

fn try_optimise(wasm: &[u8]) -> anyhow::Result<Optimised> {
    wasm_opt::optimise(wasm, &Options::default(), &Profile::new())
}

/// Optimises a module and checks that the result is valid.
fn optimise(wasm: &[u8]) -> Optimised {
    let optimised = try_optimise(wasm).unwrap();
    wasmparser::validate(&optimised.wasm).map(drop).unwrap();
    optimised
}

/// A module running in an interpreter.
struct Machine(Store<()>, Instance);

impl Machine {
    fn new(wasm: &[u8]) -> Self {
        let engine = Engine::default();
        let mut store = Store::new(&engine, ());
        let instance = Instance::new(&mut store, &Module::new(&engine, wasm).unwrap(), &[]);
        Self(store, instance.unwrap())
    }

    fn call(&mut self, name: &str, argument: i32) -> Result<i32, TrapCode> {
        let function = self.1.get_typed_func(&self.0, name).unwrap();
        function.call(&mut self.0, argument).map_err(|error| error.as_trap_code().unwrap())
    }

    fn memory(&self) -> &[u8] {
        self.1.get_memory(&self.0, "memory").unwrap().data(&self.0)
    }
}
