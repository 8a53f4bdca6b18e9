set shell := ["bash", "-euo", "pipefail", "-c"]

host := `rustc --print host-tuple`
# Toolchains from conda-forge, for checks that need more than a default Rust install has.
pinned := justfile_directory() / "target/tools/pinned"
oldest := justfile_directory() / "target/tools/oldest"
with_pinned := "PATH=" + quote(pinned / "bin") + ":$PATH CARGO_TARGET_DIR=target/pinned"
cross := justfile_directory() / "target/tools/cross"
with_cross := "PATH=" + quote(cross / "bin") + ":$PATH CARGO_TARGET_DIR=target/cross"
baseline := "examples/wasm_opt/baseline.json"
# The workspace uses two packages named bumpalo, so the patch is named by its path.
patch := quote("path+file://" + justfile_directory() / "crates/bumpalo")
# The packages outside the workspace.
apart := "benches/heap benches/mago checks/compilers/grass checks/patch/dependants checks/solar crates/region/fuzz examples/cranelift"
# The crates that touch raw memory or share state between threads.
sanitized := "-p regionscope-tally -p regionscope-segment -p regionscope-region -p regionscope-profiler -p regionscope-stats -p " + patch
# Tests of the kernel's own figures and limits, or of untouched memory, which a sanitizer or an emulator distorts.
skip_kernel_tests := "--skip resident:: --skip survival:: --skip forked_child --skip shares_of_the_peak"
# A sanitizer takes over the signals of the runs that die, and cannot live within their limits. It also makes
# the model with a stack for every request take minutes.
skip_unsanitized := "--skip deaths:: --skip files:: --skip host:: --skip with_every_request_sampled"

_default:
    @just --list --unsorted

# Run before a commit
[group("gate")]
ready: test lint baseline-check compiled-out

[group("gate")]
test:
    RUSTDOC={{ quote(justfile_directory() / "checks/rustdoc") }} cargo test

