#!/usr/bin/env python3
"""Unpacks real inputs for compilers, from npm and Debian, into target/corpus. Arguments name the only ones wanted."""

import shutil
import sys
from pathlib import Path

from support import CORPUS, run, scratch_folder

# Each folder's package, and the WebAssembly module in it that is copied to FOLDER.wasm.
FROM_NPM = {
    "sqlite": ("sql.js@1.17.0", "dist/sql-wasm.wasm"),
    "lua": ("wasmoon@1.16.0", "dist/glue.wasm"),
    "esbuild": ("esbuild-wasm@0.28.2", "esbuild.wasm"),
    "bootstrap": ("bootstrap@5.3.3", None),
    "typescript": ("typescript@5.9.3", None),
    "openzeppelin": ("@openzeppelin/contracts@5.1.0", None),
}

CORPUS.mkdir(parents=True, exist_ok=True)
with scratch_folder():
    for name in sys.argv[1:] or FROM_NPM:
        package, module = FROM_NPM[name]
        if not (CORPUS / name).exists():
            run("tar", "-xzf", run("npm", "pack", "--loglevel=error", package).strip())
            shutil.move("package", CORPUS / name)
        if module:
            shutil.copy(CORPUS / name / module, CORPUS / f"{name}.wasm")
    # Only Mago needs these, and only Debian has them.
    if not sys.argv[1:] and not (CORPUS / "php").exists() and shutil.which("apt-get"):
        run("apt-get", "download", "-qq", "php-twig", "php-symfony-console")
        for package in Path().glob("*.deb"):
            run("dpkg-deb", "--extract", package, "php")
        shutil.move("php", CORPUS / "php")
