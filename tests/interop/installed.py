"""Runs what `install` writes in real hosts, against a mock model.

    installed.py EXAMPLES [entries] [editing]

`entries` gives Gemini CLI, Codex, opencode and Copilot CLI a server with a required variable and a
remote one. `editing` adds a tool to a server while Gemini CLI runs.

It needs Linux and Node 22, and builds on `real-hosts/` in `MCP_SHARED_DIR`: run `hosts.py` from
there first, which installs the first three hosts. The hosts get scratch homes, and a network that
has only loopback.
"""

import argparse
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
COPILOT = "@github/copilot@1.0.102"
MANIFEST = f"""
[package]
name = "edited"
edition = "2024"

[dependencies]
mcp-runtime.path = {json.dumps(str(CHECKOUT / "mcp-runtime"))}
clap = {{ version = "4", default-features = false, features = ["derive"] }}

[workspace]

[profile.dev]
debug = false
"""
SERVER = """
use mcp_runtime::prelude::*;

/// Greet.
#[tool]
fn greet() -> &'static str {
    "hello"
}

fn main() -> ExitCode {
    server![greet].run()
}
"""
NEW_TOOL = """
/// Count the sheep.
#[tool]
fn count() -> &'static str {
    "17 sheep"
}
"""
# Gemini CLI takes up a new tool in its own time.
MOST_TURNS = 20


def sysroot() -> str:
    return subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("examples", type=Path)
parser.add_argument("parts", nargs="*", default=["entries", "editing"])
parser.add_argument("--target", type=Path, default=CHECKOUT / "target")
# The script runs again with an empty environment, so these are passed on as options.
found = {
    "shared": lambda: os.environ["MCP_SHARED_DIR"],
    "node": lambda: os.path.dirname(shutil.which("node") or ""),
    "cargo-home": lambda: os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
    "sysroot": sysroot,
}
for option, find in found.items():
    parser.add_argument(f"--{option}", help=argparse.SUPPRESS)
    if f"--{option}" not in sys.argv:
        sys.argv += [f"--{option}", find()]
options = parser.parse_args()
examples, target = options.examples.resolve(), options.target.resolve()
copilot = target / "copilot/node_modules/.bin/copilot"
if "entries" in options.parts and not copilot.exists():
    quietly = ["--ignore-scripts", "--no-fund", "--no-audit"]
    subprocess.run(
        ["npm", "install", "--prefix", target / "copilot", *quietly, COPILOT], check=True
    )

sys.dont_write_bytecode = True
sys.path.insert(0, f"{options.shared}/real-hosts")
rig: Any = importlib.import_module("rig")
rig.isolate()


class Copilot(rig.Host):  # type: ignore[misc]
    name = "copilot"

    def prepare(self) -> None:
        self.env.update(COPILOT_OFFLINE="true", COPILOT_MODEL="mock")
        self.env["COPILOT_PROVIDER_BASE_URL"] = f"{self.model.url}/v1"

    def trust(self) -> None:
        self.env["COPILOT_ALLOW_ALL"] = "true"

    def ask(self) -> Any:
        return self.run(copilot, "-p", "go")


def expect(holds: object, what: str, evidence: object) -> None:
    if not holds:
        sys.exit(f"FAIL {what}: {evidence}")
    print("ok  ", what)


def succeed(host: Any, *command: object) -> None:
    code, output = host.run(*command, timeout=900)
    if code:
        sys.exit(f"FAIL {command}: {output}")


def entries(host: Any) -> None:
    remote = host.start(examples / "toolkit", "--http", "0")
    ports = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in remote.stdout)
    port = rig.tap(next(int(port[1]) for port in ports if port), host.dir / "remote")
    url = f"http://127.0.0.1:{port}/mcp"
    host.env.update(ZOO="open-sesame", PASS="let-me-in")
    install = ["install", host.name]
    keyed = ["env", "FIXTURE=keyed", examples / "cli-fixture"]
    succeed(host, *keyed, *install, "--env=FIXTURE=keyed")
    headers = ["--bearer-env=PASS", "--header=X-Team: blue"]
    succeed(host, examples / "toolkit", *install, "--url", url, *headers)

    product = {"operation": "multiply", "a": 42, "b": 7}
    model.play(
        [
            ("local", "fixture", "echo", {"text": "ping"}),
            ("remote", "toolkit", "calculate", product),
        ]
    )
    host.ask()
    local, answer = (json.dumps(model.shown.get(label)) for label in ["local", "remote"])
    expect("ping" in local, f"{host.name} starts a server with a required variable", local)
    expect("= 294" in answer, f"{host.name} calls a remote server", answer)
    sent = (host.dir / "remote.in").read_text().lower()
    has_headers = "authorization: bearer let-me-in" in sent and "x-team: blue" in sent
    expect(has_headers, f"{host.name} sends it the token and the header", sent[:600])


def editing(host: Any) -> None:
    source = host.project / "src/main.rs"
    host.write(source, SERVER)
    host.write(host.project / "Cargo.toml", MANIFEST)
    shutil.copy(CHECKOUT / "Cargo.lock", host.project)
    host.env["PATH"] = f"{options.sysroot}/bin:{host.env['PATH']}"
    host.env.update(CARGO_HOME=options.cargo_home, CARGO_NET_OFFLINE="true")
    # The tests of `dev` have compiled the same dependencies there.
    built = target / "tmp/dev/own-target-dir"
    succeed(host, "cargo", "run", "--target-dir", built, "--", "install", "gemini", "--dev")

    offered = []
    play_turn = model.turn

    def turn(tools: dict[str, Any], since_last_call: object) -> object:
        """Saves the edit after the first call, and greets until the new tool is offered."""
        offered.append(any(name.endswith("count") for name in tools))
        if len(offered) == 2:
            source.write_text(SERVER.replace("server![greet]", "server![greet, count]") + NEW_TOOL)
        if not any(offered[:-1]) and len(offered) <= MOST_TURNS:
            tool = "count" if offered[-1] else "greet"
            model.script.append((tool, "edited", tool, {}))
        return play_turn(tools, since_last_call)

    model.play([])
    model.turn = turn
    output = host.ask()[1]
    model.turn = play_turn
    started = offered[:2] == [False, False] and "hello" in json.dumps(model.shown.get("greet"))
    expect(started, "gemini starts `dev`, without the new tool", output)
    counted = "17 sheep" in json.dumps(model.shown.get("count"))
    expect(counted, "gemini calls a tool that was written while it ran", (offered, output))
    print(f"     turns from the edit to the call: {offered.index(True) - 1}")


model = rig.Model()
checks = {
    "entries": (entries, [rig.Gemini, rig.Codex, rig.Opencode, Copilot]),
    "editing": (editing, [rig.Gemini]),
}
for part in options.parts:
    check, kinds = checks[part]
    for kind in kinds:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            host = kind(folder, examples, target / "hosts/node_modules", options.node, model)
            try:
                host.trust()
                check(host)
            finally:
                host.close()
