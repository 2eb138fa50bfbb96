name: Wheels

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64 }
          - { runner: macos-15, target: aarch64 }
          - { runner: macos-15-intel, target: x86_64 }
          - { runner: windows-2025, target: x64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with: { target: "${{ matrix.target }}", manylinux: auto, args: --locked --release --out wheels }
      - uses: actions/upload-artifact@v6
        with: { name: "wheel-${{ matrix.runner }}", path: wheels }

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions: { id-token: write }
    steps:
      - uses: actions/download-artifact@v6
        with: { path: dist, merge-multiple: true }
      - uses: pypa/gh-action-pypi-publish@release/v1
