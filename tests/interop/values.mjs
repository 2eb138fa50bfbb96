// Values that JavaScript handles badly, through the official TypeScript clients.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ERAS, client, connect, connectOld, example, text } from "./support.mjs";

const FIXTURE = example("values-fixture");

const CLIENTS = ["stdio", "http"].flatMap((transport) => [
  [`sdk 1.x, ${transport}`, (t) => connectOld(t, transport, FIXTURE)],
  ...ERAS.map((era) => [`client 2.x, ${era}, ${transport}`, (t) => connect(t, client(era), transport, FIXTURE)]),
]);

/** Once it has the listing, a client checks structured results against their schemas. */
async function caller(server) {
  await server.listTools();
  return (name, args = {}) => server.callTool({ name, arguments: args });
}

/** A seeded source of integers below a bound. */
function random(seed) {
  return (bound) => {
    seed = (seed * 48271) % 2147483647;
    return seed % bound;
  };
}

for (const [name, open] of CLIENTS) {
  test(`a 64-bit id deletes its own row or none, ${name}`, async (t) => {
    const call = await caller(await open(t));
    const rows = async () => (await call("rows")).structuredContent.result;
    const ids = async () => (await rows()).map((row) => row.id);
    const [first, second] = await rows();
    assert.equal(second.bare, first.bare, "the client has rounded it");

    for (const tool of ["delete_bare", "delete"]) {
      const refused = await call(tool, { id: second.bare });
      assert.equal(refused.isError, true);
      assert.match(text(refused), /in quotes/);
    }
    assert.deepEqual(await ids(), ["9007199254740992", "9007199254740993"]);
    await call("delete", { id: second.id });
    assert.deepEqual(await ids(), ["9007199254740992"]);
    await call("delete_bare", { id: first.id });
    assert.deepEqual(await ids(), []);
  });

  test(`patterns in Rust's syntax are listed and enforced, ${name}`, async (t) => {
    const call = await caller(await open(t));
    const ticket = { key: "AB-12", state: "OPEN", year: "2030" };
    assert.deepEqual((await call("ticket", ticket)).structuredContent, ticket);
    for (const key of Object.keys(ticket)) {
      assert.equal((await call("ticket", { ...ticket, [key]: "other" })).isError, true, key);
    }
  });
}

for (const [name, open] of CLIENTS.filter(([name]) => name.endsWith("stdio"))) {
  test(`a reply over 10 MiB costs its text copy or its call, and never the connection, ${name}`, async (t) => {
    const call = await caller(await open(t));
    for (const kib of [5300, 10_000]) {
      const page = await call("page", { kib });
      assert.equal(page.structuredContent.text.length, kib << 10);
      assert.ok(JSON.stringify(page.content).length < 1000);
    }
    const failed = await call("page", { kib: 10 << 10 });
    assert.equal(failed.isError, true);
    assert.match(text(failed), /did run/);
    assert.equal(JSON.parse(text(await call("page", { kib: 5000 }))).text.length, 5000 << 10);
  });
}

test("every large integer that JavaScript prints is refused", async (t) => {
  const call = await caller(await CLIENTS[0][1](t));
  const next = random(53);
  for (let round = 0; round < 300; round++) {
    const id = (2 ** 52 + next(2 ** 26) * 2 ** 26 + next(2 ** 26)) * 2 ** (1 + next(10));
    assert.match(text(await call("delete_bare", { id })), /in quotes/, String(id));
  }
});

test("a published pattern compiles, and matches what the server accepts", async (t) => {
  const server = await CLIENTS[0][1](t);
  const call = await caller(server);
  const next = random(20);
  const pick = (choices) => choices[next(choices.length)];
  const some = (most, make) => Array.from({ length: next(most + 1) }, make).join("");
  const words = (list) => list.split(" ");

  const CHARS = [..."abA1-_&~#]}/é😀 \n"];
  const ESCAPES = words(String.raw`\- \_ \# \& \~ \. \] \/ \d \W \s \n \x61 \x{e9} \u0041 \u{1F600} \U00000061 \a \p{L} \pL`);
  const ODD = words(String.raw`^ $ . | \b \A \z \< \1 (?i) (?s) (?m) ( ) [ { {,1} [[:alpha:]] [^] []a]`);
  const item = () => pick([CHARS, CHARS, ESCAPES, words("a-b A-a 0-9 - -- && ^ [")].map(pick));
  const group = () => `${pick(["(", "(?:", `(?P<n${next(99)}>`, `(?<n${next(99)}>`, "(?i:", "(?="])}${sequence(2)})`;
  const atom = () => pick([item, item, item, () => pick(ODD), () => `[${pick(["", "^"])}${item()}${some(2, item)}]`, group])();
  const repeat = () => (next(3) ? "" : pick(words("* + ? *? {2} {1,} {0,2} ** {2}{1}")));
  const sequence = (most) => some(most, () => atom() + repeat());

  const patterns = new Map();
  for (let name = 0; name < 600; name++) {
    const pattern = pick(["", "^"]) + atom() + repeat() + sequence(2) + pick(["", "$"]);
    if (!(await call("define", { name: String(name), pattern })).isError) patterns.set(String(name), pattern);
  }

  const seen = { kept: 0, translated: 0, moved: 0, matches: 0, misses: 0 };
  for (const { name, inputSchema } of (await server.listTools()).tools) {
    const [kind, number] = name.split("_");
    if (!patterns.has(number)) continue;
    const [written, { pattern, description }] = [patterns.get(number), inputSchema.properties.text];
    if (pattern === undefined) {
      assert.match(description, /^Must /, written);
      seen.moved++;
      continue;
    }
    // The search is spelt out, as V8's own skips a final emoji in such patterns as /[^a]$/u.
    const compiled = new RegExp(`^[^]*?(?:${new RegExp(pattern, "u").source})`, "u");
    seen[pattern === written ? "kept" : "translated"]++;
    for (let round = 0; kind === "derived" && round < 12; round++) {
      const sample = some(3, () => pick([...CHARS, ...written]));
      const isAccepted = !(await call(name, { text: sample })).isError;
      assert.equal(compiled.test(sample), isAccepted, JSON.stringify({ written, pattern, sample }));
      seen[isAccepted ? "matches" : "misses"]++;
    }
  }
  t.diagnostic(JSON.stringify(seen));
  assert.ok(Object.values(seen).every((count) => count > 50), JSON.stringify(seen));
});

test("a program with every feature keeps serde_json's sorted keys", async (t) => {
  const call = await caller(await CLIENTS[0][1](t));
  assert.equal(text(await call("own_object")), '{"a":2,"b":1}');
});
