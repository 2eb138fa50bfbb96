// `examples/bench.rs` in the TypeScript SDK.

import { setTimeout } from "node:timers/promises";

import { z } from "zod";

import { serve, structured, text, tool, unsigned } from "./serve.mjs";

const orders = z.array(z.object({ id: unsigned, sku: z.string(), qty: unsigned, price: z.number() }));

function summarize(args) {
  const total = args.orders.reduce((sum, order) => sum + order.qty * order.price, 0);
  return structured({ count: args.orders.length, total });
}

function rows({ n }) {
  const order = (_, id) => ({ id, sku: `SKU-${id}`, qty: 2, price: 1.25 });
  return structured({ rows: Array.from({ length: n }, order) });
}

function print() {
  process.stdout.write("noise");
  return text("printed");
}

function panic() {
  throw new Error("this tool always panics");
}

function block({ ms }) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  return text("blocked");
}

const sleep = ({ ms }) => setTimeout(ms, text("slept"));
const filler = ({ query, limit }) => text(`${query} ${limit === undefined ? "None" : `Some(${limit})`}`);
const fillerInput = { query: z.string(), limit: unsigned.optional() };

const tools = [
  tool("add", "Add", "Add two integers.", { a: z.int(), b: z.int() }, ({ a, b }) => text(`${a + b}`)),
  tool("echo", "Echo", "Give the text back.", { text: z.string() }, (args) => text(args.text)),
  tool("summarize", "Summarize", "Count orders and total their value.", { orders }, summarize, {
    count: unsigned,
    total: z.number(),
  }),
  tool("rows", "Rows", "Make up some orders.", { n: unsigned }, rows, { rows: orders }),
  tool("print", "Print", "Write to standard output.", {}, print),
  tool("panic", "Panic", "Panic.", {}, panic),
  tool("block", "Block", "Block the thread for a while.", { ms: unsigned }, block),
  tool("sleep", "Sleep", "Wait for a while without blocking.", { ms: unsigned }, sleep),
  ...Array.from({ length: 40 }, (_, number) =>
    tool(`filler${number}`, "Filler", "Repeat a query and its limit.", fillerInput, filler),
  ),
];

await serve("bench", tools);
