// `ours-everyday` in the TypeScript SDK. It has no paging, and its middleware wraps each handler.

import { readdirSync, readFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { Worker } from "node:worker_threads";

import { z } from "zod";

import { serve, structured, text, token, tool, unsigned } from "./serve.mjs";

function readFolder(name) {
  const folder = join(process.env.BENCH_INPUTS, name);
  return new Map(readdirSync(folder).map((file) => [file, readFileSync(join(folder, file), "utf8")]));
}

const [sources, replies] = ["sources", "replies"].map(readFolder);
const summary = ({ name, version, description, license }) => ({ name, version, description, license });

function find(all, name) {
  if (!all.has(name)) throw new Error(`There is no \`${name}\`.`);
  return all.get(name);
}

function head({ name, lines }) {
  return text(`${find(sources, name).split("\n", lines).join("\n")}\n`);
}

// The worker answers in the order that it is asked. It starts with the first query.
const waiting = [];
let worker;

function startWorker() {
  const workerData = new Map([...replies].map(([name, reply]) => [name, summary(JSON.parse(reply))]));
  const started = new Worker(new URL("worker.mjs", import.meta.url), { workerData });
  return started.on("message", (row) => waiting.shift()(row));
}

function query({ name }) {
  worker ??= startWorker();
  worker.postMessage(name);
  return new Promise((resolve) => waiting.push(resolve)).then(structured);
}

// `node:http` costs less than `fetch`.
const agent = new Agent({ keepAlive: true });
const backend = process.env.BENCH_BACKEND;

async function fetchPackage({ name }) {
  const response = await new Promise((resolve, reject) => get(`${backend}/${name}`, { agent }, resolve).on("error", reject));
  return structured(summary(await json(response)));
}

const kind = (name, fields) => z.object({ kind: z.literal(name), line: unsigned, ...fields });
const edits = z.array(
  z.discriminatedUnion("kind", [
    kind("insert", { text: z.string() }),
    kind("replace", { old: z.string(), new: z.string() }),
    kind("delete", { count: unsigned }),
    kind("move", { count: unsigned, to: unsigned }),
  ]),
);

function apply(args) {
  const changes = { bytes_added: 0, lines_touched: 0, last_line: 0 };
  for (const edit of args.edits) {
    changes.bytes_added += Math.max(0, Buffer.byteLength(edit.text ?? edit.new ?? "") - Buffer.byteLength(edit.old ?? ""));
    changes.lines_touched += edit.count ?? 1;
    changes.last_line = Math.max(changes.last_line, edit.line, edit.to ?? 0);
  }
  return structured(changes);
}

const outcomes = new Map();

function audited([name, definition, handler]) {
  outcomes.set(name, [0, 0]);
  async function audit(args) {
    if (args.name?.startsWith(".")) throw new Error("Hidden files are off limits.");
    const result = await handler(args);
    outcomes.get(name)[result.isError ? 0 : 1] += 1;
    return result;
  }
  return [name, definition, audit];
}

const name = z.string();
const row = { name, version: z.string(), description: z.string(), license: z.string() };
const changes = { bytes_added: unsigned, lines_touched: unsigned, last_line: unsigned };
const untitled = (id, ...rest) => tool(id, undefined, ...rest);
const tools = [
  untitled("source", "Read a source file.", { name }, (args) => text(find(sources, args.name))),
  untitled("head", "Read the start of a source file.", { name, lines: unsigned }, head),
  untitled("reply", "Give all that the registry says of a package.", { name }, (args) =>
    structured(JSON.parse(find(replies, args.name))),
  ),
  untitled("query", "Look a package up in the database.", { name }, query, row),
  untitled("fetch", "Ask the backend about a package.", { name }, fetchPackage, row),
  untitled("edit", "Say what some edits would change.", { edits }, apply, changes),
];

await serve("everyday", token ? tools.map(audited) : tools);
