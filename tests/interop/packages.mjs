// What the tests of packed servers share: folders, a registry on loopback, and the registry's rules.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import os from "node:os";
import path from "node:path";

export const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), "utf8"));

export const mcpb = (...args) => execFileSync(path.join(import.meta.dirname, "node_modules/.bin/mcpb"), args);

/** A new folder, which goes when the function given to `after` runs. Its path is awkward for a shell. */
export function scratch(after, prefix = "it's $packed ") {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), prefix)));
  after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** The npm packages that `bundle` wrote into `dist`, each with its package.json. */
export function tarballs(dist) {
  const names = fs.readdirSync(path.join(dist, "npm"), { recursive: true }).filter((it) => it.endsWith(".tgz"));
  return names.map((name) => {
    const file = path.join(dist, "npm", name);
    return { file, manifest: JSON.parse(execFileSync("tar", ["-xzOf", file, "package/package.json"])) };
  });
}

/**
 * Serves the packages in `dist` as a read-only npm registry on loopback. It gives the variables that
 * make npm use only that, with an empty cache, and the names of the packages that have been downloaded.
 */
export async function serveNpm(after, dist) {
  const packages = tarballs(dist);
  const downloaded = [];
  const server = createServer((request, response) => {
    const [name, wantsFile] = decodeURIComponent(request.url.slice(1)).split("/-/");
    const found = packages.find(({ manifest }) => manifest.name === name);
    if (!found || request.method !== "GET") return response.writeHead(404).end("{}");
    const bytes = fs.readFileSync(found.file);
    if (wantsFile) {
      downloaded.push(name);
      return response.end(bytes);
    }
    const { version } = found.manifest;
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    const release = { ...found.manifest, dist: { tarball: `${url}${name}/-/package.tgz`, integrity } };
    return response.end(JSON.stringify({ name, "dist-tags": { latest: version }, versions: { [version]: release } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => (server.close(), server.closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}/`;
  const home = scratch(after, "npm-home-");
  const env = { PATH: process.env.PATH, HOME: home, npm_config_registry: url, npm_config_update_notifier: "false", npm_config_audit: "false" };
  return { env, downloaded };
}

/** What is wrong with a server.json, by the registry's published schema. skillsaw carries a copy of that. */
export function schemaProblems(file) {
  const rules = ["--type=mcp-registry", "--rule=mcp-registry-server-json-valid", "--no-plugins"];
  const { stdout, error } = spawnSync("skillsaw", ["lint", "--format=json", ...rules, path.dirname(file)]);
  assert.ifError(error);
  return JSON.parse(stdout).violations.map(({ message }) => message);
}

/** Checks the server.json in `dist` by the schema, and by what else the registry demands on publishing. */
export function assertListable(dist) {
  assert.deepEqual(schemaProblems(path.join(dist, "server.json")), []);
  const listing = readJson(dist, "server.json");
  assert.match(listing.repository.url, /^https:\/\/git(hub|lab)\.com(\/[\w.-]+){2}$/);
  for (const entry of listing.packages) {
    for (const { type, name, value, default: usual } of entry.packageArguments ?? []) {
      if (type !== "named") continue;
      assert.doesNotMatch(name, /[<>$ ]/);
      assert.ok(![value, usual].some((text) => text?.startsWith(name)), name);
    }
    if (entry.registryType === "npm") {
      const { manifest } = tarballs(dist).find((it) => it.manifest.name === entry.identifier);
      assert.deepEqual([manifest.mcpName, manifest.version], [listing.name, entry.version]);
    } else if (entry.registryType === "mcpb") {
      const [, file] = entry.identifier.slice(listing.repository.url.length).match(/^\/releases\/download\/[^/]+\/([^/]+)$/);
      assert.equal(entry.fileSha256, createHash("sha256").update(fs.readFileSync(path.join(dist, file))).digest("hex"));
    }
  }
  return listing;
}

/** How a host starts a package of server.json, given the user's `answers`. */
export function startOf({ packageArguments = [], environmentVariables = [] }, answers) {
  const answer = (key, input) => answers[key] ?? input.default;
  const fill = ({ value, variables }) => value?.replace(/\{(\w+)\}/g, (all, key) => (variables?.[key] ? answer(key, variables[key]) : all));
  const args = packageArguments.flatMap((it) =>
    it.type === "named" ? [it.name, answer(it.name, it)] : (fill(it) ?? answer(it.valueHint, it)),
  );
  const env = environmentVariables.map((it) => [it.name, it.value ?? answer(it.name, it)]);
  return { args, env: Object.fromEntries(env.filter(([, value]) => value !== undefined)) };
}
