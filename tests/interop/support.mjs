// What the checks with the official TypeScript clients share.
// EXAMPLES_DIR is the folder that holds the built examples.

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

export const ERAS = ["2025-11-25", "2026-07-28"];

export function example(name) {
  const folder = process.env.EXAMPLES_DIR ?? path.join(import.meta.dirname, "../../target/debug/examples");
  return path.join(folder, name);
}

export function text(result) {
  return result.content[0].text;
}

/** A 2.x client for one era, not yet connected. */
export function client(era, capabilities = {}) {
  const mode = era === "2026-07-28" ? { pin: era } : "legacy";
  return new Client({ name: "interop", version: "1.0.0" }, { capabilities, versionNegotiation: { mode } });
}

/** Connects `client` to a new server process, or to `transport` if that is a URL, and closes both when the test `t` ends. */
export async function connect(t, client, transport, command, args = [], env = {}) {
  t.after(() => client.close());
  if (transport === "stdio") {
    await client.connect(new StdioClientTransport({ command, args, env, stderr: "ignore" }));
  } else {
    const url = transport instanceof URL ? transport : await serveHttp(t, command, args, env);
    await client.connect(new StreamableHTTPClientTransport(url));
  }
  return client;
}

/** Like `connect`, with a client of the 1.x SDK. */
export async function connectOld(t, transport, command) {
  const old = new OldClient({ name: "interop", version: "1.0.0" });
  t.after(() => old.close());
  await old.connect(transport === "stdio" ? new OldStdio({ command, stderr: "ignore" }) : new OldHttp(await serveHttp(t, command)));
  return old;
}

/** Starts a server on a free loopback port until the test `t` ends, and gives its URL. */
export async function serveHttp(t, command, args = [], env = {}) {
  const server = spawn(command, [...args, "--http", "127.0.0.1:0"], {
    stdio: ["ignore", "ignore", "pipe"],
    env: { ...process.env, ...env },
  });
  const exited = once(server, "exit");
  t.after(() => (server.kill(), exited));
  for await (const line of createInterface({ input: server.stderr })) {
    const url = line.match(/http:\/\/\S+/);
    if (url) {
      server.stderr.resume();
      return new URL(url[0]);
    }
  }
  throw new Error(`${command} ended before it listened`);
}
