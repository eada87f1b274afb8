#!/usr/bin/env sh
# Runs Rolecast for pre-commit, whose own support for Rust always compiles, and ignores Cargo.lock.
set -eu

# This is the binary that generates the outputs and runs the guard, so it is the one to check with.
if command -v rolecast >/dev/null; then
  exec rolecast "$@"
fi

# pre-commit keeps a clone for each revision, so one build in it serves from then on.
clone=$(cd "$(dirname "$0")/.." && pwd)
if [ ! -x "$clone/target/bin/rolecast" ]; then
  if ! command -v cargo >/dev/null; then
    echo "error: there is no rolecast on the PATH, and no cargo to build it with" >&2
    echo "help: install its wheel, npm package or archive, as $clone/docs/installing.md shows" >&2
    exit 2
  fi
  # In the project's folder, cargo would take the project's toolchain and settings.
  (cd "$clone" && cargo install --quiet --locked --path . --root target)
fi
exec "$clone/target/bin/rolecast" "$@"
