// The official TypeScript clients and the Inspector, against the examples.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";

import { ERAS, client, connect, connectOld, example, serveHttp, text } from "./support.mjs";

const HELLO = "sha256: 2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";

/** `open(name)` gives a client that is connected to that example. */
async function tour(open) {
  const call = (server, name, args) => server.callTool({ name, arguments: args });

  const toolkit = await open("toolkit");
  assert.equal((await toolkit.listTools()).tools.length, 4);
  assert.equal(text(await call(toolkit, "calculate", { operation: "multiply", a: 42, b: 7 })), "42 multiply 7 = 294");
  await call(toolkit, "add-todo", { task: "buy groceries" });
  assert.equal((await toolkit.readResource({ uri: "todo://list" })).contents[0].text, "1. buy groceries");

  const devtools = await open("devtools");
  assert.equal(text(await call(devtools, "hash-text", { text: "hello" })), HELLO);
  assert.equal((await call(devtools, "hash-text", { text: "hello", algorithm: "sha1" })).isError, true);

  // Once it has the listing, the client checks structured results against their schemas.
  const bench = await open("bench");
  await bench.listTools();
  assert.equal((await call(bench, "rows", { n: 2 })).structuredContent.rows[1].sku, "SKU-1");
}

for (const transport of ["stdio", "http"]) {
  for (const era of ERAS) {
    test(`client 2.x, ${era}, ${transport}`, (t) =>
      tour(async (name) => {
        const connected = await connect(t, client(era), transport, example(name));
        assert.equal(connected.getNegotiatedProtocolVersion(), era);
        return connected;
      }));

    test(`client 2.x hears of a new to-do, ${era}, ${transport}`, async (t) => {
      const toolkit = await connect(t, client(era), transport, example("toolkit"));
      const heard = new Promise((resolve) => toolkit.setNotificationHandler("notifications/resources/updated", resolve));
      const uri = "todo://list";
      await (era === "2026-07-28" ? toolkit.listen({ resourceSubscriptions: [uri] }) : toolkit.subscribeResource({ uri }));
      await toolkit.callTool({ name: "add-todo", arguments: { task: "listen" } });
      assert.equal((await heard).params.uri, uri);
    });
  }

  test(`sdk 1.x, ${transport}`, (t) => tour((name) => connectOld(t, transport, example(name))));
}

function inspect(target, ...args) {
  const inspector = path.join(import.meta.dirname, "node_modules/.bin/mcp-inspector");
  return spawnSync(inspector, ["--cli", target, ...args], { encoding: "utf8", timeout: 60_000 });
}

test("the Inspector calls and reads", async (t) => {
  const call = (target, name, ...args) =>
    JSON.parse(inspect(target, "--method", "tools/call", "--tool-name", name, "--tool-arg", ...args).stdout);
  assert.equal(text(call(example("toolkit"), "calculate", "operation=multiply", "a=42", "b=7")), "42 multiply 7 = 294");
  assert.equal(text(call(example("devtools"), "hash-text", "text=hello")), HELLO);
  assert.equal(call(example("devtools"), "hash-text", "text=hello", "algorithm=sha1").isError, true);

  // Each run starts its own stdio server, so only one over HTTP remembers the to-do.
  const { href } = await serveHttp(t, example("toolkit"));
  call(href, "add-todo", "task=buy groceries");
  const read = inspect(href, "--method", "resources/read", "--uri", "todo://list");
  assert.equal(JSON.parse(read.stdout).contents[0].text, "1. buy groceries");
});

for (const name of ["adr", "bench", "conformance", "devtools", "toolkit", "weather", "workshop"]) {
  test(`the Inspector's strict lint passes ${name}`, () => {
    const { status, stdout, stderr } = inspect(example(name), "--method", "tools/list", "--strict");
    assert.equal(status, 0, stderr);
    assert.ok(JSON.parse(stdout).tools.length > 0);
  });
}
