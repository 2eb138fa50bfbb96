// The book's recipes for shipping, on a crate outside the checkout: packed, installed from those
// files, and called by a real client. Every build is a debug build, and nothing is published.
// It needs root, for `chroot`.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { assertListable, scratch, serveNpm } from "./packages.mjs";
import { client, connect, ERAS, text } from "./support.mjs";

const checkout = path.resolve(import.meta.dirname, "../..");
const target = path.join(checkout, "target/outside");
const crate = scratch(after, "greeter-");
const recipe = (name) => fs.readFileSync(path.join(crate, name), "utf8");

fs.cpSync(path.join(checkout, "book/shipping"), crate, { recursive: true });
fs.copyFileSync(path.join(checkout, "Cargo.lock"), path.join(crate, "Cargo.lock"));
fs.writeFileSync(path.join(crate, "README.md"), "Greets people.\n");
fs.writeFileSync(
  path.join(crate, "Cargo.toml"),
  `${recipe("package.toml")}
[dependencies]
clap = { version = "4.6", default-features = false, features = ["derive"] }
mcp-runtime = { path = ${JSON.stringify(path.join(checkout, "mcp-runtime"))}, features = ["bundle"] }
`,
);

function shell(script, env = {}) {
  const options = { cwd: crate, env: { ...process.env, CARGO_TARGET_DIR: target, API_KEY: "unused", ...env } };
  return promisify(execFile)("bash", ["-euc", script.replaceAll(" --release", "")], options);
}
// Drops from the lock file what this crate does not use.
await shell("cargo metadata --format-version=1 >/dev/null");

/** The script of a step of the release workflow. */
function step(name) {
  const [, script] = recipe("release.yml").match(new RegExp(`- name: ${name}\\n +run: (?:\\|\\n)?(.*(?:\\n {10}.*)*)`));
  return script;
}

async function assertGreets(t, command, args, env) {
  for (const era of ERAS) {
    const host = await connect(t, client(era), "stdio", command, args, { ...env, API_KEY: "four" });
    assert.equal(text(await host.callTool({ name: "greet", arguments: { name: "José" } })), "Hello, José. Your key has 4 characters.");
  }
}

test("the release workflow's packages run through npx", async (t) => {
  const dist = path.join(crate, "dist");
  await shell(step("Pack this platform"));
  // Only the MCPB file travels to the next job.
  fs.rmSync(path.join(dist, "server.json"));
  await shell(step("Gather the platforms"));
  await shell(step("Check the tag"), { GITHUB_REF_NAME: "v1.2.0" });
  await assert.rejects(shell(step("Check the tag"), { GITHUB_REF_NAME: "v1.3.0" }));
  const [{ identifier, environmentVariables }] = assertListable(dist).packages;
  assert.deepEqual(environmentVariables, [{ name: "API_KEY", description: "Your key for the greeting service", isRequired: true, isSecret: true }]);

  // This stands in for `gh`, and keeps the release in a folder.
  const gh = `gh() { case $2 in
    view) test -d release;;
    create) mkdir release && cp "$4" release;;
    download) cp "release/$5" "$7";;
    upload) cp "$4" release;;
  esac; }`;
  const release = (before = "") => shell(`${gh}\n${before}\n${step("Make the release")}`, { GITHUB_REF_NAME: "v1.2.0" });
  for (const before of ["", "", "rm release/*"]) await release(before);
  assert.equal(fs.readdirSync(path.join(crate, "release")).length, 1);
  await assert.rejects(release("truncate --size=1 release/*"));

  const publish = (env) => shell(step("Publish to npm"), { ...env, GITHUB_REF_NAME: "v1.2.0", npm_config_dry_run: "true" });
  const { env } = await serveNpm(after, dist);
  assert.equal((await publish(env)).stdout, "");
  const nothing = scratch(after);
  fs.mkdirSync(path.join(nothing, "npm"));
  const { stdout, stderr } = await publish((await serveNpm(after, nothing)).env);
  assert.equal(stdout, `+ ${identifier}-${process.platform}-${process.arch}@1.2.0\n+ ${identifier}@1.2.0\n`);
  assert.doesNotMatch(stderr, /auto-corrected/);
  assert.match(stderr, /README\.md/);
  await assertGreets(t, "npx", ["-y", identifier], env);
});

test("the wheel runs through uvx", async (t) => {
  await shell("maturin build --locked --release --out wheels");
  const home = scratch(after, "uv-home-");
  const python = execFileSync("python3", ["-c", "import sys; print(sys.executable, end='')"], { encoding: "utf8" });
  const env = { HOME: home, UV_OFFLINE: "1", UV_PYTHON: python };
  await assertGreets(t, "uvx", ["--no-index", "--find-links", path.join(crate, "wheels"), "greeter"], env);
});

test("the container's binary serves from a root that holds only it and the C libraries", async (t) => {
  const instruction = (pattern) => recipe("Dockerfile").match(pattern).slice(1);
  await shell(instruction(/^RUN (.*)/m)[0]);
  const [built, installed] = instruction(/^COPY --from=build \/source\/target\/release\/(\S+) (\S+)/m);
  const root = scratch(after, "image-");
  fs.chmodSync(root, 0o755);
  fs.copyFileSync(path.join(target, "debug", built), path.join(root, installed));
  for (const library of execFileSync("ldd", [path.join(root, installed)], { encoding: "utf8" }).match(/\/\S+/g)) {
    assert.match(path.basename(library), /^(ld-linux|libc\.|libm\.|libgcc_s\.)/, "the image has no such library");
    fs.cpSync(fs.realpathSync(library), path.join(root, library));
  }
  // An engine supplies the real one.
  fs.mkdirSync(path.join(root, "dev"));
  fs.writeFileSync(path.join(root, "dev/null"), "");
  await assertGreets(t, "chroot", ["--userspec=65532:65532", root, ...JSON.parse(instruction(/^ENTRYPOINT (.*)/m)[0])], {});
});
