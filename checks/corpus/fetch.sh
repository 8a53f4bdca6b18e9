#!/bin/sh
# Unpacks three npm packages with real WebAssembly modules into target/corpus, and copies the
# modules to sqlite.wasm, lua.wasm and esbuild.wasm there.
set -eu
corpus="$(dirname "$0")/../../target/corpus"
mkdir -p "$corpus"
cd "$corpus"

# fetch NAME PACKAGE MODULE
fetch() {
    if [ -f "$1.wasm" ]; then return; fi
    archive=$(npm pack --loglevel=error "$2")
    mkdir -p "$1"
    tar -xzf "$archive" -C "$1" --strip-components=1
    rm "$archive"
    cp "$1/$3" "$1.wasm"
}

fetch sqlite sql.js@1.17.0 dist/sql-wasm.wasm
fetch lua wasmoon@1.16.0 dist/glue.wasm
fetch esbuild esbuild-wasm@0.28.2 esbuild.wasm
