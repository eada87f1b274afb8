name: release

on:
  push:
    tags: ["v*"]
  # A run by hand builds and tries the packages, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The linker decides how old a system may be, and so no old runner is needed. GitHub is retiring
        # its Intel Macs: that binary is built on Arm, and tried through Rosetta.
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-26, target: aarch64-apple-darwin }
          - { os: macos-26, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --component llvm-tools --target "$TARGET" && rustup default 1.95
      - run: cargo xtask dist --target "$TARGET"
      - name: Try the archive
        run: |
          mkdir target/archive
          tar -xzf target/dist/*.tar.gz -C target/archive --strip-components 1
          target/archive/rolecast check --policy out/all-hosts/rolecast.yaml
      - name: Hold the tag to the version
        if: github.ref_type == 'tag'
        run: test "$(target/archive/rolecast --version)" = "rolecast ${GITHUB_REF_NAME#v}"
      - name: Try the wheel and the npm packages
        # The runner's Python and Node are for Arm, and refuse these.
        if: matrix.target != 'x86_64-apple-darwin'
        run: |
          pipx install target/dist/*.whl
          rolecast check --policy out/all-hosts/rolecast.yaml
          pipx uninstall rolecast
          npm install --global --offline ./target/dist/rolecast-native-*.tgz
          hash -r
          rolecast check --policy out/all-hosts/rolecast.yaml
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/dist/rolecast-*

  # The files go to a GitHub release. Nothing is sent to a package registry.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: built
      - name: Gather the files and their checksums
        # Every platform brings the same npm launcher, and one copy is kept.
        run: |
          for file in built/*/*; do mv "$file" .; done
          sha256sum -- rolecast-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" -- rolecast-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
