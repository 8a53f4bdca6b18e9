//! The programs that take samples, and running them by the clock or under callgrind.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use benches::trace::{RECORDED, TRACE, corpus, target};
use benches::{Input, Sample, Sampler, Workload};
use clap::ValueEnum;

/// A global allocator.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Global {
    System,
    Mimalloc,
}

impl Global {
    pub fn name(self) -> &'static str {
        ["system", "mimalloc"][self as usize]
    }

    fn program(self) -> &'static str {
        [env!("CARGO_BIN_EXE_on-system"), env!("CARGO_BIN_EXE_on-mimalloc")][self as usize]
    }
}

/// Makes a workload's input ready, or says what is missing.
pub fn prepare(workload: &Workload) -> Result<Option<String>> {
    let module = match workload.input {
        Input::None => return Ok(None),
        Input::Recipe(recipe) => {
            let command = |&entry| command(workload, entry, Global::System);
            let is_built = workload
                .arenas
                .iter()
                .all(|entry| Path::new(command(entry).get_program()).exists());
            return Ok((!is_built).then(|| format!("it is not built: run `just {recipe}`")));
        }
        Input::Module(module) => module,
        Input::Trace => RECORDED,
    };
    if !corpus(module).exists() {
        return Ok(Some(format!("no {module}: run `just corpus`")));
    }
    if matches!(workload.input, Input::Trace) {
        // Recorded every time, so that it is always of today's optimiser.
        let record = ["run", "--quiet", "--profile=bench", "--example=record"];
        run(Command::new(env!("CARGO")).args(record))?;
        ensure!(corpus(TRACE).exists(), "the recorder wrote no {TRACE}");
    }
    Ok(None)
}

/// The command that takes one sample.
pub fn command(workload: &Workload, (arena, sampler): (&str, Sampler), global: Global) -> Command {
    let mut command;
    match sampler {
        Sampler::Function(_) => {
            command = Command::new(global.program());
            command.args([workload.name, arena]);
        }
        Sampler::Program(line) => {
            let (program, args) = line.split_once(' ').unwrap_or((line, ""));
            command = Command::new(target(program));
            command.args(args.split_whitespace()).current_dir(target(""));
            // hotpath would otherwise open a port.
            command.env("HOTPATH_METRICS_SERVER_OFF", "1");
        }
    }
    command
}

/// The instructions of one step, as callgrind counts them.
pub fn count_instructions(sample: &Command) -> Result<f64> {
    let counts = target(&format!("callgrind-{}.out", std::process::id()));
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--toggle-collect=measured"]);
    valgrind.arg(format!("--callgrind-out-file={}", counts.display()));
    valgrind.arg(sample.get_program()).args(sample.get_args()).env("COUNTING", "1");
    valgrind.envs(sample.get_envs().filter_map(|(name, value)| Some((name, value?))));
    valgrind.current_dir(target(""));
    let sample: Sample = run(&mut valgrind)?.parse()?;
    let text = std::fs::read_to_string(&counts)?;
    std::fs::remove_file(counts)?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.context("callgrind gave no total")?.parse::<f64>()? / sample.steps as f64)
}

/// Runs a command, and returns the first line that it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {}\n{errors}", output.status);
    // hotpath prints a report of its own after the sample.
    Ok(String::from_utf8(output.stdout)?.lines().next().unwrap_or_default().into())
}
