#!/bin/sh
# Builds target/mago/on-bumpalo, on-patch and on-patch-with-heap, or those that are named.
set -eu
cd "$(dirname "$0")/../.."
patch='patch.crates-io.bumpalo.path="crates/bumpalo"'

# build FEATURES [OPTION...]
build() {
    features=$1
    shift
    set -- --manifest-path benches/mago/Cargo.toml "$@"
    # Cargo ignores a patch while the lock file names the published bumpalo.
    rm -f benches/mago/Cargo.lock
    cargo build --release --target-dir target/mago --features "$features" "$@"
    cp target/mago/release/mago-bench "target/mago/$name"
}

for name in ${*:-on-bumpalo on-patch on-patch-with-heap}; do
    case $name in
    on-bumpalo) build "" ;;
    on-patch) build "" --config "$patch" ;;
    on-patch-with-heap) build heap --config "$patch" ;;
    *) echo "$name is not on-bumpalo, on-patch or on-patch-with-heap" >&2 && exit 2 ;;
    esac
done
