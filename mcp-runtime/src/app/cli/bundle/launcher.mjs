#!/usr/bin/env node
// Starts this platform's build of an MCP server, and stands in for it: the streams, arguments, signals
// and exit code are the server's, and the server does not outlive this process.

import { spawn } from "node:child_process";
import { accessSync, chmodSync, constants, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";

const require = createRequire(import.meta.url);
const { name, version, repository, launcher } = require("./package.json");
const platform = `${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

function fail(cause) {
  const source = repository?.url.replace(/^git\+|\.git$/g, "");
  const crate = launcher.crate && `With Rust, you can build it: cargo install ${launcher.crate}`;
  const otherwise = crate || (source && `Its source is at ${source}`);
  console.error([`error: ${name} ${version} ${cause}`, otherwise].filter(Boolean).join("\n"));
  process.exit(1);
}

function thisLibc() {
  // Looking up the machine's own names can take seconds.
  process.report.excludeNetwork = true;
  return process.report.getReport().header.glibcVersionRuntime ? "glibc" : "musl";
}

/** Says why `build` is missing or does not start, if the cause is the system's C library. */
function blameLibc(build) {
  if (build.libc && build.libc !== thisLibc()) {
    fail(`has a build for ${platform} that needs ${build.libc}, and this system has ${thisLibc()}.`);
  }
}

function findProgram(build) {
  try {
    return require.resolve(`${build.package}/${build.path}`);
  } catch {
    blameLibc(build);
    return fail(
      `needs the package ${build.package}, which is not installed. It is an optional dependency, so ` +
        "install again without `--omit=optional`, and without a lock file from another platform. " +
        "Under npx, first delete the folder `_npx` in npm's cache.",
    );
  }
}

/** Some package managers and caches lose the execute bit. */
function makeExecutable(program) {
  try {
    accessSync(program, constants.X_OK);
  } catch {
    try {
      chmodSync(program, 0o755);
    } catch (error) {
      fail(`cannot make its program executable: ${error.message}`);
    }
  }
}

/** When each signal last came to the whole process group, as Ctrl-C does, and so reached the server by itself. */
const sharedAt = new Map();
let guardShell;

/**
 * Stops the server if this process is killed outright, when no handler can run. A shell waits on a
 * pipe, which closes as this process ends. On Windows, Node's job object ends the server instead.
 *
 * The shell also sends the server each signal that is named on the pipe. A signal to the whole group
 * ends the shell before it can, so the server gets no second one, which would cut its stopping short.
 */
function guard() {
  const script = 'while read -r signal; do kill -s "$signal" "$0"; done; kill -s TERM "$0"';
  const shell = spawn("/bin/sh", ["-c", script, String(server.pid)], { stdio: ["pipe", "ignore", "ignore"], cwd: "/", env: {} });
  guardShell = shell.pid ? shell : undefined;
  // With no shell, the end of its input still stops a server on stdio.
  shell.on("error", () => {});
  shell.stdin?.on("error", () => {});
  shell.on("exit", (_, signal) => {
    sharedAt.set(signal, performance.now());
    guardShell = undefined;
    if (signal) guard();
  });
}

function passOn(signal) {
  // npx may pass on its own copy of a signal to the group.
  if (performance.now() - sharedAt.get(signal) < 300) return;
  if (guardShell) guardShell.stdin.write(`${signal.slice("SIG".length)}\n`);
  else server.kill(signal);
}

/** The parent of process `id`, if `id` is a shell. Only Linux says, and only there does one stay. */
function parentOfShell(id) {
  try {
    return readFileSync(`/proc/${id}/stat`, "utf8").match(/^\d+ \((?:sh|dash)\) \S (\d+)/)?.[1];
  } catch {
    return undefined;
  }
}

/** A host signals or kills npx, which runs this process through a shell that may pass nothing on. */
function whenNpxEnds(act) {
  const ancestors = () => `${process.ppid} ${parentOfShell(process.ppid)}`;
  const first = ancestors();
  setInterval(() => ancestors() === first || act(), 250).unref();
}

const build = launcher.builds[platform];
if (!build) fail(`has no build for ${platform}, only for ${Object.keys(launcher.builds).join(", ")}.`);
const program = findProgram(build);
makeExecutable(program);

let isStopping = false;
const signals = isWindows ? ["SIGINT", "SIGBREAK", "SIGHUP"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"];
for (const signal of signals) {
  process.on(signal, () => {
    isStopping ||= ["SIGINT", "SIGTERM", "SIGHUP"].includes(signal);
    // A console on Windows tells each of its processes.
    if (!isWindows) passOn(signal);
  });
}

const server = spawn(program, process.argv.slice(2), { stdio: "inherit" });
server.on("error", (error) => {
  blameLibc(build);
  fail(`cannot start: ${error.message}`);
});
server.on("exit", (code, signal) => {
  // The server's process id may now be given to another.
  guardShell?.kill("SIGKILL");
  if (signal) {
    process.removeAllListeners(signal);
    // Node would start its debugger.
    if (signal !== "SIGUSR1") process.kill(process.pid, signal);
  }
  process.exit(code ?? 128 + os.constants.signals[signal]);
});

if (!isWindows && server.pid) {
  guard();
  if (process.env.npm_lifecycle_event === "npx") {
    whenNpxEnds(() => {
      if (!isStopping) server.kill("SIGTERM");
      isStopping = true;
    });
  }
}
