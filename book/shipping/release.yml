name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # `bundle` runs your set-up, so give it what it must have. No value of a variable is packed.
  API_KEY: unused

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      CARGO_BUILD_TARGET: ${{ matrix.target }}
      # Linked in, so that users need no VCRUNTIME140.dll. The musl targets do this by themselves.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -Ctarget-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
      - run: rustup target add "$CARGO_BUILD_TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Pack this platform
        run: cargo run --locked --release -- bundle --out-dir dist --no-npm
      - uses: actions/upload-artifact@v6
        with: { name: "bundle-${{ matrix.target }}", path: dist/*.mcpb }

  gather:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with: { pattern: bundle-*, path: dist, merge-multiple: true }
      - name: Gather the platforms
        run: cargo run --locked -- bundle --out-dir dist --gather --npm-name @example/greeter
      - name: Check the tag
        run: test "$GITHUB_REF_NAME" = "v$(jq --raw-output .version dist/server.json)"
      - uses: actions/upload-artifact@v6
        with: { name: dist, path: dist }

  # A job of its own, so that no build script runs beside the rights to publish.
  publish:
    needs: gather
    runs-on: ubuntu-24.04
    permissions: { contents: write }
    steps:
      - uses: actions/download-artifact@v6
        with: { name: dist, path: dist }
      - name: Make the release
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" dist/*.mcpb --generate-notes
          # An attached file is never replaced, and must be the one whose checksum is in server.json.
          for file in dist/*.mcpb; do
            if gh release download "$GITHUB_REF_NAME" --pattern "${file#dist/}" --output attached --clobber; then
              cmp "$file" attached
            else
              gh release upload "$GITHUB_REF_NAME" "$file"
            fi
          done
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: actions/setup-node@v5
        with: { node-version: 24, registry-url: "https://registry.npmjs.org" }
      - name: Publish to npm
        run: |
          if [[ $GITHUB_REF_NAME == *-* ]]; then tag=next; else tag=latest; fi
          for package in ./dist/npm/platforms/*.tgz ./dist/npm/*.tgz; do
            id=$(tar -xzOf "$package" package/package.json | jq --raw-output '.name + "@" + .version')
            # An earlier run may have got this far.
            [[ $(npm view "$id" version 2>/dev/null) ]] || npm publish "$package" --tag "$tag"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

  # Last, since the registry checks that the packages exist.
  list:
    needs: publish
    runs-on: ubuntu-24.04
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/download-artifact@v6
        with: { name: dist, path: dist }
      - name: List it in the MCP registry
        run: |
          gh release download --repo modelcontextprotocol/registry --pattern mcp-publisher_linux_amd64.tar.gz
          tar --extract --file mcp-publisher_linux_amd64.tar.gz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish dist/server.json
        env:
          GH_TOKEN: ${{ github.token }}
