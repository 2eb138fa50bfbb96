// The official TypeScript clients sign in to the `hosted` example, through an issuer on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import os from "node:os";
import { text as readText } from "node:stream/consumers";
import { test } from "node:test";

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { SignJWT, UnsecuredJWT, exportJWK, exportSPKI, generateKeyPair } from "jose";

import { ERAS, client, example, serveHttp, text } from "./support.mjs";

const keys = await generateKeyPair("RS256");
const now = () => Math.floor(Date.now() / 1000);
const sign = (claims, alg = "RS256", key = keys.privateKey) =>
  new SignJWT(claims).setProtectedHeader({ alg, kid: "one", typ: "at+jwt" }).sign(key);

/** Serves `handler` on loopback until the test `t` ends, with `tls` if given, and gives the origin. */
async function listen(t, handler, tls) {
  const server = (tls ? https.createServer(tls, handler) : http.createServer(handler)).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
}

/** An authorization server at which `ann` is signed in, and grants whatever is asked. */
async function startIssuer(t, tls) {
  const grants = new Map();
  const routes = {
    "/.well-known/oauth-authorization-server": () => ({
      issuer,
      jwks_uri: `${issuer}/keys`,
      registration_endpoint: `${issuer}/register`,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }),
    "/keys": async () => ({ keys: [{ ...(await exportJWK(keys.publicKey)), kid: "one", use: "sig" }] }),
    "/register": (body) => ({ ...JSON.parse(body), client_id: randomUUID() }),
    "/authorize": (_, query) => {
      const code = randomUUID();
      grants.set(code, Object.fromEntries(query));
      return { code };
    },
    "/token": async (body) => {
      const form = new URLSearchParams(body);
      const { code_challenge, resource, scope } = grants.get(form.get("code"));
      assert.equal(createHash("sha256").update(form.get("code_verifier")).digest("base64url"), code_challenge);
      // The audience is whatever the client learned from the server's metadata.
      const access_token = await sign({ iss: issuer, aud: resource, sub: "ann", scope, exp: now() + 600 });
      return { access_token, token_type: "Bearer", scope };
    },
  };
  const issuer = await listen(t, async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const answer = await routes[pathname]?.(await readText(request), searchParams);
    response.writeHead(answer ? 200 : 404, { "Content-Type": "application/json" }).end(JSON.stringify(answer ?? {}));
  }, tls);
  return issuer;
}

/** The example behind a proxy, so that its public URL is known before it starts. */
async function deploy(t) {
  const issuer = await startIssuer(t);
  const proxy = await listen(t, (request, response) => {
    const { method, headers, url: path } = request;
    const onward = http.request(backend, { method, headers, path }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });
  const url = `${proxy}/mcp`;
  const backend = await serveHttp(t, example("hosted"), [], { OAUTH_ISSUER: issuer, PUBLIC_URL: url });
  return { issuer, url };
}

/** What a host keeps for OAuth. `visits` are the pages that it has sent its user to. */
function host() {
  const kept = {};
  const redirectUrl = "http://127.0.0.1/callback";
  return {
    visits: [],
    redirectUrl,
    clientMetadata: { client_name: "interop", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (value) => void (kept.client = value),
    tokens: () => kept.tokens,
    saveTokens: (value) => void (kept.tokens = value),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (value) => void (kept.verifier = value),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (value) => void (kept.discovery = value),
    redirectToAuthorization(page) {
      this.visits.push(page);
    },
  };
}

const clients = [
  ...ERAS.map((era) => [`the 2.x client in ${era}`, () => client(era), StreamableHTTPClientTransport]),
  ["the 1.x client", () => new Client1({ name: "interop", version: "1.0.0" }), Http1],
];

for (const [name, newClient, Transport] of clients) {
  test(`${name} discovers the issuer, signs in and steps up for a scoped tool`, async (t) => {
    const { url } = await deploy(t);
    const authProvider = host();
    const open = () => new Transport(new URL(url), { authProvider });
    const consent = async (transport) =>
      transport.finishAuth((await (await fetch(authProvider.visits.at(-1))).json()).code);

    const first = open();
    await assert.rejects(newClient().connect(first), /Unauthorized/);
    await consent(first);

    const [board, transport] = [newClient(), open()];
    t.after(() => board.close());
    await board.connect(transport);
    const names = (await board.listTools()).tools.map((tool) => tool.name);
    assert.ok(names.includes("post") && !names.includes("clear"), `${names}`);

    const post = () => board.callTool({ name: "post", arguments: { text: "Lunch is at noon." } });
    await assert.rejects(post(), /Unauthorized/);
    await consent(transport);
    assert.equal(text(await post()), "Posted as ann.");
    assert.match(text(await board.callTool({ name: "read", arguments: {} })), /Lunch is at noon/);

    const asked = authProvider.visits.map(({ searchParams }) => [searchParams.get("resource"), searchParams.get("scope")]);
    assert.deepEqual(asked, [
      [url, null],
      [url, "board:write"],
    ]);
  });
}

/** The HTTP status of a request with this token. */
async function ping(url, token) {
  const headers = { Authorization: `Bearer ${await token}`, "Content-Type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
  return (await fetch(url, { method: "POST", headers, body })).status;
}

for (const maxVersion of ["TLSv1.2", "TLSv1.3"]) {
  test(`keys are read over ${maxVersion}, from an issuer whose certificate is trusted`, async (t) => {
    const cwd = fs.mkdtempSync(`${os.tmpdir()}/issuer-`);
    t.after(() => fs.rmSync(cwd, { recursive: true }));
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=issuer
      -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE`;
    execFileSync("openssl", request.split(/\s+/), { cwd, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => fs.readFileSync(`${cwd}/${name}`));
    const env = { OAUTH_ISSUER: await startIssuer(t, { key, cert, maxVersion }), PUBLIC_URL: "http://127.0.0.1/mcp" };
    const token = sign({ iss: env.OAUTH_ISSUER, aud: env.PUBLIC_URL, sub: "ann", exp: now() + 600 });
    assert.equal(await ping(await serveHttp(t, example("hosted"), [], { ...env, SSL_CERT_FILE: `${cwd}/cert` }), token), 200);
    assert.equal(await ping(await serveHttp(t, example("hosted"), [], env), token), 503);
  });
}

test("tokens from another library are accepted only when all is right", async (t) => {
  const { issuer, url } = await deploy(t);
  const claims = { iss: issuer, aud: url, sub: "ann", exp: now() + 600 };
  const status = (token) => ping(url, token);
  assert.equal(await status(sign(claims)), 200);
  const bad = {
    expired: sign({ ...claims, exp: now() - 5 }),
    "wrong audience": sign({ ...claims, aud: `${url}/other` }),
    "wrong issuer": sign({ ...claims, iss: `${issuer}/other` }),
    unsigned: new UnsecuredJWT(claims).encode(),
    "wrong algorithm": sign(claims, "HS256", Buffer.from(await exportSPKI(keys.publicKey))),
    "wrong key": sign(claims, "RS256", (await generateKeyPair("RS256")).privateKey),
  };
  for (const [fault, token] of Object.entries(bad)) {
    assert.equal(await status(token), 401, fault);
  }
});
