// The MCPB file and server.json, checked with each format's tools and started as a host would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";

import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";

import { assertListable, mcpb, readJson, schemaProblems, scratch, startOf } from "./packages.mjs";
import { client, connect, ERAS, example, text } from "./support.mjs";

/** Runs a `bundle` command in a new folder, and unpacks and validates the MCPB file. */
function bundle(args, env = {}) {
  // The format's own code would read a `$` in the folder's path as a pattern.
  const dist = scratch(after, "it's packed ");
  execFileSync(example("cli-fixture"), [...args, "--publisher=Tests"], { cwd: dist, env, stdio: "pipe" });
  const unpacked = path.join(dist, "unpacked");
  mcpb("unpack", path.join(dist, fs.readdirSync(dist).find((name) => name.endsWith(".mcpb"))), unpacked);
  mcpb("validate", path.join(unpacked, "manifest.json"));
  return { dist, unpacked, manifest: readJson(unpacked, "manifest.json") };
}

const source = "--source-url=https://github.com/example/all/tree/main/crates/fixture";
const own = [`--root=${import.meta.dirname}`, "--api-key=hunter2", "--label=usual", "-v", import.meta.filename];
const { dist, unpacked, manifest } = bundle([...own, "bundle", source, "--crate=fixture", "--env=API_TOKEN", "--env=GREETING=hello"]);

async function assertServes(t, era, { command, args, env }) {
  const host = await connect(t, client(era), "stdio", command, args, env);
  const settings = JSON.parse(text(await host.callTool({ name: "settings", arguments: {} })));
  assert.deepEqual(settings, { root: unpacked, label: ["usual"], verbose: 1, files: ["a b", "c"], greeting: "hello" });
}

test("nothing private is packed", () => {
  const written = JSON.stringify([manifest, readJson(dist, "server.json")]);
  for (const secret of ["hunter2", import.meta.dirname]) assert.ok(!written.includes(secret), secret);
  assert.deepEqual([manifest.user_config.root.type, manifest.user_config.files.type], ["directory", "file"]);
  assert.ok(manifest.user_config.api_key.sensitive && manifest.user_config.API_TOKEN.sensitive);
});

for (const [mode, era] of [[0o755, ERAS[0]], [0o600, ERAS[1]]]) {
  test(`a bundle serves if its binary is unpacked with mode ${mode.toString(8)}`, async (t) => {
    fs.chmodSync(path.join(unpacked, manifest.server.entry_point), mode);
    const start = await getMcpConfigForManifest({
      manifest,
      extensionPath: unpacked,
      systemDirs: {},
      userConfig: { root: unpacked, api_key: "theirs", API_TOKEN: "also theirs", files: ["a b", "c"] },
      pathSeparator: path.sep,
    });
    assert.deepEqual(start.env, { API_TOKEN: "also theirs", GREETING: "hello" });
    await assertServes(t, era, start);
  });
}

test("the registry would take server.json, and its arguments start the server", async (t) => {
  const listing = assertListable(dist);
  assert.deepEqual([listing.name, listing.repository.subfolder], ["io.github.example/fixture", "crates/fixture"]);
  assert.deepEqual(listing.packages.map((it) => it.registryType), ["npm", "cargo", "mcpb"]);
  for (const entry of listing.packages.slice(0, 2)) {
    const start = startOf(entry, { "--root": unpacked, "--api-key": "theirs", API_TOKEN: "also theirs", files: ["a b", "c"] });
    await assertServes(t, ERAS[0], { command: example("cli-fixture"), ...start });
  }
});

test("the schema refuses a server.json that is wrong", () => {
  const listing = readJson(dist, "server.json");
  listing.packages[0].packageArguments[0].format = "folder";
  const file = path.join(scratch(after), "server.json");
  fs.writeFileSync(file, JSON.stringify(listing));
  assert.match(schemaProblems(file).join(), /packageArguments/);
});

test("a bundle carries the choice of tools", () => {
  const choice = ["--tools=notes", "--read-only"];
  const chosen = bundle(["bundle", "--no-npm", "--env=FIXTURE=toolsets", ...choice], { FIXTURE: "toolsets" }).manifest;
  assert.deepEqual(chosen.server.mcp_config.args.slice(-2), choice);
  assert.deepEqual(chosen.user_config, {});
  assert.deepEqual(chosen.tools.map((tool) => tool.name), ["note_read"]);
});
