// A decision's whole life in an empty project, through the official TypeScript client.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { ERAS, client, connect, example, text } from "./support.mjs";

const [FIRST, SECOND] = ["0001-use-postgresql.md", "0002-use-sqlite.md"];
const SECTIONS = { context: "We need transactions.", decision: "Use it.", consequences: "We run it." };

async function life(t, era, transport) {
  const root = mkdtempSync(path.join(tmpdir(), "adr-"));
  const adr = await connect(t, client(era), transport, example("adr"), ["--root", root]);
  t.after(() => rmSync(root, { recursive: true }));
  const call = (name, args) => adr.callTool({ name, arguments: args });
  const say = async (name, args) => text(await call(name, args));
  const read = async (uri) => (await adr.readResource({ uri })).contents[0].text;

  // Once it has the listing, the client checks structured results against their schemas.
  assert.equal((await adr.listTools()).tools.length, 9);
  const heard = new Promise((resolve) => adr.setNotificationHandler("notifications/resources/updated", resolve));
  const uri = "adr://index";
  await (era === "2026-07-28" ? adr.listen({ resourceSubscriptions: [uri] }) : adr.subscribeResource({ uri }));

  assert.equal(await say("create_adr", { title: "Use PostgreSQL", tags: ["database"], ...SECTIONS }), `Created ADR: ${FIRST}`);
  assert.equal((await heard).params.uri, uri);
  assert.match(await say("search_adrs", { query: "TRANSACTIONS" }), /^Found 1 ADR\(s\):\n- 0001-.*\n.*We need transactions/);

  const draft = await adr.getPrompt({ name: "new-adr", arguments: { topic: "caching" } });
  assert.match(draft.messages[0].content.text, /caching[^]*create_adr/);
  const review = await adr.getPrompt({ name: "review-decision", arguments: { id: "1" } });
  const file = readFileSync(path.join(root, "docs/adr", FIRST), "utf8");
  assert.ok(review.messages[0].content.text.includes(file));
  assert.equal(await read("adr://content/0001"), file);
  const ref = { type: "ref/resource", uri: "adr://content/{id}" };
  assert.deepEqual((await adr.complete({ ref, argument: { name: "id", value: "00" } })).completion.values, ["0001"]);

  await call("update_adr_status", { id: 1, status: "accepted" });
  assert.equal(await read("adr://index"), `- ${FIRST}: Use PostgreSQL [accepted]`);
  await call("create_adr", { title: "Use SQLite", supersedes: "0001", ...SECTIONS });
  const statuses = async () => (await call("list_adrs", {})).structuredContent.adrs.map(({ status }) => status);
  assert.deepEqual(await statuses(), ["accepted", "proposed"]);
  await call("update_adr_status", { id: 2, status: "accepted" });
  assert.deepEqual(await statuses(), ["superseded", "accepted"]);
  assert.ok((await read("adr://content/0001")).includes(`(${SECOND})`));
  assert.ok((await say("get_adr", { id: 2 })).includes(`(${FIRST})`));

  assert.equal(await say("filter_by_tag", { tag: "database" }), `- ${FIRST}: Use PostgreSQL [superseded]`);
  assert.match(await read("adr://timeline"), /^- 0001-.*\(\d{4}-\d\d-\d\d\)\n- 0002-.*$/);
  assert.match(await say("export_adrs", {}), /\n\| 0001 \| Use PostgreSQL \| superseded \| [\d-]+ \| database \|\n/);
  assert.match(await say("export_adrs", { format: "graph" }), /^```mermaid\n[^]*adr1 -->\|supersedes\| adr0\n```$/);
}

for (const transport of ["stdio", "http"]) {
  for (const era of ERAS) {
    test(`a decision's life, ${era}, ${transport}`, (t) => life(t, era, transport));
  }
}