# rustfmt, clippy and rustdoc with warnings denied, and the layout of modules and types
[group("gate")]
lint:
    cargo fmt --all --check
    for package in {{ apart }}; do cargo fmt --manifest-path $package/Cargo.toml --check; done
    rustfmt --edition 2024 --check checks/compiled-out/probe.rs checks/patch/*.rs checks/busy-threads/main.rs
    checks/layout.py
    ! git grep -nE '```compile_fail$' # Such a test must name its error's code.
    cargo clippy --workspace --all-targets --all-features -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --lib --all-features

# Fail if a pass of wasm_opt needs more memory than the committed baseline
[group("gate")]
baseline-check:
    cargo run -q -p regionscope-examples --no-default-features --example wasm_opt -- --profile on --report target/wasm_opt.json >/dev/null
    cargo run -q --bin regionscope -- diff {{ baseline }} target/wasm_opt.json --fail-above 5%

# Check that scopes and statistics leave no instructions without their features
[group("gate")]
compiled-out:
    checks/compiled-out/run
    cargo test -q -p regionscope-stats --no-default-features

# Run clippy on the packages outside the workspace, whose dependencies take minutes
[group("thorough")]
lint-apart:
    for package in {{ apart }}; do cargo clippy -q --manifest-path $package/Cargo.toml --target-dir target/apart --all-targets --all-features -- -D warnings; done

# Run the last release's documented programs, with the changelog's steps applied
[group("thorough")]
release-check:
    checks/release.py

# Compile for no_std, for Windows, and with the oldest supported Rust
[group("thorough")]
portable: _pinned _oldest
    cargo clippy -p regionscope-segment -p regionscope-region --no-default-features -- -D warnings
    {{ with_pinned }} RUSTC_BOOTSTRAP=1 cargo check -Zbuild-std=core,alloc --target thumbv7em-none-eabi -p regionscope-region -p {{ patch }} --no-default-features --features boxed,collections
    {{ with_pinned }} cargo clippy --all-targets --all-features --target x86_64-pc-windows-msvc -- -D warnings
    PATH={{ quote(oldest / "bin") }}:$PATH CARGO_TARGET_DIR=target/oldest cargo check -p regionscope -p regionscope-cli -p {{ patch }} --all-features

# Run the core tests on aarch64 and wasm32, and compile for macOS
[group("thorough")]
platforms: _aarch64 _wasm32 _macos

# ThreadSanitizer needs the standard library rebuilt, or its own channels look like races.
# Run the suites under AddressSanitizer and ThreadSanitizer
[group("thorough")]
sanitize: _pinned
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address --cfg asan" cargo test -q --target-dir target/asan --target {{ host }} --lib --tests {{ sanitized }} -- {{ skip_unsanitized }}
    {{ with_pinned }} RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=thread cargo test -q -Zbuild-std --target {{ host }} --lib --tests {{ sanitized }} -- {{ skip_kernel_tests }} {{ skip_unsanitized }}

# Drive the HTML page in Chromium and Firefox, as a reader would
[group("thorough")]
page-check: _browser
    npm --prefix checks/page test

# Time the page for a report of 10,000 rows and 20,000 stacks
[group("measure")]
page-timing: _browser
    node checks/page/export-pages.js
    node checks/page/timing.js

# Read each export back with inferno, Chromium and Python
[group("thorough")]
consumers: _browser
    python3 checks/exports/consumers.py

# Follow the README and the tutorial in a new crate, and build one from the packages
[group("thorough")]
install-check: _browser
    checks/install/run

# Build new crates on the bumpalo patch, by path and from git
[group("thorough")]
patch-install:
    checks/patch/install

# Run seven published crates on bumpalo and on the patch, and compare their results
[group("thorough")]
patch-dependants:
    checks/patch/dependants/run

# Profile an unedited solar on 1, 4 and 8 threads, and check that its phases and the gate agree
[group("thorough")]
solar-check:
    checks/solar/run.py

# Fuzz sequences of operations (needs cargo-fuzz)
[group("thorough")]
fuzz seconds="600":
    cd crates/region && RUSTC_BOOTSTRAP=1 cargo fuzz run operations -- -max_total_time={{ seconds }} -max_len=1024 -len_control=0

# Fetch SQLite, Lua, esbuild and Bootstrap from npm into target/corpus
[group("measure")]
corpus:
    bash checks/corpus/fetch.sh

# Optimise the corpus, and compare its answers under node
[group("measure")]
corpus-check: corpus
    node checks/corpus/check.mjs

# Fetch PHP files from Debian, and build Mago on bumpalo and on the patch
[group("measure")]
mago:
    benches/mago/fetch.sh
    benches/mago/build.sh

# Profile an unmodified Cranelift as wasmtime compiles a module. The first build takes minutes
[group("measure")]
cranelift module="target/corpus/sqlite.wasm" threads="1": corpus
    REGIONSCOPE=${REGIONSCOPE-summary,sites,growth} cargo run -q --release --manifest-path examples/cranelift/Cargo.toml --target-dir target/cranelift -- {{ quote(module) }} {{ threads }}

# Check that profile against a plain count and dhat, gate it against itself, and measure its cost
[group("measure")]
cranelift-check *checks: corpus
    checks/compilers/run.py cranelift target/corpus/sqlite.wasm {{ checks }}

# Compare the ten largest holders with dhat's, on wasmtime and on grass
[group("measure")]
holders-check: (cranelift-check "holders")
    checks/compilers/run.py grass target/corpus/bootstrap/scss/bootstrap.scss holders

# Build the programs that compare `Heap` with dhat, hotpath and stats_alloc
[group("measure")]
heap-bench:
    cargo build -q --release --manifest-path benches/heap/Cargo.toml --target-dir target/heap

# Measure what a profile costs eight busy threads, in the last release and today
[group("measure")]
busy-threads:
    checks/busy-threads/run.py

# Count the instructions of `SharedRegion` beside bumpalo-herd and blink-alloc
[group("measure")]
shared-bench:
    cargo bench -q -p regionscope-benches --bench shared

# Time some or all of the workloads beside their peers, and count their instructions
[group("measure")]
bench *filters: corpus
    benches/run {{ filters }}

# wasmtime comes last, because its check fails when a cost is above its target.
# Build all that docs/performance.md measures, and print its figures. It takes about half an hour
[group("measure")]
figures: mago heap-bench bench && (cranelift-check "cost patch")
    cd benches && cargo bench --bench resident

# Accept wasm_opt's present region figures as the baseline
[group("update")]
baseline:
    cargo run -q -p regionscope-examples --no-default-features --example wasm_opt -- --profile on --report {{ baseline }}

_browser:
    @npm --prefix checks/page ci --silent

_pinned:
    @test -d {{ quote(pinned) }} || micromamba create -y -q -p {{ quote(pinned) }} -c conda-forge rust=1.95 rust-src=1.95 rust-std-x86_64-pc-windows-msvc=1.95

_oldest:
    @test -d {{ quote(oldest) }} || micromamba create -y -q -p {{ quote(oldest) }} -c conda-forge rust=1.88

_cross:
    @test -d {{ quote(cross) }} || micromamba create -y -q -p {{ quote(cross) }} -c conda-forge rust=1.94 rust-std-{aarch64-unknown-linux-gnu,wasm32-unknown-unknown,aarch64-apple-darwin}=1.94

# `EMULATOR` is for the tests that start a copy of themselves. Those in `compiled` run the compiler.
_aarch64: _cross
    @command -v qemu-aarch64 >/dev/null && command -v aarch64-linux-gnu-gcc >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross; }
    {{ with_cross }} EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        cargo test -q --target aarch64-unknown-linux-gnu --lib --tests -p regionscope-segment -p regionscope-region -- {{ skip_kernel_tests }} --skip compiled::

# Without optimisation, the stack of a failed test has its name.
_wasm32: _cross
    {{ with_cross }} CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER={{ quote("node " + justfile_directory() / "checks/run-wasm.mjs") }} \
        cargo test --target wasm32-unknown-unknown -p regionscope -p regionscope-region --features regionscope/json --test browser --test single_threaded \
        --config profile.dev.package.regionscope-region.opt-level=0

_macos: _cross
    {{ with_cross }} cargo clippy -q --target aarch64-apple-darwin -p regionscope -p {{ patch }} --all-features -- -D warnings
