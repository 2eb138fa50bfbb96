// The npm packages that `bundle` writes, installed by npm from a registry on loopback, and their launcher.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { assertListable, mcpb, readJson, scratch, serveNpm, startOf, tarballs } from "./packages.mjs";
import { client, connect, ERAS, example, text } from "./support.mjs";

const NAME = "@example/packed";
const HERE = `${process.platform}-${process.arch}`;
const dist = scratch(after);

function bundle(...args) {
  const ours = ["--publisher=Tests", "--source-url=https://github.com/example/packed", "--no-setting=tables"];
  execFileSync(example("packed-fixture"), ["bundle", ...ours, ...args], { cwd: dist, env: { PASS: "mine" }, stdio: "pipe" });
}

/** Adds an MCPB file as if from another machine, with a stand-in for its binary. */
function receive(os, arch, program) {
  const folder = scratch(after);
  mcpb("unpack", path.join(dist, ownBundle), folder);
  fs.rmSync(path.join(folder, "server/Packed"));
  fs.writeFileSync(path.join(folder, "server", program), os);
  const manifest = readJson(folder, "manifest.json");
  manifest.server.entry_point = `server/${program}`;
  fs.writeFileSync(path.join(folder, "manifest.json"), JSON.stringify(manifest));
  fs.writeFileSync(path.join(folder, "platform.json"), JSON.stringify({ os, arch, is_debug: false }));
  mcpb("pack", folder, path.join(dist, `Packed-1.2.0-${os}-${arch}.mcpb`));
}

bundle("--no-npm");
const ownBundle = fs.readdirSync(dist).find((name) => name.endsWith(".mcpb"));
receive("freebsd", "aarch64", "Packed");
receive("windows", "x86_64", "Packed.exe");
bundle("--gather", `--npm-name=${NAME}`, "--crate=packed");
const registry = await serveNpm(after, dist);
const env = { ...registry.env, PASS: "theirs", STOP_SLOWLY: "1" };

/** Installs the launcher in a new project, and gives its path. */
async function install(...options) {
  const cwd = scratch(after);
  await promisify(execFile)("npm", ["install", "--prefix", cwd, NAME, ...options], { cwd, env });
  return path.join(cwd, "node_modules", NAME, "launcher.mjs");
}
const launcher = await install();

/** Runs a launcher to its end, in a Node on which `setUp` has run. */
function runAfter(setUp, program) {
  return spawnSync(process.execPath, ["--import", `data:text/javascript,${setUp}`, program], { env, encoding: "utf8" });
}
const pretend = (platform, arch) => `Object.defineProperties(process, {platform: {value: "${platform}"}, arch: {value: "${arch}"}})`;

/**
 * Starts a server on loopback, where no end of input can stop it, in a process group of its own. `log`
 * is all of its stderr, and so is ready only once every process that shares that stream has ended.
 */
async function start(t, command, ...args) {
  const child = spawn(command, [...args, "--http=0"], { env, cwd: dist, detached: true, stdio: ["ignore", "ignore", "pipe"] });
  const lines = createInterface({ input: child.stderr });
  const [said, exit] = [[], once(child, "exit")];
  let isOver = false;
  const log = once(lines, "close").then(() => ((isOver = true), said.join("\n")));
  const url = await new Promise((resolve, reject) => {
    lines.on("line", (line) => (said.push(line), /http:\S+/.test(line) && resolve(line.match(/http:\S+/)[0])));
    log.then(reject);
  });
  const host = await connect(t, client(ERAS[1]), new URL(url));
  const pid = Number(text(await host.callTool({ name: "pid", arguments: {} })));
  t.after(() => isOver || process.kill(pid, "SIGKILL"));
  return { child, exit, log, pid, host };
}
const patience = { timeout: 120_000 };

