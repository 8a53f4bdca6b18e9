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
# The crates that touch raw memory or share state between threads.
sanitized := "-p regionscope-tally -p regionscope-segment -p regionscope-region -p regionscope-profiler -p regionscope-stats -p " + patch
# Tests of the kernel's own figures and limits, or of untouched memory, which a sanitizer or an emulator distorts.
skip_kernel_tests := "--skip resident:: --skip survival:: --skip forked_child --skip shares_of_the_peak"
# A sanitizer takes over `malloc` and the signals of the runs that die, and cannot live within their limits.
# It also makes the model with a stack for every request take minutes.
skip_unsanitized := "--skip deaths:: --skip files:: --skip harm:: --skip host:: --skip resident:: --skip blocks_of_c_ --skip with_every_request_sampled"

_default:
    @just --list --unsorted

# Run before a commit
[group("gate")]
ready: test lint baseline-check compiled-out

[group("gate")]
test:
    RUSTDOC={{ quote(justfile_directory() / "checks/rustdoc") }} cargo test

# rustfmt, clippy and rustdoc with warnings denied, and no two modules that import each other
[group("gate")]
lint:
    cargo fmt --all --check
    cargo fmt --check --manifest-path compilers/Cargo.toml
    rustfmt --edition 2024 --check checks/programs/*.rs crates/region/fuzz/fuzz_targets/*.rs
    checks/layout.py
    ! git grep -nE '```compile_fail$' # Such a test must name its error's code.
    cargo clippy --workspace --all-targets --all-features -- -D warnings
    cargo clippy -q --manifest-path crates/region/fuzz/Cargo.toml --target-dir target -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --lib --all-features

# Fail if a pass of wasm_opt needs more memory than the committed baseline
[group("gate")]
baseline-check:
    cargo run -q -p regionscope-examples --no-default-features --example wasm_opt -- --profile on --report target/wasm_opt.json >/dev/null
    cargo run -q --bin regionscope -- diff {{ baseline }} target/wasm_opt.json --fail-above 5%

# Check that scopes and statistics leave no instructions without their features
[group("gate")]
compiled-out:
    checks/compiled_out.py
    cargo test -q -p regionscope-stats --no-default-features

# Count the instructions that the profiler adds, and fail if they have risen
[group("thorough")]
costs *options:
    checks/corpus.py sqlite
    checks/costs.py {{ options }}

# Run the last release's documented programs, with the changelog's steps applied
[group("thorough")]
release-check:
    checks/release.py

# Run the core tests on aarch64 and wasm32, and compile for no_std, Windows, macOS and the oldest supported Rust
[group("thorough")]
portable: _pinned _oldest _aarch64 _wasm32
    RUSTFLAGS="--cfg portable_stacks" cargo test -q --target-dir target/portable -p regionscope-profiler --test dying backtraces::
    cargo clippy -p regionscope-segment -p regionscope-region --no-default-features -- -D warnings
    {{ with_pinned }} RUSTC_BOOTSTRAP=1 cargo check -Zbuild-std=core,alloc --target thumbv7em-none-eabi -p regionscope-region -p {{ patch }} --no-default-features --features boxed,collections
    {{ with_pinned }} cargo clippy --all-targets --all-features --target x86_64-pc-windows-msvc -- -D warnings
    PATH={{ quote(oldest / "bin") }}:$PATH CARGO_TARGET_DIR=target/oldest cargo check -p regionscope -p regionscope-cli -p {{ patch }} --all-features
    {{ with_cross }} cargo clippy -q --target aarch64-apple-darwin -p regionscope -p {{ patch }} --all-features -- -D warnings

# ThreadSanitizer needs the standard library rebuilt, or its own channels look like races.
# Its `malloc` must refuse an impossible size as others do, and not abort.
# Run the suites under AddressSanitizer and ThreadSanitizer
[group("thorough")]
sanitize: _pinned
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address --cfg asan" cargo test -q --no-fail-fast --target-dir target/asan --target {{ host }} --lib --tests {{ sanitized }} -- {{ skip_unsanitized }}
    {{ with_pinned }} RUSTC_BOOTSTRAP=1 TSAN_OPTIONS=allocator_may_return_null=1 RUSTFLAGS=-Zsanitizer=thread cargo test -q --no-fail-fast -Zbuild-std --target {{ host }} --lib --tests {{ sanitized }} -- {{ skip_kernel_tests }} {{ skip_unsanitized }}

# Only optimised builds use the assembly in the fast paths.
# Run the allocator's and the recorder's tests in a release build
[group("thorough")]
optimised:
    CARGO_PROFILE_RELEASE_DEBUG=line-tables-only cargo test -q --release --target-dir target/optimised --all-features -p regionscope-region -p regionscope-profiler --test region --test scopes --test process -- --skip compiled::

# Drive the HTML page in Chromium and Firefox, as a reader would
[group("thorough")]
page-check: _browser
    npm --prefix checks/page test

# Read each export back with inferno, Chromium and Python
[group("thorough")]
export-check: _browser
    checks/exports.py

# Follow the README and the tutorial in a new crate, and build one from the packages
[group("thorough")]
install-check: _browser
    checks/install.py

# Build new crates and published ones on the bumpalo patch, and run clippy on compilers/
[group("thorough")]
patch-check:
    checks/patch.py

# Fuzz sequences of operations (needs cargo-fuzz)
[group("thorough")]
fuzz seconds="600":
    cd crates/region && RUSTC_BOOTSTRAP=1 cargo fuzz run operations -- -max_total_time={{ seconds }} -max_len=1024 -len_control=0

# Fetch SQLite, Lua, esbuild, Bootstrap, TypeScript, OpenZeppelin and PHP libraries into target/corpus
[group("measure")]
corpus:
    checks/corpus.py

# Optimise the corpus, and compare its answers under node
[group("measure")]
corpus-check: corpus
    node checks/corpus.mjs

# Build one feature of compilers/ into target/compilers. The first build takes minutes
[group("measure")]
build feature *options:
    checks/build.py {{ feature }} {{ options }}

# Check the profile of cranelift or grass against dhat and against itself, and measure its cost
[group("measure")]
compiler-check compiler *checks: corpus
    checks/compilers.py {{ compiler }} {{ checks }}

# Profile an unedited solar on 1, 4 and 8 threads, and check that its phases and the gate agree
[group("measure")]
solar-check: corpus
    checks/solar.py

# Profile a front end on Debian's LLVM 14, with and without count_malloc!(), and compare with heaptrack
[group("measure")]
llvm-check:
    checks/llvm.py

# Check that the gate passes a program with much noise against itself, and fails it when it holds more
[group("measure")]
gate-check:
    checks/gate.py

# Build the published programs that the benchmarks run
[group("measure")]
peers: corpus (build "churn") (build "mago") (build "mago" "--on-patch")

# Time some or all of the workloads beside their peers, and count their instructions
[group("measure")]
bench *filters: corpus
    cd benches && cargo bench -- {{ filters }}

# Store a real syntax tree and an SSA graph in each kind of arena
[group("measure")]
ir-bench *options: corpus
    cargo run -q --release -p ir-bench -- target/corpus/typescript/lib/_tsc.js {{ options }}

# wasmtime comes last, because its check fails when a cost is above its target.
# Build all that docs/performance.md measures, and print its figures. It takes about half an hour
[group("measure")]
figures: peers bench ir-bench && (compiler-check "cranelift" "cost patch")
    cd benches && cargo bench --bench resident && cargo bench --bench shared
    checks/scaling.py
    checks/build_time.py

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

# It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
# `EMULATOR` is for the tests that start a copy of themselves. Those in `compiled` run the compiler.
_aarch64: _cross
    {{ with_cross }} EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        cargo test -q --target aarch64-unknown-linux-gnu --lib --tests -p regionscope-segment -p regionscope-region -- {{ skip_kernel_tests }} --skip compiled::

# Without optimisation, the stack of a failed test has its name.
_wasm32: _cross
    {{ with_cross }} CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER={{ quote("node " + justfile_directory() / "checks/run-wasm.mjs") }} \
        cargo test --target wasm32-unknown-unknown -p regionscope -p regionscope-region --features regionscope/json --test browser --test single_threaded \
        --config profile.dev.package.regionscope-region.opt-level=0
