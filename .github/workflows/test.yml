name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - name: Let Codex start its sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask test

  # The tests that need no real host, Landlock or GNU tool. `xtask check` shows that the outputs are the same bytes here.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --component clippy && rustup default 1.95
      - run: cargo xtask check
      - run: cargo clippy --locked --all-targets -- --deny warnings
      - run: "cargo test --locked --test cli -- --skip cases --skip verify:: texts:: merging:: routing:: presets:: install:: interruption:: watch::"