test("npm downloads only this platform's package", () => {
  assert.deepEqual(registry.downloaded.toSorted(), [NAME, `${NAME}-${HERE}`]);
  const { manifest } = tarballs(dist).find((it) => it.manifest.name === NAME);
  const all = ["freebsd-arm64", HERE, "win32-x64"].map((platform) => [`${NAME}-${platform}`, "1.2.0"]);
  assert.deepEqual(manifest.optionalDependencies, Object.fromEntries(all));
});

test("Windows on Arm gets the x64 build", async () => {
  const scope = path.join(await install("--os=win32", "--cpu=arm64"), "../..");
  assert.deepEqual(fs.readdirSync(scope), ["packed", "packed-win32-x64"]);
  assert.equal(fs.readFileSync(path.join(scope, "packed-win32-x64/bin/Packed.exe"), "utf8"), "windows");
  assert.equal(readJson(scope, "packed/package.json").launcher.builds["win32-arm64"].path, "bin/Packed.exe");
});

for (const era of ERAS) {
  test(`a client calls the server through npx, as server.json says, ${era}`, async (t) => {
    const [entry] = assertListable(dist).packages;
    const { args, env: answers } = startOf(entry, { PASS: "theirs" });
    const words = ["-y", `${entry.identifier}@${entry.version}`, ...args];
    const host = await connect(t, client(era), "stdio", entry.runtimeHint, words, { ...registry.env, ...answers });
    assert.equal(text(await host.callTool({ name: "query", arguments: {} })), "theirs -1");
  });
}

test("the exit code is the server's", patience, async (t) => {
  const { exit, host } = await start(t, launcher);
  await assert.rejects(host.callTool({ name: "exit", arguments: { code: 42 } }));
  assert.deepEqual(await exit, [42, null]);
  assert.equal(spawnSync(launcher, ["--no-such-option"], { env }).status, 2);
});

test("the launcher dies by the signal that killed the server", patience, async (t) => {
  for (const signal of ["SIGKILL", "SIGUSR2"]) {
    const { exit, pid } = await start(t, launcher);
    process.kill(pid, signal);
    assert.deepEqual(await exit, [null, signal]);
  }
});

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"]) {
  test(`${signal} to the launcher stops the server in good order`, patience, async (t) => {
    const { child, exit, log } = await start(t, launcher);
    child.kill(signal);
    assert.deepEqual(await exit, signal === "SIGKILL" ? [null, signal] : [0, null]);
    assert.match(await log, /stopped in good order/);
  });
}

for (const signal of ["SIGINT", "SIGTERM"]) {
  test(`${signal} to the whole process group reaches the server once`, patience, async (t) => {
    const { child, exit, log } = await start(t, launcher);
    process.kill(-child.pid, signal);
    assert.deepEqual(await exit, [0, null]);
    assert.match(await log, /stopped in good order/);
  });
}

for (const shell of ["/bin/sh", "/bin/bash"]) {
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    test(`${signal} to npx, which uses ${shell}, leaves no orphan`, patience, async (t) => {
      const { child, log } = await start(t, "npx", `--script-shell=${shell}`, "-y", NAME);
      child.kill(signal);
      assert.match(await log, /stopped in good order/);
    });
  }
}

test("a binary that has lost its execute bit starts", () => {
  fs.chmodSync(path.join(launcher, `../../packed-${HERE}/bin/Packed`), 0o644);
  assert.equal(execFileSync(launcher, ["--version"], { env, encoding: "utf8" }), "Packed 1.2.0\n");
});

test("a user with no build is told why, and what to do", async () => {
  const bare = await install("--omit=optional");
  const onMusl = "process.report.getReport = () => ({header: {}})";
  for (const [setUp, cause] of [
    [pretend("aix", "ppc64"), `has no build for aix-ppc64, only for freebsd-arm64, ${HERE}, win32-x64, win32-arm64.`],
    ["", `needs the package ${NAME}-${HERE}, which is not installed.`],
    [onMusl, "needs glibc, and this system has musl."],
  ]) {
    const { status, stdout, stderr } = runAfter(setUp, bare);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.ok(stderr.includes(cause) && stderr.endsWith("cargo install packed\n"), stderr);
  }
});
