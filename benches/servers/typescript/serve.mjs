// What both TypeScript servers have in common: how they define tools, and how they are served.

import { randomUUID, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";

import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

export const text = (value) => ({ content: [{ type: "text", text: value }] });
export const structured = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });
export const unsigned = z.int().min(0);

export function tool(name, title, description, input, handler, output) {
  const schemas = { inputSchema: z.object(input), outputSchema: output && z.object(output) };
  return [name, { title, description, annotations: { readOnlyHint: true }, ...schemas }, handler];
}

// The token that callers must bring. A server that has one also turns its middleware on.
export const token = process.env.BENCH_TOKEN;
const bearer = token && Buffer.from(`Bearer ${token}`);

function isAllowed(request) {
  if (!bearer) return true;
  const given = Buffer.from(request.headers.authorization ?? "");
  return given.length === bearer.length && timingSafeEqual(given, bearer);
}

async function serveHttp(makeServer, address) {
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = await import("@modelcontextprotocol/node");
  const modern = toNodeHandler(createMcpHandler(makeServer, { legacy: "reject" }));
  // A 2025-era session keeps its server, where the stateless default would build one per request.
  const sessions = new Map();
  async function openSession() {
    const transport = new NodeStreamableHTTPServerTransport({
      enableJsonResponse: true,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await makeServer().connect(transport);
    return transport;
  }
  const server = createServer({ noDelay: true, keepAliveTimeout: 0 }, async (request, response) => {
    if (!isAllowed(request)) return response.writeHead(401).end();
    const body = await json(request);
    const session = body.method === "initialize" ? await openSession() : sessions.get(request.headers["mcp-session-id"]);
    await (session ? session.handleRequest(request, response, body) : modern(request, response, body));
  });
  const [host, port] = address.split(":");
  server.listen(Number(port), host, () => console.error(`http://${host}:${server.address().port}/mcp`));
}

// The tools are built once, because on HTTP the SDK asks for a new server for each 2026-07-28 request.
export async function serve(name, tools) {
  function makeServer() {
    const server = new McpServer({ name, version: "0.0.0" });
    for (const definition of tools) server.registerTool(...definition);
    return server;
  }
  const { values } = parseArgs({ options: { http: { type: "string" } } });
  if (values.http) await serveHttp(makeServer, values.http);
  else serveStdio(makeServer);
}
