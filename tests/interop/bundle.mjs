// `bundle`, checked with the format's own tools: validated, unpacked, and started as a host would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import test from "node:test";

import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";

import { client, connect, ERAS, example, text } from "./support.mjs";

const mcpb = (...args) => execFileSync(path.join(import.meta.dirname, "node_modules/.bin/mcpb"), args);
const readJson = (...parts) => JSON.parse(readFileSync(path.join(...parts), "utf8"));

test("a bundle is valid, holds nothing private, and serves", async (t) => {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), "bundle-")));
  t.after(() => rmSync(folder, { recursive: true }));
  const crate = { registryType: "cargo", identifier: "fixture", version: "0.1.0", transport: { type: "stdio" } };
  writeFileSync(path.join(folder, "server.json"), JSON.stringify({ title: "Mine", packages: [crate] }));
  const source = "https://github.com/example/fixture";
  const ours = ["--publisher=Tests", `--source-url=${source}.git`, "--env=API_TOKEN", "--env=MODE=fast"];
  const own = [`--root=${folder}`, "--api-key=hunter2", "--label=usual", "-v"];
  execFileSync(example("cli-fixture"), ["bundle", ...ours, ...own], { cwd: folder, stdio: "pipe" });

  const file = readdirSync(folder).find((name) => name.endsWith(".mcpb"));
  const unpacked = path.join(folder, "unpacked");
  mcpb("unpack", path.join(folder, file), unpacked);
  mcpb("validate", path.join(unpacked, "manifest.json"));
  const manifest = readJson(unpacked, "manifest.json");
  for (const secret of ["hunter2", folder]) assert.ok(!JSON.stringify(manifest).includes(secret), secret);
  assert.equal(manifest.user_config.root.type, "directory");
  assert.ok(manifest.user_config.api_key.sensitive && manifest.user_config.API_TOKEN.sensitive);

  const { command, args, env } = await getMcpConfigForManifest({
    manifest,
    extensionPath: unpacked,
    systemDirs: {},
    userConfig: { root: unpacked, api_key: "theirs", API_TOKEN: "also theirs" },
    pathSeparator: path.sep,
  });
  assert.deepEqual(env, { API_TOKEN: "also theirs", MODE: "fast" });
  for (const era of ERAS) {
    const host = await connect(t, client(era), "stdio", command, args);
    const { root, label, verbose } = JSON.parse(text(await host.callTool({ name: "settings", arguments: {} })));
    assert.deepEqual({ root, label, verbose }, { root: unpacked, label: ["usual"], verbose: 1 });
  }

  const listing = readJson(folder, "server.json");
  assert.deepEqual([listing.name, listing.title], ["io.github.example/fixture", "Mine"]);
  assert.deepEqual(listing.packages, [
    crate,
    {
      registryType: "mcpb",
      identifier: `${source}/releases/download/v${manifest.version}/${file}`,
      version: manifest.version,
      fileSha256: createHash("sha256").update(readFileSync(path.join(folder, file))).digest("hex"),
      transport: { type: "stdio" },
    },
  ]);
});

test("a bundle carries the choice of tools", (t) => {
  const cwd = mkdtempSync(path.join(tmpdir(), "bundle-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const choice = ["--tools=notes", "--read-only"];
  const env = { ...process.env, FIXTURE: "toolsets" };
  execFileSync(example("cli-fixture"), ["bundle", "--publisher=Tests", ...choice], { cwd, env, stdio: "pipe" });

  mcpb("unpack", path.join(cwd, readdirSync(cwd)[0]), path.join(cwd, "unpacked"));
  const manifest = readJson(cwd, "unpacked", "manifest.json");
  assert.deepEqual(manifest.server.mcp_config.args, choice);
  assert.deepEqual(manifest.user_config, {});
  assert.deepEqual(manifest.tools.map((tool) => tool.name), ["note_read"]);
});
